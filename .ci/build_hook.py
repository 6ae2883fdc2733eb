"""Gives a wheel its `momentbench/__init__.py`. An editable install must have none: it would hide the checkout."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackageFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"] |= {
                "momentbench.py": "__init__.py",
                ".ci/typing/momentbench/py.typed": "py.typed",
            }
