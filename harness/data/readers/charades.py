"""Charades-STA's lines of text, and the CSV files that give its videos' lengths."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from ...errors import UserError
from ...files import read_text
from ..queries import MAX_ANNOTATION_BYTES, Query
from .records import Record, number, numbered_lines, span
from .sentences import checked_sentence


def read_lines(path: Path) -> Iterator[Query]:
    durations = _durations(path)
    seen: dict[str, int] = {}
    for line_number, line in numbered_lines(path):
        where = f"{path}, line {line_number}"
        head, *rest = line.split("##", 2)
        video, *times = head.split() or [""]
        if not rest or len(times) not in ((2,) if len(rest) == 1 else (0, 2)):
            raise UserError(f'{where}: expected "ID start end##sentence" or "ID start end##glance##sentence".')
        if video not in durations:
            raise UserError(f"{where}: video {video} is in none of Charades' CSV files, which give its length.")
        seen[video] = seen.get(video, -1) + 1
        yield Query(
            qid=f"{video}-{seen[video]}",
            video=video,
            sentence=checked_sentence(rest[-1], where),
            duration=durations[video],
            windows=(span(times, where),) if times else (),
            glance=number(rest[0], "a glance", where) if len(rest) == 2 else None,
            where=where,
        )


def _durations(path: Path) -> dict[str, float]:
    """From Charades' CSV files, beside the annotations or one folder up."""
    tables = [table for folder in path.resolve().parents[:2] for table in sorted(folder.glob("[Cc]harades_v1_*.csv"))]
    if not tables:
        raise UserError(f"{path} has no durations: put Charades_v1_train.csv and Charades_v1_test.csv beside it.")
    durations = {}
    for table in tables:
        text = read_text(table, MAX_ANNOTATION_BYTES).lstrip()
        rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
        try:
            header = [name.strip().lower() for name in next(rows, [])]
            if not {"id", "length"} <= set(header):
                raise UserError(f'{table}: the first line must name the columns "id" and "length".')
            for row in rows:
                cells = [cell.strip().lower() for cell in row]
                if any(cells) and not {"id", "length"} <= set(cells):  # Neither blank nor the header again.
                    record = Record(dict(zip(header, row)), f"{table}, line {rows.line_num}")
                    durations[record.identifier("id")] = record.positive("length")
        except csv.Error as error:
            raise UserError(f"{table}, line {rows.line_num}: {error}.") from None
    return durations
