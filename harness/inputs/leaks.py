"""Whether a split that is reported holds queries that training or tuning has seen.

Two queries are one if they put the same words to the same video. Ids of queries, order, format, letter
case, punctuation and times play no part: the model's input is the same, so its answer has been seen.
"""

import re
import unicodedata
from collections import Counter, defaultdict

from ..errors import UserError, first_few
from ..readers.queries import Query, video_key
from ..splits import Role, splits_with
from .dataset import Dataset

MOST = 0.5  # Above this share of either split, one is a copy of the other.
ROUNDING_SECONDS = 1.0


def check_report_splits(dataset: Dataset) -> list[str]:
    """Refuse a report split that is mostly another's queries, or holds most of them. Return warnings of a few."""
    warnings = []
    seen_splits = [*splits_with(Role.SELECT, dataset.roles), *splits_with(Role.TRAIN, dataset.roles)]
    for reported in splits_with(Role.REPORT, dataset.roles):
        for seen in seen_splits:
            warnings += _compare(dataset, reported, seen)
    return warnings


def check_against_training(dataset: Dataset, split: str, trained_on: Dataset) -> list[str]:
    """The same, for a split of another data set than the model's own. There, equal names alone prove nothing."""
    seen_splits = [*splits_with(Role.SELECT, trained_on.roles), *splits_with(Role.TRAIN, trained_on.roles)]
    our_contents, their_contents = _telling_contents(dataset), _telling_contents(trained_on)
    seen: dict[tuple[str, str], list[float]] = defaultdict(list)  # Durations, by a video's name or hash, and words.
    for other in (query for name in seen_splits for query in trained_on.splits[name]):
        for video in filter(None, [_name(other.video), their_contents.get(other.video)]):
            seen[video, _words(other.sentence)].append(other.duration)

    def was_seen(query: Query) -> bool:
        videos = _name(query.video), our_contents.get(query.video, "")
        durations = [duration for video in videos for duration in seen.get((video, _words(query.sentence)), [])]
        return any(abs(duration - query.duration) <= ROUNDING_SECONDS for duration in durations)

    queries = dataset.splits[split]
    copies = list(filter(was_seen, queries))
    overlap = (
        f"{len(copies):,} of the {len(queries):,} queries in {_place_of(dataset, split)} are among those that the "
        f"model was trained or tuned on, in {trained_on.folder}"
    )
    if len(copies) > MOST * len(queries):
        raise UserError(f"{overlap}. Scores on them would not be a test.")
    return [f"{overlap}: {first_few((query.qid for query in copies), 3)}."] if copies else []


def _compare(dataset: Dataset, reported: str, seen: str) -> list[str]:
    ours, theirs = dataset.splits[reported], dataset.splits[seen]
    contents = _telling_contents(dataset)
    copies = _found_in(ours, theirs, contents)
    originals = _found_in(theirs, ours, contents) if copies else []
    our_path, their_path = _place_of(dataset, reported), _place_of(dataset, seen)
    use = "tuning" if dataset.roles[seen] is Role.SELECT else "training"
    overlap = f"{len(copies):,} of the {len(ours):,} queries in {our_path} are also in {their_path}"
    if len(copies) > MOST * len(ours) or len(originals) > MOST * len(theirs):
        raise UserError(
            f"{overlap} ({len(originals):,} of its {len(theirs):,}), which {use} sees. Scores on them would not be "
            f"a test. Give {reported} queries of its own, on videos that no other split has."
        )
    warnings = []
    if copies:
        warnings.append(f"{overlap}, so {use} sees them: {first_few((query.qid for query in copies), 3)}.")
    videos = {video_key(query.video) for query in ours} & {video_key(query.video) for query in theirs}
    if videos and not dataset.benchmark.definition.shares_videos:
        warnings.append(
            f"{their_path} and {our_path} share videos, so {use} sees test videos: {first_few(sorted(videos))}."
        )
    return warnings


def _place_of(dataset: Dataset, split: str) -> str:
    """A split that was held out has no file but training's, and one table may hold all splits."""
    path = dataset.files[split if split in dataset.files else splits_with(Role.TRAIN, dataset.roles)[0]].path
    return f"{path} ({split})" if all(file.path == path for file in dataset.files.values()) else str(path)


def _telling_contents(dataset: Dataset) -> dict[str, str]:
    """Each video's hash of its features, unless videos of one split share it, as placeholders do."""
    contents, placeholders = dataset.features.contents, set()
    for queries in dataset.splits.values():
        counts = Counter(contents[video] for video in {query.video for query in queries})
        placeholders |= {content for content, count in counts.items() if count > 1}
    return {video: content for video, content in contents.items() if content not in placeholders}


def _found_in(queries: list[Query], others: list[Query], contents: dict[str, str]) -> list[Query]:
    """The queries that `others` has too. A renamed video is known by its features and the query's times."""
    by_name, by_content = set(), defaultdict(list)
    for other in others:
        words = _words(other.sentence)
        by_name.add((_name(other.video), words))
        if other.video in contents:
            by_content[contents[other.video], words].append(other)
    found = []
    for query in queries:
        words = _words(query.sentence)
        renamed = by_content.get((contents.get(query.video, ""), words), [])
        if (_name(query.video), words) in by_name or any(_same_times(query, other) for other in renamed):
            found.append(query)
    return found


def _name(video: str) -> str:
    return video_key(video).casefold()


def _words(sentence: str) -> str:
    """Letters and digits alone, since a hyphen or an apostrophe may become a space or nothing."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", sentence).casefold())


def _same_times(query: Query, other: Query) -> bool:
    if not (query.windows and other.windows):  # A file of glances has none to compare.
        return True
    return any(
        abs(start - other_start) <= ROUNDING_SECONDS and abs(end - other_end) <= ROUNDING_SECONDS
        for start, end in query.windows
        for other_start, other_end in other.windows
    )
