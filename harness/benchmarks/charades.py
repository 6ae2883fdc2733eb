"""Charades-STA, which has no validation split, and Charades-CD, which divides its queries anew."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..errors import UserError
from ..files import read_text
from ..readers.json_files import DOCS, JsonObject, load_json, number, numbered_lines, span
from ..readers.queries import MAX_ANNOTATION_BYTES, Query
from ..readers.sentences import checked_sentence
from ..readers.tables import TimeReader, read_table
from ..splits import TEST, TRAIN, VALIDATION
from .base import PLAIN_FILES, VIGA_SOURCE, DemoVideo, Download, file_names


class Charades(Download):
    annotations = {split: (f"charades_sta_{split}.txt", *PLAIN_FILES[split]) for split in (TRAIN, TEST)}
    features = {"c3d": ("c3d",), "vgg": ("vgg_rgb_features.hdf5", "vgg"), "i3d": ("i3d",)}
    source = f"{VIGA_SOURCE} (annotations, the Charades_v1 CSV files, and how to get each kind of features)"
    holds_parses = False

    def read(self, path: Path) -> Iterator[Query] | None:
        return _read_lines(path) if path.suffix.lower() == ".txt" else None

    def default_kinds(self) -> list[str]:
        return ["c3d"]

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        if path.suffix != ".txt":
            return super().write_demo(path, videos)
        lines = (
            f"{video.name} {start} {end}##{glance}##{sentence}\n"
            for video in videos
            for (start, end), glance, sentence in zip(video.moments, video.glances, video.sentences)
        )
        path.write_text("".join(lines))
        table = path.with_name(path.stem.replace("charades_sta", "Charades_v1") + ".csv")
        table.write_text("id,length\n" + "".join(f"{video.name},{video.seconds}\n" for video in videos))


class CharadesCD(Download):
    """One test split has the training set's distribution of moments in time, and the other does not."""

    annotations = {
        split: (f"charades_{split}.json", *file_names(split))
        for split in (TRAIN, VALIDATION, f"{TEST}_iid", f"{TEST}_ood")
    }
    features = {"i3d": Charades.features["i3d"], **Charades.features}
    source = "github.com/yytzsy/grounding_changing_distribution, whose README links the I3D features"

    def default_kinds(self) -> list[str]:
        return ["i3d"]


def _read_lines(path: Path) -> Iterator[Query]:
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
        JsonObject(content, str(listing))  # Refuses anything but an object.
        durations = {
            video: JsonObject(entry, f"{listing}, video {video}").duration() for video, entry in content.items()
        }
    if not durations:
        raise UserError(
            f"{path} has no durations: put Charades_v1_train.csv and Charades_v1_test.csv, or charades.json, beside it."
        )
    return durations
