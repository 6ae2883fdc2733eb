"""`import`: another tool's predictions as a row of a board."""

import time
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..benchmarks.catalog import benchmark_of_file, default_folder, name_as_typed, open_benchmark
from ..console import say
from ..errors import UserError, did_you_mean, errors_prefixed, first_few
from ..files import digest
from ..inputs.config import DataConfig
from ..inputs.dataset import Dataset, load_dataset
from ..inputs.fingerprints import data_record
from ..inputs.leaks import check_report_splits
from ..options.answers import ImportOptions
from ..options.base import public
from ..readers.answers import Reading
from ..readers.matching import match
from ..readers.predictions import GivenAnswer, read_entries
from ..readers.queries import Query, is_labelled
from ..records.data import DataInfo
from ..records.figures import store_runs
from ..records.folder import STANDINGS, SweepFolder, note_test, write_copy
from ..records.rows import AnswerCounts, Cost, Row, RowRole, Standings, SweepState
from ..records.scores import Prediction, Score
from ..records.sweep import Kind
from ..settings import Settings
from ..specs.spec import Spec
from ..specs.stored import stored_benchmark
from ..splits import TEST, VALIDATION, Role, is_report_name, split_as_typed
from ..sweeps.launch_record import launch_record
from ..sweeps.trained_rows import data_folder_of
from ..systems.judging import scored_lines
from ..validation import validated
from .results import own_rows
from .score import read_run, table_of

if TYPE_CHECKING:
    from pandas import DataFrame


class ScoredSeed(NamedTuple):
    score: Score
    lines: list[Prediction]
    counts: AnswerCounts
    facts: list[str]


@public()
def import_answers(options: ImportOptions) -> "DataFrame":
    """Put another tool's predictions on a board, as a row that is marked imported, and return that row.

    Example:
        >>> momentbench.import_answers("answers.jsonl", name="qwen", board="spotter_kitchen", supervision="none")
    """
    return own_rows(import_row(options))


def import_row(options: ImportOptions) -> SweepFolder:
    """Files for one split are seeds of one model, or parts of one run. The same name again replaces the row."""
    name, reading = options.name, Reading.checked(options)
    folder, split = SweepFolder(options.results, name), split_as_typed(options.split) if options.split else None
    folder.check_is_ours()
    dataset, data, spec = (_labels_of_board if options.board else _labels_alone)(options, split)
    if folder.exists and (
        folder.manifest.kind is not Kind.IMPORTED or folder.manifest.dataset.benchmark != data.benchmark
    ):
        raise UserError(f"{name} already names a sweep, or predictions for other data. Choose another --name.")
    for fact in dataset.facts:
        say(f"Note: {fact}")
    by_split = _scored_files(options.files, dataset, split, reading)
    if any(dataset.roles[scored] is Role.REPORT for scored in by_split):
        for fact in check_report_splits(dataset):
            say(f"Note: {fact}")
    with folder.driving():
        for plugin in dataset.benchmark.plugins:
            if plugin.source:
                write_copy(folder, plugin.source.checksum, plugin.source.files)
        launch = folder.add_launch(launch_record(Spec(model={"name": name}, **spec), dataset, data), Kind.IMPORTED)
        _record(folder, launch, by_split, options, reading.settled)
    return folder


def _labels_of_board(options: ImportOptions, split: str | None) -> tuple[Dataset, DataInfo, Settings]:
    """The labels, their record, and the parts of a spec that say what is scored."""
    if options.benchmark or options.protocol or options.columns or options.fps:
        raise UserError("--board decides the benchmark, the protocol and how labels are read. Give either it or them.")
    sibling = SweepFolder.open(options.results, options.board or "")
    launch = sibling.last_launch()
    theirs, config = launch.dataset, validated(DataConfig, launch.spec["data"], "data")
    where, benchmark = options.labels or data_folder_of(sibling), stored_benchmark(sibling, config)
    alone = split or next(reversed(theirs.splits))
    dataset = load_dataset(config, where, options.cache_folder, alone, benchmark, labels_only=True)
    data = data_record(dataset, theirs.synthetic)
    for name in (name for name, own in data.splits.items() if own.role is not Role.TRAIN):
        if name not in theirs.splits or theirs.splits[name].fingerprint not in ("", data.splits[name].fingerprint):
            raise UserError(f"{dataset.folder} no longer holds the data that {sibling.name} ran on. Pass --data.")
    kept = theirs.model_dump(include={"label", "benchmark", "features", "feature_size", "features_fingerprint"})
    spec = {"data": launch.spec["data"], "objective": launch.objective, "metrics": launch.metrics}
    return dataset, data.model_copy(update=kept), spec


def _labels_alone(options: ImportOptions, split: str | None) -> tuple[Dataset, DataInfo, Settings]:
    if options.labels is None and options.benchmark is None:
        raise UserError("Say what the answers are to: --labels FILE, --benchmark NAME, or --board with a sweep's name.")
    name = name_as_typed(options.benchmark or "custom")
    where = options.labels or default_folder(name)
    if not where.exists():
        raise UserError(f"There is no file or folder {where}. Name the labels with --labels.")
    if where.is_file():
        found = benchmark_of_file(where, options.benchmark, options.protocol, {}, table_of(options))
        offers_it = found.protocol in found.definition.protocols
        name, protocol = found.name if offers_it else "custom", found.protocol.name
    else:
        protocol = options.protocol or ""
    benchmark, table = open_benchmark(name, protocol or None), table_of(options)
    config = DataConfig(name=name, protocol=benchmark.protocol.name, columns=dict(table.columns), fps=table.fps)
    if split and split != VALIDATION and not is_report_name(split):
        raise UserError(f"--split must be val or a test split, not {split}.")
    dataset = load_dataset(config, where, options.cache_folder, split or TEST, benchmark, labels_only=True)
    spec = {"data": config.model_dump(mode="json"), "objective": benchmark.objective, "metrics": {}}
    return dataset, data_record(dataset, False), spec


