"""Whether PyTorch can use this machine's GPUs, which build would, and what an error on one means."""

import functools
import os
import re
import shutil
import subprocess
import warnings
from typing import NamedTuple

import torch

BUILDS = "https://download.pytorch.org/whl"
CONTEXT_BYTES = 600 * 2**20  # About what a process takes of a card, beside PyTorch's tensors.


class Card(NamedTuple):
    name: str
    driver: str
    capability: float | None  # None if the driver is too old to say.


@functools.cache
def cards() -> list[Card]:
    """As the driver lists them, whatever PyTorch can do with them."""
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    rows = _ask_driver("name,driver_version,compute_cap") or [[*row, ""] for row in _ask_driver("name,driver_version")]
    return [
        Card(name, driver, float(capability) if re.fullmatch(r"\d+\.\d+", capability) else None)
        for name, driver, capability in (row for row in rows if len(row) == 3)
    ]


def busy_percent(device: torch.device) -> float | None:
    """Return the share of the last moment in which the card ran a kernel, as its driver says. A CPU has none."""
    if device.type != "cuda":
        return None
    rows = _ask_driver("utilization.gpu", f"--id=GPU-{torch.cuda.get_device_properties(device).uuid}")
    found = re.match(r"\d+", rows[0][0]) if rows else None
    return float(found[0]) if found else None


def _ask_driver(fields: str, *options: str) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader", *options]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return [[cell.strip() for cell in line.split(",")] for line in listed.splitlines()]


def has_gpu() -> bool:
    """Usable or not."""
    return torch.cuda.device_count() > 0 or bool(cards())


def build_for(found: list[Card]) -> str | None:
    """The build of PyTorch for these cards. None if their driver is too old for any.

    CUDA 13 needs driver 580 and capability 7.5. CUDA 12 needs driver 525, and only 12.9 has capability 10 and above.
    """
    if not found:  # Then nothing is known, and this one runs on most machines.
        return "cu126"
    driver = min(int(card.driver.partition(".")[0]) for card in found)
    capabilities = [card.capability or 0 for card in found]
    if driver < 525:
        return None
    if driver >= 580 and min(capabilities) >= 7.5:
        return "cu130"
    return "cu129" if max(capabilities) >= 10 else "cu126"


def remedy() -> str:
    if (build := build_for(cards())) is None:
        return f"Its driver is {cards()[0].driver}. Upgrade that to 525 or later."
    wanted = f"{torch.__version__.partition('+')[0]}+{build}"
    if build == "cu" + (torch.version.cuda or "").replace(".", ""):
        return "This build of PyTorch suits it, so check the card and its driver with nvidia-smi."
    return (
        f"Install the build that suits it: `pip install torch=={wanted} --index-url {BUILDS}/{build}`, "
        f"or in a checkout `make setup TORCH={build}`."
    )


def kernel_fault(device: torch.device) -> str | None:
    """Why PyTorch cannot use this GPU, with the remedy. It may count a card for which it has no kernels."""
    with warnings.catch_warnings(action="ignore"):  # They would say the same at length.
        try:
            ones = torch.ones(8, 8, device=device)
            (ones @ ones).sum().item()
        except (RuntimeError, AssertionError) as error:
            cause = (str(error).strip().splitlines() or [""])[0][:200].rstrip(".")
            fix = "Another program has its memory." if is_out_of_memory(error) else remedy()
            return f"PyTorch {torch.__version__} cannot run on it ({cause}). {fix}"
    return None


def machine_fault() -> str | None:
    """Return the first fault of any visible card. It leaves a context on each, so call it in a process of its own."""
    devices = [torch.device("cuda", index) for index in range(max(1, torch.cuda.device_count()))]
    return next(filter(None, map(kernel_fault, devices)), None)


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch's allocator has a class for it. CUDA's libraries only say it."""
    said = re.search(r"CUDA error: out of memory|_STATUS_ALLOC_FAILED", str(error))
    return isinstance(error, torch.OutOfMemoryError) or said is not None


def spoils_the_process(error: BaseException) -> bool:
    """After a device-side assert or an illegal access, every call to CUDA fails, whichever library first showed it."""
    said = re.search(r"CUDA error|device-side assert|CUBLAS_STATUS|CUDNN_STATUS", str(error))
    return said is not None and not isinstance(error, torch.OutOfMemoryError)


def _allowed_bytes(share: float, total: int) -> float:
    return max(share * total - CONTEXT_BYTES, share * total / 2)


def hold_to_share(device: torch.device, share: float) -> None:
    """Ray only counts shares. Without this, one trial could take its neighbours' memory."""
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(_allowed_bytes(share, total) / total if share < 1 else 1.0)


def had_its_share(device: torch.device, share: float) -> bool:
    """Whether other processes leave this one the memory that it was promised, or nearly."""
    if device.type != "cuda":
        return True
    free, total = torch.cuda.mem_get_info(device)
    return free + torch.cuda.memory_reserved(device) >= 0.9 * _allowed_bytes(share, total)
