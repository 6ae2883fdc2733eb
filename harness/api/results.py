"""`leaderboard`, `trials`, `study`, `winner`, `compare`, `effects` and `table`, which only read the results folder."""

from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..files import write_text
from ..options.base import public
from ..options.tables import CompareOptions, EffectsOptions, LeaderboardOptions, OfSweep, TableOptions, WinnerOptions
from ..records.folder import SweepFolder
from ..records.results import Result, read_result
from ..reporting import comparison
from ..reporting.boards import Board, boards, metrics_named
from ..reporting.effects import effects_as_json, grid_effects
from ..reporting.rows import BoardRow, Json
from ..reporting.summary import grid_metrics, reported_splits
from ..reporting.tables import csv_text
from ..reporting.trials import optuna_study, trial_records
from ..reporting.winner import winner_yaml
from ..splits import split_as_typed

if TYPE_CHECKING:
    import optuna
    from pandas import DataFrame

    from .breakdown import ScoredGroup


def data_frame(records: list[Json]) -> "DataFrame":
    import pandas  # The commands need not wait for it.

    return pandas.DataFrame(records)


@public("results")
def leaderboard(options: LeaderboardOptions) -> "DataFrame":
    """Return every board's rows, with the columns of `leaderboard --format csv`.

    Example:
        >>> momentbench.leaderboard(dataset="kitchen")[["name", "mIoU", "mIoU_low", "mIoU_high"]]
    """
    return data_frame([board.flat(row) for board, row in ranked_rows(options)])


def ranked_rows(options: LeaderboardOptions) -> list[tuple[Board, BoardRow]]:
    """Return each row with its board, board by board."""
    result = None if options.name is None else read_result(SweepFolder.open(options.results, options.name))
    if result and not result.rows:
        raise UserError(f"{result.name} has not finished, so it has no table yet.")
    found = boards(options.results, options.dataset, options.metric)
    if result:
        return [(board, row) for board in found for row in board.ours if row.result.name == result.name]
    return [(board, row) for board in found for row in board.rows]


def own_rows(folder: SweepFolder) -> "DataFrame":
    """Return a sweep's rows, without those that come with its board."""
    rows = [(board, row) for board in boards(folder.path.parent) for row in board.ours if not row.row.is_shared]
    return data_frame([board.flat(row) for board, row in rows if row.result.name == folder.name])


@public("results")
def trials(options: OfSweep) -> "DataFrame":
    """Return a sweep's trials, with the columns of `trials NAME --format csv`.

    Example:
        >>> momentbench.trials("viga_kitchen").plot.scatter("train.lr", "objective", logx=True)
    """
    return data_frame(trial_records(SweepFolder.open(options.results, options.name)))


@public("results")
def study(options: OfSweep) -> "optuna.Study":
    """Return a copy of a sweep's trials as an Optuna study in memory, for Optuna's charts.

    Its `best_trial` has the highest single score. The sweep's winner allows for luck, and is `user_attrs["winner"]`.

    Example:
        >>> optuna.visualization.plot_contour(momentbench.study("viga_kitchen"), ["train.lr", "model.sigma"])
    """
    return optuna_study(SweepFolder.open(options.results, options.name))


@public("results")
def winner(options: WinnerOptions) -> str:
    """Return a sweep's winner as the text of a spec that runs.

    Example:
        >>> momentbench.winner("viga_kitchen", output="best.yaml")
    """
    text = winner_yaml(read_result(SweepFolder.open(options.results, options.name)), options.trial)
    if options.output:
        write_text(options.output, text)
    return text


@public("results")
def compare(options: CompareOptions) -> "DataFrame":
    """Return one row less another, paired by video: each metric's `mean`, and the `low` and `high` of its interval.

    With `by`, the index is each group and metric.

    Example:
        >>> momentbench.compare("viga_kitchen", "viga_kitchen:recipe").loc["mIoU", "low"] > 0
    """
    import pandas

    found, groups = compared(options)
    lines: dict[Any, Any] = {name: figure.model_dump() for name, figure in found.difference.items()}
    if options.by:
        figures = {(name, metric): each for name, group in groups.items() for metric, each in group.figures.items()}
        lines = {key: figure.model_dump() for key, figure in figures.items()}
    return pandas.DataFrame.from_dict(lines, orient="index")


def compared(options: CompareOptions) -> tuple[comparison.Comparison, dict[str, "ScoredGroup"]]:
    """Return the comparison, and the same for each group of queries."""
    found, groups = comparison.compare(options), {}
    if options.by:
        from .breakdown import compared_groups  # It brings PyTorch.

        groups = compared_groups(found, options.by, options.data)
    if options.chart:
        from ..reporting.report.accuracy import recall_of_both

        recall_of_both(found).write(options.chart)
    if options.queries:
        write_text(options.queries, csv_text(found.queries()))
    return found, groups


@public("results")
def effects(options: EffectsOptions) -> "DataFrame":
    """Return a grid's main effects and interactions, with a line for each factor, level and metric.

    Example:
        >>> momentbench.effects("viga_grid", metrics="mIoU")[["factor", "level", "mean", "verdict"]]
    """
    return data_frame(
        [
            {"factor": effect["factor"], "level": effect["level"], "metric": metric, **figure}
            | {"verdict": effect["verdicts"].get(metric)}
            for effect in effect_records(options)
            for metric, figure in effect["metrics"].items()
        ]
    )


def effect_records(options: EffectsOptions) -> list[Json]:
    result, split, shown = grid_to_analyse(options)
    return effects_as_json(grid_effects(result, split, shown if options.metrics else _metrics_on(result, split)), shown)


def grid_to_analyse(options: EffectsOptions) -> tuple[Result, str, list[str]]:
    """Return the grid's result, the split, and the metrics that a table is to show."""
    result = read_result(SweepFolder.open(options.results, options.name))
    if not result.rows:
        raise UserError(f"{result.name} has not finished, so it has no effects yet.")
    split = split_as_typed(options.split) if options.split else reported_splits(result)[0]
    if not (known := _metrics_on(result, split)):
        raise UserError(f"{result.name} was not scored on {split}.")
    return result, split, metrics_named(options.metrics, known) or grid_metrics(result)


def _metrics_on(result: Result, split: str) -> list[str]:
    return list(dict.fromkeys(metric for row in result.rows if row.runs for metric in row.figures.get(split, {})))


@public()
def table(options: TableOptions) -> "DataFrame":
    """Return a paper's table of chosen rows, with one line for each figure. `output` gets its LaTeX and its figure.

    Example:
        >>> momentbench.table(["Ours=spotter_kitchen", "ViGA=viga_kitchen"], metrics="mIoU", output="paper")
    """
    from ..reporting.paper.contents import paper_table
    from ..reporting.paper.output import as_records, write_paper_files

    found = paper_table(options)
    if options.output:
        write_paper_files(found, options.output)
    return data_frame(as_records(found))
