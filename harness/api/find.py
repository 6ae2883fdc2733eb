"""`find`: the moments of a sentence in a video file, in a folder of them, or in a feature store."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..console import say
from ..errors import UserError
from ..files import digest
from ..inputs.encoders import Encoder, encoder_for
from ..inputs.snapshots import find_encoder, parts_of, require_extra
from ..inputs.video_files import length_of
from ..options.base import public
from ..options.trained import Asking, FindOptions
from ..readers.answers import shortened
from ..readers.features import FeatureStore
from ..readers.free_text import Verdict
from ..readers.sentences import checked_sentence
from ..readers.video_sources import VIDEO_FILES, Item, items_of, source_files
from ..records.data import CAPTIONS, VIDEOS
from ..sweeps.trained_rows import TrainedRow, is_folder_of_weights, trained_row
from ..systems.asking import ask_one
from ..systems.similarity import cosines, likeliest_spans
from ..training.device import choose_device
from .extract import check_fps, check_stride, extract_video
from .rerun import asker_of_row, with_free_settings
from .trained import Moment, TrainedModel, as_moments, from_row

ENCODER, STRIDE = "google/siglip-base-patch16-224", 1.0
NO_SHARED_SPACE = (
    "These features share no space with sentences, so their moments cannot be compared between videos. "
    f"Extract them with an encoder such as {ENCODER}, or ask a trained model about one video at a time."
)
Stores = dict[str, list[Path]]  # By video, the files of its features.


class MomentInVideo(NamedTuple):
    video: str
    start: float
    end: float
    score: float


class Likeness(NamedTuple):
    """The cosine between the sentence and each row of one video."""

    cosines: np.ndarray
    stride: float
    duration: float | None

    def likeliest(self, top: int) -> list[Moment]:
        spans, scores = likeliest_spans(self.cosines, top)
        rows = (spans[np.isfinite(scores)] * len(self.cosines)).round()
        return as_moments((rows * self.stride).clip(0, self.duration).round(6), scores)

    def rescored(self, moments: list[Moment]) -> list[Moment]:
        """Score moments by their mean cosine, which compares between videos, as a model's own score does not.

        A video's later moments never pass its earlier ones.
        """
        scores = np.minimum.accumulate([self._mean(moment.start, moment.end) for moment in moments])
        return [moment._replace(score=float(score)) for moment, score in zip(moments, scores)]

    def _mean(self, start: float, end: float) -> float:
        first = min(round(start / self.stride), len(self.cosines) - 1)
        return float(self.cosines[first : max(round(end / self.stride), first + 1)].mean())


@public("top")
def find(options: FindOptions) -> list[Moment] | list[MomentInVideo]:
    """Return the moments that a sentence describes, best first, in seconds. Of several videos, each names its `video`.

    Example:
        >>> momentbench.find("street.mp4", "a red car")[0].start
    """
    sentence, home = checked_sentence(options.sentence, "The query"), options.cache or _usual_cache()
    if not options.video.exists():
        raise UserError(f"There is no video file {options.video}.")
    if options.model is None and options.extras:
        raise UserError("Side inputs are for a trained model. Name one with --model.")
    is_store = options.video.suffix.lower() in (".hdf5", ".h5")
    files = source_files(options.video.absolute(), VIDEO_FILES) if options.video.is_dir() else []
    items = [] if is_store else _items(files or [options.video.absolute()], options.fps)
    if trained := _row_that_looks(options):
        if is_store or files or options.encoder or options.stride or options.extras or options.fps:
            raise UserError(f"{trained.name} takes one video file, and no --encoder, --stride, --extra or --fps.")
        return _by_asking(trained, items[0], sentence, options.top, home)
    model = options.model
    if isinstance(model, str | Path):
        model = TrainedModel(str(model), options.results, trust_code=options.trust_code)
    stores = _in_store(options, model) if is_store else _extracted(items, options, model, home)
    likeness = _likenesses(stores, sentence) if model is None or is_store or files else {}
    if model is None:
        found = {video: curve.likeliest(options.top) for video, curve in likeness.items()}
    else:
        asking = options.model_dump(include=set(Asking.model_fields))
        found = {video: model.predict(own, None, sentence, video=video, **asking) for video, own in stores.items()}
    if not (is_store or files):
        return found[items[0].video]
    moments = [MomentInVideo(video, *moment) for video in found for moment in likeness[video].rescored(found[video])]
    return sorted(moments, key=lambda moment: -moment.score)[: options.top]


def _usual_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "momentbench"


def _row_that_looks(options: FindOptions) -> TrainedRow | None:
    """Return the row that --model names, if that is a system which looks at the video itself."""
    if not isinstance(options.model, str | Path) or is_folder_of_weights(str(options.model), options.results):
        return None
    trained = trained_row(str(options.model), options.results)
    return trained if trained.data.features == VIDEOS else None


def _items(paths: list[Path], fps: float | None) -> list[Item]:
    check_fps(fps)
    items, faults = items_of(paths, fps)
    if faults or items[0].text:
        raise UserError(faults[0] if faults else f"{paths[0]} is timed text, and `find` takes a video file.")
    return items


def _extracted(items: list[Item], options: FindOptions, model: TrainedModel | None, home: Path) -> Stores:
    """Each video's features are kept in the cache for the next sentence."""
    if model is None:
        streams = [(name := options.encoder or ENCODER, STRIDE if options.stride is None else options.stride)]
        check_stride(streams[0][1])
        if not _encoder(name).has_two_towers:
            raise UserError(f"{name} does not put pictures and sentences in one space. Try {ENCODER}, or give --model.")
    else:
        streams = _streams_of(model, options.encoder, options.stride)
        if len(items) > 1 and not any(_encoder(name).has_two_towers for name, _ in streams):
            raise UserError(NO_SHARED_SPACE)
    return {item.video: [_features(item, name, stride, home) for name, stride in streams] for item in items}


def _in_store(options: FindOptions, model: TrainedModel | None) -> Stores:
    with FeatureStore(options.video) as store:
        origin, videos = store.origin, store.videos()
    if origin is None or options.encoder or options.stride or options.fps:
        raise UserError("`find` takes a store that `extract` made, which says its own encoder and stride.")
    learnt = [(parts_of(each.encoder)[1], each.stride) for each in model.extracted] if model else []
    if learnt and learnt != [(origin.revision.partition("+")[0], origin.stride)]:
        raise UserError(f"{options.video} has another encoder or stride than the features that this model learnt from.")
    return {video: [options.video] for video in videos}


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


def _likenesses(stores: Stores, sentence: str) -> dict[str, Likeness]:
    stream, vector = _in_shared_space(next(iter(stores.values())), sentence)
    likeness = {}
    for path, videos in itertools.groupby(stores, key=lambda video: stores[video][stream]):
        with FeatureStore(path) as store:
            assert store.origin is not None
            for video in videos:
                curve = cosines(store.read(video), vector)
                likeness[video] = Likeness(curve, store.origin.stride, store.duration(video))
    return likeness


def _in_shared_space(streams: list[Path], sentence: str) -> tuple[int, np.ndarray]:
    """Return the first of a video's streams that shares a space with sentences, and this sentence's vector there."""
    for number, path in enumerate(streams):
        with FeatureStore(path) as store:
            origin = store.origin
        assert origin is not None
        encoder = _encoder(f"{origin.encoder}@{origin.revision}")
        if origin.source == CAPTIONS or encoder.has_two_towers:
            return number, next(encoder.embed([sentence])).sentence
    raise UserError(NO_SHARED_SPACE)


def _encoder(name: str) -> Encoder:
    return encoder_for(find_encoder(name), choose_device())
