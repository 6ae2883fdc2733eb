"""Side inputs: reading and checking them, keeping them in the cache, and making a batch's tensors of them."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from momentbench.models.base import ExtraShape

from ..console import progress
from ..errors import UserError, errors_prefixed, first_few
from ..files import build_once, digest
from ..readers.arrays import ArrayStore, open_arrays
from ..readers.queries import Query, any_spelling, video_key
from .config import Extra, locate
from .features import content_hash
from .ragged import Ragged, write_ragged

ENTRIES = "entries.bin"


@dataclass(frozen=True)
class PreparedExtra:
    shape: ExtraShape
    folders: dict[str, Path]  # By split. Each has an entry for every query, or for every video in order of appearance.
    fingerprints: dict[str, str]  # Likewise.


def prepare_extra(
    name: str, extra: Extra, splits: Mapping[str, list[Query]], folder: Path, cache: Path
) -> PreparedExtra:
    """It is read twice, so that memory holds one entry at a time."""
    path, per_query = locate(f"extras.{name}", extra.path, folder), ExtraShape(extra.by, ()).is_per_query
    owners = {split: queries if per_query else _one_for_each_video(queries) for split, queries in splits.items()}
    everyone = [query for own in owners.values() for query in own]
    with errors_prefixed(f"data.extras.{name}"), open_arrays(path) as store:
        key_of = _keys(store, everyone, per_query, path)
        keys = {split: [key_of[_id(query, per_query)] for query in own] for split, own in owners.items()}
        contents, outlines = {}, {}
        for key in progress(list(dict.fromkeys(key_of.values())), f"Checking {name}"):
            array = store.read(key)
            contents[key], outlines[key] = content_hash(array), _Outline.of(array)
        shape = _shape_of(extra, outlines, path)
        folders = {}
        for split, own in keys.items():
            known_as = digest([contents[key] for key in own], shape)
            folders[split] = build_once(cache / f"extra-{known_as}", functools.partial(_write, store, own, shape))
    fingerprints = {
        split: digest(
            sorted(
                (video_key(query.video), query.sentence if per_query else "", contents[key])
                for query, key in zip(owners[split], own)
            )
        )
        for split, own in keys.items()
    }
    return PreparedExtra(shape, folders, fingerprints)


def _one_for_each_video(queries: list[Query]) -> list[Query]:
    return list({query.video: query for query in queries}.values())


def _id(query: Query, per_query: bool) -> str:
    return query.qid if per_query else any_spelling(query.video)


def _keys(store: ArrayStore, queries: list[Query], per_query: bool, path: Path) -> dict[str, str]:
    """The store's name for each id. It may have a video's suffix, or Moment-DETR's "qid" before a query's id."""
    first: dict[str, Query] = {}
    for query in queries if per_query else []:
        other = first.setdefault(query.qid, query)
        if (other.video, other.sentence) != (query.video, query.sentence):
            raise UserError(
                f"qid {query.qid} is two different queries ({other.where}; {query.where}), which cannot share an "
                "entry. Give each its own qid."
            )
    known = {key.removeprefix("qid") if per_query else any_spelling(key): key for key in store.ids}
    known |= {key: key for key in store.ids}
    wanted = dict.fromkeys(_id(query, per_query) for query in queries)
    if missing := [each for each in wanted if each not in known]:
        raise UserError(
            f"{path} lacks {len(missing):,} of the {len(wanted):,} {'queries' if per_query else 'videos'}: "
            f"{first_few(missing)}. It holds {first_few(store.ids, 3) or 'nothing'}. "
            "An extra with `training_only: true` needs only those of training."
        )
    return {each: known[each] for each in wanted}


@dataclass(frozen=True)
class _Outline:
    sizes: tuple[int, ...]
    largest: int | None  # If its numbers are whole.

    @classmethod
    def of(cls, array: np.ndarray) -> "_Outline":
        return cls(array.shape, int(array.max(initial=0)) if array.dtype.kind == "i" else None)


def _shape_of(extra: Extra, outlines: dict[str, _Outline], path: Path) -> ExtraShape:
    """An empty entry has no say in the sizes, or in whether the numbers are whole."""
    is_timed = ExtraShape(extra.by, ()).is_timed
    filled = {key: own for key, own in outlines.items() if 0 not in own.sizes}
    if is_timed and (bare := [key for key in outlines if key not in filled or not filled[key].sizes]):
        raise UserError(f"{path} has no row over time for {first_few(bare)}.")
    if not filled:
        raise UserError(f"every entry of {path} is empty.")
    kinds = {key: (len(own.sizes), own.sizes[1:]) for key, own in filled.items()}
    usual = Counter(kinds.values()).most_common(1)[0][0]
    example = next(key for key in filled if kinds[key] == usual)
    if odd := [f"{key} {filled[key].sizes}" for key in filled if kinds[key] != usual]:
        raise UserError(
            f"the entries of {path} may differ only in their first axis, but {example} is {filled[example].sizes}, "
            f"unlike {first_few(odd, 3)}."
        )
    sizes: tuple[int | None, ...] = filled[example].sizes
    if sizes and (is_timed or any(own.sizes != sizes for own in outlines.values())):
        sizes = (None, *sizes[1:])
    largest = [own.largest for own in filled.values() if own.largest is not None]
    classes = max(largest) + 1 if len(largest) == len(filled) else None
    return ExtraShape(extra.by, sizes, classes, extra.training_only)


def _write(store: ArrayStore, keys: list[str], shape: ExtraShape, target: Path) -> None:
    write_ragged(target / ENTRIES, (as_rows(store.read(key), shape) for key in keys))


def as_rows(array: np.ndarray, shape: ExtraShape) -> np.ndarray:
    """(length, size), in the type that a model gets."""
    size = shape.sizes[1] if len(shape.sizes) > 1 else 1
    return array.reshape(-1, size or 1).astype(np.int64 if shape.classes else np.float32)


def check_fits(name: str, found: ExtraShape, wanted: ExtraShape) -> None:
    """Whether a model that was built for `wanted` can take these entries."""
    same_sizes = len(found.sizes) == len(wanted.sizes) and all(
        theirs in (None, ours) for ours, theirs in zip(found.sizes, wanted.sizes)
    )
    if not same_sizes:
        ours, theirs = (str(shape.sizes).replace("None", "any") for shape in (found, wanted))
        raise UserError(f"The extra {name} has entries of shape {ours}, but the model takes {theirs}.")
    if wanted.classes and (found.classes or np.inf) > wanted.classes:
        raise UserError(f"The model takes the extra {name} as whole numbers below {wanted.classes}, and these are not.")


def joint_shape(name: str, one: ExtraShape, other: ExtraShape) -> ExtraShape:
    """Return the shape of two data sets' entries together."""
    if bool(one.classes) != bool(other.classes):
        raise UserError(f"The extra {name} has whole numbers in only one of the data sets.")
    sizes = one.sizes if one.sizes[:1] == other.sizes[:1] or not one.sizes else (None, *one.sizes[1:])
    joint = replace(one, sizes=sizes, classes=max(one.classes, other.classes or 0) if one.classes else None)
    check_fits(name, other, joint)
    return joint


