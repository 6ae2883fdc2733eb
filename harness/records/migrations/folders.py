"""What earlier formats did not store of a result, worked out from the rest of its folder and those beside it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...files import digest, read_json
from ...splits import Role
from ..data import DataInfo
from ..figures import figures, row_figures, scores_by_seed
from ..folder import LAUNCHES, RETRAINS, SEARCH, SweepFolder, code_labels, mixed_code, words_source
from ..rows import Figure, Row, RowRole, Standings
from ..scores import Score, Scoring, read_lines
from ..sweep import BENCHMARK, Launch
from ..trials import Trial, cost_of, unbeaten


def read_launch(folder: SweepFolder, path: Path) -> Launch:
    """Formats 1 and 2 described the data once, in the manifest. Format 1 has only one fingerprint that still holds."""
    content = read_json(path)
    if content.get("format", 1) > 2:
        return Launch.read(path)
    launch = Launch.from_json(content | {"dataset": folder.manifest.dataset}, path)
    fingerprints = launch.fingerprints or {BENCHMARK: launch.dataset.benchmark}
    return launch.model_copy(update={"dataset": _completed_dataset(folder), "fingerprints": fingerprints})


def _completed_dataset(folder: SweepFolder) -> DataInfo:
    """Formats 1 and 2 had one hash for all of the data. Sweeps that share it have the same splits."""
    data = folder.manifest.dataset
    splits = dict(data.splits)
    for name, split in splits.items():
        if split.role is not Role.TRAIN:
            found = (_split_fingerprint(twin, name) for twin in _on_the_same_data(folder))
            fingerprint = next(filter(None, found), digest(data.benchmark, name))
            splits[name] = split.model_copy(update={"fingerprint": fingerprint})
    features = _stored_fingerprints(folder).get("features", "")
    return data.model_copy(update={"splits": splits, "features_fingerprint": features})


def _on_the_same_data(folder: SweepFolder) -> Iterator[SweepFolder]:
    yield folder
    ours = folder.manifest.dataset
    for other in SweepFolder.all(folder.path.parent):
        try:
            theirs = other.manifest.dataset
        except (UserError, OSError):
            continue
        if (theirs.benchmark, bool(theirs.folds)) == (ours.benchmark, bool(ours.folds)):
            yield other


def _split_fingerprint(folder: SweepFolder, split: str) -> str | None:
    """Format 1 and imports lack today's kind, but stored predictions repeat all that goes into it."""
    with suppress(UserError, OSError):
        if known := _stored_fingerprints(folder).get(f"{split} annotations"):
            return known
        stored = folder.path.glob(f"*/*/scores/{split}-*.jsonl")
        if path := min(stored, default=None):
            lines = read_lines(path)
            return digest(sorted((line.vid, line.query, line.duration, line.relevant_windows) for line in lines))
    return None


def _stored_fingerprints(folder: SweepFolder) -> dict[str, str]:
    launches = folder.series(LAUNCHES)
    latest = read_json(launches[max(launches)])
    return latest["fingerprints"] if latest.get("format", 1) > 1 else {}


def renewed_standings(folder: SweepFolder, standings: Standings) -> Standings:
    """Rows of format 1 get today's intervals, full budgets, and their code.

    Format 2 left out failed seeds without a word, paired only the seeds that two rows shared, and chose its front by
    estimates.
    """
    if standings.format > 2 or not (standings.format == 1 or standings.front or _has_uneven_seeds(standings)):
        return standings
    renewal = _Renewal(folder, standings)
    rows = [renewal.row(row) for row in standings.rows] if standings.format == 1 else standings.rows
    rows = [renewal.with_all_seeds(row) for row in rows] if _has_uneven_seeds(standings) else rows
    return standings.model_copy(update={"rows": rows, "front": renewal.front(standings.front)})


def _has_uneven_seeds(standings: Standings) -> bool:
    trained = [row for row in standings.rows if row.runs]
    return any(row.cost.failed or row.paired_seeds not in (None, row.seeds) for row in trained) or (
        len({row.seeds for row in trained}) > 1
    )


