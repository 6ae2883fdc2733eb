"""TACoS, whose times are frames. Its two versions share their videos and features."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from ..files import read_json
from ..readers.video_keyed import TACOS_FPS
from ..records.data import CAPTIONS, VIDEOS
from ..splits import USUAL_ROLES
from .base import CAPTION_FILES, TAN_SOURCE, VLGNET_SOURCE, Benchmark, DemoVideo, Download, demo_entry
from .sources import (
    CAPTIONS_FILE,
    GLOVE,
    GTAD,
    RESEARCH,
    VIGA,
    Package,
    github,
    snag_checkpoint,
    snag_features,
    videos,
    vlgnet_checkpoint,
    vlgnet_release,
)

SRF = "ridwanultanvir/SRF/b49411d3190feb1252b317ad5a8935d22ddd9605"  # A copy of its authors' VisualAIKHU/SRF.


def _write_captions(folder: Path) -> None:
    """SRF numbers a video's captions, each of which stands for two seconds."""
    lines = []
    for split in USUAL_ROLES:
        labels = read_json(folder / f"{split}.json")
        for record in map(json.loads, (folder / f"{split}.captions").read_text("utf-8").splitlines()):
            entry = labels[f"{record['vid']}.avi"]
            duration = entry["num_frames"] / entry["fps"]
            for number, text in record["captions"].items():
                if (start := 2 * int(number)) < duration:
                    times = {"start": start, "end": min(start + 2, duration), "duration": duration}
                    lines.append(json.dumps({"vid": record["vid"], "text": text, **times}) + "\n")
    (folder / CAPTIONS_FILE).write_text("".join(lines))


def _name_as_labels(folder: Path) -> None:
    for path in list((folder / "videos").iterdir()):
        path.replace(path.with_name(path.name.replace("-cam-002", "")))


# These lie in the folder itself, so that VLG-Net's labels in annotations/, which have parses, come before them.
LABELS = Package(
    "The labels",
    RESEARCH,
    [
        github(VIGA, "data/tacos/annotations/train.json", 0.6, "train.json", "ee5e1527885122f0d3cf1dbfcf0efb0d"),
        github(VIGA, "data/tacos/annotations/val.json", 0.3, "val.json", "f8f350e5727e8c0ab3ca2a5d4df93027"),
        github(VIGA, "data/tacos/annotations/test.json", 0.2, "test.json", "1c64c8a5ada2b812ee7e230d1577139c"),
    ],
)
GLANCES = Package(
    "ViGA's glances",
    RESEARCH,
    [
        github(
            VIGA,
            "data/tacos/annotations/glance/train.json",
            0.7,
            "annotations/glance/train.json",
            "b9de1ba3dee829c6b2f752250343e388",
        ),
        github(
            VIGA,
            "data/tacos/annotations/glance/val.json",
            0.3,
            "annotations/glance/val.json",
            "bc2788e6a41462ae25de9c1783423fa9",
        ),
        github(
            VIGA,
            "data/tacos/annotations/glance/test.json",
            0.3,
            "annotations/glance/test.json",
            "575db525353a0ce6f5e09a3e174f9572",
        ),
    ],
)
SRF_CAPTIONS = Package(
    "The labels, and SRF's captions",
    f"{RESEARCH} (labels) and CC BY-NC-SA 4.0 (captions)",
    [
        *LABELS.sources,
        github(SRF, "data/tacos/tacos_caption_train.jsonl", 1.1, "train.captions", "92b05aa92edb1b9b8bfcc3fce3048029"),
        github(SRF, "data/tacos/tacos_caption_val.jsonl", 0.7, "val.captions", "0cba81c208f0a58d369a6f4c0de278fe"),
        github(SRF, "data/tacos/tacos_caption_test.jsonl", 0.6, "test.captions", "a50bc7ac04a2d74d1ce5d98203bf8773"),
    ],
    gives=[*LABELS.paths, "features.hdf5"],
    make=_write_captions,
)
VLGNET = vlgnet_release("1p7Fim1zIojGPH3gUjeQsU3YzZKTIK7Ls", "tacos", 500, "tall_c3d_features.hdf5")
SNAG = snag_features("1T5bd6_Z9zuSFastgZu88Uos1PQf1FPqN", "tacos", "a96537114a930038ab8ddb64a17df6e0")


class Tacos(Download):
    features = {"c3d": ("tall_c3d_features.hdf5", "c3d"), CAPTIONS: CAPTION_FILES, "snag": "c3d_features"}
    table: ClassVar[Sequence[str]] = (*Benchmark.table, "tacos.json")
    downloads = {
        "c3d": [VLGNET, GLANCES, GLOVE, GTAD],
        CAPTIONS: [SRF_CAPTIONS],
        "snag": [LABELS, SNAG, GLOVE],
        VIDEOS: [LABELS, videos("tacos", 1500, _name_as_labels)],
    }
    checkpoints = [vlgnet_checkpoint("tacos"), snag_checkpoint("1sk13S_ubwnXIWItsod45NxGsSuhhoV7w")]
    source = f"{VLGNET_SOURCE}, or {TAN_SOURCE}"
    headline = Benchmark.headline
    objective = Benchmark.objective
    counts_frames = True

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        entries = {video.name: demo_entry(video, TACOS_FPS) for video in videos}
        for entry in entries.values():
            entry |= {"fps": TACOS_FPS, "num_frames": entry.pop("duration")}
        path.write_text(json.dumps(entries))


class TacosTall(Tacos):
    """Its files do not give the frame rate."""

    source = f"github.com/yytzsy/SCDM (annotations) and {TAN_SOURCE} (features)"
    downloads, checkpoints, table = {}, [], Benchmark.table
    subfolder = "tall"
    folder = "tacos"

    def write_demo(self, path: Path, videos: list[DemoVideo]) -> None:
        path.write_text(json.dumps({video.name: demo_entry(video, TACOS_FPS) for video in videos}))
