"""Reading a sweep's result, and those of a whole results folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..console import say
from ..errors import UserError
from .data import DataInfo
from .folder import CountedTests, SweepFolder
from .rows import Cost, Row, Standings
from .scores import Score, ScoreFolder, Scoring
from .sweep import Launch, Manifest
from .trials import Trial


@dataclass(frozen=True)
class Result:
    """A sweep as the last launch that gave it rows left it."""

    folder: SweepFolder
    manifest: Manifest
    launch: Launch  # That launch; if there is none, the latest.
    standings: Standings | None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def rows(self) -> list[Row]:
        return self.standings.rows if self.standings else []

    @property
    def dataset(self) -> DataInfo:
        return self.launch.dataset

    @cached_property
    def baseline(self) -> Row | None:
        """The row that the others' differences are from: a grid's baseline, or a search's recipe."""
        return next((row for row in self.rows if row.suffix == f":{self.launch.baseline or 'recipe'}"), None)

    def data_of(self, row: Row) -> DataInfo:
        return row.dataset or self.dataset

    def runs(self, row: Row) -> list[Trial]:
        """A row's trials, best on validation first, without any that has been deleted."""
        trials = [self.folder.trial(run) for run in row.runs]
        return [trial for trial in trials if trial and trial.complete]

    def score_folders(self, row: Row) -> list[ScoreFolder]:
        """Where the row's predictions lie, with one folder for each seed."""
        return [*self.runs(row), *(ScoreFolder(self.folder.path / name) for name in row.score_folders)]

    def scores(self, row: Row, split: str) -> dict[int, Score]:
        """Return the row's score for each seed, without its sample queries. It is empty if any has been deleted."""
        if (row.suffix, row.role, split) not in self._scores:
            scoring, folders = Scoring(split, row.decoding), self.score_folders(row)
            seeds = [getattr(folder, "seed", place) for place, folder in enumerate(folders)]
            is_whole = len(folders) == row.seeds and all(folder.has_score(scoring) for folder in folders)
            found = {seed: folder.sums(scoring) for seed, folder in zip(seeds, folders)} if is_whole else {}
            self._scores[row.suffix, row.role, split] = dict(sorted(found.items()))
        return self._scores[row.suffix, row.role, split]

    @cached_property
    def _scores(self) -> dict[tuple[str, ...], dict[int, Score]]:
        return {}

    @cached_property
    def tests(self) -> CountedTests:
        return self.folder.tests()

    def cost(self) -> Cost:
        """Return the whole folder's cost, with whatever has run since that launch."""
        if self.standings and self.standings.cost and self.launch is self.folder.last_launch():
            return self.standings.cost
        return self.folder.cost()


def read_result(folder: SweepFolder) -> Result:
    manifest, standings = folder.manifest, folder.standings()
    if standings is None:
        return Result(folder, manifest, folder.last_launch(), None)
    return Result(folder, manifest, folder.launch(standings.launch), _with_later_tests(standings, folder.tests()))


def _with_later_tests(standings: Standings, tests: CountedTests) -> Standings:
    """`evaluate` may have scored a test split since the launch ended."""

    def at_least(cost: Cost, count: int) -> Cost:
        return cost.model_copy(update={"tests": max(cost.tests, count)})

    rows = [
        row.model_copy(update={"cost": at_least(row.cost, tests.count(row.suffix))}) if row.runs else row
        for row in standings.rows
    ]
    whole = at_least(standings.cost, tests.count()) if standings.cost else None
    return standings.model_copy(update={"rows": rows, "cost": whole})


@contextmanager
def skipped_if_damaged(folder: SweepFolder) -> Iterator[None]:
    """One sweep that cannot be read must not hide the others."""
    try:
        yield
    except (UserError, PermissionError) as error:
        say(f"Warning: {folder.name} is left out. {error}")


def read_results(results: Path) -> list[Result]:
    """Return the result of every sweep that can be read, oldest first."""
    found = []
    for folder in SweepFolder.all(results):
        with skipped_if_damaged(folder):
            found.append(read_result(folder))
    return sorted(found, key=lambda result: result.manifest.time)
