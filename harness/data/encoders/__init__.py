"""Pretrained encoders of sentences and pictures. They need the optional packages of `momentbench[encoders]`."""

import importlib.util

from ...errors import UserError


def require_extra(*packages: str) -> None:
    if missing := [package for package in packages if importlib.util.find_spec(package) is None]:
        raise UserError(
            f"Encoders need {' and '.join(missing)}, which is not installed. "
            "Run `pip install 'momentbench[encoders]'`, or `make setup` in a checkout."
        )
