"""Charades-STA, which has no validation split, and Charades-CD, which divides its queries anew."""

from pathlib import Path

from ...errors import UserError
from ...splits import TEST, TRAIN, VALIDATION
from ..moments import is_empty
from ..queries import Query, in_fixed_order, video_key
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
