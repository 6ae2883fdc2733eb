"""One sweep's folder: its manifest, launches, trials, standings, copies of source and notes of tests."""

import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path, PurePath
from types import ModuleType

from filelock import FileLock, Timeout

from ..errors import UserError, did_you_mean
from ..files import atomic, digest, file_stamp
from ..plugins.reads import Reads
from ..settings import Settings
from .base import FORMAT, Record
from .data import DataInfo
from .rows import Ancestor, Cost, Standings, SweepState, distinct_ancestors
from .seen import Seen
from .sweep import Code, Earlier, FilesRead, Kind, Launch, Manifest, TestNote, UsedStart
from .times import Activity, TimeSpent
from .trials import Trial, TrialRecord, attempts, cost_of

SEARCH, RETRAINS = "trials", "retrains"

LAUNCHES, STANDINGS, EARLIER, SOURCE, LEDGER = "launches", "standings", "earlier", "source", "ledger"

TESTED, READS, SEEN, STARTS, TIMES = "tested", "reads", "seen", "starts", "times"

RESERVED = ("published", "mlartifacts", "mlflow.db")


def is_sweep_name(name: str) -> bool:
    fits = 0 < len(name.encode(errors="replace")) <= 200 and name.isprintable()
    return fits and not name.startswith(".") and "/" not in name and name not in RESERVED


def ways_to_read(name: str, sweeps: Iterable[str]) -> dict[str, str]:
    """The suffix of the row that a name would mean in each of these sweeps, the longest name first.

    A sweep's name may hold a colon too. A slash, which it cannot hold, says where it ends: k/:recipe or k:recipe/.
    """
    found = {}
    for sweep in sorted(sweeps, key=len, reverse=True):
        suffix = name.removeprefix(sweep).removeprefix("/")
        if name.startswith(sweep) and suffix[:1] in ("", ":"):
            found[sweep] = suffix
    return found


def ambiguous_name(name: str, spellings: Iterable[str]) -> UserError:
    return UserError(f"{name} could mean more than one row. Write {' or '.join(spellings)}.")


@lru_cache(maxsize=4096)
def _stored_id(manifest: Path, _stamp: tuple[object, ...]) -> str:
    return Manifest.read(manifest).id


def numbered_paths(folder: Path, pattern: str) -> dict[int, Path]:
    """In order. A number is a file's own, and never a count of the files that happen to be there."""
    return dict(sorted((int(path.stem), path) for path in folder.glob(pattern) if path.stem.isdecimal()))


def record_within(trial: Path) -> Path:
    """A trial that is not in the ledger has its record in its own folder."""
    return trial / "trial.json"


def note_test(sweep: Path, row: str, settings: Settings, code: str | None, elsewhere: str | None = None) -> None:
    """Record, before it happens, that a row is scored on a report split with these settings.

    `sweep` is its folder, and `elsewhere` the fingerprint of another data set than the sweep's own.
    """
    key = digest(settings, code) if code else digest(settings)
    path = sweep / TESTED / (elsewhere or "") / f"{digest(row)}-{key}.json"
    if not path.exists():
        TestNote(row=row, settings=settings, code=code).write(path)


class CountedTests:
    """A note is named ROW-CONFIGURATION.json. Those for another data set lie in a folder named by its fingerprint."""

    def __init__(self, folder: Path) -> None:
        self._configurations: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))  # By data and row.
        for path in folder.rglob("*-*.json"):
            row, _, configuration = path.stem.partition("-")
            self._configurations["" if path.parent == folder else path.parent.name][row].add(configuration)

    def count(self, row: str | None = None, data: str = "") -> int:
        """Count the tests of one row, or of all. Rows with the same settings are one configuration."""
        by_row = self._configurations.get(data, {})
        if row is not None:
            return len(by_row.get(digest(row), ()))
        return len(self.configurations(data))

    def configurations(self, data: str = "") -> set[str]:
        return set().union(*self._configurations.get(data, {}).values())

    def elsewhere(self, row: str | None = None) -> dict[str, int]:
        """Count the tests on each other data set, by that data set's fingerprint."""
        counts = {data: self.count(row, data) for data in self._configurations if data}
        return {data: count for data, count in counts.items() if count}


