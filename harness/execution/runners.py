"""The two places where jobs run: this process, and Ray."""

from contextlib import ExitStack
from pathlib import Path

import torch

from ..console import say
from ..errors import SweepFailed
from ..files import digest
from ..records.names import LAUNCHES
from ..specs.spec import Spec
from ..training.device import keep_freed_memory
from .attempt import REPORT_SECONDS, Attempt
from .cluster import connected
from .coordinator import Coordinator, OnEnd
from .fitness import needs_gpu
from .launch import Options
from .signals import stopping_on_signals


def run_here(coordinator: Coordinator, device: torch.device) -> None:
    keep_freed_memory()
    while job := coordinator.next_job():
        attempt = Attempt(job, device)
        while not coordinator.on_report(job.trial, attempt.advance(coordinator.progress.step)):
            pass


def run_on_cluster(coordinator: Coordinator, options: Options) -> None:
    def on_end(_: Coordinator, failure: SweepFailed | None) -> None:
        if failure:
            raise failure

    share_cluster([coordinator], on_end, options)


def share_cluster(coordinators: list[Coordinator], on_end: OnEnd, options: Options) -> None:
    """Run these sweeps' jobs side by side. They all ask for the same resources."""
    specs = [coordinator.plan.spec for coordinator in coordinators]
    packages = sorted({path for spec in specs for path in user_packages(spec)})
    # Ray replaces the SIGTERM handler, so ours is set again.
    with connected(options.cluster, packages), stopping_on_signals(), ExitStack() as relays:
        from .bridge import Bridge
        from .pool import Pool
        from .preflight import checked_request
        from .relay import DriverFiles, serving
        from .trainable import WorkerSetup
        from .tuning import run_on_ray

        request = checked_request(specs, options)
        say(f"Ray is up. Each trial takes {request}.")
        bridges = []
        for coordinator, spec in zip(coordinators, specs):
            folder = coordinator.plan.folder
            files = DriverFiles(folder.path, options.cache_folder.resolve(), spec.variables())
            record = folder.series(LAUNCHES)[coordinator.plan.launch]
            setting = WorkerSetup(
                request=request,
                needs_gpu=needs_gpu(spec.resources),
                stall_timeout=options.stall_timeout or None,
                report_seconds=min(REPORT_SECONDS, options.stall_timeout / 4 or REPORT_SECONDS),
                relay=relays.enter_context(serving(files)) if options.cluster else None,
                record=record,
                record_digest=digest(record.read_bytes()),
            )
            bridges.append(Bridge(coordinator, setting))
        run_on_ray(Pool(bridges, specs[0].resources.parallel, on_end))


def user_packages(spec: Spec) -> list[Path]:
    """Jobs carry the recorded source. The rest of a user's package is shipped for what it imports by computed names."""
    sources = [code.source for code in spec.models().values() if code.source]
    return sorted({path for source in sources for path in source.top_level_paths()})
