"""What `check` says of a data set, and the doubts that a launch repeats. Shapes alone prove little."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError, first_few
from ..readers.queries import is_empty
from ..splits import TRAIN, VALIDATION
from .config import DataConfig
from .dataset import Dataset, Split
from .features import Stream, StreamSurvey
from .language import NoPipeline
from .leaks import check_report_splits
from .locations import find_query_features
from .words import prepare_text, query_feature_files, unknown_words_doubts

FINE_SHARE = 0.25  # Of moments that are shorter than half a row, above which the features are too coarse.

USUAL_SIZES = (384, 512, 768, 1024, 1152, 1408, 1536, 2048, 2304, 4096)
OFF_ROWS = 2  # An extractor's window may cost a row or two at the end.
CLOSE_SHARE, FEW_VIDEOS = 0.05, 0.2
OFF_SHARE, OFF_SHARE_OF_DECLARED = 0.25, 0.05


def split_counts(split: str, file: Split) -> dict[str, int]:
    """`queries` counts what the file holds, dropped ones included."""
    return {
        "videos": len({query.video for query in file.queries}),
        "queries": len(file.queries),
        "clipped": file.clipped,
        "dropped": sum(map(is_empty, file.queries)) if split == TRAIN else 0,
        "glances": sum(query.glance is not None for query in file.queries),
        "parses": sum(query.parse is not None for query in file.queries),
    }


def feature_doubts(dataset: Dataset) -> list[str]:
    """With those that arose as the labels were read."""
    found, definition = list(dataset.doubts), dataset.benchmark.definition
    for stream, survey in dataset.streams.items():
        if not definition.is_padded(set(survey.frames.values())):
            found += timing_doubts(stream, survey, dataset.durations, definition.steady_rate, definition.rounds_lengths)
        found += _other_scale(stream, survey)
    queries, frames = dataset.with_moments(VALIDATION), dataset.features.frames
    longest = [max(end - start for start, end in query.windows) for query in queries]
    fine = sum(0 < length < dataset.durations[q.video] / frames[q.video] / 2 for q, length in zip(queries, longest))
    if fine > FINE_SHARE * len(queries) and set(frames.values()) != {1}:
        found.append(
            f"{fine:,} of {len(queries):,} validation moments are shorter than half the time from one row of features "
            "to the next, so no model can place them. Extract features at a shorter stride."
        )
    return found


def _label_doubts(dataset: Dataset) -> list[str]:
    """What is allowed, but moves the figures."""
    found = []
    for split, file in dataset.files.items():
        empty = [query.qid for query in file.queries if is_empty(query)]
        if empty and split != TRAIN:
            found.append(f"{file.path}: {len(empty)} empty moment(s) stay in and count as misses: {first_few(empty)}.")
        if absent := sum(query.absent for query in file.queries):
            found.append(f"{file.path}: {absent:,} queries have no moment, and count only for exists_AUROC.")
        whole = [q.qid for q in file.queries if any(end - start >= q.duration for start, end in q.windows)]
        if whole:
            found.append(f"{file.path}: {len(whole)} moment(s) cover their whole video: {first_few(whole, 3)}.")
    try:
        found += check_report_splits(dataset)
    except UserError as refusal:
        found.append(f"{refusal} Until then it cannot be scored.")
    return found + withheld_notes(dataset)


def withheld_notes(dataset: Dataset) -> list[str]:
    return [
        f"{file.path}: the {split} split has no labels, so it gets predictions and no scores."
        for split, file in dataset.files.items()
        if dataset.is_withheld(split)
    ]


def _word_doubts(dataset: Dataset, config: DataConfig) -> list[str]:
    """An encoder takes long, so it is left to `prepare`."""
    if config.text_encoder:
        return []
    queries = dataset.queries
    if config.query_features:
        query_feature_files(queries, find_query_features(dataset.benchmark.definition, config, dataset.folder))
        return []
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        try:
            return unknown_words_doubts(prepare_text(queries, "words", config, dataset.folder, Path(scratch)), config)
        except NoPipeline as error:
            return [f"The words were not checked. {error}"]


def summarise(dataset: Dataset, config: DataConfig) -> dict[str, Any]:
    frames, (stream, survey) = dataset.features.frames.values(), next(iter(dataset.streams.items()))
    return {
        "dataset": dataset.label,
        "protocol": dataset.protocol.name,
        "splits": {split: split_counts(split, file) for split, file in dataset.files.items()},
        "unlabelled": [split for split in dataset.files if dataset.is_withheld(split)],
        "features": {
            "path": " + ".join(map(str, dataset.streams)),
            "size": dataset.features.size,
            "fewest_frames": min(frames),
            "most_frames": max(frames),
            "seconds_per_row": stream.stride or seconds_per_row(survey, dataset.durations),
        },
        "note": dataset.note,
        "warnings": [*_label_doubts(dataset), *feature_doubts(dataset), *_word_doubts(dataset, config)],
    }


def seconds_per_row(found: StreamSurvey, durations: dict[str, float]) -> float:
    return float(np.median([duration / found.frames[video] for video, duration in durations.items()]))


def timing_doubts(
    stream: Stream, found: StreamSurvey, durations: dict[str, float], steady: bool = True, rounding: float = 0
) -> list[str]:
    """`steady` says that a row should last as long in every video. Lengths may be `rounding` seconds too long."""
    if set(found.frames.values()) == {1}:
        return [f"{stream} has one row for each video, so nothing in it says when something happens."]
    doubts = []
    if blank := [video for video, rows in found.frames.items() if found.last_zeros[video] == rows]:
        doubts.append(f"{stream} is all zeros for {len(blank)} video(s): {first_few(blank)}.")
    real = {video: duration for video, duration in durations.items() if video not in blank}
    if not real:
        return doubts
    if stream.stride is not None:
        return doubts + _against_stride(stream, stream.stride, found, real)
    if padding := _padding(stream, found, real):
        return [*doubts, padding]
    if len(set(found.frames.values())) == 1:  # As many rows for every video, which may be spread evenly over it.
        return doubts + (_swapped(stream, found) or _against_the_rest(stream, found, real, rounding, few_only=True))
    return doubts + (_against_the_rest(stream, found, real, rounding, few_only=bool(rounding)) if steady else [])


def _other_scale(stream: Stream, found: StreamSurvey) -> list[str]:
    usual = np.median([norm for norm in found.norms.values() if norm] or [1])
    odd = [f"{video} ({norm:.3g})" for video, norm in found.norms.items() if norm and not 1 / 3 < norm / usual < 3]
    if not odd or len(odd) > FEW_VIDEOS * len(found.norms):
        return []
    return [
        f"Most rows of {stream} have a length of about {usual:.3g}, unlike those of {first_few(odd, 3)}. "
        "Were they made in another way?"
    ]


def _is_off(rows: int, expected: float, share: float) -> bool:
    return abs(rows - expected) > max(OFF_ROWS, share * expected)


def _misfit(video: str, rows: int, duration: float, stride: float) -> str:
    expected = duration / stride
    return (
        f"{video} ({rows:,} rows where about {expected:,.0f} are expected: {rows * stride:.0f} s of {duration:.0f} s)"
    )


def _against_stride(stream: Stream, stride: float, found: StreamSurvey, durations: dict[str, float]) -> list[str]:
    odd = []
    for video, duration in durations.items():
        stored, expected = found.frames[video], duration / stride
        rows = stored
        if stored > expected:  # Padding past the end is no fault.
            padding = max(found.last_zeros[video], found.last_repeats[video])
            rows = max(stored - padding, round(expected))
        if _is_off(rows, expected, OFF_SHARE_OF_DECLARED) and (rows > expected or not stream.captions):
            odd.append(_misfit(video, rows, duration, stride))
    if not odd:
        return []
    usual = (
        f" Most have a row every {seconds_per_row(found, durations):.3g} s." if len(odd) > len(durations) / 2 else ""
    )
    return [
        f"At a stride of {stride:g} s, {stream} does not fit the length of {len(odd)} video(s), which are cut or "
        f"padded with zeros: {first_few(odd, 3)}.{usual}"
    ]


def _padding(stream: Stream, found: StreamSurvey, durations: dict[str, float]) -> str | None:
    def unevenness(padding: dict[str, int]) -> float:
        return float(np.std([np.log((found.frames[v] - padding.get(v, 0)) / durations[v]) for v in durations]))

    if any(found.last_zeros[video] for video in durations):
        kind, padding = "zero rows", found.last_zeros
    elif unevenness(found.last_repeats) < unevenness({}) / 2:  # A still picture repeats rows too.
        kind, padding = "repeated rows", found.last_repeats
    else:
        return None
    padded = [f"{video} {padding[video]}" for video in durations if padding[video]]
    stride = np.median([duration / (found.frames[video] - padding[video]) for video, duration in durations.items()])
    return (
        f"{stream} has trailing {kind} in {len(padded)} of {len(durations)} videos ({first_few(padded)}). If that is "
        f"padding, it squeezes the real rows towards the start. To cut it off, give the seconds from row to row, "
        f"which seem to be data.stride={stride:.3g}."
    )


def _swapped(stream: Stream, found: StreamSurvey) -> list[str]:
    rows = next(iter(found.frames.values()))
    if rows not in USUAL_SIZES or found.size >= min(rows, USUAL_SIZES[0]) or stream.channels_first:
        return []
    return [
        f"{stream} is read as {rows:,} frames of size {found.size:,} for every video. "
        "If its axes are the other way round, set data.layout=channels_first."
    ]


def _against_the_rest(
    stream: Stream, found: StreamSurvey, durations: dict[str, float], rounding: float, few_only: bool
) -> list[str]:
    """Where nearly all videos agree closely, a smaller difference stands out. `few_only` looks for nothing else."""
    stride, counts = seconds_per_row(found, durations), [found.frames[video] for video in durations]
    # Where most have one length, the rest tell whether they were cut to it.
    if counts.count(max(counts)) > len(counts) / 2:
        shorter = {video: duration for video, duration in durations.items() if found.frames[video] < max(counts)}
        if len(shorter) >= 3 and not _misfits(found, shorter, own := seconds_per_row(found, shorter)):
            stride = own
    odd = _misfits(found, durations, stride, CLOSE_SHARE, rounding)
    if len(odd) <= FEW_VIDEOS * len(durations):
        odd = _misfits(found, durations, stride, 2 * CLOSE_SHARE, rounding)
    else:
        odd = [] if few_only else _misfits(found, durations, stride)
    if not odd:
        return []
    return [
        f"{stream} has a row every {stride:.3g} s, but not for {len(odd)} video(s), whose rows are spread over their "
        f"whole length all the same: {first_few(odd, 3)}. Check their features and durations, or set data.stride."
    ]


def _misfits(
    found: StreamSurvey, durations: dict[str, float], stride: float, share: float = OFF_SHARE, rounding: float = 0
) -> list[str]:
    return [
        _misfit(video, rows, duration, stride)
        for video, duration in durations.items()
        if _is_off(rows := found.frames[video], np.clip(rows, (duration - rounding) / stride, duration / stride), share)
    ]
