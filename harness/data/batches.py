"""Batches from the prepared cache."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import torch

from momentbench.models.base import Batch

from ..files import read_json
from .prepared import Prepared
from .ragged import Ragged

RESIDENT_SHARE = 0.25  # Of a GPU's free memory, the most that features may take to stay on it.


class Videos:
    """Padded videos on the device: resident on a GPU that has room, else read for each batch."""

    def __init__(self, folder: Path, length: int, device: torch.device, share: float) -> None:
        self.frames, self.length, self.device = Ragged(folder / "frames.bin"), length, device
        self.resident: torch.Tensor | None = None
        shape = (len(self.frames.lengths), length, self.frames.width)
        if device.type == "cuda":
            free, total = torch.cuda.mem_get_info(device)
            if 4 * np.prod(shape) < RESIDENT_SHARE * min(free, share * total):
                self.make_resident()

    def make_resident(self) -> None:
        rows = np.arange(len(self.frames.lengths))
        resident = torch.empty(len(rows), self.length, self.frames.width, device=self.device)
        for first in range(0, len(rows), 64):
            resident[first : first + 64] = self.read(rows[first : first + 64])
        self.resident = resident

    def read(self, rows: np.ndarray) -> torch.Tensor:
        if self.resident is not None:
            return self.resident.index_select(0, to_device(rows, self.device))
        return to_device(self.frames.padded(rows, self.length), self.device)


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    # A copy from pinned memory does not make the host wait for the device.
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


# A reused worker keeps its last data open for the next trial.
_videos = functools.lru_cache(maxsize=1)(Videos)
_ragged = functools.lru_cache(maxsize=6)(Ragged)
_table = functools.lru_cache(maxsize=3)(read_json)


class SplitData:
    """One split's queries, and batches of them."""

    def __init__(self, prepared: Prepared, split: str, device: torch.device, gpu_share: float = 1.0) -> None:
        self.prepared, self.device = prepared, device
        self.table: dict[str, Any] = _table(prepared.splits[split] / "queries.json")
        self.video_rows, self.text_rows = np.array(self.table["video_row"]), np.array(self.table["text_row"])
        self.labels = np.array(self.table.get("label", []), dtype=np.float32)
        videos, text = prepared.videos, prepared.text
        self.videos = _videos(videos, prepared.video_length, device, gpu_share) if videos else None
        self.text = [_ragged(text / f"{name}.bin") for name in ("tokens", "edges", "vectors")] if text else None

    def __len__(self) -> int:
        return len(self.video_rows)

    def batch(self, queries: np.ndarray, labelled: bool, static: bool = False) -> Batch:
        """`static` rounds the numbers of words and videos up, so that a compiled model meets few shapes."""
        rows, video_index = np.unique(self.video_rows[queries], return_inverse=True)
        if static:
            rows = np.resize(rows, min(_round_up(len(rows), 4), len(queries)))
        arrays = {"video_index": video_index, **self._words(self.text_rows[queries], static)}
        if labelled:
            arrays["moment" if self.labels.ndim == 2 else "glance"] = self.labels[queries]
        if self.videos is None:
            video, arrays["frame_counts"] = torch.zeros(len(rows), 1, 1, device=self.device), np.ones_like(rows)
        else:
            video, arrays["frame_counts"] = self.videos.read(rows), self.videos.frames.lengths[rows]
        tensors = {name: to_device(array, self.device) for name, array in arrays.items()}
        return Batch(video=video.zero_() if self.prepared.blind else video, **tensors)

    def tokens(self, query: int) -> list[str] | None:
        """The query's words as the model sees them; None for precomputed features."""
        if self.text is None or not (path := self.text[0].path.with_name("words.json")).exists():
            return None
        words, row = read_json(path), self.text_rows[query : query + 1]
        return [words[index] for index in self.text[0].padded(row, self.text[0].lengths[row[0]])[0, :, 0]]

    def _words(self, rows: np.ndarray, static: bool) -> dict[str, np.ndarray]:
        if self.text is None:
            return {"words": np.zeros((len(rows), 1, 1), np.float32), "word_counts": np.ones_like(rows)}
        tokens, edges, vectors = self.text
        counts = tokens.lengths[rows]
        width = _round_up(counts.max(), 16) if static else counts.max()
        ids = tokens.padded(rows, width, fill=-1)[..., 0]
        arrays = {"words": np.asarray(vectors.rows()[ids]) * (ids >= 0)[..., None], "word_counts": counts}
        if self.prepared.parses:
            pairs = edges.padded(rows, edges.lengths[rows].max(), fill=-1)
            query, edge = np.nonzero(pairs[..., 0] >= 0)
            arrays["edges"] = np.zeros((len(rows), width, width), bool)
            arrays["edges"][query, pairs[query, edge, 0], pairs[query, edge, 1]] = True
        return arrays


def _round_up(count: int, least: int) -> int:
    """To a power of two."""
    return max(least, 1 << (int(count) - 1).bit_length())
