"""What a sweep or a tuned grid still needs, worked out from its trials alone.

Each search needs trials, and then its winner on fresh seeds, the choice of a decoding, and the test.
"""

from collections import defaultdict
from collections.abc import Iterator

from ..evaluation.metrics import at_rank_five
from ..files import digest
from ..records.folder import RETRAINS, SEARCH, SweepFolder
from ..records.results import read_result
from ..records.rows import RowRole
from ..records.scores import Scoring
from ..records.trials import Origin, Trial
from ..search.observed import Observed
from ..settings import Settings, without_repeats
from ..specs.resolve import spec_of_cell
from ..specs.spec import Spec
from .plans import Entry, Plan, Task
from .tuning import Tuning

REPEAT_SEEDS = 1_000_000  # A repeat's seed is this far above the sweep's, where no reported row's can be.


class TuningPlan(Plan):
    """A plan whose rows are chosen by searches."""

    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool) -> None:
        super().__init__(folder, spec, launch, test)
        self.tunings: dict[str | None, Tuning] = {}  # By cell.
        self.reports_recipe = False
        self._training: dict[str, Settings] = {}
        self._decodings: dict[str | None, list[Settings]] = {}

    def _begin(self, tuning: Tuning) -> None:
        self.tunings[tuning.cell] = tuning
        ways = [self.spec.separate(tuning.fixed | way)[1] for way in tuning.spec.decodings()]
        self._decodings[tuning.cell] = without_repeats(ways)
        if not tuning.trials:
            self.follow(self._add_to(tuning, tuning.search.settings.searched({}), Origin.RECIPE))

    def _add_to(self, tuning: Tuning, params: Settings, origin: Origin, proposal: Observed | None = None) -> Trial:
        number, seed = self._next_number[SEARCH], self.spec.seed
        label, repeats = f"trial {number}" if origin is Origin.SAMPLED else f"trial {number} ({origin})", None
        if proposal and proposal.repeats is not None:
            repeats = tuning.trials[proposal.repeats].number
            label, seed = f"trial {number} (repeats {repeats})", seed + REPEAT_SEEDS + len(tuning.trials)
        label = f"{tuning.cell}: {label}" if tuning.cell else label
        drawn = {"repeats": repeats, "notes": proposal.notes if proposal else {}, "cell": tuning.cell}
        tuning.add(trial := self._add(SEARCH, seed, tuning.fixed | params, label, origin, **drawn))
        return trial

    def follow(self, trial: Trial) -> bool:
        return trial.group == SEARCH and self.tunings[trial.record.cell].follow(trial)

    def tasks(self) -> Iterator[Task]:
        tunings = self.tunings.values()
        yield from (Task(trial) for trial in self.trials[SEARCH] if not trial.outcome)
        while wanting := [tuning for tuning in tunings if tuning.wants_trials]:
            # A search learns most from trials that have ended, so the workers are spread over the searches.
            if trial := self._next_trial(min(wanting, key=lambda each: (len(each.open_trials), len(each.trials)))):
                yield Task(trial)
        if not any(trial.complete for trial in self.trials[SEARCH]):
            return
        # The recipe's retraining waits on nothing, so it fills the slots that the search's tail leaves.
        for trial in self._retrained_recipe():
            yield from self._needs(trial, [Scoring(self.dataset.select_split, {})])
        unscored = [task for tuning in tunings if not tuning.open_trials for task in self._to_decode(tuning)]
        yield from unscored
        if not unscored and not any(tuning.open_trials for tuning in tunings):  # Now the rows are known.
            yield from self._finish(self.entries())

    def _next_trial(self, tuning: Tuning) -> Trial | None:
        if (proposal := tuning.propose()) is None:
            self.note("The sampler has nothing left to propose, so the search ends before its budget does.")
            return None
        if proposal.repeats is None:
            return self._add_to(tuning, proposal.params, Origin.SAMPLED, proposal)
        self.note("The search has found no point left that it has not trained, so it trains points again on new seeds.")
        return self._add_to(tuning, proposal.params, Origin.REPEAT, proposal)

    def _to_decode(self, tuning: Tuning) -> Iterator[Task]:
        choices = [Scoring(self.dataset.select_split, decoding) for decoding in self._decodings[tuning.cell]]
        for trial in self._retrained(winner) if (winner := tuning.winner()) else []:
            yield from self._needs(trial, choices)

    def _retrained(self, searched: Trial) -> list[Trial]:
        if searched.failed:
            return []
        if (key := digest(searched.params)) not in self._training:
            self._training[key] = self.spec.separate(searched.params)[0]
        label = searched.record.cell or ("recipe" if searched.number == 0 else f"winner (trial {searched.number})")
        return self._on_seeds(RETRAINS, self._training[key], label, self.spec.fresh_seeds)

    def _retrained_recipe(self) -> list[Trial]:
        return self._retrained(self.trials[SEARCH][0]) if self.reports_recipe else []

    def _winners_entry(self, tuning: Tuning, suffix: str, role: RowRole) -> Entry:
        if (winner := tuning.winner()) is None:
            return Entry(suffix, role, [], *self.spec.separate(tuning.fixed), searched=tuning.trials)
        trials = self._retrained(winner)
        return Entry(suffix, role, trials, trials[0].params, self._best_decoding(tuning, trials), winner, tuning.trials)

    def _best_decoding(self, tuning: Tuning, trials: list[Trial]) -> Settings:
        """Choose by the objective on validation, and then by its top-5 counterpart, since NMS cannot change R@1."""

        def merit(decoding: Settings) -> list[float]:
            scoring = Scoring(self.dataset.select_split, decoding)
            scores = [trial.score(scoring).metrics for trial in trials if trial.complete]
            groups = self.spec.objective, [at_rank_five(name) for name in self.spec.objective]
            return [round(sum(score.get(name, 0.0) for score in scores for name in names), 9) for names in groups]

        return max(self._decodings[tuning.cell], key=merit)


