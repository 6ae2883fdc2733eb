"""`compare`: the paired difference of two rows, and the queries on which they differ most."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..benchmarks.catalog import PROTOCOLS
from ..errors import UserError
from ..evaluation.metrics import pad_spans
from ..records.figures import figures, score_of
from ..records.rows import Figures
from ..records.scores import Prediction, Score, Scoring
from ..records.trials import Trial
from .boards import Board, belongs_to_a_sweep, boards, headline, metrics_named, rows_named, shared_splits
from .leaderboard import row_notes
from .rows import Json, OurRow, rows_of
from .summary import FEWEST_SEEDS, verdict_on
from .tables import Table, figure

QueryKey = tuple[object, ...]

SMALLEST_LEAD = 1  # In points of IoU. Less may be only the rounding of times in an imported file.


@dataclass(frozen=True)
class Side:
    """One row on one split. Its lists have an entry for each seed."""

    listed: OurRow
    seeds: list[int] | None  # None for a row that was not trained here.
    scores: list[Score]
    lines: list[dict[QueryKey, Prediction]]

    def mean_iou(self, query: QueryKey) -> float:
        return 100 * float(np.mean([lines[query].iou or 0.0 for lines in self.lines]))


@dataclass(frozen=True)
class Comparison:
    first: Side
    second: Side
    split: str
    difference: Figures  # The first less the second.

    @property
    def paired_by_seed(self) -> bool:
        return _same_seeds(self.first, self.second)

    def queries(self) -> list[Json]:
        """All of them, from where the first row gains most to where it loses most."""
        records = []
        for key, line in self.first.lines[0].items():
            ours, theirs = self.first.mean_iou(key), self.second.mean_iou(key)
            about = {"qid": line.qid, "video": line.vid, "sentence": line.query, "truth": _spans(line.relevant_windows)}
            records.append(about | {"iou_a": ours, "iou_b": theirs, "difference": ours - theirs})
        return sorted(records, key=lambda record: -record["difference"])


def compare(
    results: Path,
    first: str,
    second: str,
    split: str | None = None,
    dataset: str | None = None,
    metrics: list[str] | None = None,
) -> Comparison:
    a, b = _pair(boards(results, dataset), first, second, results)
    split = shared_splits([a, b], split)[0]
    ours, theirs = _side(a, split), _side(b, split)
    if ours.lines[0].keys() != theirs.lines[0].keys():
        raise UserError(f"{a.name} and {b.name} do not compare: they were scored on different queries of {split}.")
    difference = figures(ours.scores, theirs.scores, _same_seeds(ours, theirs))
    if metrics:
        difference = {metric: difference[metric] for metric in metrics_named(metrics, list(difference))}
    return Comparison(ours, theirs, split, difference)


def _same_seeds(ours: Side, theirs: Side) -> bool:
    return ours.seeds is not None and ours.seeds == theirs.seeds


def _pair(found: list[Board], first: str, second: str, results: Path) -> tuple[OurRow, OurRow]:
    candidates = []
    for name in (first, second):
        rows = [listed for _, listed in rows_named(found, name, results) if isinstance(listed, OurRow)]
        if not rows:
            raise UserError(f"{name} is a published figure, with no predictions to pair. `import` its predictions.")
        candidates.append(rows)
    firsts, seconds = candidates
    if belongs_to_a_sweep(firsts[0]):
        return firsts[0], _nearest(seconds, firsts[0])
    if belongs_to_a_sweep(seconds[0]):
        return _nearest(firsts, seconds[0]), seconds[0]
    shared = [listed for listed in firsts if any(listed.data.identity == other.data.identity for other in seconds)]
    if len({listed.data.identity for listed in shared}) > 1:
        raise UserError(f"{first} and {second} are on several boards. Choose one with --dataset.")
    rule = (shared or firsts)[0]
    return rule, _nearest(seconds, rule)


def _nearest(candidates: list[OurRow], other: OurRow) -> OurRow:
    """A rule is on every board. The one meant is that of the other row's own sweep, or else that of its board."""
    if belongs_to_a_sweep(candidates[0]):
        return candidates[0]
    own = [listed for listed in rows_of(other.result) if listed.is_rule and listed.name == candidates[0].name]

    def suitability(rule: OurRow) -> tuple[bool, ...]:
        same_data = rule.data.identity == other.data.identity
        same_labels = rule.training_labels == other.training_labels
        has_splits = other.row.figures.keys() <= rule.row.figures.keys()
        return same_data, has_splits, bool(rule.row.score_folders), rule.data.folds == other.data.folds, same_labels

    return max([*own, *candidates], key=suitability)


