"""The precision that a model runs in: the spec's for training, and always float32 for ranking."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch


def autocast(device: torch.device, precision: str) -> contextlib.AbstractContextManager[object]:
    """`auto` is bfloat16 on a GPU that has it. A GPU without it always runs in float32."""
    if device.type == "cuda":
        half = precision != "float32" and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        half = precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=half)


class Switch(NamedTuple):
    """One of PyTorch's settings that let a float32 product round its operands, to TF32 or bfloat16."""

    read: Callable[[], Any]
    write: Callable[[Any], None]
    exact: Any


def _backend_switch(backend: str, name: str, exact: Any) -> Switch:
    owner = operator.attrgetter(backend)
    return Switch(
        lambda: getattr(owner(torch.backends), name), lambda value: setattr(owner(torch.backends), name, value), exact
    )


@functools.cache
def _switches() -> list[Switch]:
    """The older switches come first, because writing one also writes the newer ones that it stands for."""
    operations = ("cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn")
    return [
        Switch(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
        _backend_switch("cudnn", "allow_tf32", False),
        *(_backend_switch(operation, "fp32_precision", "ieee") for operation in operations),
    ]


@contextlib.contextmanager
def full_float32(device: torch.device) -> Iterator[None]:
    """No autocast and no TF32, which cuDNN uses by default and a user's module may turn on for matrix products."""
    before = []
    for switch in _switches():
        # An older PyTorch lacks the newer switches, and a newer one may refuse to read the older ones.
        with contextlib.suppress(AttributeError, RuntimeError):
            before.append((switch, switch.read()))
    try:
        for switch, _ in before:
            switch.write(switch.exact)
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        for switch, value in before:
            switch.write(value)
