"""Feature stores: an HDF5 file, a folder with a file for each video, or one .pt file. Videos are read one at a time."""

from collections import Counter
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...errors import UserError, first_few
from ...files import file_stamp
from ..queries import video_key
from .arrays import NUMPY, READ, TORCH, array_within, checked_matrix, explaining_read_errors, load_tensors, read_array


@dataclass(frozen=True)
class Origin:
    """What `extract` records in the attributes of a store that it makes."""

    encoder: str
    revision: str
    stride: float
    source: str  # "videos", or "captions" for timed text.

    def write(self, file: h5py.File) -> None:
        file.attrs.update(asdict(self))

    @classmethod
    def read(cls, file: h5py.File) -> "Origin | None":
        if not all(field.name in file.attrs for field in fields(cls)):
            return None
        found = file.attrs
        return cls(str(found["encoder"]), str(found["revision"]), float(found["stride"]), str(found["source"]))


class FeatureStore:
    """`stream` names one of several arrays that each video has: ID_STREAM.npy, or a key within its file or group."""

    def __init__(self, path: Path, stream: str | None = None, channels_first: bool = False) -> None:
        self.path, self.stream, self.channels_first = path, stream, channels_first
        self.origin: Origin | None = None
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
                self._entries, self.origin = {name: name for name in self._file}, Origin.read(self._file)
        self._key = stream  # Within an entry.
        own = [name for name in self._entries if name.endswith((f"_{stream}", f".{stream}", f"-{stream}"))]
        if stream and own:
            self._entries, self._key = {name[: -len(stream) - 1]: self._entries[name] for name in own}, None
        self._by_key = {video_key(name): entry for name, entry in self._entries.items()}

    def __enter__(self) -> "FeatureStore":
        return self

    def __exit__(self, *_: object) -> None:
        if isinstance(self._file, h5py.File):
            self._file.close()

    def videos(self) -> list[str]:
        return list(self._entries)

    def _entry(self, video: str) -> str | None:
        return self._entries.get(video) or self._by_key.get(video_key(video))

    def require(self, videos: list[str]) -> None:
        if missing := [video for video in videos if self._entry(video) is None]:
            held = self._what_it_holds(video_key(missing[0]))
            raise UserError(f"{self.path} has no features for {len(missing)} video(s): {first_few(missing)}. {held}")

    def _what_it_holds(self, video: str) -> str:
        longer = [name for name in self._entries if name.startswith((f"{video}_", f"{video}.", f"{video}-"))]
        if streams := [name[len(video) + 1 :] for name in longer if name[len(video) + 1 :][:1].isalpha()]:
            return f"It has streams of {video}: {first_few(streams)}. Name one, or a list to join, in data.streams."
        if alike := [name for name in self._entries if video_key(name).lower() == video.lower()]:
            return f"It holds {alike[0]}, in another letter case."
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

    def stamps(self, videos: list[str]) -> list[Any]:
        if self._file is not None:
            return file_stamp(self.path)
        with explaining_read_errors(self.path):
            return [file_stamp(self.path / str(self._entry(video))) for video in videos]


def _is_by_video(content: Any, stream: str | None) -> bool:
    """Whether a .pt file holds many videos by their ids, and not the arrays of one."""
    return isinstance(content, dict) and not {"features", stream} & content.keys()
