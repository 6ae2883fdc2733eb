"""`suite`: from one file to its sweeps, and from those to a paper's table."""

import functools
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from ..cluster.connection import run_on_cluster
from ..console import say
from ..errors import SweepFailed, UserError, errors_prefixed
from ..evaluation.metrics import metric_named
from ..inputs.config import DataConfig
from ..inputs.dataset import Dataset
from ..inputs.fingerprints import of_evaluation
from ..options.base import public
from ..options.launches import SuiteOptions, SweepOptions
from ..options.tables import Spread, TableOptions, Width
from ..records.folder import SweepFolder
from ..reporting.paper.contents import PaperTable, check_label, paper_table, split_label
from ..reporting.paper.output import as_records, write_paper_files
from ..reporting.tracking.processes import mirrored, tracking_uri
from ..settings import Settings, value_text
from ..specs.loading import load_spec
from ..specs.resolve import FILE_SETTINGS
from ..specs.suite import SuiteData, SuiteModel, read_suite, sweep_name
from ..splits import TRAIN, VALIDATION
from ..sweeps.driver import drive
from ..sweeps.order import Order
from ..validation import validated
from .dry_run import checked_outline
from .launch import order_for
from .results import data_frame

if TYPE_CHECKING:
    from pandas import DataFrame


class _TableSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    metrics: dict[str, str] | list[str] | str = []  # A mapping gives each one's label.
    also: dict[str, str] | list[str] | str = []  # Further rows, such as the prior.
    spread: Spread = Spread.INTERVAL
    width: Width = Width.PAGE
    caption: str = ""
    label: str = ""


@dataclass(frozen=True)
class Member:
    model: SuiteModel
    data: SuiteData
    order: Order


@dataclass(frozen=True)
class PlannedSuite:
    members: list[Member]
    table: TableOptions  # It lacks the sweeps' own rows.
    output: Path
    options: SuiteOptions


@dataclass(frozen=True)
class FinishedSuite:
    table: PaperTable
    files: list[Path]
    failure: SweepFailed | None  # If some sweeps failed. The table has the others.


@public()
def suite(options: SuiteOptions) -> "DataFrame | str":
    """Run or resume a suite, write its table and figure, and return the table with one line for each figure.

    A dry run returns an outline of each sweep as text.

    Example:
        >>> momentbench.suite("paper.yaml").pivot(index="model", columns=["dataset", "metric"], values="mean")
    """
    planned = plan_suite(options)
    if options.dry_run:
        return "\n".join(checked_outlines(planned))
    finished = run_suite(planned)
    if finished.failure:
        raise finished.failure
    return data_frame(as_records(finished.table))


def plan_suite(options: SuiteOptions) -> PlannedSuite:
    path, output = options.file, options.output
    suite = read_suite(path, options.as_overrides())
    name = options.name or path.stem + ("_demo" if options.demo else "")
    home = SweepFolder(options.results, name)
    if output is None and home.exists:
        raise UserError(f"{name} is a sweep, so the suite cannot keep its table there. Choose another --name.")
    members = []
    for data in suite.data:
        for model in suite.models:
            with errors_prefixed(f"{model.key} on {data.key}"):
                sweep = SweepOptions.of(
                    spec=model.specs[data.key],
                    overrides=suite.shared | data.overrides(options.demo) | model.overrides,
                    name=sweep_name(name, model, data),
                    data=None if options.demo else data.folder,
                    **options.model_dump(exclude={"file", "output", "name"}),
                )
                order = order_for(sweep)
            members.append(Member(model, data, order))
            _note_replaced_data(members[-1])
    with errors_prefixed(path.name):
        request = _table_request(validated(_TableSection, suite.table, "table"), members, suite.shared, options)
    return PlannedSuite(members, request, output or home.path, options)


