"""A batch of one new sentence about one new video, for `predict` and `find`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from momentbench.models.base import Batch, DataShape, ExtraShape, ModelConfig, TextInput

from ..benchmarks.catalog import built_in
from ..console import say
from ..errors import UserError, did_you_mean
from ..readers.features import read_array
from ..readers.queries import MAX_WORDS, Query
from ..readers.sentences import checked_sentence
from .batches import MIDDLE, build_batch, extra_parts, no_video, no_words, padded_width
from .config import DataConfig, locate
from .encoders import encoder_for
from .extras import padded_extra, single_entry
from .frames import frame_times, resample, stretched
from .language import chain, word_vectors
from .on_device import Part
from .snapshots import find_encoder
from .words import tokenise


class Sentence(NamedTuple):
    vectors: np.ndarray  # (W, E)
    edges: np.ndarray | None  # (edges, 2) pairs of words, for a model that asks for parses
    whole: np.ndarray | None = None  # (S,), from a text encoder

    def parts(self, copies: int) -> dict[str, Part]:
        """Return the batch's fields for so many copies of the sentence."""
        count = len(self.vectors)
        width = padded_width(count, 0 if self.edges is None else len(self.edges))
        fields = {"words": np.pad(self.vectors.astype(np.float32), ((0, width - count), (0, 0)))}
        fields["word_counts"] = np.array(count)
        if self.whole is not None:
            fields["sentence"] = self.whole
        if self.edges is not None:
            fields["edges"] = np.zeros((width, width), bool)
            fields["edges"][self.edges[:, 0], self.edges[:, 1]] = True
        return {name: np.repeat(value[None], copies, 0) for name, value in fields.items()}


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
    times: np.ndarray = field(default_factory=MIDDLE.copy)  # Of the frames, as fractions.
    extras: dict[str, tuple[ExtraShape, np.ndarray]] = field(default_factory=dict)
    video_id: str = ""
    dataset: str = ""

    @property
    def frame_count(self) -> int:
        return 1 if self.frames is None else len(self.frames)

    def batch(self, starts: Sequence[int] | np.ndarray = (0,)) -> Batch:
        """On the CPU. A video in pieces has the query once for the piece at each of `starts`."""
        copies, count = len(starts), min(self.frame_count, self.length)
        parts = no_words(copies) if self.sentence is None else self.sentence.parts(copies)
        parts["video_index"] = np.arange(copies)
        parts["durations"] = np.full(copies, self.duration * count / self.frame_count, np.float32)
        if self.frames is None:
            parts |= no_video(copies)
        else:
            real = np.stack([self.frames[start : start + count] for start in starts])
            parts["video"] = np.pad(real, ((0, 0), (0, self.length - count), (0, 0)))
            parts["frame_counts"] = np.full(copies, count)
        times = [self.times[start : start + count] for start in starts]
        for name, (shape, entry) in self.extras.items():
            length = self.length if shape.is_timed else max(1, len(entry))
            parts |= extra_parts(name, shape, *padded_extra([entry] * copies, shape, length, times), self.blind)
        return build_batch(
            parts,
            torch.device("cpu"),
            blind=self.blind,
            texts=[self.text] * copies,
            query_ids=[""] * copies,
            video_ids=[self.video_id] * copies,
            dataset=self.dataset,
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
    *,
    extras: Mapping[str, np.ndarray] | None = None,
    video_id: str = "",
    dataset: str = "",
) -> SingleQuery:
    """`frames` is the video's (T, D) features as `checked_matrix` gives them, and `folder` the training data's."""
    check_duration(duration)
    if frames.shape[1] != shape.feature_size:
        raise UserError(
            f"These features have size {frames.shape[1]}, but the model was trained on {shape.feature_size}."
        )
    benchmark = built_in(data.name)
    query = Query("", "", checked_sentence(sentence, "The query"), duration, (), where="The query")
    (query,) = benchmark.on_timeline([query], shape.chunks)
    video, length, words, times = None, 1, None, MIDDLE
    if video_input := model.video_input():
        stretch = benchmark.stretch(duration, None if data.stride else {len(frames)}, shape.chunks)
        video = resample(frames, video_input, stretch)
        length = len(video) if video_input.resampling == "whole" else video_input.length
        times = frame_times(len(frames), stretched(len(frames), stretch), video_input)
    if text_input := model.text_input():
        words = _embedded(query, query_features, text_input, data, folder)
        if (size := words.vectors.shape[1]) != shape.word_size:
            raise UserError(f"The query's vectors have size {size}, but the model takes {shape.word_size}.")
    entries = _given_extras(extras or {}, shape)
    return SingleQuery(
        video, length, query.duration, words, query.sentence, data.blind, times, entries, video_id, dataset
    )


def _given_extras(given: Mapping[str, np.ndarray], shape: DataShape) -> dict[str, tuple[ExtraShape, np.ndarray]]:
    needed = {name: own for name, own in shape.extras.items() if not own.training_only}
    if missing := [name for name in needed if name not in given]:
        flags = " ".join(f"--extra {name}=FILE" for name in missing)
        raise UserError(f"This model ranks with side inputs. Pass {flags} (in Python, extras={{…}}).")
    if unknown := [name for name in given if name not in needed]:
        raise UserError(f"This model ranks with no extra {unknown[0]}. {did_you_mean(unknown[0], needed)}".strip())
    return {name: (own, single_entry(name, given[name], own)) for name, own in needed.items()}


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
            say("Note: the model knows none of these words, so its answer does not depend on them.")
    return Sentence(vectors, np.array(edges, np.int64).reshape(-1, 2) if kind == "parses" else None, whole)
