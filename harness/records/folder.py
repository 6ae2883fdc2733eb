"""One sweep's folder: its manifest, launches, trials and standings."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError, did_you_mean
from ..files import digest
from .base import Record
from .cost import Cost
from .earlier import Earlier
from .names import (
    EARLIER,
    LAUNCHES,
    LEDGER,
    RESERVED,
    RETRAINS,
    SEARCH,
    SOURCE,
    STANDINGS,
    TESTED,
    is_sweep_name,
    numbered_paths,
)
from .rows import Standings, SweepState
from .sweep import Code, Kind, Launch, Manifest
from .tested import CountedTests
from .training import TrialRecord
from .trials import Trial, attempts, cost_of


class SweepFolder:
    def __init__(self, results: Path, name: str) -> None:
        if not is_sweep_name(name):
            raise UserError(
                f"{name!r} cannot name a sweep. A name is a folder's: up to 200 bytes, with no slash or leading dot, "
                f"and none of {', '.join(RESERVED)}."
            )
        self.name, self.path = name, results.resolve() / name
        self._launches: dict[int, Launch] = {}

    @classmethod
    def open(cls, results: Path, name: str) -> "SweepFolder":
        """An existing sweep; NAME:ROW names one of its rows, and opens it too."""
        known = [folder.name for folder in cls.all(results)]
        for candidate in (name, name.rpartition(":")[0]):
            if candidate in known:
                folder = cls(results, candidate)
                _ = folder.manifest  # Refuses a newer format before anything else is read.
                return folder
        raise UserError(f"There is no sweep {name} in {results}. {did_you_mean(name, known)}".strip())

    @classmethod
    def all(cls, results: Path) -> list["SweepFolder"]:
        names = sorted(path.parent.name for path in results.glob("*/sweep.json"))
        return [cls(results, name) for name in names if is_sweep_name(name)]

    @property
    def exists(self) -> bool:
        return (self.path / "sweep.json").exists()

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.path / "sweep.json")

    def write_manifest(self, manifest: Manifest) -> None:
        manifest.write(self.path / "sweep.json")
        vars(self).pop("manifest", None)

    def require_trained_here(self, lacking: str) -> None:
        if self.exists and self.manifest.kind is Kind.IMPORTED:
            raise UserError(f"{self.name} holds imported predictions, so {lacking}.")

    def rename(self, name: str) -> None:
        """Afterwards this object stands for a folder that is not there yet."""
        self.path.rename(SweepFolder(self.path.parent, name).path)
        vars(self).pop("manifest", None)
        self._launches.clear()

    def _lock(self) -> FileLock:
        # The system releases this lock when its holder dies, so a killed job never blocks the next.
        return FileLock(self.path / "lock")

    def check_is_ours(self) -> None:
        before_manifest = ("lock", LAUNCHES, EARLIER, SOURCE)
        foreign = (path for path in self.path.glob("[!.]*") if path.name not in before_manifest)
        if not self.exists and (self.path.is_file() or any(foreign)):
            raise UserError(f"{self.path} exists and is not a sweep. Choose another --name.")

    @contextmanager
    def driving(self) -> Iterator[None]:
        """Hold the lock that makes this process the folder's one driver, and so the one writer of its records."""
        self.check_is_ours()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = self._lock()
        try:
            lock.acquire(timeout=2)  # `status` holds it for an instant.
        except Timeout:
            raise self.already_running() from None
        try:
            yield
        finally:
            lock.release()

    def already_running(self) -> UserError:
        return UserError(f"{self.name} is already running. Wait for it, or choose another --name.")

    def live_launch(self) -> int | None:
        if not (self.path / "lock").exists():
            return None
        try:
            with self._lock().acquire(timeout=0):
                return None
        except Timeout:
            return max(self.series(LAUNCHES), default=0)
        except OSError:  # A folder that we may only read.
            return None

    def series(self, name: str) -> dict[int, Path]:
        return numbered_paths(self.path / name, "*.json")

    def append(self, series: str, record: Record) -> int:
        number = max(self.series(series), default=0) + 1
        record.write(self.path / series / f"{number:04}.json")
        return number

    def launch(self, number: int) -> Launch:
        if number not in self._launches:
            self._launches[number] = Launch.read(self.path / LAUNCHES / f"{number:04}.json")
        return self._launches[number]

    def launches(self) -> list[Launch]:
        return [self.launch(number) for number in self.series(LAUNCHES)]

    def last_launch(self) -> Launch:
        return self.launch(max(self.series(LAUNCHES), default=1))

    def stored_standings(self) -> Standings | None:
        """Of the last launch that ran to its end. `read_result` also renews the rows of format 1."""
        series = self.series(STANDINGS)
        return Standings.read(series[max(series)]) if series else None

    def state(self, live_launch: int | None) -> SweepState:
        standings = self.stored_standings()
        if standings and standings.launch == max(self.series(LAUNCHES), default=0):
            return standings.state
        return SweepState.RUNNING if live_launch else SweepState.INTERRUPTED

    def trial_records(self, group: str) -> dict[int, Path]:
        """The ledger outlives a trial's folder. Format 1 has only the record within the folder."""
        within = {number: path / "trial.json" for number, path in numbered_paths(self.path / group, "*").items()}
        found = {number: path for number, path in within.items() if path.exists()}
        return dict(sorted((found | self.series(f"{LEDGER}/{group}")).items()))

    def read_trial(self, group: str, record: Path) -> Trial:
        content = TrialRecord.read(record)
        folder_name = record.parent.name if record.name == "trial.json" else record.stem
        if int(folder_name) != content.number:
            raise UserError(f"{record} is trial {content.number}'s. Remove this copy, or give its folder that number.")
        return Trial(self.path / group / f"{content.number:04}", content)

    def trial(self, trial_id: str) -> Trial | None:
        for record in (self.path / LEDGER / f"{trial_id}.json", self.path / trial_id / "trial.json"):
            if record.exists():
                return self.read_trial(trial_id.partition("/")[0], record)
        return None

    def trials(self, group: str = SEARCH) -> list[Trial]:
        return [self.read_trial(group, path) for path in self.trial_records(group).values()]

    def add_trial(self, group: str, record: TrialRecord) -> Trial:
        record.write(self.path / LEDGER / group / f"{record.number:04}.json")
        return Trial(self.path / group / f"{record.number:04}", record)

    def next_number(self, group: str) -> int:
        """Above that of any trial of which there is a trace, so that none is overwritten or taken for another."""
        used = [number for number, path in numbered_paths(self.path / group, "*").items() if attempts(path)]
        standings = self.stored_standings()
        for row in standings.rows if standings else []:
            used += [int(run.partition("/")[2]) for run in row.runs if run.startswith(f"{group}/")]
        return max([*used, *self.trial_records(group)], default=-1) + 1

    def cost(self) -> Cost:
        """Of all that was ever trained or tested here. A grid's tries are its different trainings."""
        searched = self.trials(SEARCH)
        grid = self.manifest.kind is Kind.GRID
        tries = len({digest(trial.params) for trial in searched}) if grid else len(searched)
        return cost_of([*searched, *self.trials(RETRAINS)], tries, self.tests().count())

    def launch_of(self, trial: Trial) -> Launch | None:
        """That whose code trained it."""
        start = trial.start()
        return self.launch(start.launch) if start else None

    def code_of(self, trial: Trial) -> Code | None:
        launch = self.launch_of(trial)
        return launch.code[trial.params.get("model.name", launch.model)] if launch else None

    def earlier(self) -> list[Earlier]:
        return [Earlier.read(path) for path in self.series(EARLIER).values()]

    def tests(self) -> CountedTests:
        return CountedTests(self.path / TESTED)
