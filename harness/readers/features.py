"""Feature stores: an HDF5 file, a folder with a file for each video, or one .pt file. Videos are read one at a time."""

import pickle
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import UserError, first_few
from ..files import file_stamp
from .queries import MAX_FRAMES, MAX_WORDS, any_spelling, video_key

FIRST_READING = "+1"  # Of an encoder's outputs, in a store whose revision names no reading.
NUMPY, TORCH = (".npy", ".npz"), (".pt", ".pth")
READ = "Features are read from HDF5, .npy, .npz and .pt files."
_UNREADABLE = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)
_PICKLED = "It holds pickled Python objects, which could run code when loaded. Save plain arrays or tensors."
_OTHER_CONTENT = {
    b"<": "It is a web page. Did the download ask for a login or a confirmation?",
    b"version https://git-lfs": "It is only Git LFS's pointer to the file. Run `git lfs pull`.",
    b"\x1f\x8b": "It is compressed with gzip. Unpack it.",
}
_BEGINNINGS = {".npy": b"\x93NUMPY", ".npz": b"PK", ".pt": b"PK", ".pth": b"PK"}


@contextmanager
def explaining_read_errors(path: Path, where: str | None = None) -> Iterator[None]:
    try:
        yield
    except (pickle.UnpicklingError, *_UNREADABLE) as error:
        raise UserError(f"{where or path} cannot be read. {_cause(path, error)}") from None


def _cause(path: Path, error: Exception) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as refusal:
        return f"{refusal.strerror}."
    if not start:
        return "It is empty."
    if cause := next((cause for mark, cause in _OTHER_CONTENT.items() if start.lstrip().startswith(mark)), None):
        return cause
    if start.startswith(b"\x80") or isinstance(error, pickle.UnpicklingError) or "object" in str(error).lower()[:60]:
        return _PICKLED
    if start.startswith(_BEGINNINGS.get(path.suffix.lower(), b"\x89HDF")):
        return f"Was a download cut short? ({str(error).splitlines()[0]:.200})"
    return "It is an archive. Unpack it." if start.startswith(b"PK") else f"It is of another format. {READ}"


def array_within(container: Any, usual: str, where: str, asked: str | None = None) -> Any:
    """The array that was asked for; or else that under its usual key, or the only one there."""
    keys = [str(key) for key in container]
    if asked is not None and asked not in keys:
        raise UserError(f'{where} has no stream "{asked}", but: {first_few(keys) or "none"}.')
    if asked is None and usual not in keys and len(keys) != 1:
        raise UserError(
            f'{where}: expected the key "{usual}" or a single array, but found: {first_few(keys) or "none"}. '
            "data.streams picks one, or joins several."
        )
    return container[asked or (usual if usual in keys else next(iter(container)))]


def checked_matrix(array: Any, where: str, most: int = MAX_FRAMES, channels_first: bool = False) -> np.ndarray:
    """A stored array as finite (T, D) float32, without axes of size one."""
    shape = getattr(array, "shape", None)
    if shape is None or getattr(array.dtype, "kind", "O") not in "fiu":
        raise UserError(f"{where} is not an array of numbers.")
    if 0 in shape:
        raise UserError(f"{where} has no frames.")
    sizes = list(shape) if len(shape) == 2 else [size for size in shape if size != 1]
    if not 1 <= len(sizes) <= 2:
        raise UserError(f"{where} has shape {shape}; expected (frames, size).")
    if len(sizes) == 2 and (rows := sizes[1] if channels_first else sizes[0]) > most:
        raise UserError(f"{where} has {rows:,} rows; the limit is {most:,}.")
    with np.errstate(over="ignore"):
        matrix = np.array(array, dtype=np.float32).reshape(-1, sizes[-1])
    if channels_first and len(sizes) == 2:
        matrix = np.ascontiguousarray(matrix.T)
    if not (finite := np.isfinite(matrix).all(1)).all():
        raise UserError(f"{where} holds NaN or infinity, first in row {finite.argmin()}.")
    return matrix


def load_tensors(path: Path) -> Any:
    """A .pt file's tensor or dictionary of tensors, as arrays. No code in the file is run."""
    import torch

    def as_arrays(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): as_arrays(inner) for key, inner in value.items()}
        if isinstance(value, torch.Tensor):
            return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        return value

    with explaining_read_errors(path):
        return as_arrays(torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path)))


def read_array(
    path: Path,
    usual_key: str = "features",
    most: int = MAX_FRAMES,
    key: str | None = None,
    channels_first: bool = False,
) -> np.ndarray:
    """`key` names one of several arrays in the file."""
    with explaining_read_errors(path):
        stored = load_tensors(path) if path.suffix.lower() in TORCH else np.load(path, mmap_mode="r")
        if isinstance(stored, Mapping):
            stored = array_within(stored, usual_key, str(path), key)
        elif key is not None:
            raise UserError(f'{path} is a single array, so it has no stream "{key}".')
        return checked_matrix(stored, str(path), most, channels_first)


@dataclass(frozen=True)
class StoreOrigin:
    """What `extract` records in the attributes of a store that it makes."""

    encoder: str
    revision: str  # With the way in which its outputs were read.
    stride: float
    source: str  # "videos", or "captions" for timed text.

    def is_by(self, name: str, revision: str) -> bool:
        return self.encoder == name or self.revision.partition("+")[0] == revision

    def write(self, file: h5py.File) -> None:
        file.attrs.update(asdict(self))

    @classmethod
    def read(cls, file: h5py.File) -> "StoreOrigin | None":
        if not all(field.name in file.attrs for field in fields(cls)):
            return None
        found = file.attrs
        revision = str(found["revision"]) + ("" if "+" in str(found["revision"]) else FIRST_READING)
        return cls(str(found["encoder"]), revision, float(found["stride"]), str(found["source"]))


