"""Starting Ray on this machine, or joining a cluster, with our code and the user's on every worker.

Ray reads its switches when it is imported, so it is imported only inside `connected`.
"""

import logging
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import DEFAULT, patch

import momentbench

from ..console import say
from ..errors import UserError
from ..files import PACKAGE_ROOT, digest, python_path
from ..options.launches import OnCluster
from ..process import sleeping_threads, stopping_on_signals
from ..records.folder import LAUNCHES
from ..specs.spec import Spec
from ..sweeps.dispatcher import Dispatcher, OnEnd
from ..sweeps.jobs import REPORT_SECONDS
from .resources import needs_gpu, usable_cores

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DEDUP_LOGS": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",
}
# Without this, Ray finds its address with a socket aimed at a public server, and listens there.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
LONGEST_TMPDIR = 32  # A socket's path may have 103 bytes, or 107 on Linux, and Ray adds up to 68.


@contextmanager
def connected(address: str | None, user_code: list[Path]) -> Iterator[None]:
    """`user_code` are the files or packages that hold users' models."""
    with tempfile.TemporaryDirectory(prefix="momentbench-") as scratch, patch.dict(os.environ, QUIET):
        if address is None:
            os.environ.update(LOOPBACK)
        import ray

        if ray.is_initialized():
            raise UserError("This process already uses Ray. Call ray.shutdown() first, and pass the cluster's address.")
        try:
            if address is None:
                _start(user_code)
            else:
                _join(address, _staged(Path(scratch), user_code))
            yield
        finally:
            ray.shutdown()


_COMMON: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


def _start(user_code: list[Path]) -> None:
    import ray
    from ray._private.node import Node

    os.environ["PYTHONPATH"] = python_path(*(path.parent for path in user_code))
    os.environ.update(sleeping_threads())
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))  # Else Ray writes one under ~/.ray.
    os.environ.setdefault("RAY_worker_niceness", "0")  # At Ray's default, any other busy program starves the trials.
    # Tune's actors need workers of their own, so those that Ray starts ahead would only take time.
    os.environ.update(RAY_enable_worker_prestart="0", RAY_prestart_worker_first_driver="0")
    if len(os.fsencode(os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR", ""))) > LONGEST_TMPDIR:
        os.environ["RAY_TMPDIR"] = "/tmp"
    # The API server asks cloud metadata addresses where it runs, whatever the settings, and we need none.
    # Nor do we need the autoscaler, or the process that forwards workers' output.
    with patch.multiple(Node, start_api_server=DEFAULT, start_monitor=DEFAULT, start_log_monitor=DEFAULT):
        ray.init(
            address="local",
            num_cpus=usable_cores() if usable_cores() != os.cpu_count() else None,  # Else Ray reads any quota.
            include_dashboard=False,
            object_store_memory=100 * 2**20,
            **_COMMON,
        )


def _join(address: str, modules: list[str]) -> None:
    import ray

    if "://" in address:
        raise UserError(
            f"The cluster's address, from --address or RAY_ADDRESS, must be HOST:PORT or auto, and is {address}. "
            "Run the command on a node, or through `ray job submit`."
        )
    try:
        if address != "auto":  # Ray would keep trying for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address=address, runtime_env={"py_modules": modules, "env_vars": sleeping_threads()}, **_COMMON)
    except ray.exceptions.AuthenticationError:
        raise UserError(
            f"The Ray cluster at {address} refused this process. Put its token in ~/.ray/auth_token or RAY_AUTH_TOKEN."
        ) from None
    except (OSError, ValueError, OverflowError) as error:
        reason = str(error).splitlines()[0]
        raise UserError(
            f"No Ray cluster answers at {address} ({reason}). Give HOST:PORT of its head, or auto."
        ) from None


def _staged(scratch: Path, user_code: list[Path]) -> list[str]:
    """Copies of the source alone, ours in its installed shape, for Ray to ship."""

    def copy(source: Path, target: Path) -> None:
        for path in source.rglob("*.py") if source.is_dir() else [source]:
            destination = target / path.relative_to(source)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, destination)

    copy(Path(momentbench.__file__), scratch / "momentbench" / "__init__.py")
    for package in ("harness", "models"):
        copy(PACKAGE_ROOT / package, scratch / "momentbench" / package)
    for path in user_code:
        copy(path, scratch / path.name)
    return [str(path) for path in sorted(scratch.iterdir())]


def run_on_cluster(dispatchers: list[Dispatcher], on_end: OnEnd, options: OnCluster, cache: Path) -> None:
    """Run these sweeps' jobs side by side. They all ask for the same resources."""
    specs = [dispatcher.plan.spec for dispatcher in dispatchers]
    packages = sorted({path for spec in specs for path in user_packages(spec)})
    # Ray replaces the SIGTERM handler, so ours is set again.
    with connected(options.cluster, packages), stopping_on_signals(), ExitStack() as relays:
        from .node import WorkerSetup
        from .preflight import checked_request
        from .relay import DriverFiles, serving
        from .tuner import Pool, SweepOnRay, run_on_ray

        plan = checked_request(specs, options)
        request = plan.request
        if plan.note:
            say(f"Warning: {plan.note}")
        say(f"Ray is up. Each trial takes {request}.")
        sweeps = []
        for dispatcher, spec in zip(dispatchers, specs):
            folder = dispatcher.plan.folder
            dispatcher.plan.notes += [plan.note] if plan.note else []
            dispatcher.places.excluded |= plan.excluded
            files = DriverFiles(folder.path, cache.resolve(), spec.variables())
            record = folder.series(LAUNCHES)[dispatcher.plan.launch]
            setting = WorkerSetup(
                request=request,
                gpu_share=(spec.resources.gpus or 1.0) if request.gpus else 1.0,
                needs_gpu=needs_gpu(request),
                stall_timeout=options.stall_timeout or None,
                report_seconds=min(REPORT_SECONDS, options.stall_timeout / 4 or REPORT_SECONDS),
                relay=relays.enter_context(serving(files)) if options.cluster else None,
                record=record,
                record_digest=digest(record.read_bytes()),
            )
            sweeps.append(SweepOnRay(dispatcher, setting))
        run_on_ray(Pool(sweeps, specs[0].resources.parallel, on_end))


def user_packages(spec: Spec) -> list[Path]:
    """Jobs carry the recorded source. The rest of a user's package is shipped for what it imports by computed names."""
    return sorted({path for source in spec.sources() for path in source.top_level_paths()})