def _migrations() -> ModuleType:
    """They open other folders, so they import this module."""
    from .migrations import folders

    return folders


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
        if readings := ways_to_read(name, known):
            folder = cls(results, next(iter(readings)))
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

    @property
    def identity(self) -> str:
        """Its manifest's id, unless it is a copy of a folder beside it. A copy keeps its new id once it is launched."""
        twins = []
        for path in self.path.parent.glob("*/sweep.json"):
            with suppress(UserError, OSError):
                if _stored_id(path, tuple(file_stamp(path))) == self.manifest.id:
                    twins.append((path.stat().st_ctime_ns, path.parent.name))
        is_first = not twins or min(twins)[1] == self.name
        return self.manifest.id if is_first else digest(self.manifest.id, self.name)

    def write_manifest(self, manifest: Manifest) -> None:
        manifest.write(self.path / "sweep.json")
        vars(self).pop("manifest", None)

    def require_trained_here(self, lacking: str) -> None:
        if self.exists and self.manifest.kind is Kind.IMPORTED:
            raise UserError(f"{self.name} holds imported predictions, so {lacking}.")

    def rename(self, name: str) -> None:
        """Afterwards this object stands for a folder that is not there yet."""
        with self.mirror_lock():
            self.path.rename(SweepFolder(self.path.parent, name).path)
        vars(self).pop("manifest", None)
        self._launches.clear()

    def _lock(self) -> FileLock:
        # The system releases this lock when its holder dies, so a killed job never blocks the next.
        return FileLock(self.path / "lock")

    def mirror_lock(self) -> FileLock:
        """Held by whoever copies it to MLflow. An ended driver's writer may still be making its last pass."""
        return FileLock(self.path / ".mlflow.lock")

    def check_is_ours(self) -> None:
        before_manifest = ("lock", LAUNCHES, EARLIER, SOURCE, SEEN, STARTS)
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
            self._launches[number] = _migrations().read_launch(self, self.path / LAUNCHES / f"{number:04}.json")
        return self._launches[number]

    def add_launch(self, launch: Launch, kind: Kind) -> int:
        """Return its number. The first launch makes the folder a sweep, and a copy's next gives it its own id."""
        if self.exists and self.manifest.format < FORMAT:
            _migrations().raise_format(self)
        if self.exists and (identity := self.identity) != self.manifest.id:
            self.write_manifest(self.manifest.model_copy(update={"id": identity}))
        number = self.append(LAUNCHES, launch)
        if not self.exists:
            self.write_manifest(Manifest(id=uuid.uuid4().hex, kind=kind, time=launch.time, dataset=launch.dataset))
        return number

    def launches(self) -> list[Launch]:
        return [self.launch(number) for number in self.series(LAUNCHES)]

    def last_launch(self) -> Launch:
        return self.launch(max(self.series(LAUNCHES), default=1))

    def stored_standings(self) -> Standings | None:
        """Return what the last launch that ran to its end has stored, as it is."""
        series = self.series(STANDINGS)
        return Standings.read(series[max(series)]) if series else None

    def standings(self) -> Standings | None:
        """Return the rows as they stand. If the last launch failed, they are those of the last one that finished."""
        if (standings := self.stored_standings()) is None:
            return None
        if standings.state is SweepState.FAILED and standings.rows:
            stored = (Standings.read(path) for path in reversed(self.series(STANDINGS).values()))
            standings = next((each for each in stored if each.state is SweepState.FINISHED), standings)
        return _migrations().renewed_standings(self, standings)

    def state(self, live_launch: int | None) -> SweepState:
        standings = self.stored_standings()
        if standings and standings.launch == max(self.series(LAUNCHES), default=0):
            return standings.state
        return SweepState.RUNNING if live_launch else SweepState.INTERRUPTED

    def trial_records(self, group: str) -> dict[int, Path]:
        """The ledger outlives a trial's folder."""
        within = {number: record_within(path) for number, path in numbered_paths(self.path / group, "*").items()}
        found = {number: path for number, path in within.items() if path.exists()}
        return dict(sorted((found | self.series(f"{LEDGER}/{group}")).items()))

    def read_trial(self, group: str, record: Path) -> Trial:
        content = TrialRecord.read(record)
        folder_name = record.parent.name if record == record_within(record.parent) else record.stem
        if int(folder_name) != content.number:
            raise UserError(f"{record} is trial {content.number}'s. Remove this copy, or give its folder that number.")
        return Trial(self.path / group / f"{content.number:04}", content)

    def trial(self, trial_id: str) -> Trial | None:
        for record in (self.path / LEDGER / f"{trial_id}.json", record_within(self.path / trial_id)):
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
        """Return the cost of all that was trained or tested here. A grid's tries are its different trainings."""
        searched = self.trials(SEARCH)
        grid = self.manifest.kind is Kind.GRID
        tries = len({digest(trial.params) for trial in searched}) if grid else len(searched)
        return cost_of([*searched, *self.trials(RETRAINS)], tries, self.tests().count())

    def cost_beside(self, originals: list["SweepFolder"]) -> Cost:
        """Return the cost of what this copy has trained and tested, and its originals have not."""

        def by_origin(folder: SweepFolder) -> dict[tuple[object, ...], Trial]:
            trials = (*folder.trials(SEARCH), *folder.trials(RETRAINS))
            return {
                (trial.id, trial.record.time, *(epoch.time for epoch in trial.history[:1])): trial for trial in trials
            }

        shared = {origin for folder in originals for origin in by_origin(folder)}
        own = [trial for origin, trial in by_origin(self).items() if origin not in shared]
        tries = len({digest(trial.params) for trial in own if trial.group == SEARCH})
        tests = self.tests().configurations().difference(*(folder.tests().configurations() for folder in originals))
        return cost_of(own, tries, len(tests))

    def write_time_spent(self, launch: int, seconds: dict[Activity, float]) -> None:
        TimeSpent(seconds=seconds).write(self.path / TIMES / f"{launch:04}.json")

    def time_spent(self) -> dict[Activity, float]:
        """Return the seconds of each activity, summed over the workers of all launches that recorded them."""
        launches = [TimeSpent.read(path).seconds for path in self.series(TIMES).values()]
        return {activity: sum(each.get(activity, 0.0) for each in launches) for activity in Activity if launches}

    def launch_of(self, trial: Trial) -> Launch | None:
        """Return the launch whose code trained this trial."""
        start = trial.start()
        return self.launch(start.launch) if start else None

    def code_of(self, trial: Trial) -> Code | None:
        launch = self.launch_of(trial)
        return launch.code[trial.params.get("model.name", launch.model)] if launch else None

    def reads(self, model: str, code: Code) -> Reads:
        record = FilesRead.read_if_there(self._reads_path(model, code))
        return record.files if record else {}

    def write_reads(self, model: str, code: Code, reads: Reads) -> None:
        FilesRead(files=reads).write(self._reads_path(model, code))

    def _reads_path(self, model: str, code: Code) -> Path:
        return self.path / READS / f"{digest(model, code.identity)}.json"

    def seen(self, data: DataInfo) -> Seen | None:
        return Seen.read_if_there(self._seen_path(data))

    def write_seen(self, data: DataInfo, seen: Seen) -> None:
        seen.write(self._seen_path(data))

    def _seen_path(self, data: DataInfo) -> Path:
        return self.path / SEEN / f"{digest(data.benchmark, data.folds)}.json"

    def borrowed(self, key: str) -> Seen:
        return Seen.read(self.path / SEEN / f"borrowed-{key}.json")

    def write_borrowed(self, key: str, seen: Seen) -> None:
        seen.write(self.path / SEEN / f"borrowed-{key}.json")

    def start_path(self, start: UsedStart) -> Path:
        return self.path / STARTS / start.weights

    def earlier(self) -> list[Earlier]:
        """The latest that it took from each sweep."""
        records = (Earlier.read(path) for path in self.series(EARLIER).values())
        return list({record.lineage[-1].id: record for record in records}.values())

    def tests(self) -> CountedTests:
        return CountedTests(self.path / TESTED)

    def lineage(self) -> list[Ancestor]:
        """Return the earlier sweeps that helped to choose its settings."""
        return distinct_ancestors(self.last_launch().lineage, self.identity)

    def with_ancestors(self) -> list[Ancestor]:
        """Return the lineage of whatever builds on this sweep now."""
        starts = [ancestor for start in self.last_launch().starts.values() for ancestor in start.lineage]
        earlier = distinct_ancestors([*self.lineage(), *starts], self.identity)
        return [*earlier, Ancestor(id=self.identity, sweep=self.name, cost=self.cost())]


