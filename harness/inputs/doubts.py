"""What `check` says of a data set, and what of that stops a launch.

A doubt is something that would make a figure wrong, so it stops the command until a setting settles it. A fact leaves
the figure right, and is only said.
"""

import tempfile
from dataclasses import dataclass, field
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
from .overlap import DROP
from .video_files import misfitting
from .words import check_known_words, open_query_features, prepare_text, query_feature_names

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


@dataclass
class Findings:
    doubts: list[str] = field(default_factory=list)  # Each names the setting that settles it.
    facts: list[str] = field(default_factory=list)
    settled: list[str] = field(default_factory=list)  # The settings that have settled doubts.
    of_the_row: list[str] = field(default_factory=list)  # The facts that bear on a comparison, in short.

    def doubt(self, evidence: list[str], setting: str, meaning: str, is_given: bool) -> None:
        if evidence and is_given:
            self.settled += [] if setting in self.settled else [setting]
        elif evidence:
            self.doubts += [f"{sentence} {meaning}, set {setting}." for sentence in evidence]

    def stop_on_doubts(self) -> None:
        if self.doubts:
            raise UserError("\n".join(self.doubts))


def examine(dataset: Dataset) -> Findings:
    """Look at the features, and at how they fit the labels."""
    definition, config = dataset.benchmark.definition, dataset.config
    found = Findings(facts=list(dataset.facts), settled=list(dataset.settled))
    if dataset.dropped:
        names = first_few(dataset.dropped, 3)
        found.settled.append(DROP)
        found.facts.append(f"{len(dataset.dropped):,} video(s) that are scored too are left out of training: {names}.")
    ways = {"cut" if stream.stride else "spread" for stream in dataset.streams}
    if config.fit and ways and config.fit not in ways:
        found.doubts.append(f"data.fit={config.fit} has no effect here: rows are cut at a stride, and else spread.")
    for stream, survey in dataset.streams.items():
        rows = set(survey.frames.values())
        if rows == {1}:
            found.facts.append(f"{stream} has one row for each video, so nothing in it says when something happens.")
        elif not definition.is_padded(rows):
            found.doubt(
                _swapped(stream, survey), "data.layout=time_first", "If they are not", config.layout is not None
            )
            misfits = _misfitting(stream, survey, dataset.durations, definition.steady_rate, definition.rounds_lengths)
            fit, doing = ("cut", "cut or pad them") if stream.stride else ("spread", "spread the rows over each video")
            found.doubt(misfits, f"data.fit={fit}", f"To {doing} all the same", config.fit is not None)
        odd = _blank(stream, survey) + _other_scale(stream, survey)
        found.doubt(odd, "data.odd_features=keep", "To use them as they are", config.odd_features is not None)
    if not dataset.streams:
        odd = [] if definition.rounds_lengths else misfitting(dataset.video_lengths, dataset.durations)
        found.doubt(
            odd, "data.fit=cut", "To show each from its start, for as long as its labels say", config.fit == "cut"
        )
        return found
    queries, frames = dataset.with_moments(VALIDATION), dataset.features.frames
    longest = [max(end - start for start, end in query.windows) for query in queries]
    fine = sum(0 < length < dataset.durations[q.video] / frames[q.video] / 2 for q, length in zip(queries, longest))
    if fine > FINE_SHARE * len(queries) and set(frames.values()) != {1}:
        found.of_the_row.append("its features are too coarse for many of the moments")
        found.facts.append(
            f"{fine:,} of {len(queries):,} validation moments are shorter than half the time from one row of features "
            "to the next, so no model can place them. Extract features at a shorter stride."
        )
    return found


def _label_facts(dataset: Dataset) -> list[str]:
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
    return found + withheld_notes(dataset)


def withheld_notes(dataset: Dataset) -> list[str]:
    return [
        f"{file.path}: the {split} split has no labels, so it gets predictions and no scores."
        for split, file in dataset.files.items()
        if dataset.is_withheld(split)
    ]