def _scored_files(
    files: list[Path], dataset: Dataset, asked: str | None, reading: Reading
) -> dict[str, list[ScoredSeed]]:
    by_split: dict[str, list[ScoredSeed]] = defaultdict(list)
    first_with: dict[str, str] = {}
    files_of: dict[str, list[tuple[Path, list[GivenAnswer]]]] = defaultdict(list)
    for path in files:
        entries = read_entries(path, reading.fields)
        files_of[_split_of(path, entries, dataset, asked, reading)].append((path, entries))
    for split, parts in files_of.items():
        queries = dataset.splits[split]
        if bare := next((query for query in queries if not is_labelled(query)), None):
            raise UserError(f"{bare.where} has no start and end, which scoring needs.")
        for name, entries in _runs(parts, queries, reading):
            run = read_run(queries, entries, reading, name, f"the {split} split of {dataset.label}", dataset.protocol)
            if not run.has_moments:
                raise UserError(f"{name} has only saliency, and a row needs moments. `score` gives its figures.")
            content = digest(split, [line.windows for line in run.lines])
            if content in first_with:
                raise UserError(
                    f"{first_with[content]} and {name} hold the same predictions, so they are not two seeds."
                )
            first_with[content] = name
            by_split[split].append(
                ScoredSeed(*scored_lines(dataset.benchmark.scorer, queries, run.lines), run.counts, run.facts)
            )
    if len({len(seeds) for seeds in by_split.values()}) > 1:
        given = ", ".join(f"{len(seeds)} for {split}" for split, seeds in by_split.items())
        raise UserError(f"Give one file for each seed and split. There are {given}.")
    return by_split


def _runs(
    files: list[tuple[Path, list[GivenAnswer]]], queries: list[Query], reading: Reading
) -> list[tuple[str, list[GivenAnswer]]]:
    """Name each run and give its answers. Seeds answer the same queries, and the parts of one run different ones."""
    answered = [
        {place for place, entry in enumerate(match(entries, queries, reading.match).entries) if entry}
        for _, entries in files
    ]
    overlaps = [2 * len(one & other) >= min(len(one), len(other)) for one, other in combinations(answered, 2)]
    if all(overlaps):
        return [(str(path), entries) for path, entries in files]
    if any(overlaps):
        raise UserError(
            f"Of {first_few(str(path) for path, _ in files)}, some answer the same queries, as seeds do, and some "
            "different ones, as the parts of one run do. Join each run's parts into one file."
        )
    return [(" + ".join(str(path) for path, _ in files), [entry for _, entries in files for entry in entries])]


def _split_of(path: Path, entries: list[GivenAnswer], dataset: Dataset, asked: str | None, reading: Reading) -> str:
    """Unless the user says, it is the one whose queries the file has."""
    splits = [split for split, role in dataset.roles.items() if role is not Role.TRAIN]
    if asked is None:
        with errors_prefixed(str(path)):
            found = {split: match(entries, dataset.splits[split], reading.match) for split in splits}
        whole = [split for split in splits if not found[split].misfits]
        partly = [split for split in splits if any(found[split].entries) and not found[split].disagreeing]
        if len(fitting := whole or partly) > 1:
            raise UserError(f"The ids in {path} fit {' and '.join(fitting)} alike. Say which with --split.")
        split = min(
            reversed(fitting or splits), key=lambda split: (not any(found[split].entries), found[split].misfits)
        )
    elif (split := asked) not in splits:
        raise UserError(f"--split: {dataset.label} scores no split {asked}. {did_you_mean(asked, splits)}")
    if dataset.is_withheld(split):
        raise UserError(f"{path} is for the {split} split, whose labels are withheld, so it cannot be scored.")
    return split


def _record(
    folder: SweepFolder, launch: int, by_split: dict[str, list[ScoredSeed]], options: ImportOptions, settled: list[str]
) -> None:
    if tested := [split for split in folder.manifest.dataset.report_splits if split in by_split]:
        moments = [[line.pred_relevant_windows for line in seed.lines] for split in tested for seed in by_split[split]]
        note_test(folder.path, "", {"predictions": digest(sorted(map(digest, moments)))}, None)
    runs = {
        f"imported/{launch:04}-{number}": {split: (seed.score, seed.lines) for split, seed in zip(by_split, seeds)}
        for number, seeds in enumerate(zip(*by_split.values()))
    }
    facts = [f"on {split}, {fact}" for split, seeds in by_split.items() for seed in seeds for fact in seed.facts]
    row = Row(
        role=RowRole.IMPORTED,
        model=folder.name,
        supervision=options.supervision.value,
        settings=options.settings,
        reads_features=False,
        is_deterministic=options.supervision == "none",
        cost=Cost(tests=folder.tests().count()),
        answers={split: [seed.counts for seed in seeds] for split, seeds in by_split.items()},
        settled=settled,
        facts=list(dict.fromkeys(facts)),
        **store_runs(folder.path, runs),
    )
    standings = Standings(launch=launch, time=time.time(), state=SweepState.FINISHED, rows=[row], cost=row.cost)
    folder.append(STANDINGS, standings)
