"""The two places where jobs run: this process, and Ray."""

from contextlib import nullcontext
from pathlib import Path

import torch

from ..files import digest
from ..records.folder import LAUNCHES
from ..specs.spec import Spec
from ..training.device import keep_freed_memory
from .attempt import REPORT_SECONDS, Attempt
from .cluster import connected
from .coordinator import Coordinator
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
    spec, folder = coordinator.plan.spec, coordinator.plan.folder
    with connected(options.cluster, user_packages(spec)), stopping_on_signals():  # Ray replaces the SIGTERM handler.
        from .bridge import Bridge
        from .preflight import checked_request
        from .relay import DriverFiles, serving
        from .trainable import Setting
        from .tuning import run_on_ray

        request = checked_request(spec, options)
        coordinator.progress.say(f"Ray is up. Each trial takes {request}.")
        files = DriverFiles(folder.path, options.cache_folder.resolve(), spec.variables())
        record = folder.series(LAUNCHES)[coordinator.plan.launch]
        with serving(files) if options.cluster else nullcontext() as relay:
            setting = Setting(
                request=request,
                needs_gpu=needs_gpu(spec.resources),
                stall_timeout=options.stall_timeout or None,
                report_seconds=min(REPORT_SECONDS, options.stall_timeout / 4 or REPORT_SECONDS),
                relay=relay,
                record=record,
                record_digest=digest(record.read_bytes()),
            )
            run_on_ray(Bridge(coordinator, setting, spec.resources.parallel))


def user_packages(spec: Spec) -> list[Path]:
    """Jobs carry the recorded source. The rest of a user's package is shipped for what it imports by computed names."""
    sources = [code.source for code in spec.models().values() if code.source]
    return sorted({path for source in sources for path in source.top_level_paths()})
