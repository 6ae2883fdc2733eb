"""Deriving a command's arguments and flags from its declared options."""

import functools
import inspect
import typing
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from pydantic.fields import FieldInfo
from typer import Argument, Option

from ..options.base import Options, usage_of


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's `options` into parameters for Typer. One that the command has itself is left to it."""
    own = dict(inspect.signature(command).parameters)
    if "options" not in own:
        return command
    kind: type[Options] = own.pop("options").annotation
    fields = {name: field for name, field in kind.declared().items() if name not in own}
    derived = {name: _parameter(name, field) for name, field in fields.items()}
    arguments = [name for name in kind.model_fields if name in fields and usage_of(fields[name]).is_argument]
    keywords = {name: parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for name, parameter in own.items()}
    parameters = {name: derived[name] for name in arguments} | derived | keywords

    @functools.wraps(command)
    def run(**given: Any) -> None:
        values = {name: _read(name, given.pop(name)) for name in fields}
        command(options=kind.of(**values), **given)

    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return run


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    usage, kind, text = usage_of(field), _typed_as(field.annotation), field.description
    is_repeated = typing.get_origin(kind) is list
    default = inspect.Parameter.empty if field.is_required() else None if is_repeated else field.default
    flag = name.replace("_", "-")
    flags = usage.flags or [f"--{flag}/--no-{flag}" if default is True else f"--{flag}"]
    if usage.is_argument:
        given_as = Argument(metavar=usage.metavar, help=text)
    else:
        text = f"{text} Repeat it for more." if is_repeated else text
        is_choice = isinstance(kind, type) and issubclass(kind, StrEnum)
        given_as = Option(
            *flags, metavar=usage.metavar or ("TEXT" if is_repeated else None), help=text, case_sensitive=not is_choice
        )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, given_as]
    )


def _typed_as(annotation: Any) -> Any:
    """Return the type that Typer is to read. A mapping or a list is given as one word for each entry."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (list, dict):
        return list[Path] if parts == (Path,) else list[str]
    return _typed_as(parts[0]) if origin else str if annotation is Any else annotation


def _read(name: str, words: Any) -> Any:
    """Settings are written in YAML on the command line."""
    if name not in ("overrides", "enqueue") or not words:
        return words
    from ..specs.files import parse_overrides, parse_point

    return parse_overrides(words) if name == "overrides" else [parse_point(text) for text in words]
