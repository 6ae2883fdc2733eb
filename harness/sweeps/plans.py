"""What a search, a grid or a single run still needs, worked out from its trials alone.

A search needs trials; then the winner and the recipe on fresh seeds, the decoding, and the test.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..console import say
from ..evaluation.metrics import at_rank_five
from ..files import digest
from ..records.folder import RETRAINS, SEARCH, SweepFolder, changed_code, note_test
from ..records.results import read_result
from ..records.rows import RowRole
from ..records.scores import Scoring
from ..records.sweep import EarlierTrial
from ..records.trials import Origin, State, Trial, TrialRecord
from ..search.observed import Observed, SearchSettings, TrialStage
from ..settings import Settings
from ..specs.layers import long_form
from ..specs.space import Sampler
from ..specs.spec import Spec

RECIPE_LABEL = "trial 0 (recipe)"

REPEAT_SEEDS = 1_000_000  # A repeat's seed is this far above the sweep's, where no reported row's can be.

_STAGES: dict[State, TrialStage] = {State.COMPLETE: "complete", State.PRUNED: "pruned", State.FAILED: "failed"}


@dataclass(frozen=True)
class Task:
    """Train a trial to its end, if it is not there yet, and then run these scorings."""

    trial: Trial
    scorings: list[Scoring] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """A row to be: one configuration, trained on several seeds."""

    suffix: str
    role: RowRole
    trials: list[Trial]
    decoding: Settings
    chosen: Trial | None = None  # The search trial that these train again.

    @property
    def settings(self) -> Settings:
        return self.trials[0].params | self.decoding


class Plan:
    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool) -> None:
        self.folder, self.spec, self.launch, self.test = folder, spec, launch, test
        self.dataset = folder.launch(launch).dataset
        self.trials = {group: folder.trials(group) for group in (SEARCH, RETRAINS)}
        self._next_number = {group: folder.next_number(group) for group in self.trials}
        self.notes: list[str] = []  # On how this launch ran. They stand under its results.
        self._outdated: set[str] = set()
        if any(launch.accepted_source_change for launch in folder.launches()):
            self._sort_out_earlier_code()

    def tasks(self) -> Iterator[Task]:
        """What could run now, most urgent first. A new trial is recorded only when it is reached."""
        raise NotImplementedError

    def entries(self) -> list[Entry]:
        """The rows, once no task is left."""
        raise NotImplementedError

    def follow(self, trial: Trial) -> bool:
        """Take note of a trial's new epochs or its end, and say whether to prune it."""
        return False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            say(f"Note: {text}")

    def is_outdated(self, trial: Trial) -> bool:
        """Whether it ended under other code than this launch's."""
        return trial.id in self._outdated

    def train_again(self, trial: Trial) -> None:
        self._outdated.discard(trial.id)
        trial.start_over()
        self.follow(trial)

    def retry_failed(self) -> int:
        """Have the failed trials run again, and return how many they are."""
        failed = [trial for group in self.trials.values() for trial in group if trial.failed]
        for trial in failed:
            self.train_again(trial)
        return len(failed)

    def _sort_out_earlier_code(self) -> None:
        """No trial is trained partly by one code and partly by another."""
        today = self.folder.launch(self.launch).code
        for trial in (*self.trials[SEARCH], *self.trials[RETRAINS]):
            code = self.folder.code_of(trial)
            if code and code.identity != today[self.spec.model_of(trial.params)].identity:
                if trial.outcome:
                    self._outdated.add(trial.id)
                elif trial.history:
                    trial.start_over()

    def _add(
        self, group: str, seed: int, params: Settings, label: str, origin: Origin, proposal: Observed | None = None
    ) -> Trial:
        record = TrialRecord(
            number=self._next_number[group],
            seed=seed,
            params=params,
            label=label,
            time=time.time(),
            launch=self.launch,
            origin=origin,
            repeats=proposal.repeats if proposal else None,
            notes=proposal.notes if proposal else {},
        )
        self.trials[group].append(self.folder.add_trial(group, record))
        self._next_number[group] += 1
        return self.trials[group][-1]

    def _on_seeds(self, group: str, params: Settings, label: str, wanted: list[int]) -> list[Trial]:
        """Return a trial of `params` for each seed, new or on record. A system that is not trained needs only one."""
        known = {trial.seed: trial for trial in self.trials[group] if trial.params == params and self._stands(trial)}
        seeds = sorted({*(wanted if self.spec.is_trained(params) else wanted[:1]), *known})
        return [
            known.get(seed) or self._add(group, seed, params, f"{label} seed {seed}", Origin.REPORTED) for seed in seeds
        ]

    def _stands(self, trial: Trial) -> bool:
        """After a change of code, a grid keeps the cells that it has trained, and a search retrains its rows."""
        return not self.is_outdated(trial) or (trial.group == SEARCH and trial.complete)

    def _is_scored(self, trial: Trial, scoring: Scoring) -> bool:
        """Whether the trial has this score, with all of this launch's metrics."""
        if not trial.has_score(scoring):
            return False
        return not self.dataset.metrics or self.dataset.metrics.items() <= trial.score(scoring).further.items()

    def _needs(self, trial: Trial, scorings: list[Scoring]) -> Iterator[Task]:
        missing = [scoring for scoring in scorings if not self._is_scored(trial, scoring)]
        if not trial.outcome or (trial.complete and missing):
            yield Task(trial, missing)

    def _finish(self, entries: list[Entry]) -> Iterator[Task]:
        """Train and score the entries' trials. Entries that differ only in decoding share theirs."""
        tests = [*self.dataset.report_splits, *self.dataset.withheld_splits] if self.test else []
        splits = [split for split in (self.dataset.select_split, *tests) if split in self.dataset.splits]
        trials: dict[str, Trial] = {}
        wanted: dict[str, dict[str, Scoring]] = {}
        for entry in entries:
            if tests:
                note_test(self.folder.path, entry.suffix, entry.settings, self._changed_code(entry))
            scorings = [Scoring(split, entry.decoding) for split in splits]
            for trial in entry.trials:
                trials[trial.id] = trial
                wanted.setdefault(trial.id, {}).update({scoring.stem: scoring for scoring in scorings})
        for trial in sorted(trials.values(), key=lambda trial: trial.seed):
            yield from self._needs(trial, list(wanted[trial.id].values()))

    def _changed_code(self, entry: Entry) -> str | None:
        """The same settings under other code are another configuration, and so another test."""
        if not self._outdated:
            return None
        model, trial = self.spec.model_of(entry.settings), entry.trials[0]
        code = self.folder.code_of(trial) if trial.outcome else None
        return changed_code(self.folder, model, code or self.folder.launch(self.launch).code[model])