def copy_path(folder: SweepFolder, checksum: str) -> Path:
    return folder.path / SOURCE / checksum


def read_copy(folder: SweepFolder, checksum: str) -> dict[str, bytes]:
    """Return the files of the sweep's copy of some code, by path. It is empty if there is no such copy."""
    return python_files(copy_path(folder, checksum))


def python_files(root: Path) -> dict[str, bytes]:
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*.py"))}


def write_copy(folder: SweepFolder, checksum: str, files: dict[str, bytes]) -> None:
    stored = read_copy(folder, checksum)
    for relative, content in files.items():
        if stored.get(relative) != content:
            with atomic(copy_path(folder, checksum) / relative) as file:
                file.write(content)


class ExpectedEnd(Record):
    launch: int
    end: float


def write_estimate(folder: SweepFolder, launch: int, seconds: float) -> None:
    ExpectedEnd(launch=launch, end=time.time() + seconds).write(folder.path / "estimate.json")


def estimated_seconds(folder: SweepFolder, live_launch: int | None) -> float | None:
    """Return the time that the running launch still expects to take, if it has made an estimate."""
    estimate = ExpectedEnd.read_if_there(folder.path / "estimate.json") if live_launch else None
    return max(estimate.end - time.time(), 0.0) if estimate and estimate.launch == live_launch else None


def words_source(settings: Settings) -> str:
    sources = (settings.get(f"data.{key}") for key in ("text_encoder", "query_features", "vectors"))
    return PurePath(next(filter(None, sources), "spaCy")).name


def code_labels(folder: SweepFolder, runs: list[Trial]) -> list[str]:
    return sorted({code.label for trial in runs if (code := folder.code_of(trial))})


def mixed_code(folder: SweepFolder, trials: list[Trial], model: str, latest: Code) -> dict[str, int]:
    """How many of these trials of a model each code trained. Empty if the `latest` trained them all."""
    launches = folder.launches()
    if not any(launch.accepted_source_change for launch in launches):
        return {}
    own = {trial.id: trial for trial in trials if trial.params.get("model.name", launches[-1].model) == model}
    codes = [code for trial in own.values() if trial.history and (code := folder.code_of(trial))]
    return {} if all(code.identity == latest.identity for code in codes) else Counter(code.label for code in codes)


def changed_code(folder: SweepFolder, model: str, code: Code) -> str | None:
    """Return the code's identity if the sweep began with other code.

    The same settings are then another configuration.
    """
    first = next(launch.code[model] for launch in folder.launches() if model in launch.code)
    return None if code.identity == first.identity else code.identity
