"""Reading other people's checkpoints into our modules."""

import argparse
import re
from pathlib import Path

import torch
from torch import Tensor, nn

Weights = dict[str, Tensor]


def read_weights(path: Path | str) -> Weights:
    """A checkpoint's tensors, without `module.`. If it has averaged weights, as `model_ema`, those are taken."""
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):  # Scripts store their options. It runs no code.
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror or error}") from error
    except Exception as error:
        raise ValueError(f"{path} is cut short, or holds more than PyTorch tensors") from error
    if not isinstance(stored, dict):
        raise ValueError(f"{path} does not hold named weights")
    stored = next(
        (stored[key] for key in ("model_ema", "model", "state_dict") if isinstance(stored.get(key), dict)), stored
    )
    return {k.removeprefix("module."): v for k, v in stored.items() if isinstance(v, Tensor)}


def rename(weights: Weights, rules: list[tuple[str, str]]) -> Weights:
    """Apply each (pattern, replacement) to every key, in order."""
    for pattern, replacement in rules:
        weights = {re.sub(pattern, replacement, key): value for key, value in weights.items()}
    return weights


def load_weights(module: nn.Module, weights: Weights) -> None:
    """Load exactly the module's weights, ignoring axes of size one (1×1 convolutions are our maps)."""
    wanted = module.state_dict()
    if missing := sorted(wanted.keys() - weights.keys()):
        raise ValueError(f"the checkpoint lacks {len(missing)} of the model's weights, such as {missing[0]}")
    if extra := sorted(weights.keys() - wanted.keys()):
        raise ValueError(f"the model lacks {len(extra)} of the checkpoint's weights, such as {extra[0]}")
    for key, ours in wanted.items():
        if ours.squeeze().shape != weights[key].squeeze().shape:
            theirs = tuple(weights[key].shape)
            raise ValueError(f"{key} is {theirs} in the checkpoint but {tuple(ours.shape)} in the model")
    module.load_state_dict({key: weights[key].reshape(ours.shape) for key, ours in wanted.items()})
