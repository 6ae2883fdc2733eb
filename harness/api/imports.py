"""`import`: another tool's predictions as a row of a board."""

import math
import time
import uuid
from collections import defaultdict
from pathlib import Path

from ..console import say
from ..errors import UserError, did_you_mean
from ..evaluation.protocols import Clip, RankBy
from ..files import digest
from ..inputs.config import DataConfig
from ..inputs.dataset import Dataset, load_dataset
from ..inputs.fingerprints import data_record
from ..inputs.leaks import check_report_splits
from ..readers.predictions import Predicted, out_of_order, read_predictions
from ..readers.queries import Query, video_key
from ..records.data import DataInfo
from ..records.figures import figures, score_of
from ..records.folder import LAUNCHES, STANDINGS, SweepFolder, note_test, write_copy
from ..records.legacy.launches import upgrade
from ..records.results import data_of
from ..records.rows import Cost, Row, RowRole, Standings, SweepState
from ..records.scores import Prediction, Score, ScoreFolder, Scoring, as_lines
from ..records.sweep import Kind, Launch, Manifest
from ..specs.stored import stored_benchmark
from ..specs.validation import validated
from ..splits import Role, split_as_typed
from ..sweeps.checks import plugin_records, provenance
from ..sweeps.order import Options
from ..sweeps.trained_rows import data_folder_of
from .score import matched_by_qid, query_values

ScoredSeed = tuple[Score, list[Prediction]]


def import_predictions(
    files: list[Path], name: str, board: str, split: str | None, supervision: str, options: Options
) -> SweepFolder:
    """Files for one split are seeds of one model. Importing under the same name again replaces the row."""
    folder, sibling = SweepFolder(options.results, name), SweepFolder.open(options.results, board)
    data = data_of(sibling, sibling.last_launch())
    folder.check_is_ours()
    if folder.exists and (
        folder.manifest.kind is not Kind.IMPORTED or folder.manifest.dataset.benchmark != data.benchmark
    ):
        raise UserError(f"{name} already names a sweep, or predictions for other data. Choose another --name.")
    config = validated(DataConfig, sibling.last_launch().spec["data"], "data")
    where, benchmark = options.data or data_folder_of(sibling), stored_benchmark(sibling, config)
    dataset = load_dataset(config, where, options.cache_folder, benchmark=benchmark)
    if dataset.fingerprint != data.benchmark:
        raise UserError(f"{dataset.folder} no longer holds the data that {sibling.name} ran on. Pass --data.")
    data = data_record(dataset, data.synthetic).model_copy(update={"label": data.label})
    by_split = _scored_files(files, dataset, split)
    if any(dataset.roles[scored] is Role.REPORT for scored in by_split):
        for warning in check_report_splits(dataset):
            say(f"Warning: {warning}")
    with folder.driving():
        upgrade(folder)
        for plugin in benchmark.plugins:
            if plugin.source:
                write_copy(folder, plugin.source.checksum, plugin.source.files)
        launch = folder.append(LAUNCHES, _launch(name, sibling.last_launch(), dataset, data))
        if not folder.exists:
            folder.write_manifest(Manifest(id=uuid.uuid4().hex, kind=Kind.IMPORTED, time=time.time(), dataset=data))
        _record(folder, launch, by_split, supervision)
    return folder


def _scored_files(files: list[Path], dataset: Dataset, asked: str | None) -> dict[str, list[ScoredSeed]]:
    by_split: dict[str, list[ScoredSeed]] = defaultdict(list)
    first_with: dict[str, Path] = {}
    for path in files:
        lines = read_predictions(path)
        split = _split_of(path, lines, dataset, asked)
        queries = dataset.splits[split]
        lines = matched_by_qid(lines, queries, path, f"the {split} split of {dataset.label}")
        if unsorted := out_of_order(lines):
            say(f"Warning: {path}: in {len(unsorted):,} queries a later window has a higher score. The order counts.")
        content = digest(split, [line.windows for line in lines])
        if content in first_with:
            raise UserError(f"{first_with[content]} and {path} hold the same predictions, so they are not two seeds.")
        first_with[content] = path
        by_split[split].append(_scored(path, lines, queries, dataset))
    if len({len(seeds) for seeds in by_split.values()}) > 1:
        counts = ", ".join(f"{len(seeds)} for {split}" for split, seeds in by_split.items())
        raise UserError(f"Give one file for each seed and split. There are {counts}.")
    return by_split