def _note_replaced_data(member: Member) -> None:
    if member.order.options.demo:
        return
    with suppress(UserError):  # The spec may be whole only with the suite's settings.
        own, used = load_spec(str(member.model.specs[member.data.key])).recipe(), member.order.spec.recipe()
        defaults = DataConfig(name="").model_dump(mode="json")
        for key in FILE_SETTINGS:
            is_chosen = key not in ("data.name", "data.protocol") and own[key] != defaults[key.removeprefix("data.")]
            if is_chosen and key not in member.data.settings | member.model.overrides and own[key] != used[key]:
                say(
                    f"Note: the spec of {member.model.key} has {key}={value_text(own[key])}, which a suite leaves out. "
                    f"To use it, set it in the suite, under {member.model.key} or {member.data.key}."
                )


def _labelled(given: dict[str, str] | list[str] | str) -> list[str]:
    if isinstance(given, dict):
        return [f"{label}={name}" for label, name in given.items()]
    return [given] if isinstance(given, str) else given


def _table_request(
    section: _TableSection, members: list[Member], shared: Settings, options: SuiteOptions
) -> TableOptions:
    """The table's section is checked now, and not after the training."""
    metrics = _labelled(section.metrics)
    offered = [name for member in members for name in member.order.spec.benchmark().scorer.names]
    with errors_prefixed("table"):
        for text in metrics:
            metric_named(split_label(text)[1], offered)
        check_label(section.label)
    if not metrics and shared["objective"]:
        metrics = list(dict.fromkeys(name for member in members for name in member.order.spec.objective))
    return TableOptions(
        rows=_labelled(section.also),
        metrics=metrics,
        split=None if options.test else VALIDATION,
        results=options.results,
        **section.model_dump(include={"spread", "width", "caption", "label"}),
    )


def _check_columns(members: list[Member], datasets: list[Dataset]) -> None:
    """Each data set of the file is one benchmark, and no two are the same with the same inputs."""
    first_of: dict[str, tuple[Member, Dataset]] = {}
    for member, dataset in zip(members, datasets):
        first, its_data = first_of.setdefault(member.data.key, (member, dataset))
        if _scored_on(dataset) != _scored_on(its_data):
            paths = sorted({str(file.path) for each in (its_data, dataset) for file in each.files.values()})
            raise UserError(
                f"{first.order.folder.name} and {member.order.folder.name} would not compare, since they read "
                f"different evaluation queries or labels from: {', '.join(paths)}."
            )
    key_of: dict[str, str] = {}
    for key, (member, dataset) in first_of.items():
        if (other := key_of.setdefault(dataset.fingerprint, key)) != key:
            why = " --demo generates the same data for every folder of your own." if member.order.options.demo else ""
            raise UserError(f"{other} and {key} are the same data. Take one of them out.{why}")


def _scored_on(dataset: Dataset) -> dict[str, str]:
    return {split: of_evaluation(dataset.splits[split]) for split in dataset.roles if split != TRAIN}


def checked_outlines(suite: PlannedSuite) -> Iterator[str]:
    """Yield what each sweep would do. They share a cache, since encoding a data set's sentences can take minutes."""
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch:
        cache = suite.options.existing_cache(otherwise=Path(scratch))
        for member in suite.members:
            options = member.order.options.model_copy(update={"cache": cache})
            yield "\n  ".join(checked_outline(replace(member.order, options=options)))


def run_suite(suite: PlannedSuite) -> FinishedSuite:
    options = suite.options
    mirror = functools.partial(mirrored, uri=tracking_uri(options.results, options.tracking_uri))
    runner = functools.partial(run_on_cluster, options=options, cache=options.cache_folder)
    orders = [member.order for member in suite.members]
    failures = drive(orders, mirror, runner, functools.partial(_check_columns, suite.members))
    causes = [f"{name} has failed. {cause}" for name, cause in failures.items()]
    failure = SweepFailed("\n".join(causes)) if causes else None
    finished = [member for member in suite.members if member.order.folder.name not in failures]
    if failure and not finished:
        raise failure
    rows = [*(f"{member.model.label}={member.order.folder.name}" for member in finished), *suite.table.rows]
    datasets = [f"{member.data.label}={member.order.folder.name}" for member in finished]
    table = paper_table(suite.table.model_copy(update={"rows": rows, "datasets": datasets}))
    return FinishedSuite(table, write_paper_files(table, suite.output), failure)