class FeatureStore:
    """`stream` names one of several arrays that each video has: ID_STREAM.npy, or a key within its file or group."""

    def __init__(self, path: Path, stream: str | None = None, channels_first: bool = False, thin: int = 1) -> None:
        self.path, self.stream, self.channels_first, self.thin = path, stream, channels_first, thin
        self.origin: StoreOrigin | None = None
        self._file: Any = None  # An HDF5 file, or a .pt file's dictionary.
        if path.is_dir():
            # Where a video has both, NumPy's file counts.
            files = sorted(path.iterdir(), key=lambda file: (file.suffix.lower() in NUMPY, file))
            self._entries = {f.stem: f.name for f in files if f.suffix.lower() in (*NUMPY, *TORCH)}
        elif path.suffix.lower() in TORCH and _is_by_video(tensors := load_tensors(path), stream):
            self._file, self._entries = tensors, {name: name for name in tensors}
        elif path.suffix.lower() in (*NUMPY, *TORCH):
            self._entries = {path.stem: path.name}
            self.path = path.parent
        else:
            with explaining_read_errors(path):
                self._file = h5py.File(path, "r", locking=False)
                self._entries, self.origin = {name: name for name in self._file}, StoreOrigin.read(self._file)
        self._key = stream  # Within an entry.
        own = [name for name in self._entries if name.endswith((f"_{stream}", f".{stream}", f"-{stream}"))]
        if stream and own:
            self._entries, self._key = {name[: -len(stream) - 1]: self._entries[name] for name in own}, None
        self._spellings: dict[str, list[str]] = defaultdict(list)  # The names, by their spelling without letter case.
        for name in self._entries:
            self._spellings[any_spelling(name).casefold()].append(name)

    def __enter__(self) -> "FeatureStore":
        return self

    def __exit__(self, *_: object) -> None:
        if isinstance(self._file, h5py.File):
            self._file.close()

    def videos(self) -> list[str]:
        return list(self._entries)

    def _entry(self, video: str) -> str | None:
        if video in self._entries:
            return self._entries[video]
        alike = self._spellings.get(any_spelling(video).casefold(), [])
        names = [name for name in alike if any_spelling(name) == any_spelling(video)] or alike
        if len(names) > 1:
            raise UserError(f"{self.path} has {' and '.join(names)}, and either could be video {video}. Rename one.")
        return self._entries[names[0]] if names else None

    def require(self, videos: list[str]) -> None:
        if missing := [video for video in videos if self._entry(video) is None]:
            held = self._what_it_holds(video_key(missing[0]))
            raise UserError(f"{self.path} has no features for {len(missing)} video(s): {first_few(missing)}. {held}")
        owners: dict[str | None, str] = {}
        for video in videos:
            if any_spelling(other := owners.setdefault(self._entry(video), video)) != any_spelling(video):
                raise UserError(f"{self.path} has one array for both {other} and {video}. Are they one video, or two?")

    def _what_it_holds(self, video: str) -> str:
        longer = [name for name in self._entries if name.startswith((f"{video}_", f"{video}.", f"{video}-"))]
        if streams := [name[len(video) + 1 :] for name in longer if name[len(video) + 1 :][:1].isalpha()]:
            return f"It has streams of {video}: {first_few(streams)}. Name one, or a list to join, in data.streams."
        if self._entries:
            return f"It holds {first_few(self._entries, 3)}."
        others = [] if self._file is not None else list(self.path.iterdir())
        kinds = Counter("folders" if path.is_dir() else f"{path.suffix or 'other'} files" for path in others)
        return f"It holds {first_few(f'{n} {kind}' for kind, n in kinds.items())}. {READ}" if kinds else "It is empty."

    def duration(self, video: str) -> float | None:
        """In seconds, where `extract` has recorded it."""
        if self.origin is None or (entry := self._entry(video)) is None:
            return None
        return float(self._file[entry].attrs.get("duration", 0)) or None

    def read(self, video: str) -> np.ndarray:
        """(T, D) float32."""
        return np.ascontiguousarray(self._stored(video)[:: self.thin])

    def _stored(self, video: str) -> np.ndarray:
        if self._file is None:
            return read_array(self.path / str(self._entry(video)), key=self._key, channels_first=self.channels_first)
        where = f"{self.path}, video {video}"
        with explaining_read_errors(self.path, where):
            node = self._file[self._entry(video)]
            if isinstance(node, h5py.Group | dict):
                node = array_within(node, "c3d_features", where, self._key)
            elif self._key:
                raise UserError(f'{where} is a single array, so it has no stream "{self._key}".')
            return checked_matrix(node, where, channels_first=self.channels_first)

    def read_tokens(self, query: str) -> np.ndarray:
        """Return the (tokens, E) features of a sentence, from a store of those."""
        if self._file is None:
            return read_array(self.path / self._entries[query], "last_hidden_state", MAX_WORDS)
        with explaining_read_errors(self.path, where := f"{self.path}, query {query}"):
            return checked_matrix(self._file[query], where, MAX_WORDS)

    def stamps(self, videos: list[str]) -> list[Any]:
        if self._file is not None:
            return file_stamp(self.path)
        with explaining_read_errors(self.path):
            return [file_stamp(self.path / str(self._entry(video))) for video in videos]


def _is_by_video(content: Any, stream: str | None) -> bool:
    """Whether a .pt file holds many videos by their ids, and not the arrays of one."""
    return isinstance(content, dict) and not {"features", stream} & content.keys()
