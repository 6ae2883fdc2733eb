"""A batch of one new sentence about one new video, as training would have built it."""

import math
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import Batch, DataShape, ModelConfig, TextInput, VideoInput

from ..console import say
from ..errors import UserError
from .batches import Frames, Sentence, build_batch
from .catalog import dataset_info
from .config import DataConfig, locate
from .dataset import protocol_of
from .encoders.encoder import encoder_for
from .encoders.hub import find_encoder
from .language import chain, word_vectors
from .queries import MAX_WORDS, Query
from .readers.arrays import read_array
from .readers.sentences import checked_sentence
from .resampling import resample
from .text import tokenise


def check_duration(duration: float) -> None:
    if not (math.isfinite(duration) and duration > 0):
        raise UserError(f"The duration must be a positive number of seconds, not {duration}.")


def single_query_batch(
    frames: np.ndarray,
    duration: float,
    sentence: str,
    model: ModelConfig,
    data: DataConfig,
    shape: DataShape,
    folder: Path,
    query_features: Path | str | None = None,
) -> tuple[Batch, float]:
    """The batch, on the CPU, and the seconds of which the model's times are fractions.

    `frames` is the video's (T, D) features as `checked_matrix` gives them, and `folder` the training data's.
    """
    check_duration(duration)
    if frames.shape[1] != shape.feature_size:
        raise UserError(
            f"These features have size {frames.shape[1]}, but the model was trained on {shape.feature_size}."
        )
    info, protocol = dataset_info(data.name), protocol_of(data)
    query = Query("", "", checked_sentence(sentence, "The query"), duration, (), where="The query")
    (query,) = info.on_timeline([query], protocol)
    video, sentences = None, None
    if video_input := model.video_input():
        video = _resampled(
            frames, video_input, info.stretch(duration, None if data.stride else {len(frames)}, protocol)
        )
    if text_input := model.text_input():
        sentences = [_embedded(query, query_features, text_input, data, folder)]
        if (size := sentences[0].vectors.shape[1]) != shape.word_size:
            raise UserError(f"The query's vectors have size {size}, but the model takes {shape.word_size}.")
    return build_batch(video, np.array([0]), sentences, torch.device("cpu"), blind=data.blind), query.duration


def _resampled(frames: np.ndarray, wanted: VideoInput, stretch: float) -> Frames:
    real = torch.from_numpy(resample(frames, wanted, stretch))
    return Frames(F.pad(real, (0, 0, 0, wanted.length - len(real)))[None], np.array([len(real)]))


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
