"""Batches of one new sentence about one new video, as training would have built them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import Batch, DataShape, ModelConfig, TextInput

from ..console import say
from ..errors import UserError
from .batches import Frames, Sentence, build_batch
from .catalog import dataset_info
from .config import DataConfig, locate
from .encoders.encoder import encoder_for
from .encoders.hub import find_encoder
from .language import chain, word_vectors
from .queries import MAX_WORDS, Query
from .readers.arrays import read_array
from .readers.sentences import checked_sentence
from .resampling import resample
from .split_files import protocol_of
from .text import tokenise


def check_duration(duration: float) -> None:
    if not (math.isfinite(duration) and duration > 0):
        raise UserError(f"The duration must be a positive number of seconds, not {duration}.")


@dataclass(frozen=True)
class SingleQuery:
    frames: np.ndarray | None  # Resampled, and not padded.
    length: int  # Of the model's input.
    duration: float  # The seconds that the frames span.
    sentence: Sentence | None
    text: str
    blind: bool

    @property
    def frame_count(self) -> int:
        return 1 if self.frames is None else len(self.frames)

    def batch(self, starts: Sequence[int] | np.ndarray = (0,)) -> Batch:
        """On the CPU. A video in pieces has the query once for the piece at each of `starts`."""
        count, video = min(self.frame_count, self.length), None
        if self.frames is not None:
            real = torch.from_numpy(np.stack([self.frames[start : start + count] for start in starts]))
            video = Frames(F.pad(real, (0, 0, 0, self.length - count)), np.full(len(starts), count))
        return build_batch(
            video,
            np.arange(len(starts)),
            None if self.sentence is None else [self.sentence] * len(starts),
            torch.device("cpu"),
            blind=self.blind,
            durations=np.full(len(starts), self.duration * count / self.frame_count),
            texts=[self.text] * len(starts),
        )


def single_query(
    frames: np.ndarray,
    duration: float,
    sentence: str,
    model: ModelConfig,
    data: DataConfig,
    shape: DataShape,
    folder: Path,
    query_features: Path | str | None = None,
) -> SingleQuery:
    """`frames` is the video's (T, D) features as `checked_matrix` gives them, and `folder` the training data's."""
    check_duration(duration)
    if frames.shape[1] != shape.feature_size:
        raise UserError(
            f"These features have size {frames.shape[1]}, but the model was trained on {shape.feature_size}."
        )
    info, protocol = dataset_info(data.name), protocol_of(data)
    query = Query("", "", checked_sentence(sentence, "The query"), duration, (), where="The query")
    (query,) = info.on_timeline([query], protocol)
    video, length, words = None, 1, None
    if video_input := model.video_input():
        stretch = info.stretch(duration, None if data.stride else {len(frames)}, protocol)
        video, length = resample(frames, video_input, stretch), video_input.length
    if text_input := model.text_input():
        words = _embedded(query, query_features, text_input, data, folder)
        if (size := words.vectors.shape[1]) != shape.word_size:
            raise UserError(f"The query's vectors have size {size}, but the model takes {shape.word_size}.")
    return SingleQuery(video, length, query.duration, words, query.sentence, data.blind)


def _embedded(
    query: Query, query_features: Path | str | None, kind: TextInput, data: DataConfig, folder: Path
) -> Sentence:
    whole = None
    if data.text_encoder:
        ((vectors, whole, _),) = encoder_for(find_encoder(data.text_encoder, folder)).embed([query.sentence])
        edges = chain(len(vectors))
    elif data.query_features:
        if query_features is None:
            raise UserError("This model was trained on precomputed query features. Pass --query-features FILE.")
        vectors = read_array(Path(query_features), "last_hidden_state", MAX_WORDS)
        edges = chain(len(vectors))
    else:
        (parse,) = tokenise([query], kind, folder, None)
        distinct = sorted(set(parse.tokens))
        table = word_vectors(distinct, locate("vectors", data.vectors, folder) if data.vectors else None)
        vectors, edges = table[[distinct.index(token) for token in parse.tokens]], parse.edges
        if not vectors.any():
            say("Warning: the model knows none of these words, so its answer does not depend on them.")
    return Sentence(vectors, np.array(edges, np.int64).reshape(-1, 2) if kind == "parses" else None, whole)