class GridPlan(Plan):
    """Every cell on every seed."""

    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool) -> None:
        super().__init__(folder, spec, launch, test)
        self._entries = []
        for cell, settings in spec.cells().items():
            training, decoding = spec.separate(settings)
            trials = self._on_seeds(SEARCH, training, cell, spec.fresh_seeds)
            self._entries.append(Entry(f":{cell}", RowRole.CELL, trials, decoding))
        self._to_do: deque[Task] | None = None

    def tasks(self) -> Iterator[Task]:
        """What is done leaves the list, so that finding the next task takes no longer in a large grid."""
        if self._to_do is None:
            self._to_do = deque(self._finish(self._entries))
        passed = 0
        while self._to_do is not None and passed < len(self._to_do):
            listed = self._to_do[passed]
            if task := next(self._needs(listed.trial, listed.scorings), None):
                passed += 1
                yield task
            else:
                del self._to_do[passed]

    def train_again(self, trial: Trial) -> None:
        super().train_again(trial)
        self._to_do = None

    def entries(self) -> list[Entry]:
        return self._entries


class SinglePlan(Plan):
    """The recipe alone. Its first seed is trial 0 of the spec's sweep, and any others are that sweep's retrainings."""

    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool, seeds: int = 1) -> None:
        super().__init__(folder, spec, launch, test)
        if not self.trials[SEARCH]:
            self._add(SEARCH, spec.seed, search_settings(spec).searched({}), RECIPE_LABEL, Origin.RECIPE)
        self._further = self._on_seeds(
            RETRAINS, {}, "recipe", spec.fresh_seeds[: seeds - 1 if spec.is_trained({}) else 0]
        )

    def tasks(self) -> Iterator[Task]:
        return self._finish(self.entries())

    def entries(self) -> list[Entry]:
        return [Entry("", RowRole.RUN, [self.trials[SEARCH][0], *self._further], {})]


