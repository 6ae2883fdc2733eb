"""What a search, a grid or a single run still needs, worked out from its trials alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..evaluation.metrics import at_rank_five
from ..files import digest
from ..settings import Settings
from ..specs.spec import Spec
from .folder import RETRAINS, SEARCH, SweepFolder
from .study import Study
from .trials import Scoring, Trial


@dataclass(frozen=True)
class Task:
    """Train a trial to its end, if it is not there yet, and then run these scorings."""

    trial: Trial
    scorings: list[Scoring] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """A row to be: one configuration, trained on several seeds."""

    name: str
    role: str
    trials: list[Trial]
    decoding: Settings
    spent: list[Trial]  # The search trials that chose it.

    @property
    def settings(self) -> Settings:
        return self.trials[0].params | self.decoding


class Plan:
    def __init__(self, folder: SweepFolder, spec: Spec, test: bool) -> None:
        self.folder, self.spec, self.test = folder, spec, test
        self.trials = {group: folder.trials(group) for group in (SEARCH, RETRAINS)}

    def tasks(self) -> Iterator[Task]:
        """What could run now, most urgent first. A new trial is recorded only when it is reached."""
        raise NotImplementedError

    def entries(self) -> list[Entry]:
        """The rows, once no task is left."""
        raise NotImplementedError

    def follow(self, trial: Trial) -> bool:
        """Take note of a trial's new epochs or its end, and say whether to prune it."""
        return False

    def _add(self, group: str, seed: int, params: Settings, label: str) -> Trial:
        trial = Trial.create(self.folder.path / group / f"{len(self.trials[group]):04}", seed, params, label)
        self.trials[group].append(trial)
        return trial

    def _on_fresh_seeds(self, group: str, params: Settings, label: str) -> list[Trial]:
        """The trials that train `params` on each fresh seed: those on record, and new ones for the rest."""
        known = {trial.seed: trial for trial in self.trials[group] if trial.params == params}
        seeds = sorted({*self.spec.fresh_seeds, *known})
        return [known.get(seed) or self._add(group, seed, params, f"{label} seed {seed}") for seed in seeds]

    @staticmethod
    def _needs(trial: Trial, scorings: list[Scoring]) -> Iterator[Task]:
        missing = [scoring for scoring in scorings if not trial.score_path(scoring).exists()]
        if not trial.outcome or (trial.complete and missing):
            yield Task(trial, missing)

    def _finish(self, entries: list[Entry]) -> Iterator[Task]:
        """Train and score the entries' trials. Entries that differ only in decoding share theirs."""
        wanted: dict[str, tuple[Trial, dict[str, Scoring]]] = {}
        for entry in entries:
            if self.test:
                self.folder.note_test(entry.name.removeprefix(self.folder.name), entry.settings)
            scorings = [Scoring(split, entry.decoding) for split in ("val", "test")[: 1 + self.test]]
            for trial in entry.trials:
                wanted.setdefault(trial.id, (trial, {}))[1].update({s.stem: s for s in scorings})
        for trial, by_stem in sorted(wanted.values(), key=lambda pair: pair[0].seed):
            yield from self._needs(trial, list(by_stem.values()))


