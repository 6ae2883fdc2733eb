"""The command line: it parses, calls and prints. Commands import what they need, so --help is quick."""

import sys
from collections.abc import Callable

import typer

from ..console import say
from ..errors import SweepFailed, SweepStopped, UserError
from ..process import collect_garbage_seldom
from . import bench, data, extract, models, moments, paper, results, running, suite, trials

app = typer.Typer(
    help="Tune and compare video grounding models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "sweep": running.sweep,
    "ablate": running.ablate,
    "train": running.train,
    "suite": suite.suite,
    "status": results.status,
    "leaderboard": results.leaderboard,
    "compare": paper.compare,
    "table": paper.table,
    "import": paper.import_row,
    "trials": trials.trials,
    "winner": trials.winner,
    "logs": trials.logs,
    "report": results.report,
    "ui": results.ui,
    "predict": moments.predict,
    "find": moments.find,
    "evaluate": models.evaluate,
    "export": models.export,
    "check": data.check,
    "extract": extract.extract,
    "prepare": data.prepare,
    "score": data.score,
    "bench": bench.bench,
    "list": data.list_all,
}
for _name, _command in COMMANDS.items():
    app.command(_name)(_command)


def main() -> None:
    collect_garbage_seldom()
    try:
        app()
    except UserError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except (SweepFailed, SweepStopped) as error:
        say(str(error))
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error}")
        sys.exit(1)