class SearchPlan(Plan):
    def __init__(self, folder: SweepFolder, spec: Spec, launch: int, test: bool, recipe: bool = True) -> None:
        from ..search.study import Search  # It brings SciPy, which a single run need not wait for.

        super().__init__(folder, spec, launch, test)
        self.searched = self.trials[SEARCH]  # A trial's place in it is its number: the checks allow no gap.
        earlier = folder.earlier()
        informing = [observe_earlier(trial) for sweep in earlier for trial in sweep.trials]
        self.search = Search(search_settings(spec), [*informing, *map(observe, self.searched)])
        self.decodings = spec.decodings()
        self.reports_recipe = recipe or any(row.role is RowRole.RECIPE for row in read_result(folder).rows)
        self._with_weights = [trial for trial in self.searched if trial.complete]
        self._training: dict[str, Settings] = {}
        if not self.searched:
            self.follow(self._add(SEARCH, spec.seed, self.search.settings.searched({}), RECIPE_LABEL, Origin.RECIPE))
        for point in (*spec.enqueue, *(point for sweep in earlier for point in sweep.best)):
            self._enqueue(point)

    def _enqueue(self, point: Settings) -> None:
        """Unless a trial that is never pruned has that point already. The budget counts it, but cannot refuse it."""
        recipe, params = self.spec.recipe(), self.search.settings.searched(point)
        for trial in self.searched:
            never_pruned = trial.number == 0 or trial.record.origin is Origin.ENQUEUED
            if never_pruned and recipe | trial.params == recipe | params:
                return
        self.follow(
            self._add(SEARCH, self.spec.seed, params, f"trial {len(self.searched)} (enqueued)", Origin.ENQUEUED)
        )

    def follow(self, trial: Trial) -> bool:
        if trial.group != SEARCH:
            return False
        prune = self.search.follow(observe(trial))
        if trial.complete:
            self._with_weights = sorted([*self._with_weights, trial], key=lambda kept: (-kept.value, kept.number))
            while len(self._with_weights) > self.spec.keep:
                if (beaten := self._with_weights.pop()).number != 0:
                    beaten.weights.unlink(missing_ok=True)
        return prune

    def winner(self) -> Trial | None:
        number = self.search.winner()
        return None if number is None else self.searched[number]

    def tasks(self) -> Iterator[Task]:
        yield from (Task(trial) for trial in self.searched if not trial.outcome)
        while trial := self._next_trial():
            yield Task(trial)
        if not any(trial.complete for trial in self.searched):
            return
        # The recipe's retraining waits on nothing, so it fills the slots that the search's tail leaves.
        for trial in self._retrained_recipe():
            yield from self._needs(trial, [Scoring(self.dataset.select_split, {})])
        if not all(trial.outcome for trial in self.searched) or (winner := self.winner()) is None:
            return
        choices = [Scoring(self.dataset.select_split, decoding) for decoding in self.decodings]
        if unscored := [task for trial in self._retrained(winner) for task in self._needs(trial, choices)]:
            yield from unscored
        else:  # Now the decoding can be chosen, and the rows are known.
            yield from self._finish(self.entries())

    def _next_trial(self) -> Trial | None:
        number = len(self.searched)
        if budget_left(self.spec, self.searched).share == 0:
            return None
        if (proposal := self.search.ask(number)) is None:
            self.note("The sampler has nothing left to propose, so the search ends before its budget does.")
            return None
        if proposal.repeats is None:
            return self._add(SEARCH, self.spec.seed, proposal.params, f"trial {number}", Origin.SAMPLED, proposal)
        self.note("The search has found no point left that it has not trained, so it trains points again on new seeds.")
        seed, label = self.spec.seed + REPEAT_SEEDS + number, f"trial {number} (repeats {proposal.repeats})"
        return self._add(SEARCH, seed, proposal.params, label, Origin.REPEAT, proposal)

    def _retrained(self, searched: Trial) -> list[Trial]:
        if searched.failed:
            return []
        if (key := digest(searched.params)) not in self._training:
            self._training[key] = self.spec.separate(searched.params)[0]
        label = "recipe" if searched.number == 0 else f"winner (trial {searched.number})"
        return self._on_seeds(RETRAINS, self._training[key], label, self.spec.fresh_seeds)

    def _retrained_recipe(self) -> list[Trial]:
        return self._retrained(self.searched[0]) if self.reports_recipe else []

    def entries(self) -> list[Entry]:
        if (winner := self.winner()) is None:
            return []
        winners, recipes = self._retrained(winner), self._retrained_recipe()
        entries = [Entry("", RowRole.WINNER, winners, self._best_decoding(winners), winner)]
        if recipes:
            entries.append(Entry(":recipe", RowRole.RECIPE, recipes, {}, self.searched[0]))
        return entries

    def _best_decoding(self, trials: list[Trial]) -> Settings:
        """Choose by the objective on validation, and then by its top-5 counterpart, since NMS cannot change R@1."""

        def merit(decoding: Settings) -> list[float]:
            scoring = Scoring(self.dataset.select_split, decoding)
            scores = [trial.score(scoring).metrics for trial in trials if trial.complete]
            groups = self.spec.objective, [at_rank_five(name) for name in self.spec.objective]
            return [round(sum(score.get(name, 0.0) for score in scores for name in names), 9) for names in groups]

        return max(self.decodings, key=merit)


