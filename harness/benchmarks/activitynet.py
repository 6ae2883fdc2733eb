"""ActivityNet Captions, whose validation and test splits are two descriptions of the same videos."""

from collections.abc import Sequence
from typing import ClassVar

from ..records.data import VIDEOS
from ..splits import TEST, TRAIN, VALIDATION
from .base import PLAIN_FILES, TAN_SOURCE, VIGA_SOURCE, VLGNET_SOURCE, Benchmark, Download
from .sources import (
    GLOVE,
    GTAD,
    VIGA,
    Package,
    github,
    snag_checkpoint,
    snag_features,
    videos,
    vlgnet_checkpoint,
    vlgnet_release,
)

LABELS = Package(
    "The labels",
    "for research",
    [
        github(
            VIGA,
            "data/activitynetcaptions/annotations/train.json",
            4.0,
            "train.json",
            "704536b2779011c1a729c927ae30e39e",
        ),
        github(
            VIGA,
            "data/activitynetcaptions/annotations/val_1.json",
            1.9,
            "val_1.json",
            "466aaccb9ebe45c6db4c98488a4ddbeb",
        ),
        github(
            VIGA,
            "data/activitynetcaptions/annotations/val_2.json",
            1.7,
            "val_2.json",
            "08fe56568bc92dd02a6150fe1094457a",
        ),
    ],
)
GLANCES = Package(
    "ViGA's glances",
    "for research",
    [
        github(
            VIGA, "data/activitynetcaptions/annotations/glance/train.json", 9, "annotations/glance/train.json", None
        ),
        github(
            VIGA,
            "data/activitynetcaptions/annotations/glance/val_1.json",
            2.1,
            "annotations/glance/val_1.json",
            "59a22fcdb50500fa8e229e623be3869c",
        ),
        github(
            VIGA,
            "data/activitynetcaptions/annotations/glance/val_2.json",
            1.9,
            "annotations/glance/val_2.json",
            "8213f3b32936b7ee84461ddabe5f7fb9",
        ),
    ],
)
VLGNET = vlgnet_release("11LmWxRHCOW3fhCi9usTZT2otR4hQHmrF", "activitynet", 29_000, "activitynet_v1-3_c3d.hdf5")
SNAG = snag_features("18zqt4QoqqBODUFj7JPrvB79vfHeVRpn0", "activitynet", "4da7bbd46ebf43906cb44e696a4a1852")


class ActivityNet(Download):
    annotations = {
        TRAIN: PLAIN_FILES[TRAIN],
        VALIDATION: ("val_1.json", *PLAIN_FILES[VALIDATION]),
        TEST: ("val_2.json", *PLAIN_FILES[TEST]),
    }
    features = {"c3d": ("sub_activitynet_v1-3.c3d.hdf5", "activitynet_v1-3_c3d.hdf5", "c3d"), "snag": "c3d_features"}
    table: ClassVar[Sequence[str]] = (*Benchmark.table, "anet_1.3.json")
    split_names = {"val_1": VALIDATION, "val_2": TEST}
    downloads = {
        "c3d": [VLGNET, GLANCES, GLOVE, GTAD],
        "snag": [LABELS, SNAG, GLOVE],
        VIDEOS: [LABELS, videos("activitynet")],
    }
    checkpoints = [vlgnet_checkpoint("activitynet"), snag_checkpoint("1bg9SmctG4IVx04L0IH0GJy0K_axgPnRz")]
    source = f"{VLGNET_SOURCE}, or {VIGA_SOURCE} (annotations) and {TAN_SOURCE} (features)"
    feature_member = "c3d_features"
    shares_videos, repeated_queries = True, 9
    steady_rate = False  # A row is a number of frames, and frame rates differ.
