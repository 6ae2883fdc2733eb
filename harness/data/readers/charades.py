"""Charades-STA's lines of text, and the files that give its videos' lengths."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...errors import UserError
from ...files import read_text
from ..queries import MAX_ANNOTATION_BYTES, Query
from .records import DOCS, Record, load_json, number, numbered_lines, span
from .sentences import checked_sentence
from .tables import read_table
from .times import TimeReader


def read_lines(path: Path) -> Iterator[Query]:
    text = read_text(path, MAX_ANNOTATION_BYTES)
    if text.strip() and "##" not in text:
        raise UserError(
            f'{path}: this layout is not one that is read. A .txt file must have lines of "ID start end##sentence", '
            f"and a table must be named .csv or .tsv. {DOCS}"
        )
    durations = _durations(path)
    counts: Counter[str] = Counter()
    for line_number, line in numbered_lines(text):
        where = f"{path}, line {line_number}"
        head, *rest = line.split("##", 2)
        video, *times = head.split() or [""]
        has_moment, has_only_glance = len(times) == 2, not times and len(rest) == 2
        if not rest or not (has_moment or has_only_glance):
            raise UserError(f'{where}: expected "ID start end##sentence" or "ID start end##glance##sentence".')
        if video not in durations:
            raise UserError(f"{where}: video {video} is in none of the files that give Charades' durations.")
        place = counts[video]
        counts[video] += 1
        yield Query(
            qid=f"{video}-{place}",
            video=video,
            sentence=checked_sentence(rest[-1], where),
            duration=durations[video],
            windows=(span(times, where),) if times else (),
            glance=number(rest[0], "a glance", where) if len(rest) == 2 else None,
            where=where,
        )


def _durations(path: Path) -> dict[str, float]:
    """From Charades' CSV files or else its charades.json, beside the annotations or one folder up."""
    folders = path.resolve().parents[:2]
    durations = {}
    for table in (table for folder in folders for table in sorted(folder.glob("[Cc]harades_v1_*.csv"))):
        records = read_table(table, ["id", "length"])
        reader = TimeReader(record["length"] for record in records)
        for record in records:
            record.fields["length"] = reader.seconds(record["length"], "length", record.where)
            durations[record.identifier("id")] = record.positive("length")
    listing = next((found for folder in folders for found in sorted(folder.glob("[Cc]harades.json"))), None)
    if not durations and listing:
        content = load_json(listing)
        Record(content, str(listing))  # Refuses anything but an object.
        durations = {video: Record(entry, f"{listing}, video {video}").duration() for video, entry in content.items()}
    if not durations:
        raise UserError(
            f"{path} has no durations: put Charades_v1_train.csv and Charades_v1_test.csv, or charades.json, beside it."
        )
    return durations
