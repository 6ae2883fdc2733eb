"""The two places where jobs run: this process, and Ray."""

import torch

from ..training.device import keep_freed_memory
from ..training.registry import user_code
from .attempt import Attempt
from .cluster import connected
from .coordinator import Coordinator
from .launch import Options
from .signals import stopping_on_signals


def run_here(coordinator: Coordinator, device: torch.device) -> None:
    keep_freed_memory()
    while job := coordinator.next_job():
        attempt = Attempt(job, device)
        while not coordinator.on_result(job.trial, attempt.advance(coordinator.progress.step)):
            pass


def run_on_cluster(coordinator: Coordinator, options: Options) -> None:
    spec, folder = coordinator.plan.spec, coordinator.plan.folder
    shipped = sorted({path for kind in spec.models().values() for path in user_code(kind)})
    with connected(options.cluster, shipped), stopping_on_signals():  # Ray replaces the SIGTERM handler.
        from .preflight import check_nodes, choose_request
        from .tuning import run_on_ray

        request = choose_request(spec.resources, options.wait_for_nodes)
        if options.cluster:
            config, record = spec.run_config(), folder.path / "launches" / f"{coordinator.launch:04}.json"
            prepared = coordinator.preparer.prepare(config.model, config.data)
            check_nodes(request, record, prepared.paths(), config.model_class)
        coordinator.progress.say(f"Ray is up. Each trial takes {request}.")
        run_on_ray(coordinator, request, spec.resources.parallel)