class _Renewal:
    def __init__(self, folder: SweepFolder, standings: Standings) -> None:
        self.folder, self.launch = folder, folder.launch(standings.launch)
        trials = [*folder.trials(SEARCH), *folder.trials(RETRAINS)]
        self.trials = {trial.id: trial for trial in trials if trial.record.time <= standings.time}
        self.searched = [trial for trial in self.trials.values() if trial.group == SEARCH]
        against = f":{self.launch.baseline or 'recipe'}"
        self.baseline = next((row for row in standings.rows if row.suffix == against), None)
        self.rows = standings.rows

    def row(self, row: Row) -> Row:
        if row.role is RowRole.PRIOR:
            return row.model_copy(update=self._prior_figures(row))
        runs = self._runs(row)
        compared = [*runs, *(self._runs(self.baseline) if self.baseline else [])]
        if row.role is RowRole.WINNER:
            compared += self.searched
        update: dict[str, Any] = {
            "code": code_labels(self.folder, runs),
            "mixed_code": mixed_code(self.folder, compared, row.model, self.launch.code[row.model]),
            "words": words_source(self.launch.recipe | row.settings),
        }
        cost = cost_of(self._spent(row), row.cost.trials, row.cost.tests)
        if cost.epochs >= row.cost.epochs:  # Otherwise trials have been deleted, and what was stored is nearer.
            update["cost"] = cost
        return row.model_copy(update=update | self._figures(row))

    def with_all_seeds(self, row: Row) -> Row:
        if not (runs := self._runs(row)) or row.role is RowRole.RUN:
            return row
        seeds = [
            trial for trial in self.trials.values() if (trial.group, trial.params) == (runs[0].group, runs[0].params)
        ]
        failed = sorted({trial.seed for trial in seeds if trial.failed} - {trial.seed for trial in runs})
        return row.model_copy(update=self._figures(row) | {"failed_seeds": failed})

    def front(self, numbers: list[int]) -> list[int]:
        if not numbers:
            return []
        second = self.launch.spec["second_objective"]
        listed = [each for each in self.searched if each.number in numbers]
        return [trial.number for trial in unbeaten(listed, second["measure"], second["direction"] or "max")]

    def _runs(self, row: Row) -> list[Trial]:
        return [self.trials[run] for run in row.runs if run in self.trials]

    def _spent(self, row: Row) -> list[Trial]:
        if row.role is RowRole.WINNER:
            return list(self.trials.values())
        if row.role is RowRole.RUN:
            return self._runs(row)
        training = {key: value for key, value in row.settings.items() if key not in row.decoding}
        group = RETRAINS if row.role is RowRole.RECIPE else SEARCH
        seeds = [trial for trial in self.trials.values() if trial.group == group and trial.params == training]
        if row.role is RowRole.RECIPE:  # It was the search's first trial too.
            return seeds + self.searched[:1]
        return seeds

    def _scores(self, row: Row) -> dict[str, dict[int, Score]] | None:
        """Return the row's scores by split and seed, or None if some have been deleted."""
        scores = {split: scores_by_seed(self._runs(row), Scoring(split, row.decoding)) for split in row.figures}
        return scores if all(len(by_seed) == row.seeds for by_seed in scores.values()) else None

    def _figures(self, row: Row) -> dict[str, Any]:
        ours = self._scores(row)
        theirs = self._scores(self.baseline) if self.baseline and self.baseline.suffix != row.suffix else {}
        if ours is None or theirs is None:
            return {}
        return row_figures(ours, theirs) | {"old_intervals": False}

    def _prior_figures(self, prior: Row) -> dict[str, Any]:
        """Format 1 kept no predictions of the prior. But where it has no hit at all, its sums are known."""
        sibling = next((scores for row in self.rows if row.runs and (scores := self._scores(row))), {})
        result: dict[str, dict[str, Figure]] = {}
        for split, stored in prior.figures.items():
            result[split] = dict(stored)
            if score := next(iter(sibling.get(split, {}).values()), None):
                certain = {name: figure.mean for name, figure in stored.items() if figure.mean in (0, 100)}
                sums = {name: [mean * count for count in score.queries] for name, mean in certain.items()}
                result[split] |= figures([Score(metrics=certain, sums=sums, queries=score.queries)])
        return {"figures": result}


def raise_format(folder: SweepFolder) -> None:
    """Enter the trials in the ledger, and raise the format so that an earlier release keeps out. All else stays."""
    for group in (SEARCH, RETRAINS):
        for trial in folder.trials(group):
            folder.add_trial(group, trial.record)
    folder.write_manifest(folder.manifest)
