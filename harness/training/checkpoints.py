"""Saving and loading tensors, whole or not at all."""

import io
import zipfile
from pathlib import Path
from typing import IO, Any

import torch

from ..files import atomic


def save(path: Path, state: dict[str, Any]) -> None:
    with atomic(path) as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch reports a failed write as a fault of its own.
            raise error.__context__ if isinstance(error.__context__, OSError) else error from None


def as_file(state: dict[str, Any]) -> IO[bytes]:
    """What `save` would write, in memory."""
    content = io.BytesIO()
    torch.save(state, content)
    content.seek(0)
    return content


def load(path: Path | io.BytesIO) -> dict[str, Any] | None:
    """What was saved, or None if the file is gone, cut short or damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch.load does not check the sums.
                return None
    except Exception:  # Damage to a zip file's headers shows as any of a dozen errors.
        return None
    if isinstance(path, io.BytesIO):
        path.seek(0)
    return torch.load(path, map_location="cpu", weights_only=True)
