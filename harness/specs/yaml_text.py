"""YAML as people write specs: `1e-3` is a number, a key is text, and no key is given twice."""

import re
from typing import Any

import yaml

from ..errors import UserError

MAX_VALUES = 50_000  # After aliases are expanded.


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
