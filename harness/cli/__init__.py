"""The command line: it parses, calls and prints. Commands import what they need, so --help is quick."""

import os
import sys
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..console import say
from ..errors import SweepFailed, SweepStopped, UserError
from ..process import collect_garbage_seldom, sleeping_threads
from . import data, models, paper, results, train
from .flags import with_flags

GROUPS: dict[str, dict[str, Callable[..., None]]] = {
    "Tune and train": {"sweep": train.sweep, "ablate": train.ablate, "train": train.train, "suite": train.suite},
    "Follow a sweep": {
        "status": results.status,
        "logs": results.logs,
        "trials": results.trials,
        "winner": results.winner,
        "report": results.report,
        "ui": results.ui,
    },
    "Compare and publish": {
        "leaderboard": results.leaderboard,
        "compare": paper.compare,
        "effects": paper.effects,
        "probe": paper.probe,
        "table": paper.table,
        "show": paper.show,
        "bundle": paper.bundle,
    },
    "Score another tool's answers": {"score": data.score, "import": paper.import_row},
    "Use a trained model": {
        "predict": models.predict,
        "find": models.find,
        "evaluate": models.evaluate,
        "export": models.export,
    },
    "Get ready": {
        "list": data.list_all,
        "get": data.get,
        "check": data.check,
        "extract": data.extract,
        "prepare": data.prepare,
        "doctor": models.doctor,
        "bench": models.bench,
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{name:<11}", self.commands[name].get_short_help_str(100)) for name in names])


class OneDataFolder(TyperCommand):
    """Elsewhere the last of two options wins. Whoever gives --data twice means both."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        if sum("--data" in parameter.opts for parameter in given) > 1:
            raise UserError("--data takes one folder. Run the command once for each, or list them in a `suite`.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=GroupedCommands,
    help="Tune and compare video grounding models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name, _command in COMMANDS.items():
    app.command(_name, cls=OneDataFolder)(with_flags(_command))


def main() -> None:
    collect_garbage_seldom()
    os.environ.update(sleeping_threads())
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
