"""Keeping the scores of a board's rules, the prior and the similarity, so that rows can be compared with them."""

from typing import Any

from ..records.figures import figures
from ..records.folder import SweepFolder
from ..records.scores import Prediction, Score, ScoreFolder, Scoring, as_lines

Scored = dict[str, tuple[Score, list[Prediction]]]  # By split.


def keep_scores(folder: SweepFolder, rule: str, scored: Scored) -> dict[str, Any]:
    """Returns the `figures` and `score_folders` of the rule's row."""
    name = f"rules/{rule}"
    for split, (score, lines) in scored.items():
        ScoreFolder(folder.path / name).write_score(Scoring(split, {}), score, as_lines(lines))
    return {"figures": {split: figures([score]) for split, (score, _) in scored.items()}, "score_folders": [name]}
