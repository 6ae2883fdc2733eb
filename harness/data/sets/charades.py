"""Charades-STA, which has no validation split."""

from pathlib import Path

from ...errors import UserError
from ...files import digest
from ...splits import TEST, TRAIN, VALIDATION
from ..moments import is_empty
from ..queries import Query, video_key
from .base import PLAIN_FILES, TIGHT_OBJECTIVE, VIGA_SOURCE, DatasetInfo, Format


class Charades(DatasetInfo):
    def divide(self, queries: dict[str, list[Query]], paths: dict[str, Path]) -> dict[str, list[Query]]:
        """Holds out a tenth of the training videos, chosen by their ids alone."""
        training = queries[TRAIN]
        videos = sorted({video_key(query.video) for query in training}, key=digest)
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
