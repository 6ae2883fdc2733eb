"""The data sets we know: where their files lie in the releases that people download."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError, did_you_mean
from ..splits import TEST, TRAIN, USUAL_ROLES, VALIDATION
from .config import DataConfig, locate

_PLAIN = {split: (f"{split}.json", f"{split}.jsonl") for split in USUAL_ROLES}
_VLGNET = "the archives linked from github.com/Soldelli/VLG-Net"
_TAN = "the links in 2D-TAN's README (github.com/microsoft/VideoX)"
_VIGA = "github.com/r-cui/ViGA"


@dataclass(frozen=True)
class DatasetInfo:
    annotations: Mapping[str, tuple[str, ...]]  # Each split's file names; no `val` means it is held out.
    features: Mapping[str, tuple[str, ...]]  # Each kind's file or folder names; the first kind is the default.
    source: str
    objective: tuple[str, ...]
    protocols: tuple[str, ...] = ("recall",)
    tacos: bool = False
    subfolder: str = ""
    folder: str | None = None  # Under data/, where it is not the data set's name.


_TACOS_FEATURES = {"c3d": ("tall_c3d_features.hdf5", "c3d")}
_LOOSE, _TIGHT = ("R1_IoU0.3", "R1_IoU0.5"), ("R1_IoU0.5", "R1_IoU0.7")

DATASETS = {
    "tacos": DatasetInfo(_PLAIN, _TACOS_FEATURES, f"{_VLGNET}, or {_TAN}", _LOOSE, tacos=True),
    "tacos_tall": DatasetInfo(
        _PLAIN,
        _TACOS_FEATURES,
        f"github.com/yytzsy/SCDM (annotations) and {_TAN} (features)",
        _LOOSE,
        tacos=True,
        subfolder="tall",
        folder="tacos",
    ),
    "activitynet": DatasetInfo(
        {
            TRAIN: _PLAIN[TRAIN],
            VALIDATION: ("val_1.json", *_PLAIN[VALIDATION]),
            TEST: ("val_2.json", *_PLAIN[TEST]),
        },
        {"c3d": ("sub_activitynet_v1-3.c3d.hdf5", "activitynet_v1-3_c3d.hdf5", "c3d")},
        f"{_VLGNET}, or {_VIGA} (annotations) and {_TAN} (features)",
        _TIGHT,
    ),
    "charades": DatasetInfo(
        {split: (f"charades_sta_{split}.txt", *_PLAIN[split]) for split in (TRAIN, TEST)},
        {"c3d": ("c3d",), "vgg": ("vgg_rgb_features.hdf5", "vgg"), "i3d": ("i3d",)},
        f"{_VIGA} (annotations, the Charades_v1 CSV files, and how to get each kind of features)",
        _TIGHT,
    ),
    "didemo": DatasetInfo(
        {split: (f"{split}_data.json", *_PLAIN[split]) for split in USUAL_ROLES},
        {"vgg": ("didemo_5fps_vgg16_trimmed_original.hdf5", "average_fc7.h5", "vgg")},
        f"{_VLGNET}, or github.com/LisaAnne/LocalizingMoments",
        _TIGHT,
        protocols=("consensus", "official"),
    ),
    "custom": DatasetInfo(_PLAIN, {"own": ("features.hdf5", "features.h5")}, "", _LOOSE),
}


def dataset_info(name: str) -> DatasetInfo:
    if name not in DATASETS:
        raise UserError(f"There is no data set {name}. {did_you_mean(name, DATASETS)}")
    return DATASETS[name]


def default_folder(name: str) -> Path:
    return Path("data", dataset_info(name).folder or name)


def feature_kind(config: DataConfig) -> str:
    """The kind of features asked for, or the name of the user's own file."""
    kinds = dataset_info(config.name).features
    asked = config.features or next(iter(kinds))
    return asked.lower() if asked.lower() in kinds else Path(asked).name


def _first(folders: list[Path], names: tuple[str, ...]) -> Path | None:
    for folder in filter(Path.is_dir, folders):
        present = {path.name.lower(): path for path in sorted(folder.iterdir())}
        found = [present[name] for name in names if name in present and present[name].exists()]
        if len(found) > 1 and {path.suffix.lower() for path in found[:2]} == {".json", ".jsonl"}:
            raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one of them.")
        if found:
            return found[0]
    return None


def find_files(config: DataConfig, folder: Path) -> tuple[dict[str, Path], Path]:
    """Each split's annotation file, and the features; or an error that says what to get."""
    info, kind = dataset_info(config.name), feature_kind(config)
    roots = [folder / "annotations", folder]
    plain = [root / info.subfolder for root in roots] + roots
    glances = [] if info.subfolder else [root / "glance" for root in roots]
    places = glances + plain if config.supervision == "glance" else plain + glances
    files = {split: _first(places, names) for split, names in info.annotations.items()}

    features: Path | None
    if config.features and config.features.lower() not in info.features:
        features = locate("features", config.features, folder)
    else:
        features = _first([folder / "features", folder], info.features[kind])
        if features is None and len(info.features) == 1 and any((folder / "features").glob("*.np[yz]")):
            features = folder / "features"

    if features is not None and None not in files.values():
        return {split: path for split, path in files.items() if path}, features
    own = config.name == "custom"
    home = folder if own else folder / "annotations" / info.subfolder
    missing = [str(home / info.annotations[split][0]) for split, path in files.items() if path is None]
    if features is None:
        name = info.features[kind][0]
        if own:
            missing.append(f"{folder / name} (or {folder / 'features'}, a folder of ID.npy)")
        else:
            missing.append(str(folder / "features" / name) if "." in name else f"{folder / name}, a folder of ID.npy")
    raise UserError(
        "\n".join(
            [
                f"The {config.name} data set needs these files:",
                *(f"  {path}" for path in missing),
                *([f"Get them from {info.source}."] if info.source else []),
                "If they are elsewhere, pass --data DIR. To try a spec without any download, add --demo.",
            ]
        )
    )
