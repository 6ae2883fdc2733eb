"""Charades-STA, which has no validation split, and Charades-CD, which divides its queries anew."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..errors import UserError
from ..files import read_text
from ..readers.json_files import DOCS, JsonObject, load_json, number, numbered_lines, span
from ..readers.queries import MAX_ANNOTATION_BYTES, Query, in_fixed_order, is_empty, video_key
from ..readers.sentences import checked_sentence
from ..readers.tables import TimeReader, read_table
from ..splits import TEST, TRAIN, VALIDATION
from .base import PLAIN_FILES, TIGHT_OBJECTIVE, VIGA_SOURCE, DatasetInfo, Format, file_names


class Charades(DatasetInfo):
    def divide(self, queries: dict[str, list[Query]], paths: dict[str, Path]) -> dict[str, list[Query]]:
        """Holds out a tenth of the training videos, chosen by their ids alone."""
        if VALIDATION in queries:
            return queries
        training = queries[TRAIN]
        videos = in_fixed_order(training)
        if len(videos) < 2:
            raise UserError(f"{paths[TRAIN]} needs at least two videos, so that one can be held out for validation.")
        held = set(videos[: max(1, round(len(videos) / 10))])
        return queries | {
            TRAIN: [query for query in training if video_key(query.video) not in held],
            VALIDATION: [query for query in training if video_key(query.video) in held and not is_empty(query)],
        }


CHARADES = Charades(
    annotations={split: (f"charades_sta_{split}.txt", *PLAIN_FILES[split]) for split in (TRAIN, TEST)},
    features={"c3d": ("c3d",), "vgg": ("vgg_rgb_features.hdf5", "vgg"), "i3d": ("i3d",)},
    source=f"{VIGA_SOURCE} (annotations, the Charades_v1 CSV files, and how to get each kind of features)",
    objective=TIGHT_OBJECTIVE,
    format=Format.TEXT_LINES,
    note="validation is a fixed tenth of the training videos",
)

# One test split has the training set's distribution of moments in time, and the other does not.
CHARADES_CD = DatasetInfo(
    annotations={
        split: (f"charades_{split}.json", *file_names(split))
        for split in (TRAIN, VALIDATION, f"{TEST}_iid", f"{TEST}_ood")
    },
    features={"i3d": CHARADES.features["i3d"]} | dict(CHARADES.features),
    source="github.com/yytzsy/grounding_changing_distribution, whose README links the I3D features",
    objective=TIGHT_OBJECTIVE,
)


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
        JsonObject(content, str(listing))  # Refuses anything but an object.
        durations = {
            video: JsonObject(entry, f"{listing}, video {video}").duration() for video, entry in content.items()
        }
    if not durations:
        raise UserError(
            f"{path} has no durations: put Charades_v1_train.csv and Charades_v1_test.csv, or charades.json, beside it."
        )
    return durations