def search_settings(spec: Spec) -> SearchSettings:
    second, limit = spec.second_objective, spec.spending_limit
    sampler = Sampler.model_validate(long_form("sampler", spec.sampler))
    return SearchSettings(
        space=spec.search,
        recipe=spec.recipe(),
        seed=spec.seed,
        sampler=sampler.name,
        sampler_arguments=sampler.arguments,
        pruner_arguments=spec.pruner.arguments,
        pruner=spec.pruner.name,
        min_epochs=spec.pruner.min_epochs,
        reduction=spec.pruner.reduction,
        constraints={name: (bounds.low, bounds.high) for name, bounds in spec.constraints.items()},
        second_objective=(second.measure, second.direction or "max") if second else None,
        budget_unit="trials" if spec.trial_budget else "epochs" if limit and not limit.in_hours else "seconds",
    )


def observe(trial: Trial) -> Observed:
    """A failure that was its worker's or its node's says nothing against its settings."""
    state = _STAGES[trial.outcome.state] if trial.outcome else "open"
    return Observed(
        number=trial.number,
        params=trial.params,
        curve=[epoch.objective for epoch in trial.history],
        state="pruned" if trial.outcome and trial.outcome.own_fault is False else state,
        seconds=trial.seconds,
        repeats=trial.record.repeats,
        measures=trial.measures,
        protected=trial.record.origin is Origin.ENQUEUED,
        notes=trial.record.notes,
    )


def observe_earlier(trial: EarlierTrial) -> Observed:
    return Observed(state=_STAGES[trial.state], earlier=True, **trial.model_dump(exclude={"state", "seed"}))


@dataclass(frozen=True)
class BudgetLeft:
    """Under each of the spec's limits; None where it has no such limit."""

    trials: int | None
    trainings: float | None  # Under `budget` and `hours`, in full trainings of the recipe.
    share: float  # Of the limit that is nearest to being reached.


def budget_left(spec: Spec, trials: list[Trial]) -> BudgetLeft:
    """A trial that fails at once counts as an epoch, or a second, so that a budget of either comes to an end."""
    epochs = sum(max(len(trial.history), 1) for trial in trials)
    trainings_spent = epochs / spec.train["epochs"]
    used = []  # The share of each limit but that on trials.
    if limit := spec.spending_limit:
        seconds = sum(trial.seconds if trial.history else 1.0 for trial in trials)
        used.append((seconds / 3600 if limit.in_hours else trainings_spent) / limit.amount)
    if spec.hours is not None:
        used.append(searching_seconds(trials) / 3600 / spec.hours)
    most_used = max(used, default=0.0)
    trainings = trainings_spent * max(1 / most_used - 1, 0.0) if most_used else None
    if spec.trial_budget is None:
        return BudgetLeft(None, trainings, max(1 - most_used, 0.0))
    trials_left = max(spec.trial_budget - len(trials), 0)
    return BudgetLeft(trials_left, trainings, max(min(1 - most_used, trials_left / spec.trial_budget), 0.0))


def searching_seconds(trials: list[Trial]) -> float:
    """The wall time during which any of the trials was training, over all launches."""
    total, covered = 0.0, 0.0
    for start, end in sorted((e.time - e.seconds, e.time) for trial in trials for e in trial.history):
        total += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return total
