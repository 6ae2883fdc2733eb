"""An item's rows of features, a block at a time."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from ..inputs.encoders import Encoder
from ..readers.queries import MAX_FRAMES
from ..readers.timed_text import TimedText
from ..readers.video import BrokenFile, Pictures
from ..readers.video_sources import Item

BLOCK = 16  # Rows. Work resumes between blocks, so an interruption changes no batch and no result.


class Finished(NamedTuple):
    duration: float | None
    notes: Sequence[str] = ()  # On small damage, and on what was put right.


class Broken(NamedTuple):
    cause: str


Step = np.ndarray | Finished | Broken


Picture = dict[str, torch.Tensor]  # As an encoder takes it.
Decoded = list[Picture]


def steps(encoder: Encoder, items: Iterable[tuple[Item, int]], stride: float) -> Iterator[tuple[Item, Step]]:
    """For each item and the number of its rows to skip: the (rows, D) blocks after those, and then how it ended.

    The next block is decoded while this one is encoded, so that a GPU does not wait for it.
    """
    decoded = ((item, step) for item, skipped in items for step in _decoded(encoder, item, stride, skipped))
    with ThreadPoolExecutor(1) as decoder:
        # Two are under way, since the end of an item takes a turn too.
        coming = deque(decoder.submit(lambda: next(decoded, None)) for _ in range(2))
        while found := coming.popleft().result():
            coming.append(decoder.submit(lambda: next(decoded, None)))
            item, step = found
            yield item, encoder.look(step) if isinstance(step, list) else step


def _decoded(encoder: Encoder, item: Item, stride: float, skipped: int) -> Iterator[Step | Decoded]:
    try:
        if item.text is not None:
            yield from _text_blocks(encoder, item.text, stride, skipped)
            yield Finished(item.text.duration)
        else:
            frames = encoder.clip_frames
            pictures = Pictures(item.path, stride / frames, skipped * frames, item.fps)
            inputs = _in_whole_clips(map(encoder.as_input, pictures), frames, is_begun=skipped > 0)
            while block := list(islice(inputs, BLOCK * frames)):
                yield block
            yield Finished(pictures.duration, list(dict.fromkeys(pictures.notes)))
    except BrokenFile as error:
        yield Broken(str(error))


def _in_whole_clips(pictures: Iterator[Picture], frames: int, is_begun: bool) -> Iterator[Picture]:
    """A last clip of more than half its frames is filled up with its last one, and a shorter one is left out."""
    while clip := list(islice(pictures, frames)):
        if 2 * len(clip) > frames or not is_begun:
            yield from clip + clip[-1:] * (frames - len(clip))
        is_begun = True


def _text_blocks(encoder: Encoder, text: TimedText, stride: float, skipped: int) -> Iterator[np.ndarray]:
    """A row is the mean of the cues that overlap it, weighted by how long, at unit length. With none, it is zeros."""
    if not text.cues:
        raise BrokenFile("it has no text")
    starts, ends = np.array([cue[:2] for cue in text.cues]).T
    if (count := max(1, math.ceil((text.duration or ends.max()) / stride - 1e-6))) > MAX_FRAMES:
        raise BrokenFile(f"it would have more than {MAX_FRAMES:,} rows at this stride. Are its times in seconds?")
    for first in range(skipped, count, BLOCK):
        edges = stride * np.arange(first, min(first + BLOCK, count) + 1)
        near = np.flatnonzero((starts < edges[-1]) & (ends > edges[0]))
        near = near if len(near) else np.array([0])  # It weighs nothing, and gives the zeros their size.
        sentences = sorted({text.cues[cue].text for cue in near})
        vectors = {
            sentence: found.sentence for sentence, found in zip(sentences, encoder.embed(sentences, documents=True))
        }
        overlap = np.minimum(edges[1:, None], ends[near]) - np.maximum(edges[:-1, None], starts[near])
        rows = np.where(overlap > 1e-6, overlap, 0) @ np.array([vectors[text.cues[cue].text] for cue in near])
        yield (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)).astype(np.float32)
