"""The public functions that use finished sweeps. Their arguments are the commands' options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import optuna
import pandas as pd

from ..execution.launch import Options
from ..records.folder import SweepFolder
from ..records.results import read_result
from ..reporting import comparison
from ..reporting.boards import boards
from ..reporting.trials import optuna_study, trial_records
from ..reporting.winner import winner_yaml
from ..splits import TEST
from ..training.device import choose_device
from .evaluating import evaluate_row
from .exporting import export_row
from .trained import TrainedModel

PathLike = str | Path


def leaderboard(
    results: PathLike = "results", *, dataset: str | None = None, metric: str | None = None
) -> pd.DataFrame:
    """Every board's rows, with the columns of `leaderboard --format csv`.

    Args:
        results: The folder of all sweeps.
        dataset: Only this data set's boards.
        metric: Only this metric, which then ranks the rows.

    Example:
        >>> momentbench.leaderboard(dataset="kitchen")[["name", "mIoU", "mIoU_low", "mIoU_high"]]
    """
    found = boards(Path(results), dataset, [metric] if metric else None)
    return pd.DataFrame([board.flat(row) for board in found for row in board.rows])


def load(
    name: PathLike, results: PathLike = "results", *, data: PathLike | None = None, trust_code: bool = False
) -> TrainedModel:
    """A trained model, ready to predict.

    Args:
        name: A finished sweep, one of its rows (such as NAME:recipe), or a folder that `export` wrote.
        results: The folder of all sweeps.
        data: The data set's folder, if it holds the word vectors and has moved.
        trust_code: Run the Python source that an export brings. It can do anything on this machine.

    Example:
        >>> momentbench.load("viga_kitchen").predict("monday.npy", 620.0, "Fill the kettle")
    """
    return TrainedModel(str(name), Path(results), Path(data) if data else None, trust_code)


def trials(name: str, results: PathLike = "results") -> pd.DataFrame:
    """A sweep's trials, with the columns of `trials NAME --format csv`.

    Args:
        name: The sweep, finished or not.
        results: The folder of all sweeps.

    Example:
        >>> momentbench.trials("viga_kitchen").plot.scatter("train.lr", "objective", logx=True)
    """
    return pd.DataFrame(trial_records(SweepFolder.open(Path(results), name)))


def study(name: str, results: PathLike = "results") -> optuna.Study:
    """A copy of a sweep's trials as an Optuna study in memory.

    Args:
        name: The sweep, finished or not.
        results: The folder of all sweeps.

    Example:
        >>> optuna.visualization.plot_contour(momentbench.study("viga_kitchen"), ["train.lr", "model.sigma"])
    """
    return optuna_study(SweepFolder.open(Path(results), name))


def winner(name: str, results: PathLike = "results", *, trial: int | None = None) -> str:
    """A sweep's winner as the text of a spec that runs.

    Args:
        name: A finished sweep.
        results: The folder of all sweeps.
        trial: This trial in place of the winner, such as another one on the front.

    Example:
        >>> Path("best.yaml").write_text(momentbench.winner("viga_kitchen"))
    """
    return winner_yaml(read_result(SweepFolder.open(Path(results), name)), trial)


def compare(
    first: str, second: str, results: PathLike = "results", *, split: str | None = None, dataset: str | None = None
) -> pd.DataFrame:
    """One row less another, paired by video: for each metric the `mean`, and the `low` and `high` of its 95% interval.

    Args:
        first: A row, as `leaderboard` names it.
        second: Another row of the same board.
        results: The folder of all sweeps.
        split: By default it is the test split if the rows were tested, and else validation.
        dataset: Which board is meant, if both rows are on several.

    Example:
        >>> momentbench.compare("viga_kitchen", "viga_kitchen:recipe").loc["mIoU", "low"] > 0
    """
    difference = comparison.compare(Path(results), first, second, split, dataset).difference
    return pd.DataFrame.from_dict({name: figure.model_dump() for name, figure in difference.items()}, orient="index")


def evaluate(
    name: str,
    overrides: Mapping[str, Any] | None = None,
    *,
    split: str = TEST,
    data: PathLike | None = None,
    output: PathLike | None = None,
    results: PathLike = "results",
    device: str = "auto",
) -> dict[str, float]:
    """Run a row's model on a split, write its predictions, and return its metrics. Scoring a test split is counted.

    Args:
        name: A finished sweep, or one of its rows, such as NAME:recipe.
        overrides: What differs about the data, such as {"data.name": "custom"}.
        split: train, val, test, or another test split. One without labels gives only the number of `queries`.
        data: The data set's folder. By default it is the sweep's own.
        output: The file for the predictions. By default it lies in the sweep's folder.
        results: The folder of all sweeps.
        device: auto, cpu, cuda or cuda:N.

    Example:
        >>> momentbench.evaluate("viga_kitchen", data="garage", output="garage.jsonl")["mIoU"]
    """
    options, file = Options(Path(results), Path(data) if data else None), Path(output) if output else None
    return evaluate_row(name, split, overrides or {}, options, choose_device(device), file).metrics


def export(name: str, output: PathLike, results: PathLike = "results", *, data: PathLike | None = None) -> None:
    """Write a row's model to a folder that `load` takes, even once the sweep and your source are gone.

    Args:
        name: A finished sweep, or one of its rows, such as NAME:recipe.
        output: A new or empty folder.
        results: The folder of all sweeps.
        data: The data set's folder, if it holds the word vectors and has moved.

    Example:
        >>> momentbench.export("viga_kitchen", "kitchen_model")
    """
    export_row(name, Path(results), Path(output), Path(data) if data else None)
