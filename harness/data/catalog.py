"""The data sets we know."""

from pathlib import Path

from ..errors import UserError, did_you_mean
from .sets.activitynet import ACTIVITYNET
from .sets.base import DatasetInfo
from .sets.charades import CHARADES, CHARADES_CD
from .sets.custom import CUSTOM
from .sets.didemo import DIDEMO
from .sets.qvhighlights import QVHIGHLIGHTS
from .sets.tacos import TACOS, TACOS_TALL

DATASETS = {
    "tacos": TACOS,
    "tacos_tall": TACOS_TALL,
    "activitynet": ACTIVITYNET,
    "charades": CHARADES,
    "charades_cd": CHARADES_CD,
    "didemo": DIDEMO,
    "qvhighlights": QVHIGHLIGHTS,
    "custom": CUSTOM,
}


def dataset_info(name: str) -> DatasetInfo:
    if name not in DATASETS:
        raise UserError(f"There is no data set {name}. {did_you_mean(name, DATASETS)}")
    return DATASETS[name]


def default_folder(name: str) -> Path:
    return Path("data", dataset_info(name).folder or name)
