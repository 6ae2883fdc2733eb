"""Finding a data set's files in the releases that people download, and in their own folders."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..benchmarks.base import SUFFIXES, Benchmark, Download, as_names, file_names
from ..benchmarks.catalog import default_folder, is_users
from ..console import program
from ..errors import UserError, first_few
from ..readers.features import NUMPY, READ, TORCH
from ..records.data import CAPTIONS, VIDEOS
from ..splits import TEST, TRAIN, USUAL_ROLES, VALIDATION, is_report_name
from .config import DataConfig, locate


@dataclass(frozen=True)
class Files:
    annotations: dict[str, Path]  # By split. Empty where one table holds all splits.
    table: Path | None
    features: list[Path]
    kinds: list[str]  # Of each of the features: one of the benchmark's kinds, or the name of the user's own file.
    alone: bool = False  # Whether one file was given in place of a folder.


def find_files(
    benchmark: Benchmark, config: DataConfig, folder: Path, enough: str | None = None, labels_only: bool = False
) -> Files:
    """Or an error that says what to get. A folder that lacks other splits will do if it has the split `enough`.

    With `labels_only` the features may be missing, and `folder` may be the file of that one split.
    """
    if labels_only and enough and folder.is_file():
        return Files({enough: folder}, None, [], [], alone=True)
    places = benchmark.annotation_places(folder, config.supervision == "glance")
    wanted = _wanted_annotations(benchmark, config, places)
    found = {split: _first(places, names) for split, names in wanted.items()}
    table = _first(places, as_names(benchmark.table)) if found.get(TRAIN) is None else None
    if config.folds and found.get(VALIDATION) is None:
        found.pop(VALIDATION, None)
    if config.supervision == "none" and not table and not found.get(TRAIN) and any(found.values()):
        found = {split: path for split, path in found.items() if path}  # Nothing is learnt, so any split will do.
    elif TRAIN not in found and enough not in found:
        raise UserError(f"{config.name} has a test split alone, so nothing can be trained on it.")
    if enough and found.get(enough) and None in found.values():
        found, table = {enough: found[enough]}, None
    kinds = list(config.feature_names) or [_default_kind(benchmark, folder)]
    if labels_only:
        kinds = [kind for kind in kinds[:1] if _is_there(benchmark, kind, folder)]
    features = [_features(benchmark, kind, folder) for kind in kinds]

    home = benchmark.annotation_folder(folder)
    missing = [] if table else [str(home / wanted[split][0]) for split, path in found.items() if path is None]
    missing += [
        benchmark.wanted_features(folder, _kinds(benchmark)[kind.lower()][0])
        for kind, path in zip(kinds, features)
        if path is None
    ]
    if missing:
        lines = [f"The {config.name} data set needs these files:", *(f"  {path}" for path in missing)]
        if None in features:
            lines += _unread_features(folder)
        if benchmark.downloads and not _lacks_source(benchmark, config):
            lines.append(f"To download them, run `{_get_command(benchmark, config, folder)}`.")
        else:
            lines.append(
                f"Get them from {benchmark.source}."
                if benchmark.source
                else "docs/data.md shows what a folder may hold."
            )
        demo = "" if is_users(config.name) else " To try a spec without any download, add --demo."
        lines.append(f"If they are elsewhere, pass --data DIR.{demo}")
        raise UserError("\n".join(lines))
    return Files(
        annotations={} if table else {split: path for split, path in found.items() if path},
        table=table,
        features=[path for path in features if path],
        kinds=[_kind_of(benchmark, kind, folder) for kind in kinds],
    )


def _lacks_source(benchmark: Benchmark, config: DataConfig) -> bool:
    return bool(config.feature_names) and not any(kind.lower() in benchmark.downloads for kind in config.feature_names)


def _get_command(benchmark: Benchmark, config: DataConfig, folder: Path) -> str:
    asked = [VIDEOS] if config.reads == "videos" else [kind.lower() for kind in config.feature_names]
    kinds = [kind for kind in asked if kind in list(benchmark.downloads)[1:]]
    words = ["get", config.name, *(["--features", kinds[0]] if kinds else [])]
    return (
        f"{program()} {shlex.join(words + ([] if folder == default_folder(config.name) else ['--data', str(folder)]))}"
    )


def _is_there(benchmark: Benchmark, kind: str, folder: Path) -> bool:
    with suppress(UserError):
        return _features(benchmark, kind, folder) is not None
    return False


def report_name(written: str) -> str:
    """A report split's name begins with "test", so that no table or record takes it for anything else."""
    name = re.sub(r"[^a-z0-9]+", "_", written.lower()).strip("_")
    return name if is_report_name(name) else f"{TEST}_{name}"


