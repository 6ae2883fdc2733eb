"""A video that is put together from pieces of others. One such list serves both its features and its pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Piece(NamedTuple):
    video: str | None  # None stands for blank footage.
    start: float
    length: float


class Cut:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        self._starts = np.cumsum([0.0, *(piece.length for piece in pieces)])
        self.duration = float(self._starts[-1])

    def sources(self, times: Sequence[float] | np.ndarray) -> list[tuple[str | None, float]]:
        """Return, for each of these times, the video that is shown then and the time within that video."""
        places = (np.searchsorted(self._starts, times, "right") - 1).clip(0, len(self.pieces) - 1)
        return [
            (self.pieces[place].video, float(self.pieces[place].start + time - self._starts[place]))
            for place, time in zip(places, times)
        ]
