"""Whether a split that is scored holds what training or tuning has seen.

Training has seen a video, whatever is asked of it. Tuning has seen a query: the same words, put to the same video.
A video is known by its features or by its name. Ids of queries, order, format, letter case, punctuation and times
play no part.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ..errors import UserError, first_few
from ..files import digest
from ..readers.queries import Query, any_spelling, video_key
from ..readers.sentences import letters_of
from ..records.seen import Seen, SeenSplit, SeenVideo
from ..splits import Role, splits_with
from .dataset import Dataset

MOST = 0.5  # Above this share of either split, one is a copy of the other.
ROUNDING_SECONDS = 1.0


def seen_in(dataset: Dataset) -> Seen:
    """By weights that learn from this data set."""
    contents, splits = _telling_contents(dataset), []
    for split, role in dataset.roles.items():
        videos = [
            SeenVideo(
                name=_name(video),
                content=contents.get(video, ""),
                duration=queries[0].duration,
                sentences=[_words(query.sentence) for query in queries],
            )
            for video, queries in _by_video(dataset.splits[split]).items()
        ]
        splits.append(SeenSplit(role=role, place=_place_of(dataset, split), videos=videos))
    return Seen(splits=splits)


@dataclass(frozen=True)
class Overlap:
    queries: list[Query]  # Ours that are not new.
    theirs: int  # How many of the other split's queries those are.
    videos: list[str]  # Ours that it has too, or may have.


def overlap(dataset: Dataset, split: str, other: SeenSplit, same_folder: bool) -> Overlap:
    """In another folder, an equal name alone proves nothing: the length and a query's words must be equal too."""
    by_name, by_content = defaultdict(list), defaultdict(list)
    for seen in other.videos:
        by_name[seen.name].append(seen)
        by_content[seen.content].append(seen)
    contents, found, videos = _telling_contents(dataset), [], []
    theirs: set[tuple[str, int]] = set()
    for video, queries in _by_video(dataset.splits[split]).items():
        same = by_content[contents[video]] if video in contents else []
        namesakes = by_name[_name(video)]
        if same_folder and not other.borrowed:
            same = same + namesakes
        alike = same + [seen for seen in namesakes if abs(seen.duration - queries[0].duration) <= ROUNDING_SECONDS]
        if not alike:
            continue
        is_learnt = bool(same) and other.role is Role.TRAIN
        ours = {_words(query.sentence) for query in queries}
        known = {words for seen in alike for words in seen.sentences}
        found += [query for query in queries if is_learnt or _words(query.sentence) in known]
        for seen in alike:
            theirs |= {(seen.name, place) for place, words in enumerate(seen.sentences) if is_learnt or words in ours}
        videos.append(video_key(video))
    return Overlap(found, len(theirs), sorted(videos))


def check_split(dataset: Dataset, split: str, seen: Seen, same_folder: bool, tolerated: float) -> list[str]:
    """Refuse it if more than the `tolerated` share of its queries are not new. Return warnings of fewer.

    A validation split may be the one that tuning saw.
    """
    is_test, size = dataset.roles[split] is Role.REPORT, len(dataset.splits[split])
    warnings, place = [], _place_of(dataset, split)
    for other in seen.with_roles(Role.SELECT, Role.TRAIN) if is_test else seen.with_roles(Role.TRAIN):
        found = overlap(dataset, split, other, same_folder)
        use, where = ("tuning", "also in") if other.role is Role.SELECT else ("training", "on videos of")
        shared = f"{len(found.queries):,} of the {size:,} queries in {place} are {where} {other.place}"
        if len(found.queries) > tolerated * size or found.theirs > MOST * other.queries:
            raise UserError(
                f"{shared} ({found.theirs:,} of its {other.queries:,}), which {use} sees. Scores on them would not be "
                f"{'a test' if is_test else 'validation'}. Give {split} queries of its own, on videos that no other "
                "split has."
            )
        if found.queries:
            warnings.append(f"{shared}, so {use} sees them: {first_few((query.qid for query in found.queries), 3)}.")
        if found.videos and (other.role is Role.TRAIN or not dataset.benchmark.definition.shares_videos):
            warnings.append(
                f"{other.place} and {place} share videos, so {use} sees {split} videos: {first_few(found.videos)}."
            )
    return warnings


def check_report_splits(dataset: Dataset) -> list[str]:
    """Against its own other splits. Published benchmarks have a few queries twice, so only a copy is refused."""
    splits = splits_with(Role.REPORT, dataset.roles)
    seen = seen_in(dataset)
    return [warning for split in splits for warning in check_split(dataset, split, seen, True, MOST)]


def _place_of(dataset: Dataset, split: str) -> str:
    """A split that was held out has no file but training's, and one table may hold all splits."""
    path = dataset.files[split if split in dataset.files else splits_with(Role.TRAIN, dataset.roles)[0]].path
    is_table = len(dataset.files) > 1 and all(file.path == path for file in dataset.files.values())
    return f"{path} ({split})" if is_table else str(path)


def _by_video(queries: list[Query]) -> dict[str, list[Query]]:
    found = defaultdict(list)
    for query in queries:
        found[query.video].append(query)
    return found


def _telling_contents(dataset: Dataset) -> dict[str, str]:
    """Each video's hash of its features as they are stored, unless videos of one split share it."""
    if not (streams := dataset.streams.values()):
        return {}
    contents = {video: digest(sorted(stream.contents[video] for stream in streams)) for video in dataset.durations}
    placeholders = set()
    for queries in dataset.splits.values():
        counts = Counter(contents[video] for video in {query.video for query in queries})
        placeholders |= {content for content, count in counts.items() if count > 1}
    return {video: content for video, content in contents.items() if content not in placeholders}


def _name(video: str) -> str:
    return any_spelling(video).casefold()


def _words(sentence: str) -> str:
    return digest(letters_of(sentence))[:8]
