"""What a grid or a single run still needs, worked out from its trials alone. A search's plan builds on these."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..console import say
from ..records.folder import RETRAINS, SEARCH, SweepFolder, changed_code, note_test
from ..records.rows import RowRole
from ..records.scores import Scoring
from ..records.trials import Origin, Trial, TrialRecord
from ..settings import Settings
from ..specs.spec import Spec
from .tuning import search_settings

RECIPE_LABEL = "trial 0 (recipe)"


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
    trials: list[Trial]  # There are none if its search has no winner.
    params: Settings
    decoding: Settings
    chosen: Trial | None = None  # The search trial that these train again.
    searched: list[Trial] = field(default_factory=list)  # All the trials that its choice took.

    @property
    def settings(self) -> Settings:
        return self.params | self.decoding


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

    def _add(self, group: str, seed: int, params: Settings, label: str, origin: Origin, **drawn: Any) -> Trial:
        """`drawn` are further fields of a search trial's record."""
        record = TrialRecord(
            number=self._next_number[group],
            seed=seed,
            params=params,
            label=label,
            time=time.time(),
            launch=self.launch,
            origin=origin,
            **drawn,
        )
        self.trials[group].append(self.folder.add_trial(group, record))
        self._next_number[group] += 1
        return self.trials[group][-1]

    def _on_seeds(self, group: str, params: Settings, label: str, wanted: list[int]) -> list[Trial]:
        """Return a trial of `params` for each seed, new or on record. A deterministic system needs only one."""
        known = {trial.seed: trial for trial in self.trials[group] if trial.params == params and self._stands(trial)}
        seeds = sorted({*(wanted[:1] if self.spec.is_deterministic(params) else wanted), *known})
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
            if tests and entry.trials:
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
            self._entries.append(Entry(f":{cell}", RowRole.CELL, trials, training, decoding))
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
            RETRAINS, {}, "recipe", spec.fresh_seeds[: 0 if spec.is_deterministic({}) else seeds - 1]
        )

    def tasks(self) -> Iterator[Task]:
        return self._finish(self.entries())

    def entries(self) -> list[Entry]:
        first = self.trials[SEARCH][0]
        return [Entry("", RowRole.RUN, [first, *self._further], first.params, {})]
