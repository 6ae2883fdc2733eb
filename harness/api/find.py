"""`find`: a video file and a sentence in, moments out."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from momentbench.models.similarity import cosines, likeliest_spans

from ..errors import UserError
from ..extraction.sources import Item, items_of
from ..files import digest
from ..inputs.encoders import encoder_for
from ..inputs.snapshots import find_encoder, require_extra
from ..readers.features import FeatureStore
from ..readers.sentences import checked_sentence
from ..training.device import choose_device
from .extract import check_fps, check_stride, extract_video
from .trained import Moment, TrainedModel, as_moments

ENCODER, STRIDE = "google/siglip-base-patch16-224", 1.0


def find(
    video: Path | str,
    sentence: str,
    top: int = 5,
    *,
    model: TrainedModel | None = None,
    encoder: str | None = None,
    stride: float | None = None,
    cache: Path | str | None = None,
    extras: Mapping[str, Any] | None = None,
    anyway: bool = False,
    fps: float | None = None,
) -> list[Moment]:
    """The moments of a video file that a sentence describes, best first, in seconds.

    Args:
        video: The file. Its features are kept, so that the next sentence is quick.
        sentence: What to find.
        top: The most moments to return.
        model: From `momentbench.load`. Without one, the frames' likeness to the sentence decides.
        encoder: A Hugging Face model that reads pictures. Default: the model's own, or else SigLIP.
        stride: The seconds from one picture to the next. Default: the model's own, or else 1.
        cache: Where features are kept. Default: ~/.cache/momentbench.
        extras: For a model that ranks with side inputs, each one's array or file, by name.
        anyway: Give the best moments even if the model says that none fits. Otherwise there are none then.
        fps: If `video` is a folder of frames, how many of them make a second.

    Example:
        >>> momentbench.find("street.mp4", "a red car")[0].start
    """
    sentence, item = checked_sentence(sentence, "The query"), _item(Path(video), fps)
    home = Path(cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "momentbench")
    if top < 1:
        raise UserError(f"top must be at least 1, not {top}.")
    if model is None and extras:
        raise UserError("Side inputs are for a trained model. Name one with --model.")
    if model is None:
        return _by_likeness(item, sentence, top, encoder or ENCODER, STRIDE if stride is None else stride, home)
    stores = [_features(item, name, seconds, home) for name, seconds in _streams_of(model, encoder, stride)]
    return model.predict(
        stores, _read(stores[0], item)[1], sentence, top, video=item.video, extras=extras, anyway=anyway
    )


def _item(path: Path, fps: float | None) -> Item:
    check_fps(fps)
    if not path.exists():
        raise UserError(f"There is no video file {path}.")
    items, faults = items_of([path.absolute()], fps)
    if faults or items[0].text:
        raise UserError(faults[0] if faults else f"{path} is timed text, and `find` takes a video file.")
    return items[0]


def _streams_of(model: TrainedModel, encoder: str | None, stride: float | None) -> list[tuple[str, float]]:
    if model.extracted and (encoder or stride):
        made = "; ".join(f"{each.encoder} every {each.stride:g} s" for each in model.extracted)
        raise UserError(
            f"This model takes the features that it learnt from ({made}). Leave --encoder and --stride out."
        )
    if model.extracted:
        return [(each.encoder, each.stride) for each in model.extracted]
    if encoder is None or stride is None:
        raise UserError(
            "This model learnt from features that `extract` did not make from videos. Name the --encoder and --stride "
            "that give such features, or use `predict` with the video's own."
        )
    return [(encoder, stride)]


def _features(item: Item, encoder: str, stride: float, home: Path) -> Path:
    check_stride(stride)
    require_extra("av", "PIL")
    snapshot = find_encoder(encoder)
    path = home / "videos" / f"{digest(item.video, item.signature, snapshot.version, stride)}.hdf5"
    if not path.exists():
        extract_video(item, encoder_for(snapshot, choose_device()), stride, path)
    return path


def _read(path: Path, item: Item) -> tuple[np.ndarray, float]:
    """The video's features and its duration."""
    with FeatureStore(path) as store:
        duration = store.duration(item.video)
        assert duration is not None
        return store.read(item.video), duration


def _by_likeness(item: Item, sentence: str, top: int, name: str, stride: float, home: Path) -> list[Moment]:
    check_stride(stride)
    encoder = encoder_for(find_encoder(name), choose_device())
    if not encoder.has_two_towers:
        raise UserError(f"{name} does not put pictures and sentences in one space. Try {ENCODER}, or give --model.")
    frames, duration = _read(_features(item, name, stride, home), item)
    (embedded,) = encoder.embed([sentence])
    spans, scores = likeliest_spans(cosines(frames, embedded.sentence), top)
    return as_moments((spans * len(frames) * stride).clip(max=duration).round(6), scores)