def single_entry(name: str, array: np.ndarray, wanted: ExtraShape) -> np.ndarray:
    """One that is given with a new query."""
    if array.size or wanted.is_timed or wanted.sizes[:1] != (None,):
        found = _shape_of(Extra(path="", by=wanted.by), {name: _Outline.of(array)}, Path("the extra"))
        check_fits(name, found, wanted)
    return as_rows(array, wanted)


class SplitExtra:
    """One extra of one split, from the cache."""

    def __init__(self, folder: Path, shape: ExtraShape, video_rows: np.ndarray) -> None:
        self.shape, self._entries = shape, Ragged(folder / ENTRIES)
        self.longest = max(1, int(self._entries.lengths.max()))
        place_of = {row: place for place, row in enumerate(dict.fromkeys(video_rows.tolist()))}
        self._places = np.array(range(len(video_rows)) if shape.is_per_query else [place_of[row] for row in video_rows])

    def of(self, queries: np.ndarray) -> list[np.ndarray]:
        """The entries of these queries, or of their videos."""
        return self._entries.items(self._places[queries])


def padded_extra(
    entries: Sequence[np.ndarray], shape: ExtraShape, length: int, times: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The entries as one array of `length` along their first axis, and how much of that each fills.

    One that runs over time is read at its `times`, which are the middles of the model's frames as fractions.
    """
    if shape.is_timed:
        entries = [_at_times(entry, own) for entry, own in zip(entries, times)]
    padded = np.zeros((len(entries), length, entries[0].shape[1]), np.int64 if shape.classes else np.float32)
    for row, entry in zip(padded, entries):
        row[: len(entry)] = entry
    sizes = (length, *padded.shape[2:])[: len(shape.sizes)]
    return padded.reshape(len(entries), *sizes), np.array([len(entry) for entry in entries])


def _at_times(entry: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Its rows are spread evenly over the video. Whole numbers are never blended."""
    places = (times * len(entry) - 0.5).round(3).clip(0, len(entry) - 1)
    if entry.dtype.kind == "i":
        rows = entry[np.floor(places + 0.5).astype(int)]
    else:
        share = (places % 1)[:, None]
        rows = (1 - share) * entry[np.floor(places).astype(int)] + share * entry[np.ceil(places).astype(int)]
    return np.where(times[:, None] <= 1, rows, 0).astype(entry.dtype)