def summarise(dataset: Dataset, config: DataConfig) -> dict[str, Any]:
    found = examine(dataset)
    found.facts += _label_facts(dataset)
    if config.query_features:
        with open_query_features(find_query_features(dataset.benchmark.definition, config, dataset.folder)) as store:
            query_feature_names(dataset.queries, store)
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        checks = [lambda: check_report_splits(dataset)]
        try:
            if dataset.streams and not (
                config.text_encoder or config.query_features
            ):  # An encoder takes long, so `prepare` checks that.
                words = prepare_text(dataset.queries, "words", config, dataset.folder, Path(scratch))
                checks.append(lambda: check_known_words(words, config))
        except NoPipeline as error:
            found.facts.append(f"The words were not checked. {error}")
        for check in checks:
            try:
                found.facts += check()
            except UserError as refusal:
                found.doubts.append(str(refusal))
    return {
        "dataset": dataset.label,
        "protocol": dataset.protocol.name,
        "splits": {split: split_counts(split, file) for split, file in dataset.files.items()},
        "unlabelled": [split for split in dataset.files if dataset.is_withheld(split)],
        "features": _feature_summary(dataset),
        "note": dataset.note,
        "doubts": found.doubts,
        "warnings": found.doubts + found.facts,
    }


def _feature_summary(dataset: Dataset) -> dict[str, Any] | None:
    if not dataset.streams:
        return None
    frames, (stream, survey) = dataset.features.frames.values(), next(iter(dataset.streams.items()))
    return {
        "path": " + ".join(map(str, dataset.streams)),
        "size": dataset.features.size,
        "fewest_frames": min(frames),
        "most_frames": max(frames),
        "seconds_per_row": stream.stride or seconds_per_row(survey, dataset.durations),
    }


def seconds_per_row(found: StreamSurvey, durations: dict[str, float]) -> float:
    return float(np.median([duration / found.frames[video] for video, duration in durations.items()]))


def _blank(stream: Stream, found: StreamSurvey) -> list[str]:
    blank = [video for video, rows in found.frames.items() if found.last_zeros[video] == rows]
    return [f"{stream} is all zeros for {len(blank)} video(s): {first_few(blank)}."] if blank else []


def _misfitting(
    stream: Stream, found: StreamSurvey, durations: dict[str, float], steady: bool, rounding: float
) -> list[str]:
    """`steady` says that a row should last as long in every video. Lengths may be `rounding` seconds too long."""
    real = {video: duration for video, duration in durations.items() if found.last_zeros[video] < found.frames[video]}
    if not real:
        return []
    if stream.stride is not None:
        return _against_stride(stream, stream.stride, found, real)
    if padding := _padding(stream, found, real):
        return [padding]
    if len(set(found.frames.values())) == 1:  # As many rows for every video, which may be spread evenly over it.
        return _against_the_rest(stream, found, real, rounding, few_only=True)
    return _against_the_rest(stream, found, real, rounding, few_only=bool(rounding)) if steady else []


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
        f"At a stride of {stride:g} s, {stream} does not fit the length of {len(odd)} video(s): "
        f"{first_few(odd, 3)}.{usual}"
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
    if (
        len(set(found.frames.values())) > 1
        or rows not in USUAL_SIZES
        or found.size >= min(rows, USUAL_SIZES[0])
        or stream.channels_first
    ):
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
        f"{stream} has a row every {stride:.3g} s, but not for {len(odd)} video(s): {first_few(odd, 3)}. "
        "Check their features and durations, or set data.stride."
    ]


def _misfits(
    found: StreamSurvey, durations: dict[str, float], stride: float, share: float = OFF_SHARE, rounding: float = 0
) -> list[str]:
    return [
        _misfit(video, rows, duration, stride)
        for video, duration in durations.items()
        if _is_off(rows := found.frames[video], np.clip(rows, (duration - rounding) / stride, duration / stride), share)
    ]
