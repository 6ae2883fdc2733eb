"""The cache of replies, which keeps each under the request that it answers."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from ..errors import SweepStopped
from ..plugins.reads import Reads, Watch, changed_on_disk
from ..records.base import Part

FILE = "replies.sqlite"


class Reply(Part):
    content: Any  # Text, or what JSON holds.
    cut_off: bool = False
    tokens: int = 0  # Of the request and the reply together.
    reads: Reads = {}  # The files that the system had opened by then. If one changes, the reply is out of date.


class Replies:
    """Each reply is written as it arrives, so a crash loses only those that were under way."""

    def __init__(self, cache: Path, watch: Watch) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self._path, self._watch, self._lock = cache / FILE, watch, threading.Lock()
        self._run("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT NOT NULL)")

    def get(self, request: str) -> Reply | None:
        for (text,) in self._run("SELECT reply FROM replies WHERE request = ?", request):
            if not changed_on_disk((reply := Reply.model_validate_json(text)).reads, self._watch.folder):
                self._watch.reads |= reply.reads
                return reply
        return None

    def put(self, request: str, reply: Reply) -> None:
        kept = reply.model_copy(update={"reads": dict(self._watch.reads)})
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?)", request, kept.model_dump_json())

    def _run(self, statement: str, *values: str) -> list[tuple[str, ...]]:
        try:
            with self._lock, closing(sqlite3.connect(self._path, timeout=60, isolation_level=None)) as database:
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise SweepStopped(f"The cache of replies, {self._path}, cannot be used: {error}.") from None
