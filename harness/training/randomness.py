"""The random state of Python, NumPy and PyTorch, any of which a model may draw from."""

import random
from typing import Any

import numpy as np
import torch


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