def _split_of(path: Path, lines: list[Predicted], dataset: Dataset, asked: str | None) -> str:
    """Unless the user says, it is the one whose queries the file has."""
    splits = [split for split, role in dataset.roles.items() if role is not Role.TRAIN]
    if asked is None:
        given = {line.qid for line in lines}
        misfits = {split: len(given ^ {query.qid for query in dataset.splits[split]}) for split in splits}
        if len(exact := [split for split in splits if not misfits[split]]) > 1:
            raise UserError(f"The ids in {path} fit {' and '.join(exact)} alike. Say which with --split.")
        overlaps = {split: len(given & {query.qid for query in dataset.splits[split]}) for split in splits}
        split = min(reversed(splits), key=lambda split: (not overlaps[split], misfits[split]))
    elif (split := split_as_typed(asked)) not in splits:
        raise UserError(f"--split: {dataset.label} scores no split {asked}. {did_you_mean(asked, splits)}")
    if dataset.is_withheld(split):
        raise UserError(f"{path} is for the {split} split, whose labels are withheld, so it cannot be scored.")
    return split


def _scored(path: Path, lines: list[Predicted], queries: list[Query], dataset: Dataset) -> ScoredSeed:
    """As a sweep scores its own. The data set's labels are clipped already, where its protocol does that."""
    scorer = dataset.benchmark.scorer
    values = query_values(scorer, queries, lines, path, Clip.NONE, RankBy.GIVEN)
    predictions = [
        Prediction(
            qid=query.qid,
            vid=video_key(query.video),
            query=query.sentence,
            duration=query.duration,
            relevant_windows=[list(window) for window in query.windows],
            pred_relevant_windows=_with_scores(line)[: scorer.depth],
            pred_saliency_scores=line.saliency if "HL_mAP" in values else None,
            iou=float(overlap) / 100,
        )
        for query, line, overlap in zip(queries, lines, values["mIoU"])
    ]
    return score_of(values, [line.vid for line in predictions], scorer), predictions


def _with_scores(line: Predicted) -> list[list[float]]:
    """Where scores are lacking, made-up ones keep the order."""
    scores = line.scores if all(map(math.isfinite, line.scores)) else [-place for place in range(len(line.windows))]
    return [[*window, score] for window, score in zip(line.windows, scores)]


def _launch(name: str, sibling: Launch, dataset: Dataset, data: DataInfo) -> Launch:
    """Its spec says only what data it is on."""
    spec = {"model": {"name": name}, "data": sibling.spec["data"], "objective": sibling.objective, "train": {}}
    spec |= {"search": {}, "decode": {}, "variants": {}, "grid": {}, "baseline": None, "published": None}
    spec["metrics"] = sibling.metrics
    return Launch(
        time=time.time(),
        spec=spec,
        dataset=data,
        fingerprints={},
        code={},
        plugins=plugin_records(dataset.benchmark.plugins),
        accepted_source_change=[],
        data_folder=str(dataset.folder.resolve()),
        **provenance(),
    )


def _record(folder: SweepFolder, launch: int, by_split: dict[str, list[ScoredSeed]], supervision: str) -> None:
    tested = [split for split in folder.manifest.dataset.report_splits if split in by_split]
    if tested:
        moments = [[line.pred_relevant_windows for line in lines] for split in tested for _, lines in by_split[split]]
        note_test(folder.path, "", {"predictions": digest(sorted(map(digest, moments)))}, None)
    seeds = len(next(iter(by_split.values())))
    names = [f"imported/{launch:04}-{seed}" for seed in range(seeds)]
    for split, scored in by_split.items():
        for name, (score, lines) in zip(names, scored):
            ScoreFolder(folder.path / name).write_score(Scoring(split, {}), score, as_lines(lines))
    cost = Cost(tests=folder.tests().count())
    row = Row(
        role=RowRole.IMPORTED,
        model=folder.name,
        supervision=supervision,
        seeds=seeds,
        cost=cost,
        score_folders=names,
        figures={split: figures([score for score, _ in scored]) for split, scored in by_split.items()},
    )
    standings = Standings(launch=launch, time=time.time(), state=SweepState.FINISHED, rows=[row], cost=cost)
    folder.append(STANDINGS, standings)
