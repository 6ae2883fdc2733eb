"""`find`: a video file and a sentence in, moments out."""

import os
from pathlib import Path

import numpy as np

from ..console import say
from ..errors import UserError
from ..files import digest
from ..inputs.encoders import encoder_for
from ..inputs.snapshots import find_encoder, require_extra
from ..inputs.video_files import length_of
from ..options.base import public
from ..options.trained import FindOptions
from ..readers.answers import shortened
from ..readers.features import FeatureStore
from ..readers.free_text import Verdict
from ..readers.sentences import checked_sentence
from ..readers.video_sources import Item, items_of
from ..records.data import VIDEOS
from ..sweeps.trained_rows import TrainedRow, is_folder_of_weights, trained_row
from ..systems.asking import ask_one
from ..systems.similarity import cosines, likeliest_spans
from ..training.device import choose_device
from .extract import check_fps, check_stride, extract_video
from .rerun import asker_of_row, with_free_settings
from .trained import Moment, TrainedModel, as_moments, from_row

ENCODER, STRIDE = "google/siglip-base-patch16-224", 1.0


@public("top")
def find(options: FindOptions) -> list[Moment]:
    """Return the moments of a video file that a sentence describes, best first, in seconds.

    Example:
        >>> momentbench.find("street.mp4", "a red car")[0].start
    """
    model, encoder, stride, top = options.model, options.encoder, options.stride, options.top
    sentence, item = checked_sentence(options.sentence, "The query"), _item(options.video, options.fps)
    home = options.cache or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "momentbench"
    if isinstance(model, str | Path):
        is_row = not is_folder_of_weights(str(model), options.results)
        if is_row and (trained := trained_row(str(model), options.results)).data.features == VIDEOS:
            if encoder or stride or options.extras or item.fps:
                raise UserError(f"{model} looks at a video file, so it takes no --encoder, --stride, --extra or --fps.")
            return _by_asking(trained, item, sentence, top, home)
        model = TrainedModel(str(model), options.results, trust_code=options.trust_code)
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


def _by_asking(trained: TrainedRow, item: Item, sentence: str, top: int, home: Path) -> list[Moment]:
    """A system gives no scores, so each moment gets one that only keeps the order."""
    stored, duration = with_free_settings(from_row(trained), trained, {})[0], length_of(item.path)
    asker = asker_of_row(trained, stored, stored.shape, home)
    with stored.code.running():
        answer = ask_one(asker, item, duration, sentence, top)
    spans = asker.system.config.moments_of(answer.read)
    if not spans and answer.read.verdict is not Verdict.READ:
        say(f"No moment could be read in its answer ({answer.read.verdict}): {shortened(answer.replies[-1].content)}")
    return [Moment(start, end, 1 / (place + 1)) for place, (start, end) in enumerate(spans[:top])]


def _by_likeness(item: Item, sentence: str, top: int, name: str, stride: float, home: Path) -> list[Moment]:
    check_stride(stride)
    encoder = encoder_for(find_encoder(name), choose_device())
    if not encoder.has_two_towers:
        raise UserError(f"{name} does not put pictures and sentences in one space. Try {ENCODER}, or give --model.")
    frames, duration = _read(_features(item, name, stride, home), item)
    (embedded,) = encoder.embed([sentence])
    spans, scores = likeliest_spans(cosines(frames, embedded.sentence), top)
    return as_moments((spans * len(frames) * stride).clip(max=duration).round(6), scores)
