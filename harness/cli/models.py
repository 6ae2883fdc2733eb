"""evaluate and export."""

import re
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..splits import TEST, VALIDATION, is_report_name
from . import common


def evaluate(
    name: Annotated[str, Argument(metavar="NAME", help="A finished sweep or a row. With a checkpoint, a spec.")],
    checkpoint: Annotated[str | None, Argument(help="A checkpoint that the model's authors released.")] = None,
    overrides: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="For a row, only of the data: data.name=custom.")
    ] = None,
    split: Annotated[str, Option(help="train, val, test, or another test split.")] = TEST,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="For the predictions. Default: in the sweep's folder.")
    ] = None,
    device: common.Device = "auto",
    data: Annotated[Path | None, Option(help="The data set's folder. Default: the sweep's own.")] = None,
    results: common.Results = common.RESULTS,
    cache: common.Cache = None,
    demo: common.Demo = False,
    as_json: common.Json = False,
) -> None:
    """Run a row's model on any split or data set, and write its predictions. Scoring a test split is counted.

    `evaluate SPEC CHECKPOINT` scores VLG-Net's or ViGA's released checkpoint, to confirm their paper's figures.
    """
    from ..api.evaluating import evaluate_row
    from ..api.released import score_released
    from ..execution.launch import Options
    from ..specs.loading import load_spec, parse_overrides
    from ..training.device import choose_device

    options, words = Options(results, data, cache, demo), overrides or []
    if checkpoint is None or _is_override(checkpoint):
        settings = parse_overrides([checkpoint, *words] if checkpoint else [])
        metrics = evaluate_row(name, split, settings, options, choose_device(device), output).metrics
    elif split != VALIDATION and not is_report_name(split):
        raise UserError(f"--split must be val or a test split, not {split}.")
    else:
        spec = load_spec(name, parse_overrides(words), demo)
        metrics = score_released(spec, Path(checkpoint), options, split, choose_device(device), output)
    common.print_metrics(metrics, as_json)


def _is_override(word: str) -> bool:
    """A checkpoint's name may hold "=" too."""
    return re.match(r"(data|model|train)\.\w+\s*=", word) is not None and not Path(word).exists()


def export(
    name: common.RowName,
    output: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    data: common.MovedData = None,
    results: common.Results = common.RESULTS,
) -> None:
    """Write a row's model to a folder that predicts on its own."""
    from ..api.exporting import export_row

    has_source = export_row(name, results, output, data)
    command = ["predict", str(output), *(["--trust-code"] if has_source else [])]
    print(f"{output} has the model. To use it:")
    print(f"  {common.program()} {shlex.join(command)} --features FILE --duration SECONDS 'a sentence'")
