"""One sweep's folder: its manifest, launches, trials and standings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError, did_you_mean
from ..files import digest, read_json, write_json
from .trials import Record, Trial

FORMAT = 1
SEARCH, RETRAINS = "trials", "retrains"
RESERVED = ("published", "mlartifacts", "mlflow.db")


class SweepFolder:
    def __init__(self, results: Path, name: str) -> None:
        if (
            name.startswith(".")
            or name in RESERVED
            or not 0 < len(name.encode()) <= 200
            or not name.isprintable()
            or "/" in name
        ):
            raise UserError(
                f"{name!r} cannot name a sweep. A name is a folder's: up to 200 bytes, with no slash or leading dot, "
                f"and none of {', '.join(RESERVED)}."
            )
        self.name, self.path = name, results.resolve() / name

    @classmethod
    def open(cls, results: Path, name: str) -> "SweepFolder":
        """An existing sweep; NAME:ROW names one of its rows, and opens it too."""
        known = [folder.name for folder in cls.all(results)]
        for candidate in (name, name.rpartition(":")[0]):
            if candidate in known:
                return cls(results, candidate)
        raise UserError(f"There is no sweep {name} in {results}. {did_you_mean(name, known)}".strip())

    @classmethod
    def all(cls, results: Path) -> list["SweepFolder"]:
        names = sorted(path.parent.name for path in results.glob("*/sweep.json"))
        return [cls(results, name) for name in names if not name.startswith(".")]

    @property
    def exists(self) -> bool:
        return (self.path / "sweep.json").exists()

    @cached_property
    def manifest(self) -> Record:
        """What never changes: the format, the sweep's id and kind, and the data set with its fingerprints."""
        manifest = read_json(self.path / "sweep.json")
        if manifest["format"] > FORMAT:
            raise UserError(f"{self.path} has format {manifest['format']}, from a newer momentbench. Upgrade.")
        return manifest

    def create(self, manifest: Record) -> None:
        write_json(self.path / "sweep.json", {"format": FORMAT, **manifest})

    def _lock(self) -> FileLock:
        # The system releases this lock when its holder dies, so a killed job never blocks the next.
        return FileLock(self.path / "lock")

    @contextmanager
    def driving(self) -> Iterator[None]:
        """Hold the lock that makes this process the folder's one driver."""
        if not self.exists and any(p.name not in ("lock", "launches") for p in self.path.glob("[!.]*")):
            raise UserError(f"{self.path} exists and is not a sweep. Choose another --name.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = self._lock()
        try:
            lock.acquire(timeout=2)  # `status` holds it for an instant.
        except Timeout:
            raise UserError(f"{self.name} is already running. Wait for it, or choose another --name.") from None
        try:
            yield
        finally:
            lock.release()

    def live_launch(self) -> int | None:
        try:
            with self._lock().acquire(timeout=0):
                return None
        except Timeout:
            return len(self._series("launches"))
        except OSError:  # A folder that we may only read.
            return None

    def _series(self, name: str) -> list[Path]:
        return sorted((self.path / name).glob("[0-9]*.json"))

    def append(self, series: str, record: Record) -> int:
        number = len(self._series(series)) + 1
        write_json(self.path / series / f"{number:04}.json", record)
        return number

    def launches(self) -> list[Record]:
        """Each launch's resolved spec and provenance."""
        return [read_json(path) for path in self._series("launches")]

    def last_launch(self) -> Record:
        return read_json(self._series("launches")[-1])

    def standings(self) -> Record:
        """The record of the last launch that ran to its end: its `launch`, `state` and `rows`."""
        series = self._series("standings")
        return read_json(series[-1]) if series and self.manifest else {"launch": 0, "rows": []}

    def rows(self) -> list[Record]:
        return [row | {"name": self.name + row["suffix"]} for row in self.standings()["rows"]]

    def state(self, live_launch: int | None) -> str:
        """finished, failed, running or interrupted."""
        standings = self.standings()
        if standings["launch"] == len(self._series("launches")):
            return standings["state"]
        return "running" if live_launch else "interrupted"

    def trial_paths(self, group: str) -> list[Path]:
        folder = self.path / group
        names = sorted(filter(str.isdigit, os.listdir(folder)), key=int) if folder.is_dir() else []
        return [folder / name for name in names if (folder / name / "trial.json").exists()]

    def trials(self, group: str = SEARCH) -> list[Trial]:
        return [Trial(path) for path in self.trial_paths(group)]

    def note_test(self, row: str, settings: Record) -> None:
        """Record, before it happens, that a row is scored on the test split with these settings."""
        path = self.path / "tested" / f"{digest(row)}-{digest(settings)}.json"
        if not path.exists():
            write_json(path, {"row": row, "settings": settings})

    def times_tested(self, row: str) -> int:
        return len(list((self.path / "tested").glob(f"{digest(row)}-*.json")))
