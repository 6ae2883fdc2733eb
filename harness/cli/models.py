"""evaluate, export, predict, find and bench."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..console import program, say
from ..errors import UserError
from ..options.base import InResults, OnDevice
from ..options.launches import cluster_address
from ..options.trained import Asking, EvaluateOptions, ExportOptions, FindOptions, LoadOptions
from . import common


def evaluate(
    options: EvaluateOptions,
    checkpoint: Annotated[str | None, Argument(help="A checkpoint that the model's authors released.")] = None,
    overrides: common.Overrides = None,
    as_json: common.Json = False,
) -> None:
    """Run a row's model on any split or data set.

    It writes the predictions, and scoring a test split is counted. `evaluate SPEC CHECKPOINT` scores a checkpoint of
    the model's own authors, to confirm their paper's figures.
    """
    from ..api import evaluate as api
    from ..specs.files import parse_overrides

    words = overrides or []
    if checkpoint and _is_override(checkpoint):
        words, checkpoint = [checkpoint, *words], None
    given = dict(options) | {"checkpoint": checkpoint, "overrides": parse_overrides(words)}
    common.print_metrics(api.evaluate(**given), as_json)


def _is_override(word: str) -> bool:
    """A checkpoint's name may hold "=" too."""
    return re.match(r"(data|model|train)\.[\w.]+\s*=", word) is not None and not Path(word).exists()


def export(options: ExportOptions) -> None:
    """Write a row's model to a folder that predicts on its own."""
    from ..api.export import export_row

    stored, output = export_row(options), options.output
    command = ["predict", str(output), *(["--trust-code"] if stored.code.source else [])]
    command += [f"--extra={extra}=FILE" for extra, shape in stored.shape.extras.items() if not shape.training_only]
    print(f"{output} has the model. To use it:")
    print(f"  {program()} {shlex.join(command)} --features FILE --duration SECONDS 'a sentence'")


class PredictOptions(Asking, LoadOptions):
    """Python takes these in two steps, in `load` and in the model's `predict`."""


def predict(
    options: PredictOptions,
    sentence: Annotated[str, Argument(help="What to find.")],
    features: Annotated[
        list[Path], Option(help="The video's features: .npy, .npz, .pt or HDF5. Repeat it for joined ones.")
    ],
    duration: Annotated[
        float | None, Option(help="The video's length in seconds. Default: what `extract` recorded.")
    ] = None,
    video: Annotated[str | None, Option(help="The video's id, if the file holds several.")] = None,
    query_features: Annotated[Path | None, Option(help="The sentence's .npz, for a model trained on such.")] = None,
    as_json: common.Json = False,
) -> None:
    """Find a sentence's moments in a video's features."""
    from ..api.trained import TrainedModel

    model = TrainedModel(options.name, options.results, options.data, options.trust_code)
    asking = options.model_dump(include=set(Asking.model_fields))
    _print(model.predict(features, duration, sentence, video=video, query_features=query_features, **asking), as_json)


def find(options: FindOptions, as_json: common.Json = False) -> None:
    """Find a sentence's moments in a video file, or in many."""
    from ..api import find as api

    _print(api.find(**dict(options)), as_json)


def _print(moments: Sequence[Any], as_json: bool) -> None:
    if as_json:
        common.print_json([moment._asdict() for moment in moments])
    elif not moments:
        print("Nothing in the video fits the sentence.")
    else:
        print(
            "\n".join(
                f"{m.start:8.2f} s to {m.end:8.2f} s   score {m.score:.3f}   {getattr(m, 'video', '')}".rstrip()
                for m in moments
            )
        )


def bench(
    overrides: common.Overrides = None,
    only: Annotated[list[str] | None, Option(help="A workload or a model; repeat for more. Default: all.")] = None,
    device: Annotated[
        str | None, Option(help="cpu, cuda or cuda:N. Default: cpu, or with --full a GPU if there is one.")
    ] = None,
    repeats: Annotated[int | None, Option(min=1, help="Timed steps, of which the median counts. Default: 3.")] = None,
    full: Annotated[
        bool, Option("--full", help="Check the device, time steps with graphs and compiled, and time whole sweeps.")
    ] = False,
    minutes: Annotated[float | None, Option(min=0.1, help="How long --full may take. Default: 10.")] = None,
    as_json: common.Json = False,
) -> None:
    """Time each model's training and ranking, at full size."""
    from ..api.bench import affordable, chosen_workloads, measure_apart
    from ..api.full_bench import as_tables, full_bench
    from ..reporting.tables import Table, print_table
    from ..specs.files import parse_overrides
    from ..training.device import choose_device, describe

    if (repeats and full) or (minutes and not full):
        raise UserError("--minutes goes with --full, and --repeats without it.")
    workloads, settings = chosen_workloads(only or []), parse_overrides(overrides or [])
    chosen = choose_device(device or ("auto" if full else "cpu"))
    if full:
        models = list(dict.fromkeys(workload.model for workload in workloads.values()))
        figures = full_bench(chosen, models, settings, 60 * (minutes or 10))
        if as_json:
            return common.print_json(figures)
        for table in as_tables(figures):
            print_table(table)
        return
    found = {}
    for name, workload in workloads.items():
        timed = affordable(workload, settings, chosen)
        say(f"Timing {name}: {timed.queries} queries under {timed.model}_{timed.data}")
        found[name] = measure_apart(timed, settings, chosen, repeats or 3)
    if as_json:
        return common.print_json(found)
    lines = [[name, *(f"{value:.2f}" for value in figures.values())] for name, figures in found.items()]
    note = "Cost is seconds a query × the GFLOP/s of a float32 matrix product, with one CPU thread."
    print_table(Table(describe(chosen), ["workload", "cost", "GFLOP", "peak GB", "queries/s"], lines, [note]))


class DoctorOptions(OnDevice, InResults):
    pass


def doctor(
    options: DoctorOptions,
    address: Annotated[str | None, Option(help="Check this Ray cluster's nodes. Default: $RAY_ADDRESS.")] = None,
    as_json: common.Json = False,
) -> None:
    """Say whether this machine or cluster is fit to train.

    The status is 0 if it is, and 1 if not.
    """
    from ..api import doctor as checking

    checks = checking.examine(options.device, cluster_address(address), options.results)
    if as_json:
        common.print_json(checking.as_json(checks))
    else:
        for check in checks:
            print(f"{check.status:<8} {check.name}: {check.finding}")
        print("It is fit." if checking.is_fit(checks) else "It is not fit. For a bug report, attach `doctor --json`.")
    if not checking.is_fit(checks):
        raise Exit(1)
