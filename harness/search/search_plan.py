"""What a search still needs: trials; then the winner and the recipe on fresh seeds, the decoding, and the test."""

from collections.abc import Iterator

from ..evaluation.metrics import at_rank_five
from ..files import digest
from ..records.folder import SweepFolder
from ..records.names import RETRAINS, SEARCH
from ..records.rows import RowRole
from ..records.scores import Scoring
from ..records.training import Origin
from ..records.trials import Trial
from ..settings import Settings
from ..specs.spec import Spec
from .budget import budget_left
from .plans import RECIPE_LABEL, Entry, Plan, Task
from .recorded import observe, observe_earlier, search_settings
from .study import Study

REPEAT_SEEDS = 1_000_000  # A repeat's seed is this far above the sweep's, where no reported row's can be.


class SearchPlan(Plan):
    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool) -> None:
        super().__init__(folder, spec, launch, test)
        self.searched = self.trials[SEARCH]  # A trial's place in it is its number: the checks allow no gap.
        earlier = folder.earlier()
        informing = [observe_earlier(trial) for sweep in earlier for trial in sweep.trials]
        self.study = Study(search_settings(spec), [observe(trial) for trial in self.searched], informing)
        self.decodings = spec.decodings()
        self._with_weights = [trial for trial in self.searched if trial.complete]
        self._training: dict[str, Settings] = {}
        if not self.searched:
            self._add(SEARCH, spec.seed, self.study.ask(0).params, RECIPE_LABEL, Origin.RECIPE)
        for point in (*spec.enqueue, *(point for sweep in earlier for point in sweep.best)):
            self._enqueue(point)

    def _enqueue(self, point: Settings) -> None:
        """Unless a trial that is never pruned has that point already. The budget counts it, but cannot refuse it."""
        recipe, params = self.spec.recipe(), self.study.settings.searched(point)
        for trial in self.searched:
            never_pruned = trial.number == 0 or trial.record.origin is Origin.ENQUEUED
            if never_pruned and recipe | trial.params == recipe | params:
                return
        trial = self._add(SEARCH, self.spec.seed, params, f"trial {len(self.searched)} (enqueued)", Origin.ENQUEUED)
        self.study.add(observe(trial))

    def follow(self, trial: Trial) -> bool:
        if trial.group != SEARCH:
            return False
        prune = self.study.follow(observe(trial))
        if trial.complete:
            self._with_weights = sorted([*self._with_weights, trial], key=lambda kept: (-kept.value, kept.number))
            while len(self._with_weights) > self.spec.keep:
                if (beaten := self._with_weights.pop()).number != 0:
                    beaten.weights.unlink(missing_ok=True)
        return prune

    def winner(self) -> Trial | None:
        number = self.study.winner()
        return None if number is None else self.searched[number]

    def tasks(self) -> Iterator[Task]:
        yield from (Task(trial) for trial in self.searched if not trial.outcome)
        while trial := self._next_trial():
            yield Task(trial)
        if not any(trial.complete for trial in self.searched):
            return
        # The recipe's retraining waits on nothing, so it fills the slots that the search's tail leaves.
        for trial in self._retrained(self.searched[0]):
            yield from self._needs(trial, [Scoring(self.dataset.select_split, {})])
        if not all(trial.outcome for trial in self.searched) or (winner := self.winner()) is None:
            return
        choices = [Scoring(self.dataset.select_split, decoding) for decoding in self.decodings]
        if unscored := [task for trial in self._retrained(winner) for task in self._needs(trial, choices)]:
            yield from unscored
        else:  # Now the decoding can be chosen, and the rows are known.
            yield from self._finish(self.entries())

    def _next_trial(self) -> Trial | None:
        left, number = budget_left(self.spec, self.searched), len(self.searched)
        if left.share == 0:
            return None
        proposal = self.study.ask(number, left.trainings, trials_left=left.trials)
        if proposal.repeats is None:
            return self._add(SEARCH, self.spec.seed, proposal.params, f"trial {number}", Origin.SAMPLED)
        seed, label = self.spec.seed + REPEAT_SEEDS + number, f"trial {number} (repeats {proposal.repeats})"
        return self._add(SEARCH, seed, proposal.params, label, Origin.REPEAT, proposal.repeats)

    def _retrained(self, searched: Trial) -> list[Trial]:
        if searched.failed:
            return []
        if (key := digest(searched.params)) not in self._training:
            self._training[key] = self.spec.separate(searched.params)[0]
        label = "recipe" if searched.number == 0 else f"winner (trial {searched.number})"
        return self._on_fresh_seeds(RETRAINS, self._training[key], label)

    def entries(self) -> list[Entry]:
        if (winner := self.winner()) is None:
            return []
        winners, recipes = self._retrained(winner), self._retrained(self.searched[0])
        entries = [Entry("", RowRole.WINNER, winners, self._best_decoding(winners), winner)]
        if recipes:
            entries.append(Entry(":recipe", RowRole.RECIPE, recipes, {}, self.searched[0]))
        return entries

    def _best_decoding(self, trials: list[Trial]) -> Settings:
        """By the objective on validation, and then by its top-5 counterpart, since NMS cannot change R@1."""

        def merit(decoding: Settings) -> list[float]:
            scoring = Scoring(self.dataset.select_split, decoding)
            scores = [trial.score(scoring).metrics for trial in trials if trial.complete]
            groups = self.spec.objective, [at_rank_five(name) for name in self.spec.objective]
            return [round(sum(score.get(name, 0.0) for score in scores for name in names), 9) for names in groups]

        return max(self.decodings, key=merit)
