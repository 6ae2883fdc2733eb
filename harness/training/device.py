"""Where a model runs."""

import ctypes
import functools
import platform
from pathlib import Path

import torch

from ..errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda") or not (name.partition(":")[2] or "0").isdigit():
        raise UserError(f"--device must be auto, cpu, cuda or cuda:N, not {name}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"--device {name}: PyTorch sees {torch.cuda.device_count()} GPU(s) here.")
    return device


@functools.cache
def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    lines = Path("/proc/cpuinfo").read_text().splitlines() if platform.system() == "Linux" else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"CPU ({next(names, platform.machine())})"


def keep_freed_memory() -> None:
    """Have glibc reuse large freed blocks. By default it unmaps them, and every step faults them in anew."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold, libc = -4, -1, ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, -1)
