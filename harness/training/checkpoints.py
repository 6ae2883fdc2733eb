"""Saving and loading a training's state, whole or not at all: its tensors and its random state."""

import io
import random
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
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


def reseed(seed: int, epoch: int) -> None:
    """An epoch's random state follows from the seed and its number, whatever ran before it."""
    state = int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])
    random.seed(state)
    np.random.seed(state)
    torch.manual_seed(state)


def random_state(device: torch.device) -> dict[str, Any]:
    """In the types that PyTorch's safe loader reads."""
    kind, keys, *rest = np.random.get_state()
    return {
        "python": random.getstate(),
        "numpy": (kind, np.asarray(keys).tolist(), *rest),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state(device) if device.type == "cuda" else None,
    }


def restore_random_state(state: dict[str, Any], device: torch.device) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    if device.type == "cuda" and state["cuda"] is not None:
        torch.cuda.set_rng_state(state["cuda"], device)
