"""Dividing queries by video: one table into splits, and training and validation into folds."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..splits import TEST, TRAIN, VALIDATION, is_report_name
from .config import DataConfig
from .finding import report_name
from .moments import is_empty
from .queries import Query, in_fixed_order, video_key

SPELLINGS = {"training": TRAIN, "validation": VALIDATION, "valid": VALIDATION, "dev": VALIDATION, "testing": TEST}
HELD_SHARE = 0.15  # For validation, and as much again for the test.
DIVIDED_NOTE = "its videos are divided by their names, 15% for validation and 15% for the test"


def split_named(query: Query) -> str | None:
    return SPELLINGS.get(query.split or "", query.split)


def divide_table(queries: list[Query], path: Path, config: DataConfig) -> dict[str, list[Query]]:
    """By the table's column of splits, or else by video."""
    splits: dict[str, list[Query]] = defaultdict(list, {TRAIN: [], VALIDATION: []})
    if any(query.split for query in queries):
        for query in queries:
            name = split_named(query) or ""
            if name not in (TRAIN, VALIDATION) and not is_report_name(name):
                raise UserError(f'{query.where}: the split must be train, val, test or test_NAME, not "{name}".')
            splits[name].append(query)
    else:
        videos = in_fixed_order(queries)
        if len(videos) < 3:
            raise UserError(f"{path} needs three videos or more: one each for training, validation and the test.")
        held = max(1, round(HELD_SHARE * len(videos)))
        names = dict.fromkeys(videos[:held], TEST) | dict.fromkeys(videos[held : 2 * held], VALIDATION)
        for query in queries:
            splits[names.get(video_key(query.video), TRAIN)].append(query)
    tests = sorted(splits.keys() - {TRAIN, VALIDATION}) if config.tests is None else map(report_name, config.tests)
    wanted = [TRAIN, *([VALIDATION] if splits[VALIDATION] or not config.folds else []), *tests]
    if empty := [name for name in wanted if not splits[name]]:
        raise UserError(f"{path} has no row whose split is {empty[0]}.")
    return {name: splits[name] for name in wanted}


def pooled_into_folds(splits: dict[str, list[Query]], folds: int) -> tuple[dict[str, list[Query]], dict[str, int]]:
    """For cross-validation: training and validation both become all their queries. And each video's fold."""
    training, validation = splits[TRAIN], splits.get(VALIDATION, [])
    if {query.qid for query in training} & {query.qid for query in validation}:
        validation = [replace(query, qid=f"{VALIDATION}-{query.qid}") for query in validation]
    videos = in_fixed_order(training + validation)
    if len(videos) < folds:
        raise UserError(
            f"data.folds: {folds} folds need as many videos, and training and validation have {len(videos)}."
        )
    judged = [query for query in training if not is_empty(query)] + validation
    tests = {name: queries for name, queries in splits.items() if is_report_name(name)}
    fold_of = {video: place % folds for place, video in enumerate(videos)}
    return {TRAIN: training + validation, VALIDATION: judged, **tests}, fold_of
