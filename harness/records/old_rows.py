"""Rows of format 1, renewed from the rest of their folder: today's intervals, full budgets, code and labels."""

from typing import Any

from ..splits import TRAIN
from .folder import RETRAINS, SEARCH, SweepFolder, code_labels, mixed_code, words_source
from .rows import Figure, Row, RowRole, Standings
from .scores import Score, Scoring
from .trials import Trial, cost_of


def renewed_standings(folder: SweepFolder, standings: Standings) -> Standings:
    renewal = _Renewal(folder, standings)
    return standings.model_copy(update={"rows": [renewal.row(row) for row in standings.rows]})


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
        fingerprints, labels = self.launch.fingerprints, f"{TRAIN} annotations"
        if row.role is RowRole.PRIOR:
            full = self.launch.recipe["data.supervision"] == "full"
            same_labels = {"training_labels_format_1": fingerprints[labels] if full else None}
            return row.model_copy(update=self._prior_figures(row) | same_labels)
        runs = self._runs(row)
        compared = [*runs, *(self._runs(self.baseline) if self.baseline else [])]
        if row.role is RowRole.WINNER:
            compared += self.searched
        update: dict[str, Any] = {
            "code": code_labels(self.folder, runs),
            "mixed_code": mixed_code(self.folder, compared, row.model, self.launch.code[row.model]),
            "training_labels_format_1": fingerprints.get(f"{labels} of {row.cell}", fingerprints[labels]),
            "words": words_source(self.launch.recipe | row.settings),
        }
        cost = cost_of(self._spent(row), row.cost.trials, row.cost.tests)
        if cost.epochs >= row.cost.epochs:  # Otherwise trials have been deleted, and what was stored is nearer.
            update["cost"] = cost
        return row.model_copy(update=update | self._figures(row))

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
        """None if some have been deleted."""
        from .figures import scores_by_seed  # SciPy is slow to import, and only old rows need it.

        scores = {split: scores_by_seed(self._runs(row), Scoring(split, row.decoding)) for split in row.figures}
        return scores if all(len(by_seed) == row.seeds for by_seed in scores.values()) else None

    def _figures(self, row: Row) -> dict[str, Any]:
        from .figures import row_figures

        ours = self._scores(row)
        theirs = self._scores(self.baseline) if self.baseline and self.baseline is not row else {}
        if ours is None or theirs is None:
            return {}
        return row_figures(ours, theirs) | {"old_intervals": False}

    def _prior_figures(self, prior: Row) -> dict[str, Any]:
        """Format 1 kept no predictions of the prior. But where it has no hit at all, its sums are known."""
        from .figures import figures

        sibling = next((scores for row in self.rows if row.runs and (scores := self._scores(row))), {})
        result: dict[str, dict[str, Figure]] = {}
        for split, stored in prior.figures.items():
            result[split] = dict(stored)
            if score := next(iter(sibling.get(split, {}).values()), None):
                certain = {name: figure.mean for name, figure in stored.items() if figure.mean in (0, 100)}
                sums = {name: [mean * count for count in score.queries] for name, mean in certain.items()}
                result[split] |= figures([Score(metrics=certain, sums=sums, queries=score.queries)])
        return {"figures": result}
