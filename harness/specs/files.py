"""Spec files: finding one, shipped or not, and reading YAML as people write it.

`1e-3` is a number, a key is text, and no key is given twice.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ..errors import UserError, did_you_mean
from ..files import PACKAGE_ROOT
from ..settings import Settings

SUFFIXES = (".yaml", ".yml")

MAX_VALUES = 50_000  # After aliases are expanded.


def shipped_specs() -> dict[str, Path]:
    paths = sorted((PACKAGE_ROOT / "search_spaces").rglob("*.yaml"))
    return {path.stem: path for path in paths if path.parent.name != "suites"}


def shipped_name(path: Path) -> str | None:
    """The name of one of our own files, which say so. A copy in a checkout's search_spaces/ is the user's."""
    if not path.resolve().is_relative_to(PACKAGE_ROOT / "search_spaces"):
        return None
    return path.stem if f"# Shipped as {path.stem}".encode() in path.read_bytes().splitlines() else None


def find_spec(name: str, beside: Path | None = None) -> Path:
    """A file (relative to `beside`, the spec that names it, if there is one), or else a shipped spec."""
    folder = beside.parent if beside else Path()
    for path in (folder / Path(name).expanduser(), *(folder / f"{name}{suffix}" for suffix in SUFFIXES if beside)):
        if path.is_file() and not (beside and path.samefile(beside) and name in shipped_specs()):
            return path
    short = name.lower().removeprefix("ablations/")
    if short in shipped_specs():
        return shipped_specs()[short]
    if name.lower().endswith(SUFFIXES):
        raise UserError(f"There is no file {folder / name}.")
    raise UserError(f"There is no spec {name}. {did_you_mean(name, shipped_specs())}")


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+0123456789.")
)


def parse_yaml(text: str, where: str) -> Any:
    loader = None
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        _check_size(root, where)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        raise UserError(f"{where}{line}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise UserError(f"{where} is not usable YAML ({str(error).splitlines()[0]}).") from None


def _check_size(root: yaml.Node, where: str) -> None:
    waiting, count = [root], 1
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.CollectionNode):
            children = node.value if isinstance(node, yaml.SequenceNode) else [n for p in node.value for n in p]
            waiting += children
            if (count := count + len(children)) > MAX_VALUES:
                raise UserError(f"{where} holds more than the limit of {MAX_VALUES:,} values.")


def parse_overrides(words: Sequence[str]) -> Settings:
    overrides = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key.strip():
            raise UserError(f"{word} is not an override. Write key=value, such as train.lr=3e-4.")
        overrides[key.strip()] = parse_yaml(value, word)
    return overrides


def parse_point(text: str) -> Any:
    """Read one point of a search: overrides separated by spaces or commas, or a YAML mapping."""
    if text.strip().startswith("{"):
        return parse_yaml(text, text)
    return parse_overrides(re.split(r"[\s,;]+(?=[A-Za-z_][\w.]*\s*=)", text.strip(" ,;")))
