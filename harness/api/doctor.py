"""`doctor`: whether this machine, or a cluster, is fit to train."""

import importlib.metadata
import platform
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from packaging.requirements import Requirement

from ..errors import UserError
from ..files import PACKAGE_ROOT, write_text
from ..training.checkup import Check, Status, checked, device_checks
from ..training.device import describe, parsed_device
from ..training.gpus import has_gpu, kernel_fault

LEAST_GB, AMPLE_GB = 1, 10
NODE_SECONDS = 600


def examine(device: str, address: str | None, results: Path) -> list[Check]:
    """With an address, the devices that are checked are those of the cluster's nodes."""
    devices = _devices(device, has_gpu())
    checks = [
        checked("versions", _versions),
        checked("disk", _disk, results),
        checked("spaCy", _spacy, on_error="warning"),
        checked("encoders", _encoders, on_error="warning"),
    ]
    return checks + (_cluster_checks(address, device) if address else _on_devices(devices))


def _devices(name: str, with_gpus: bool) -> list[torch.device]:
    if name != "auto":
        return [parsed_device(name)]
    if not with_gpus:
        return [torch.device("cpu")]
    return [torch.device("cuda", index) for index in range(max(1, torch.cuda.device_count()))]


def _on_devices(devices: list[torch.device]) -> list[Check]:
    """The first runs the models, and the others a kernel."""
    checks = device_checks(devices[0])
    for device in devices[1:]:
        fault = kernel_fault(device)
        checks.append(Check(str(device), "failed" if fault else "ok", fault or describe(device)))
    return checks


def _versions() -> Check:
    listed = PACKAGE_ROOT / "requirements.txt"
    lines = listed.read_text().splitlines() if listed.exists() else importlib.metadata.requires("momentbench") or []
    found, wrong = [f"Python {platform.python_version()}"], []
    for wanted in (Requirement(line) for line in lines if line and not line.startswith("#") and "extra" not in line):
        try:
            version = importlib.metadata.version(wanted.name)
        except importlib.metadata.PackageNotFoundError:
            wrong.append(f"{wanted.name} is not installed")
            continue
        found.append(f"{wanted.name} {version}")
        if not wanted.specifier.contains(version, prereleases=True):
            wrong.append(f"{wanted.name} must be {wanted.specifier}")
    fix = f"{'; '.join(wrong)}. Run `make setup`, or install again. It has " if wrong else ""
    return Check("versions", "failed" if wrong else "ok", f"{fix}{', '.join(found)}, on {platform.platform()}")


def _disk(folder: Path) -> Check:
    """The folder need not be there yet, and is not made."""
    place = next(each for each in (folder.resolve(), *folder.resolve().parents) if each.exists())
    with tempfile.TemporaryDirectory(prefix=".momentbench-", dir=place) as scratch, FileLock(Path(scratch, "lock")):
        write_text(Path(scratch, "file"), "")
    free = shutil.disk_usage(place).free / 1e9
    status: Status = "failed" if free < LEAST_GB else "warning" if free < AMPLE_GB else "ok"
    return Check("disk", status, f"{place} can be written and locked, and has {free:.0f} GB free", {"free GB": free})


def _spacy() -> Check:
    from ..inputs.language import PIPELINE, pipeline, pipeline_version

    words = pipeline()("She cuts the onion")
    if words[0].head.text != "cuts" or not words[3].has_vector:
        return Check("spaCy", "warning", f"{PIPELINE} gives no parse or no vectors. Install it again.")
    return Check("spaCy", "ok", f"{PIPELINE} {pipeline_version()} parses a sentence, and has vectors")


def _encoders() -> Check:
    """On a tiny model with random weights, so that nothing is downloaded."""
    from ..inputs.snapshots import require_extra

    require_extra("transformers", "sentence_transformers", "av", "PIL")
    import av
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=4, **sizes))(torch.tensor([[1, 2]]))
    av.Codec("h264", "r")
    return Check("encoders", "ok", f"Transformers {transformers.__version__} runs, and PyAV {av.__version__} has H.264")


def _cluster_checks(address: str, device: str) -> list[Check]:
    from ..cluster.connection import connected
    from ..cluster.resources import Allocation, needs_gpu

    try:
        with connected(address, []):
            from ..cluster.preflight import live_nodes, on_each

            workers = {node: resources for node, resources in live_nodes().items() if resources.get("CPU")}
            with_gpus = [node for node in workers if needs_gpu(Allocation(1, workers[node].get("GPU", 0)))]
            others = [node for node in workers if node not in with_gpus]
            reports = [
                *on_each(with_gpus, _on_a_node, device, True, seconds=NODE_SECONDS),
                *on_each(others, _on_a_node, device, False, seconds=NODE_SECONDS),
            ]
    except UserError as error:
        return [Check("cluster", "failed", str(error))]
    checks = []
    for _, name, found in reports:
        own = found.get("checks") or [Check("Ray", "failed", f"It {found['fault']}.")]
        checks += [replace(check, name=f"{name}: {check.name}") for check in own]
    versions = sorted({found["versions"] for _, _, found in reports if "versions" in found})
    finding = f"{len(reports)} node(s) can take trials, with {' or '.join(versions) or 'no known versions'}"
    return [Check("cluster", "ok" if len(versions) == 1 else "failed", finding), *checks]


def _on_a_node(device: str, counts_gpus: bool) -> dict[str, Any]:
    """Where Ray counts GPUs, they must work."""
    devices = _devices(device, counts_gpus)
    versions = ", ".join(f"{name} {importlib.metadata.version(name).partition('+')[0]}" for name in ("torch", "numpy"))
    disk = checked("disk", _disk, Path(tempfile.gettempdir()))
    return {"versions": versions, "checks": [disk, *_on_devices(devices)]}


def as_json(checks: list[Check]) -> dict[str, Any]:
    return {"fit": is_fit(checks), "checks": [asdict(check) for check in checks]}


def is_fit(checks: list[Check]) -> bool:
    return all(check.status != "failed" for check in checks)