class SearchPlan(Plan):
    """Search; retrain the winner and the recipe; choose the winner's decoding; test both once."""

    def __init__(self, folder: SweepFolder, spec: Spec) -> None:
        super().__init__(folder, spec, test=True)
        self.searched = self.trials[SEARCH]
        self.study = Study(spec, self.searched)
        self.decodings = spec.decodings()
        self._with_weights = self.ranked()
        self._training: dict[str, Settings] = {}

    def follow(self, trial: Trial) -> bool:
        if trial.group != SEARCH:
            return False
        prune = self.study.follow(trial)
        if trial.complete:
            self._with_weights = sorted([*self._with_weights, trial], key=lambda kept: (-kept.value, kept.number))
            while len(self._with_weights) > self.spec.keep:
                if (beaten := self._with_weights.pop()).number != 0:
                    beaten.weights.unlink(missing_ok=True)
        return prune

    def ranked(self) -> list[Trial]:
        return sorted((trial for trial in self.searched if trial.complete), key=lambda trial: -trial.value)

    def tasks(self) -> Iterator[Task]:
        yield from (Task(trial) for trial in self.searched if not trial.outcome)
        while self._within_budget():
            number = len(self.searched)
            label = "trial 0 (recipe)" if number == 0 else f"trial {number}"
            yield Task(self._add(SEARCH, self.spec.seed, self.study.ask(number), label))
        if not any(trial.complete for trial in self.searched):
            return
        # The recipe's retraining waits on nothing, so it fills the slots that the search's tail leaves.
        for trial in self._retrained(self.searched[0]):
            yield from self._needs(trial, [Scoring("val", {})])
        if not all(trial.outcome for trial in self.searched):
            return
        choices = [Scoring("val", decoding) for decoding in self.decodings]
        winners = [task for trial in self._retrained(self.ranked()[0]) for task in self._needs(trial, choices)]
        yield from winners or self._finish(self.entries())

    def _within_budget(self) -> bool:
        budget, hours = self.spec.trial_budget, self.spec.hours
        if budget is not None and len(self.searched) >= budget:
            return False
        return hours is None or searching_seconds(self.searched) < hours * 3600

    def _retrained(self, searched: Trial) -> list[Trial]:
        if searched.failed:
            return []
        if (key := digest(searched.params)) not in self._training:
            self._training[key] = self.spec.separate(searched.params)[0]
        label = "recipe" if searched.number == 0 else f"winner (trial {searched.number})"
        return self._on_fresh_seeds(RETRAINS, self._training[key], label)

    def entries(self) -> list[Entry]:
        if not (ranked := self.ranked()):
            return []
        name, winners, recipes = self.folder.name, self._retrained(ranked[0]), self._retrained(self.searched[0])
        entries = [Entry(name, "winner", winners, self._best_decoding(winners), self.searched)]
        return entries + ([Entry(f"{name}:recipe", "recipe", recipes, {}, self.searched[:1])] if recipes else [])

    def _best_decoding(self, trials: list[Trial]) -> Settings:
        """By the objective on validation, and then by its top-5 counterpart, since NMS cannot change R@1."""

        def merit(decoding: Settings) -> list[float]:
            scores = [trial.score(Scoring("val", decoding))["metrics"] for trial in trials if trial.complete]
            names = self.spec.objective, [at_rank_five(name) for name in self.spec.objective]
            return [round(float(np.sum([s.get(n, 0.0) for s in scores for n in group])), 9) for group in names]

        return max(self.decodings, key=merit)


class GridPlan(Plan):
    """Every cell on every seed."""

    def __init__(self, folder: SweepFolder, spec: Spec, test: bool) -> None:
        super().__init__(folder, spec, test)
        self._entries = []
        for cell, settings in spec.cells().items():
            training, decoding = spec.separate(settings)
            trials = self._on_fresh_seeds(SEARCH, training, cell)
            self._entries.append(Entry(f"{folder.name}:{cell}", "cell", trials, decoding, []))

    def tasks(self) -> Iterator[Task]:
        return self._finish(self._entries)

    def entries(self) -> list[Entry]:
        return self._entries


class SinglePlan(Plan):
    """The recipe alone. It is trial 0 of the spec's sweep, which can go on from it."""

    def __init__(self, folder: SweepFolder, spec: Spec, test: bool) -> None:
        super().__init__(folder, spec, test)
        if not self.trials[SEARCH]:
            self._add(SEARCH, spec.seed, Study(spec, []).ask(0), "trial 0 (recipe)")

    def tasks(self) -> Iterator[Task]:
        return self._finish(self.entries())

    def entries(self) -> list[Entry]:
        return [Entry(self.folder.name, "run", self.trials[SEARCH][:1], {}, [])]


def searching_seconds(trials: list[Trial]) -> float:
    """The wall time during which any of the trials was training, over all launches."""
    total, covered = 0.0, 0.0
    for start, end in sorted((e["time"] - e["seconds"], e["time"]) for trial in trials for e in trial.history):
        total += max(0.0, end - max(start, covered))
        covered = max(covered, end)
    return total
