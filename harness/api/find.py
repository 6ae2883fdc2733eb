"""`find`: a video file and a sentence in, moments out."""

import os
from pathlib import Path

import numpy as np

from momentbench.models.similarity import cosines, likeliest_spans

from ..errors import UserError
from ..files import digest
from ..inputs.encoders import encoder_for
from ..inputs.snapshots import find_encoder, require_extra
from ..options.base import public
from ..options.trained import FindOptions
from ..readers.features import FeatureStore
from ..readers.sentences import checked_sentence
from ..readers.video_sources import Item, items_of
from ..training.device import choose_device
from .extract import check_fps, check_stride, extract_video
from .trained import Moment, TrainedModel, as_moments

ENCODER, STRIDE = "google/siglip-base-patch16-224", 1.0


@public("top")
def find(options: FindOptions) -> list[Moment]:
    """Return the moments of a video file that a sentence describes, best first, in seconds.

    Example:
        >>> momentbench.find("street.mp4", "a red car")[0].start
    """
    model, encoder, stride, top = options.model, options.encoder, options.stride, options.top
    if isinstance(model, str | Path):
        model = TrainedModel(str(model), options.results, trust_code=options.trust_code)
    sentence, item = checked_sentence(options.sentence, "The query"), _item(options.video, options.fps)
    home = options.cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "momentbench"
    if model is None and options.extras:
        raise UserError("Side inputs are for a trained model. Name one with --model.")
    if model is None:
        return _by_likeness(item, sentence, top, encoder or ENCODER, STRIDE if stride is None else stride, home)
    stores = [_features(item, name, seconds, home) for name, seconds in _streams_of(model, encoder, stride)]
    duration = _read(stores[0], item)[1]
    return model.predict(
        stores, duration, sentence, top, video=item.video, extras=options.extras, anyway=options.anyway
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