class SearchPlan(TuningPlan):
    """One search, whose winner is reported beside the recipe."""

    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool, recipe: bool = True) -> None:
        super().__init__(folder, spec, launch, test)
        self.reports_recipe = recipe or any(row.role is RowRole.RECIPE for row in read_result(folder).rows)
        earlier = folder.earlier()
        self.tuning = Tuning(
            spec, self.dataset, self.trials[SEARCH], [trial for sweep in earlier for trial in sweep.trials]
        )
        self._begin(self.tuning)
        for point in (*spec.enqueue, *(point for sweep in earlier for point in sweep.best)):
            self._enqueue(point)

    def _enqueue(self, point: Settings) -> None:
        """Add the point, unless a trial that is never pruned has it. The budget counts it, but cannot refuse it."""
        recipe, params = self.spec.recipe(), self.tuning.search.settings.searched(point)
        for trial in self.tuning.trials:
            never_pruned = trial.number == 0 or trial.record.origin is Origin.ENQUEUED
            if never_pruned and recipe | trial.params == recipe | params:
                return
        self.follow(self._add_to(self.tuning, params, Origin.ENQUEUED))

    def entries(self) -> list[Entry]:
        if self.tuning.winner() is None:
            return []
        entries, first = [self._winners_entry(self.tuning, "", RowRole.WINNER)], self.tuning.trials[0]
        if recipes := self._retrained_recipe():
            entries.append(Entry(":recipe", RowRole.RECIPE, recipes, recipes[0].params, {}, first, [first]))
        return entries


class TunedGridPlan(TuningPlan):
    """A search for each cell, all at one budget."""

    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool) -> None:
        super().__init__(folder, spec, launch, test)
        by_cell = defaultdict(list)
        for trial in self.trials[SEARCH]:
            by_cell[trial.record.cell].append(trial)
        for cell, settings in spec.cells().items():
            training, decoding = spec.separate(settings)
            self._begin(
                Tuning(spec_of_cell(spec, settings), self.dataset, by_cell[cell], cell=cell, fixed=training | decoding)
            )

    def entries(self) -> list[Entry]:
        return [self._winners_entry(tuning, f":{cell}", RowRole.CELL) for cell, tuning in self.tunings.items()]
