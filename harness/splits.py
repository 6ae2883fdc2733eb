"""A split has a name and a role. Code asks for a role; only this file spells out the usual names."""

import re
from collections.abc import Mapping
from enum import StrEnum


class Role(StrEnum):
    TRAIN = "train"  # Weights are fitted to it.
    SELECT = "select"  # Epochs, settings and decoding are chosen on it.
    REPORT = "report"  # It is scored last, and each scoring is counted.


TRAIN, VALIDATION, TEST = "train", "val", "test"
USUAL_ROLES = {TRAIN: Role.TRAIN, VALIDATION: Role.SELECT, TEST: Role.REPORT}


def is_report_name(name: str) -> bool:
    """`test`, or such as `test_ood`."""
    return re.fullmatch(rf"{TEST}([\W_].+|\d+)?", name.lower()) is not None


def split_as_typed(name: str) -> str:
    name = name.strip().lower()
    return VALIDATION if name == "validation" else name


def splits_with(role: Role, roles: Mapping[str, Role]) -> list[str]:
    return [name for name in roles if roles[name] is role]
