"""Declaring options, and turning them into a Python function's arguments."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from ..errors import UserError
from ..validation import validated

Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Usage:
    """How an option is given, beyond what its name and its type say."""

    is_argument: bool = False  # It is given by its position.
    flags: Sequence[str] = ()  # By default the flag follows from the name.
    metavar: str | None = None
    setting: str | None = None  # The key of a spec that the option overrides.


def option(
    default: Any, text: str, *flags: str, metavar: str | None = None, setting: str | None = None, **limits: Any
) -> Any:
    """`text` is shown by --help and in the Python function's docstring. A default of ... makes it required."""
    field = Field(default, description=text, **limits)
    field.metadata.append(Usage(False, flags, metavar, setting))
    return field


def argument(metavar: str, text: str, default: Any = ...) -> Any:
    field = Field(default, description=text)
    field.metadata.append(Usage(True, metavar=metavar))
    return field


def usage_of(field: FieldInfo) -> Usage:
    return next(entry for entry in field.metadata if isinstance(entry, Usage))


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _as_pairs(value: Any) -> Any:
    """On the command line, a mapping is written as KEY=VALUE, once for each key."""
    if isinstance(value, Mapping):
        return value
    words = [word.partition("=") for word in _as_list(value)]
    if bare := [key for key, equals, _ in words if not equals]:
        raise ValueError(f"write {bare[0]} as KEY=VALUE")
    return {key.strip(): given.strip() for key, _, given in words}


NameOrPath = Annotated[str, BeforeValidator(_as_text)]
Words = Annotated[list[str], BeforeValidator(_as_list)]
Paths = Annotated[list[Path], BeforeValidator(_as_list)]
Pairs = Annotated[dict[str, Any], BeforeValidator(_as_pairs)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """None stands for an option that was not given."""
        return validated(cls, {name: value for name, value in values.items() if value is not None})

    @classmethod
    def declared(cls) -> dict[str, FieldInfo]:
        """Return the fields with a command's own first, and those that many commands share last."""
        names = [name for kind in cls.__mro__ for name in inspect.get_annotations(kind) if name in cls.model_fields]
        return {name: cls.model_fields[name] for name in names}

    def as_overrides(self) -> dict[str, Any]:
        """Return those options that stand for a key of the spec, as far as they were given."""
        keys = {name: usage_of(field).setting for name, field in type(self).model_fields.items()}
        return {
            key: value
            for name, key in keys.items()
            if key and (value := getattr(self, name)) not in (None, []) and value is not False
        }


class InResults(Options):
    results: Path = option(Path("results"), "The folder of all sweeps, and of MLflow's store.")

    @model_validator(mode="after")
    def _results_can_be_a_folder(self) -> Self:
        if self.results.exists() and not self.results.is_dir():
            raise UserError(f"--results {self.results} is not a folder.")
        return self


class WithCache(InResults):
    cache: Path | None = option(None, "The folder for prepared data. Default: .cache in the results.")

    @property
    def cache_folder(self) -> Path:
        return self.cache or self.results / ".cache"

    def existing_cache(self, otherwise: Path) -> Path:
        """A dry run uses the user's cache, but does not create it."""
        return self.cache_folder if self.cache_folder.exists() else otherwise


class WithDemo(WithCache):
    demo: bool = option(False, "Use generated data and a shrunken model, with no download.")


class WithData(WithDemo):
    data: Path | None = option(None, "The data set's folder. Default: data/<dataset>.")

    @model_validator(mode="after")
    def _one_source_of_data(self) -> Self:
        if self.demo and self.data is not None:
            raise UserError("--demo generates its own data, so it does not go with --data.")
        return self


class OnDevice(Options):
    device: str = option("auto", "auto, cpu, cuda or cuda:N.")


def public(*positional: str) -> Callable[[Callable[[Any], Returned]], Callable[..., Returned]]:
    """Make a function of one `options` take each option as an argument, and list them in its docstring.

    The options named in `positional` may also be given by position, after the command's own arguments.
    """

    def decorate(function: Callable[[Any], Returned]) -> Callable[..., Returned]:
        kind: type[Options] = function.__annotations__["options"]
        fields = kind.declared()
        arguments = [name for name, field in kind.model_fields.items() if usage_of(field).is_argument]
        by_position = [*arguments, *positional]
        parameters = [
            inspect.Parameter(
                name,
                inspect.Parameter.POSITIONAL_OR_KEYWORD if name in by_position else inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if fields[name].is_required() else fields[name].default,
                annotation=fields[name].annotation,
            )
            for name in dict.fromkeys([*by_position, *fields])
        ]
        signature = inspect.signature(function).replace(parameters=parameters)

        @functools.wraps(function)
        def with_arguments(*given: Any, **named: Any) -> Returned:
            return function(kind.of(**signature.bind(*given, **named).arguments))

        summary, heading, example = (inspect.getdoc(function) or "").partition("Example:")
        described = "".join(f"    {name}: {fields[name].description}\n" for name in signature.parameters)
        with_arguments.__doc__ = f"{summary}Args:\n{described}\n{heading}{example}"
        with_arguments.__signature__ = signature  # type: ignore[attr-defined]
        return with_arguments

    return decorate