def _wanted_annotations(benchmark: Benchmark, config: DataConfig, places: list[Path]) -> dict[str, tuple[str, ...]]:
    """Each split's possible file names."""
    own = {split: as_names(names) for split, names in benchmark.annotations.items()}
    tests = config.tests
    if tests is None and TEST in own and (not _first(places, own[TEST]) or not isinstance(benchmark, Download)):
        present = (path for place in filter(Path.is_dir, places) for path in place.iterdir())
        named = {path.stem for path in present if path.suffix.lower() in SUFFIXES and is_report_name(path.stem)}
        named -= {Path(name).stem for name in own[TEST]}
        tests = (*([TEST] if _first(places, own[TEST]) else []), *sorted(named)) if named else None
    if tests is None:
        return own
    stems = [name[: -len(Path(name).suffix)] if name.lower().endswith(SUFFIXES) else name for name in tests]
    if taken := [stem for stem in stems if stem.lower() in USUAL_ROLES.keys() - {TEST}]:
        raise UserError(f"data.tests: {taken[0]} is seen in training or tuning, so it cannot be a test split.")
    fitted = {split: names for split, names in own.items() if not is_report_name(split)}
    return fitted | {report_name(stem): own.get(report_name(stem), file_names(stem.lower())) for stem in stems}


def _first(folders: list[Path], names: Sequence[str]) -> Path | None:
    """A table is taken only where there is no other file, since it may be an export of that. CSV comes first."""
    by_kind = [[name for name in names if name.endswith(own)] for own in ((".csv", ".tsv"), ".xlsx", "labels.json")]
    for group in ([name for name in names if not any(name in kind for kind in by_kind)], *by_kind):
        for folder in filter(Path.is_dir, folders):
            found = [path for name in group if (path := _in_any_case(folder / name))]
            has_twin = len(found) > 1 and found[0].stem.lower() == found[1].stem.lower()
            if has_twin and found[0].suffix.lower() in SUFFIXES:
                raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one of them.")
            if found:
                return found[0]
    return None


def _in_any_case(wanted: Path) -> Path | None:
    present = sorted(wanted.parent.iterdir(), reverse=True) if wanted.parent.is_dir() else []
    return next((path for path in present if path.name.lower() == wanted.name.lower() and path.exists()), None)


def _kinds(benchmark: Benchmark) -> dict[str, tuple[str, ...]]:
    return {kind.lower(): as_names(names) for kind, names in benchmark.features.items()}


def _default_kind(benchmark: Benchmark, folder: Path) -> str:
    kinds = benchmark.default_kinds()
    return next((kind for kind in kinds if _features(benchmark, kind, folder)), kinds[0])


def _kind_of(benchmark: Benchmark, asked: str, folder: Path) -> str:
    """A benchmark's captions are captions, even if a spec names their file."""
    kinds = _kinds(benchmark)
    if asked.lower() in kinds:
        return asked.lower()
    captions = _first(benchmark.feature_places(folder), kinds.get(CAPTIONS, ()))
    return CAPTIONS if captions and captions.samefile(locate("features", asked, folder)) else Path(asked).name


def _features(benchmark: Benchmark, kind: str, folder: Path) -> Path | None:
    kinds = _kinds(benchmark)
    if kind.lower() not in kinds:
        return locate("features", kind, folder)
    if found := _first(benchmark.feature_places(folder), kinds[kind.lower()]):
        return found
    arrays = (path for path in (folder / "features").glob("*") if path.suffix.lower() in (*NUMPY, *TORCH))
    is_only_kind = kinds.keys() - {CAPTIONS} == {kind.lower()}
    return folder / "features" if is_only_kind and any(arrays) else None


def _unread_features(folder: Path) -> list[str]:
    """What lies there under the right name, in a format that is not read."""
    others = [path for path in (*folder.glob("features/*"), *folder.glob("features.*")) if path.is_file()]
    return (
        [f"It has {first_few(sorted(str(path.relative_to(folder)) for path in others), 3)}. {READ}"] if others else []
    )


def find_query_features(benchmark: Benchmark, config: DataConfig, folder: Path) -> Path:
    asked, kinds = config.query_features or "", benchmark.query_features
    if asked.lower() not in kinds:
        return locate("query_features", asked, folder)
    if found := _first(benchmark.feature_places(folder), kinds[asked.lower()]):
        return found
    wanted = benchmark.feature_folder(folder) / kinds[asked.lower()][0]
    raise UserError(f"data.query_features={asked} needs {wanted}. Get it from {benchmark.source}.")
