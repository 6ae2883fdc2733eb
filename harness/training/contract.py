"""The checks that every model must pass, ours or a user's, and the random batches that they run on."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from momentbench.models.base import Batch, DataShape, Model, ModelConfig, Ranking, Supervision

from .config import TrainConfig
from .learner import Learner, rank

SHAPE = DataShape(feature_size=24, word_size=12)
WORD_COUNTS, VIDEOS, TOP = [5, 1, 9, 3], 3, 5
NO_LABELS: dict[str, Any] = dict.fromkeys(
    ["moment", "windows", "window_counts", "saliency", "glance", "other_glances", "other_glance_counts", "exists"]
)


def check_model(model_class: type[Model], *shapes: DataShape, **settings: Any) -> None:
    """Raise AssertionError, naming the broken rule, unless the model keeps the contract.

    It is built at its demo size, and run on random data for each kind of supervision that it offers.

    Args:
        model_class: Your subclass of `Model`.
        shapes: The data to try it on, if it needs more than features and word vectors, such as a sentence's vector.
        settings: Values for its config, in place of the defaults.

    Example:
        >>> momentbench.check_model(Windows, snippets=16)
    """
    config = model_class.Config(**model_class.demo.get("model", {}) | settings)
    unknown = set(config.decoding) - set(model_class.Config.model_fields)
    _require(not unknown, f"`decoding` names settings that the config lacks: {sorted(unknown)}")

    for shape in shapes or [SHAPE]:
        _check(model_class, config, shape)


def _check(model_class: type[Model], config: ModelConfig, shape: DataShape) -> None:
    def build(seed: int) -> Model:
        torch.manual_seed(seed)
        return model_class(config, shape)

    for supervision in model_class.supervisions:
        batch = random_batch(config, shape, supervision, WORD_COUNTS, VIDEOS)
        model, twin = _trained(build(0), batch), _trained(build(0), batch)
        unlabelled = without_labels(batch, shape)
        ranking = _ranked(model, unlabelled)
        _require(_same(ranking, _ranked(twin, unlabelled)), "the same seed must give the same model")
        _require(_same(ranking, _ranked(model, unlabelled)), "ranking twice must give the same result")
        (restored := build(1)).load_state_dict(model.state_dict())
        _require(_same(ranking, _ranked(restored, unlabelled)), "state_dict() must hold all that training changed")
        for query in range(len(batch)):
            in_company = Ranking(ranking.moments[query : query + 1], ranking.scores[query : query + 1])
            _require(
                _same(in_company, _ranked(model, _alone(unlabelled, query, shape))),
                "a query's ranking must not depend on padding, or on what else is in its batch",
            )
        _trained(build(0), _alone(batch, WORD_COUNTS.index(1), shape))


def without_labels(batch: Batch, shape: DataShape) -> Batch:
    """As `rank` gets it."""
    kept = [name for name, extra in shape.extras.items() if not extra.training_only]
    extras, counts = ({name: own[name] for name in kept} for own in (batch.extras, batch.extra_counts))
    return replace(batch, **NO_LABELS, extras=extras, extra_counts=counts)


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


def _trained(model: Model, batch: Batch) -> Model:
    learner = Learner(model, TrainConfig(**model.train_defaults), torch.device("cpu"))
    learner.start_epoch(1)
    for _ in range(2):
        loss = learner.step(batch)
        _require(loss.ndim == 0 and loss.isfinite(), f"the loss must be one finite number (batch of {len(batch)})")
    _require(all(weights.isfinite().all() for weights in model.parameters()), "gradients must be finite")
    return model


def _ranked(model: Model, batch: Batch) -> Ranking:
    moments, scores = ranking = rank(model, batch, TOP)
    if (saliency := ranking.saliency) is not None:
        _require(saliency.ndim == 2 and len(saliency) == len(batch), "saliency must be (B, T)")
    if (exists := ranking.exists) is not None:
        _require(
            exists.shape == (len(batch),) and (exists.clamp(0, 1) == exists).all(), "exists must be (B,), from 0 to 1"
        )
    shaped = scores.ndim == 2 and moments.shape == (len(batch), scores.shape[1], 2) and 1 <= scores.shape[1] <= TOP
    _require(shaped, "rank(batch, k) must return (B, K, 2) moments and (B, K) scores, with 1 ≤ K ≤ k")
    _require(scores[:, 0].isfinite().all() and (scores[:, :-1] >= scores[:, 1:]).all(), "moments must come best first")
    start, end = moments[scores > -torch.inf].unbind(-1)
    _require(((start <= end) & (start <= 1) & (end >= 0)).all(), "a moment is a start and an end, as fractions")
    return Ranking(moments, scores)


def _same(a: Ranking, b: Ranking) -> bool:
    pairs = (a.scores, b.scores), (a.moments[:, 0], b.moments[:, 0])
    return all(x.shape == y.shape and torch.allclose(x, y, rtol=1e-3, atol=1e-4) for x, y in pairs)


def _alone(batch: Batch, query: int, shape: DataShape) -> Batch:
    video, words = int(batch.video_index[query]), int(batch.word_counts[query])
    by_video = {"video", "frame_counts", "durations", "video_ids"}
    by_video |= {
        f"{part}/{name}"
        for part in ("extras", "extra_counts")
        for name, extra in shape.extras.items()
        if not extra.is_per_query
    }

    def own(name: str) -> slice:
        return slice(video, video + 1) if name in by_video else slice(query, query + 1)

    tensors = {name: tensor[own(name)] for name, tensor in batch.tensors().items()}
    tensors |= {"video_index": torch.zeros(1, dtype=torch.long), "words": tensors["words"][:, :words]}
    if batch.edges is not None:
        tensors["edges"] = tensors["edges"][:, :words, :words]
    names = {name: getattr(batch, name)[own(name)] for name in ("texts", "query_ids", "video_ids")}
    return replace(batch.with_tensors(tensors), **names)


def _with_random_extras(batch: Batch, shape: DataShape) -> Batch:
    """Stored proofs rest on these numbers, so they must never change."""
    generator, extras, counts = np.random.RandomState(1), {}, {}
    for name, extra in sorted(shape.extras.items()):
        any_length = batch.video.shape[1] if extra.is_timed else 3
        sizes = (len(batch) if extra.is_per_query else len(batch.video), *(size or any_length for size in extra.sizes))
        values = generator.randint(extra.classes, size=sizes) if extra.classes else generator.random_sample(sizes)
        extras[name] = torch.from_numpy(values).to(torch.long if extra.classes else torch.float32)
        counts[name] = torch.full(sizes[:1], sizes[1] if extra.sizes else 1)
    return replace(batch, extras=extras, extra_counts=counts)


def random_batch(
    config: ModelConfig, shape: DataShape, supervision: Supervision, word_counts: list[int], videos: int, seed: int = 0
) -> Batch:
    """Queries take the videos in turn. A parse is a chain; every video is of full length."""
    generator, wanted = torch.Generator().manual_seed(seed), config.video_input()
    length, size = (wanted.length, shape.feature_size) if wanted else (1, 1)
    counts, word = torch.tensor(word_counts), torch.arange(max(word_counts))
    real = word < counts[:, None]
    edges = ((word[:, None] - word).abs() <= 1) & real[:, None] & real[..., None]
    start = 0.7 * torch.rand(len(counts), generator=generator)
    video = torch.randn(videos, length, size, generator=generator)
    batch = Batch(
        video=video.div_(size**0.5) if wanted and wanted.scaling == "unit_length" else video,
        frame_counts=torch.full((videos,), length),
        video_index=torch.arange(len(counts)) % videos,
        words=torch.randn(len(counts), len(word), shape.word_size, generator=generator) * real[..., None],
        word_counts=counts,
        edges=edges if config.text_input() == "parses" else None,
        durations=30.0 + 10 * torch.arange(videos),
        texts=tuple(" ".join(["word"] * count) for count in word_counts),
        query_ids=tuple(f"query{number}" for number in range(len(counts))),
        video_ids=tuple(f"video{number}" for number in range(videos)),
        dataset="random",
    )
    batch = _with_random_extras(batch, shape)
    if shape.sentence_size:
        sentence = torch.randn(len(counts), shape.sentence_size, generator=generator)
        batch = replace(batch, sentence=F.normalize(sentence, dim=1))
    one_each = torch.ones_like(counts)
    if config.takes_absent():  # The last query has no moment.
        batch = replace(batch, exists=torch.arange(len(counts)) < max(1, len(counts) - 1))
    exists = one_each.bool() if batch.exists is None else batch.exists
    if supervision == "glance":
        glance, other = (start + 0.1) * exists, torch.full((len(counts), 1), 0.95)
        return replace(batch, glance=glance, other_glances=other, other_glance_counts=one_each)
    moment, times = torch.stack([start, start + 0.2], 1) * exists[:, None], (torch.arange(length) + 0.5) / length
    saliency = ((moment[:, :1] < times) & (times < moment[:, 1:])).float()
    return replace(batch, moment=moment, windows=moment[:, None], window_counts=exists.long(), saliency=saliency)
