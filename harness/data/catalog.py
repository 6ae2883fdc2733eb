"""The data sets we know, and finding their files in the releases that people download."""

from pathlib import Path

from ..errors import UserError, did_you_mean
from .config import DataConfig, locate
from .sets.activitynet import ACTIVITYNET
from .sets.base import DatasetInfo
from .sets.charades import CHARADES
from .sets.custom import CUSTOM
from .sets.didemo import DIDEMO
from .sets.tacos import TACOS, TACOS_TALL

DATASETS = {
    "tacos": TACOS,
    "tacos_tall": TACOS_TALL,
    "activitynet": ACTIVITYNET,
    "charades": CHARADES,
    "didemo": DIDEMO,
    "custom": CUSTOM,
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
    home = info.annotation_folder(folder)
    missing = [str(home / info.annotations[split][0]) for split, path in files.items() if path is None]
    if features is None:
        missing.append(info.wanted_features(folder, kind))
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
