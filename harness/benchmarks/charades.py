"""Charades-STA, which has no validation split, and Charades-CD, which divides its queries anew."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..errors import UserError
from ..files import read_text
from ..readers.json_files import DOCS, JsonObject, load_json, number, numbered_lines, span
from ..readers.queries import MAX_ANNOTATION_BYTES, DefaultIds, Query
from ..readers.sentences import checked_sentence
from ..readers.tables import TimeReader, read_table
from ..records.data import VIDEOS
from ..splits import TEST, TRAIN, VALIDATION
from .base import PLAIN_FILES, VIGA_SOURCE, Benchmark, DemoVideo, Download, file_names
from .sources import (
    GLOVE,
    RESEARCH,
    VIGA,
    Package,
    drive,
    github,
    snag_checkpoint,
    snag_features,
    videos,
)


def _join_streams(folder: Path) -> None:
    """SnAG joins RGB and flow as they are. Where one is a row short, its last row is repeated."""
    (folder / "features/i3d").mkdir(parents=True, exist_ok=True)
    for path in (folder / "rgb").iterdir():
        streams = [np.load(path), np.load(folder / "flow" / path.name)]
        rows = np.arange(max(map(len, streams)))
        np.save(folder / "features/i3d" / path.name, np.hstack([own.take(rows, 0, mode="clip") for own in streams]))


LABELS = Package(
    "The labels, with ViGA's glances",
    RESEARCH,
    [
        github(
            VIGA,
            "data/charadessta/annotations/Charades_v1_train.csv",
            3.6,
            "annotations/Charades_v1_train.csv",
            "59273c6dc2139ec7eb95b980fd26bc85",
        ),
        github(
            VIGA,
            "data/charadessta/annotations/Charades_v1_test.csv",
            1.2,
            "annotations/Charades_v1_test.csv",
            "8b8b207b55fb95b949018027f69d83bd",
        ),
        github(
            VIGA,
            "data/charadessta/annotations/charades_sta_train.txt",
            0.6,
            "annotations/charades_sta_train.txt",
            "47ec9b6b488fca753373d9cc29b07a95",
        ),
        github(
            VIGA,
            "data/charadessta/annotations/charades_sta_test.txt",
            0.2,
            "annotations/charades_sta_test.txt",
            "fab341679c20b0917173dcffffde367a",
        ),
        github(
            VIGA,
            "data/charadessta/annotations/glance/charades_sta_train.txt",
            0.7,
            "annotations/glance/charades_sta_train.txt",
            "3109e229d328bf08ce04ce490eeba7cc",
        ),
        github(
            VIGA,
            "data/charadessta/annotations/glance/charades_sta_test.txt",
            0.2,
            "annotations/glance/charades_sta_test.txt",
            "82cc21219cbbfd6a3fba3777d0ca374d",
        ),
    ],
)
C3D = snag_features("1SsJ_cEUkOWKlRF0p5IGUnXqgicVOY-Ib", "charades", "10300461e5f713dffcc038506c73aec7")
I3D = Package(
    "SnAG's I3D features",
    "the data set's own",
    [
        drive(
            "1njAWKq3p82SjKVN_H6JMh3kSv6BWJduI",
            "snag_charades_i3d.tar.gz",
            None,
            {"kinetics/rgb/*.npy": "rgb/", "kinetics/flow/*.npy": "flow/"},
            "57ad93a548dc5428c284e3fc5852136d",
        )
    ],
    gives=["features/i3d"],
    make=_join_streams,
)


class Charades(Download):
    annotations = {split: (f"charades_sta_{split}.txt", *PLAIN_FILES[split]) for split in (TRAIN, TEST)}
    features = {"c3d": ("c3d", "c3d_features"), "vgg": ("vgg_rgb_features.hdf5", "vgg"), "i3d": ("i3d",)}
    table: ClassVar[Sequence[str]] = (*Benchmark.table, "charades_sta.json")
    downloads = {"c3d": [LABELS, C3D, GLOVE], "i3d": [LABELS, I3D, GLOVE], VIDEOS: [LABELS, videos("charades")]}
    checkpoints = [
        snag_checkpoint("1qQNn9iC1zjnPaPfaTCfc-FuL4UNxhj7N"),
        snag_checkpoint("123ekEtPCaL87clSr5Mk04NpjRk2chdkG", "snag_i3d"),
    ]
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
    ids = DefaultIds()
    for line_number, line in numbered_lines(text):
        where = f"{path}, line {line_number}"
        head, *rest = line.split("##", 2)
        video, *times = head.split() or [""]
        has_moment, has_only_glance = len(times) == 2, not times and len(rest) == 2
        if not rest or not (has_moment or has_only_glance):
            raise UserError(f'{where}: expected "ID start end##sentence" or "ID start end##glance##sentence".')
        if video not in durations:
            raise UserError(f"{where}: video {video} is in none of the files that give Charades' durations.")
        yield Query(
            qid=ids.next(video),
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
