"""The two places where jobs run: this process, and Ray."""

from pathlib import Path

import torch

from ..records.folder import LAUNCHES
from ..specs.spec import Spec
from ..training.device import keep_freed_memory
from .attempt import Attempt
from .cluster import connected
from .coordinator import Coordinator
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
    with connected(options.cluster, _user_packages(spec)), stopping_on_signals():  # Ray replaces the SIGTERM handler.
        from .preflight import check_nodes, choose_request
        from .tuning import run_on_ray

        request = choose_request(spec.resources, options.wait_for_nodes)
        if options.cluster:
            config, record = spec.run_config(), folder.series(LAUNCHES)[coordinator.plan.launch]
            prepared = coordinator.preparer.prepare(config.model, config.data)
            check_nodes(request, record, prepared.paths(), list(spec.models().values()))
        coordinator.progress.say(f"Ray is up. Each trial takes {request}.")
        run_on_ray(coordinator, request, spec.resources.parallel, may_grow=options.cluster is not None)


def _user_packages(spec: Spec) -> list[Path]:
    """Jobs carry the recorded source. The rest of a user's package is shipped for what it imports by computed names."""
    sources = [code.source for code in spec.models().values() if code.source]
    return sorted({path for source in sources for path in source.top_level_paths()})
