"""Keeping trials within a job's own limit on memory, such as Slurm's. Ray sees only that of the whole machine.

Past such a limit the kernel kills some process of the job, perhaps the driver, and says nothing of why.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

NEARLY_FULL, LOOK_SECONDS = 0.9, 0.1

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
# For each version of control groups: its folder, the file of a limit, and the line that counts what cannot be dropped.
_LAYOUTS = {"": ("", "memory.max", "anon"), "memory": ("memory", "memory.limit_in_bytes", "total_rss")}


def _field(path: Path, name: str) -> int:
    return next(int(line.split()[1]) for line in path.read_text().splitlines() if line.split()[0] == name)


@dataclass(frozen=True)
class MemoryGuard:
    limit: int
    group: Path
    counted: str

    @classmethod
    def of_this_job(cls) -> Self | None:
        """Find the tightest limit on this process. There is none unless it is below the machine's memory."""
        found = []
        with suppress(OSError):
            machine = 1024 * _field(PROC / "meminfo", "MemTotal:")
            for line in (PROC / "self/cgroup").read_text().splitlines():
                _, controllers, path = line.split(":", 2)
                if controllers not in _LAYOUTS:
                    continue
                folder, file, counted = _LAYOUTS[controllers]
                own = Path(path.lstrip("/"))
                for group in (CGROUPS / folder / each for each in (own, *own.parents) if each.parts):
                    limit = (group / file).read_text().strip() if (group / file).exists() else ""
                    if limit.isdecimal() and int(limit) < machine:
                        found.append(cls(int(limit), group, counted))
        return min(found, key=lambda guard: guard.limit, default=None)

    def is_exceeded(self, share: float) -> bool:
        """Whether the job is nearly full, and this process has more than its share of what the trials can have."""
        if _field(self.group / "memory.stat", self.counted) < NEARLY_FULL * self.limit:
            return False
        return 1024 * _field(PROC / "self/status", "RssAnon:") > NEARLY_FULL**3 * share * self.limit

    @contextmanager
    def holding(self, share: float) -> Iterator[None]:
        """Raises MemoryError within the block, on whichever thread runs it."""
        ended, lock, thread = threading.Event(), threading.Lock(), ctypes.c_ulong(threading.get_ident())
        message = f"it took more than its share of the job's {self.limit / 2**30:.1f} GiB"

        class Exceeded(MemoryError):  # Only a class can be raised in another thread, and no instance.
            def __str__(self) -> str:
                return message

        def watch() -> None:
            while not ended.wait(LOOK_SECONDS):
                if self.is_exceeded(share):
                    with lock:
                        if not ended.is_set():
                            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Exceeded))
                    return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            with lock:
                ended.set()
