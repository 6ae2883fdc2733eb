"""A sweep's notes of what was scored on a test split."""

from collections import defaultdict
from pathlib import Path

from ..files import digest
from ..settings import Settings
from .names import TESTED
from .sweep import TestNote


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
        """Of one row, or of all. Rows with the same settings are one configuration."""
        by_row = self._configurations.get(data, {})
        if row is not None:
            return len(by_row.get(digest(row), ()))
        return len(set().union(*by_row.values()))

    def elsewhere(self, row: str | None = None) -> dict[str, int]:
        """The same for each other data set on which there was a test, by its fingerprint."""
        counts = {data: self.count(row, data) for data in self._configurations if data}
        return {data: count for data, count in counts.items() if count}