def _side(listed: OurRow, split: str) -> Side:
    scoring, folders = Scoring(split, listed.row.decoding), listed.result.score_folders(listed.row)
    if len(folders) < listed.row.seeds or not all(folder.has_score(scoring) for folder in folders):
        fix = "Import them again" if listed.is_imported else f"Run the command of {listed.result.name} again"
        raise UserError(f"The predictions of {listed.name} are not stored. {fix}.")
    trials = sorted((folder for folder in folders if isinstance(folder, Trial)), key=lambda trial: trial.seed)
    scores, lines = [], []
    for folder in trials or folders:
        predictions = folder.predictions(scoring)
        scores.append(_in_order_of_ids(folder.score(scoring), predictions, listed.data.protocol))
        lines.append(_by_query(predictions))
    return Side(listed, [trial.seed for trial in trials] or None, scores, lines)


def _by_query(predictions: list[Prediction]) -> dict[QueryKey, Prediction]:
    """Rows of one board may differ in their queries' ids and order, so a query is known by what it says."""
    seen: Counter[QueryKey] = Counter()
    found: dict[QueryKey, Prediction] = {}
    for line in predictions:
        key = line.vid, line.query, tuple(map(tuple, line.relevant_windows))
        seen[key] += 1
        found[(*key, seen[key])] = line
    return found


def _in_order_of_ids(stored: Score, predictions: list[Prediction], protocol_name: str) -> Score:
    """Stored sums follow the videos' names, and a suffix on those can change their order. Then they are made anew."""
    videos = [line.vid for line in predictions]
    by_id = score_of({"mIoU": 100 * np.array([line.iou for line in predictions], float)}, videos)
    if by_id.queries == stored.queries and np.allclose(by_id.sums["mIoU"], stored.sums["mIoU"]):
        return stored.model_copy(update={"samples": []})
    protocol = PROTOCOLS[protocol_name]
    moments = pad_spans([_as_spans(line.pred_relevant_windows) for line in predictions], protocol.depth)
    truth = pad_spans([_as_spans(line.relevant_windows) for line in predictions])
    return score_of(protocol.score(moments, truth), videos)


def _as_spans(windows: list[list[float]]) -> list[tuple[float, float]]:
    return [(window[0], window[1]) for window in windows]


def _spans(windows: list[list[float]]) -> str:
    return ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in dict.fromkeys(_as_spans(windows)))


def difference_table(comparison: Comparison, all_metrics: bool = False) -> Table:
    a, b, split = comparison.first.listed, comparison.second.listed, comparison.split
    metrics = list(comparison.difference)
    if not all_metrics:
        usual = dict.fromkeys([*headline(a.data.name, a.data.protocol), *a.result.launch.objective])
        metrics = [metric for metric in usual if metric in comparison.difference]
    # A rule has no seed that could vary.
    seeds = min((listed.row.seeds for listed in (a, b) if not listed.is_rule), default=FEWEST_SEEDS)
    lines = []
    for metric in metrics:
        difference = comparison.difference[metric]
        own = [figure(listed.row.figures[split].get(metric)) for listed in (a, b)]
        lines.append([metric, *own, figure(difference, signed=True), verdict_on(difference, seeds)])
    pairing = "video and by seed" if comparison.paired_by_seed else "video"
    notes = [f"Means with 95% intervals over seeds and videos. The difference is paired by {pairing}."]
    if seeds < FEWEST_SEEDS:
        notes.append(f"A verdict needs {FEWEST_SEEDS} seeds. With one, the interval leaves out that row's luck.")
    if a.row.supervision != b.row.supervision:
        notes.append(f"Their labels differ: A learnt from {a.row.supervision}, and B from {b.row.supervision}.")
    if others := [name for name in a.data.report_splits if name != split and name in a.row.figures]:
        notes.append(f"--split compares them on {' or '.join(others)}.")
    title = f"{a.name} (A) less {b.name} (B), on {a.data.title}, {a.data.described([split])}"
    return Table(title, ["metric", "A", "B", "A - B", "A is"], lines, notes + row_notes([a, b]))


def query_tables(comparison: Comparison, most: int) -> list[Table]:
    """Where each row gains most over the other."""
    queries = comparison.queries()
    tables = []
    for name, sign, ordered in (("A", 1, queries), ("B", -1, queries[::-1])):
        ahead = [query for query in ordered if sign * query["difference"] >= SMALLEST_LEAD]
        lines = [
            [query[key] for key in ("qid", "sentence", "truth")] + [f"{query['iou_a']:.0f}", f"{query['iou_b']:.0f}"]
            for query in ahead[:most]
        ]
        if lines:
            title = f"{name} leads by a point or more on {len(ahead):,} of {len(queries):,} queries. Its largest leads"
            notes = ["The top moment's IoU in percent, as a mean over the seeds."]
            tables.append(Table(title, ["query", "sentence", "truth", "A", "B"], lines, notes, text_columns=3))
    return tables
