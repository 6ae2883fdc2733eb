"""Whether a split that is scored holds what training or tuning has seen. Not one such video or query is allowed.

Training has seen a video, whatever is asked of it. Tuning has seen a query: the same words, put to the same video.
A video is known by its features or by its name. Ids of queries, order, format, letter case, punctuation and times
play no part.
"""

from dataclasses import dataclass

from ..errors import UserError, first_few
from ..readers.queries import Query, video_key
from ..records.seen import Seen, SeenSplit, SeenVideo
from ..splits import TRAIN, Role, splits_with
from .dataset import Dataset
from .overlap import DROP, seen_videos, words_of
from .sketches import same_videos


def seen_in(dataset: Dataset) -> Seen:
    """Return the record of what weights see if they learn from this data set."""
    return Seen(
        splits=[
            SeenSplit(role=role, place=_place_of(dataset, split), videos=list(_videos(dataset, split).values()))
            for split, role in dataset.roles.items()
        ]
    )


def _videos(dataset: Dataset, split: str) -> dict[str, SeenVideo]:
    return seen_videos(dataset.splits[split], dataset.streams.values())


@dataclass(frozen=True)
class Overlap:
    queries: list[Query]  # Ours that are not new.
    videos: list[str]  # Ours that the other split has too, each with its name there if that is another.


def overlap(dataset: Dataset, split: str, other: SeenSplit, same_folder: bool) -> Overlap:
    ours = _videos(dataset, split)
    same = same_videos(list(ours.values()), other.videos, trust_names=same_folder and not other.borrowed)
    twins = {video: [other.videos[place] for place in sorted(places)] for video, places in zip(ours, same) if places}
    asked = {video: {words for twin in found for words in twin.sentences} for video, found in twins.items()}
    queries = [
        query
        for query in dataset.splits[split]
        if query.video in twins and (other.role is Role.TRAIN or words_of(query.sentence) in asked[query.video])
    ]
    names = [
        video_key(video) + ("" if found[0].name == ours[video].name else f" (there {found[0].name})")
        for video, found in twins.items()
    ]
    return Overlap(queries, sorted(names))


def check_split(dataset: Dataset, split: str, seen: Seen, same_folder: bool, way_on: str = "") -> list[str]:
    """Refuse the split if any of its queries is not new. Return facts on videos that it shares with tuning.

    A validation split may be the one that tuning saw. `way_on` says how to be rid of videos that training has.
    """
    is_test, size = dataset.roles[split] is Role.REPORT, len(dataset.splits[split])
    facts, place, definition = [], _place_of(dataset, split), dataset.benchmark.definition
    for other in seen.with_roles(Role.SELECT, Role.TRAIN) if is_test else seen.with_roles(Role.TRAIN):
        found = overlap(dataset, split, other, same_folder)
        shared = f"{len(found.queries):,} of the {size:,} queries in {place}"
        if other.role is Role.TRAIN and found.queries:
            raise UserError(
                f"{shared} are on videos of {other.place}, which training sees: {first_few(found.videos, 3)}. "
                f"Scores on them would not be {'a test' if is_test else 'validation'}. "
                + (way_on or f"Give {split} only videos that training does not have.")
            )
        if len(found.queries) > (definition.repeated_queries if len(found.queries) < size else 0):
            raise UserError(
                f"{shared} are also in {other.place}, which tuning sees: qid "
                f"{first_few((query.qid for query in found.queries), 3)}. Scores on them would not be a test. "
                f"Give {split} queries of its own."
            )
        if found.queries:
            facts.append(f"{shared} are also in {other.place}, as the benchmark was published.")
        elif found.videos and not definition.shares_videos:
            facts.append(f"{other.place} and {place} ask other things of the same videos: {first_few(found.videos)}.")
    return facts


def check_training(dataset: Dataset) -> None:
    """Refuse a data set whose training split has a video of any of its other splits, whether or not that is scored."""
    if not dataset.overlapping:
        return
    way_on = f"Take them out of {_place_of(dataset, TRAIN)}, or set {DROP} to train without them."
    training = Seen(splits=seen_in(dataset).with_roles(Role.TRAIN))
    for split in splits_with(Role.REPORT, dataset.roles) + (
        [] if dataset.folds else splits_with(Role.SELECT, dataset.roles)
    ):
        check_split(dataset, split, training, True, way_on)
    raise UserError(
        f"Under data.folds, one video lies in several folds by other names: {first_few(dataset.overlapping)}. {way_on}"
    )


def check_report_splits(dataset: Dataset) -> list[str]:
    """Against its own other splits."""
    check_training(dataset)
    tuning = Seen(splits=seen_in(dataset).with_roles(Role.SELECT))
    return [
        fact for split in splits_with(Role.REPORT, dataset.roles) for fact in check_split(dataset, split, tuning, True)
    ]


def _place_of(dataset: Dataset, split: str) -> str:
    """A split that was held out has no file but training's, and one table may hold all splits."""
    path = dataset.files[split if split in dataset.files else splits_with(Role.TRAIN, dataset.roles)[0]].path
    is_table = len(dataset.files) > 1 and all(file.path == path for file in dataset.files.values())
    return f"{path} ({split})" if is_table or split not in dataset.files else str(path)
