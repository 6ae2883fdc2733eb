"""The options of `sweep`, `ablate`, `train` and `suite`."""

import os
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import model_validator

from ..errors import UserError
from .base import NameOrPath, OnDevice, Options, WithData, WithDemo, Words, argument, option

STALL_SECONDS = 1800.0  # Long enough to compile a model, load a warm start, or evaluate a large split on a CPU.


class OnCluster(Options):
    address: str | None = option(None, "A Ray cluster: HOST:PORT, auto or local. Default: $RAY_ADDRESS, or local.")
    cpus: float | None = option(None, "CPUs for each trial.", setting="resources.cpus")
    gpus: float | None = option(
        None, "GPUs for each trial: 0, 1, or a fraction such as 0.25.", setting="resources.gpus"
    )
    parallel: int | None = option(None, "The most trials at once.", setting="resources.parallel", ge=1)
    wait_for_nodes: float = option(0.0, "Seconds to wait for an autoscaler to add a node that fits.", ge=0)
    stall_timeout: float = option(
        STALL_SECONDS,
        "Give up on a worker that makes no step for this long. 0 waits for ever.",
        metavar="SECONDS",
        ge=0,
    )

    @property
    def cluster(self) -> str | None:
        return cluster_address(self.address)


def cluster_address(given: str | None) -> str | None:
    """Return the cluster to join, or None to work on this machine. Under `ray job submit` it is the job's own."""
    of_the_job = "auto" if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else None
    address = given or of_the_job or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


class Tracked(Options):
    tracking_uri: str | None = option(
        None, "An MLflow server or database. Default: $MLFLOW_TRACKING_URI, or mlflow.db in the results."
    )


class Recorded(Tracked, WithDemo):
    seeds: int | None = option(
        None, "How many seeds each row is trained on. A verdict needs three.", setting="seeds", ge=1
    )
    test: bool = option(False, "Also score the test split. Each use is counted.")
    name: str | None = option(None, "The name in the results folder. By default it follows from the file's.")
    dry_run: bool = option(False, "Make all the checks, show what would run, and stop.")
    accept_source_change: bool = option(False, "Go on although your model's code has changed. The rows will say so.")
    retry_failed: bool = option(False, "Run the trials that have failed again.")


class Budgeted(Options):
    trials: int | None = option(None, "A search's budget. A larger one extends it.", setting="trials", ge=1)
    budget: str | None = option(
        None,
        "In place of trials: 20x for 20 full trainings, 8h for device-hours, or 5000r for requests.",
        setting="budget",
    )


class Searched(Budgeted):
    test: bool = option(True, "Whether to score the test split. A later run can add that, and trains nothing for it.")
    recipe: bool = option(True, "Whether to retrain the recipe beside the winner. A later run can add its row.")


class OfSpec(WithData):
    spec: NameOrPath = argument("SPEC", "A shipped spec's name, or a YAML file.")
    overrides: dict[str, Any] = argument(
        "KEY=VALUE", "Settings by dotted key, such as train.lr. A searched key is pinned.", {}
    )


class LaunchOptions(Recorded, OfSpec):
    command: ClassVar[str]


class SweepOptions(Searched, LaunchOptions, OnCluster):
    command = "sweep"

    hours: float | None = option(None, "Start no new trial after this many hours of search.", setting="hours")
    enqueue: list[dict[str, Any]] = option(
        [], "Points to try first. Write each as 'train.lr=3e-4 model.sigma=0.1', or as a mapping.", setting="enqueue"
    )
    start_from: Words = option([], "Sweeps whose trials inform this one.", metavar="NAME", setting="start_from")


class AblateOptions(Budgeted, LaunchOptions, OnCluster):
    command = "ablate"

    base: NameOrPath | None = option(None, "Vary this spec's recipe, and not that of the spec which the grid extends.")
    winner: str | None = option(None, "Vary the winner of this finished sweep.")
    tune: bool = option(False, "Give each cell a search of its own, within --trials or --budget.", setting="tune")

    @model_validator(mode="after")
    def _one_recipe(self) -> Self:
        if self.base and self.winner:
            raise UserError("Give --base or --winner, not both.")
        return self


class TrainOptions(LaunchOptions, OnDevice):
    command = "train"

    overfit: int | None = option(None, "Train and score on N training queries, and record nothing.", metavar="N", ge=1)

    @model_validator(mode="after")
    def _overfitting_stands_alone(self) -> Self:
        if self.overfit and (self.test or self.dry_run or self.seeds):
            raise UserError(
                "--overfit scores training queries and records nothing, so it takes no --test, --seeds or --dry-run."
            )
        return self


class SuiteOptions(Searched, Recorded, OnCluster):
    file: Path = argument("FILE", "A YAML file that lists models, data sets and one budget.")
    output: Path | None = option(
        None, "The folder for the table and the figure. Default: the suite's name, in the results.", metavar="DIR"
    )
