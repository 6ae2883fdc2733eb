"""One launch of a sweep, a grid or a single run, from its checks to its standings."""

import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager

from ..console import say
from ..data.dataset import Dataset
from ..data.prepared import Prepared, Preparer
from ..errors import SweepFailed, UserError
from ..specs.spec import Spec
from ..training.registry import is_built_in, source_root
from . import continuity
from .attempt import cause_of
from .coordinator import Coordinator, failures
from .folder import RETRAINS, SEARCH, SweepFolder
from .launch import Options, open_data, prepare_all
from .plans import GridPlan, Plan, SearchPlan, SinglePlan
from .progress import Progress
from .provenance import provenance
from .signals import stopping_on_signals
from .standings import standings
from .trials import Record

Mirror = Callable[[SweepFolder], AbstractContextManager[object]]  # Keeps a view of the folder up to date.
Runner = Callable[[Coordinator], None]  # Runs jobs until there are none.


def drive(
    spec: Spec, folder: SweepFolder, options: Options, mirror: Mirror, runner: Runner, test: bool, single: bool = False
) -> None:
    """Run all that the folder lacks; if `single`, of the recipe alone."""
    with stopping_on_signals():
        dataset = open_data(spec, options)
        with folder.driving():
            if folder.exists:
                continuity.check_spec(folder, spec)
                if single and (folder.trial_paths(RETRAINS) or len(folder.trial_paths(SEARCH)) > 1):
                    raise UserError(f"{folder.name} is a sweep, whose trial 0 is this run. Choose another --name.")
            preparer = Preparer(dataset, options.cache_folder)
            prepared = prepare_all(spec, preparer)
            record = _launch_record(spec, folder, options, dataset, prepared)
            _check_model(spec, prepared[""])
            launch = folder.append("launches", record)
            say(f"{folder.name}: {'resuming' if folder.exists else 'starting'} in {folder.path}")
            if not folder.exists:
                folder.create(_manifest(spec, dataset, options))
            with mirror(folder):
                plan = _plan(spec, folder, test, single)
                with Progress(spec, plan.trials[SEARCH], every_epoch=single) as progress:
                    if (coordinator := Coordinator(plan, preparer, launch, progress)).has_work():
                        runner(coordinator)
                _conclude(plan, preparer, launch)


def _plan(spec: Spec, folder: SweepFolder, test: bool, single: bool) -> Plan:
    if single:
        return SinglePlan(folder, spec, test)
    return GridPlan(folder, spec, test) if spec.is_grid else SearchPlan(folder, spec)


def _manifest(spec: Spec, dataset: Dataset, options: Options) -> Record:
    return {
        "id": uuid.uuid4().hex,
        "kind": "grid" if spec.is_grid else "search",
        "time": time.time(),
        "dataset": {
            "name": dataset.name,
            "label": dataset.label,
            "synthetic": options.demo,
            "protocol": dataset.protocol.name,
            "features": dataset.feature_kind,
            "feature_size": dataset.features.size,
            "queries": {split: len(queries) for split, queries in dataset.splits.items()},
            "benchmark": dataset.benchmark,
            "note": dataset.note,
        },
    }


def _launch_record(
    spec: Spec, folder: SweepFolder, options: Options, dataset: Dataset, prepared: dict[str, Prepared]
) -> Record:
    fingerprints = dict(prepared[""].fingerprints)
    for name, other in prepared.items():
        fingerprints |= {f"{k} of {name}": v for k, v in other.fingerprints.items() if v != fingerprints[k]}
    sources, changed = continuity.sources(spec), []
    if folder.exists:
        if folder.manifest["dataset"]["synthetic"] != options.demo:
            raise UserError(f"{folder.name} cannot mix demo and real data. Choose another --name.")
        continuity.check_data(folder, fingerprints)
        changed = continuity.check_sources(folder, sources, options.accept_source_change)
    return {
        "time": time.time(),
        "spec": spec.model_dump(mode="json"),
        "fingerprints": fingerprints,
        "sources": sources,
        "accepted_source_change": changed,
        # Where things were, as hints for `predict`. Nothing that resumes or ranks depends on them.
        "data_folder": str(dataset.folder.resolve()),
        "model_folders": {
            n: str(source_root(kind).parent) for n, kind in spec.models().items() if not is_built_in(kind)
        },
        **provenance(),
    }


def _check_model(spec: Spec, prepared: Prepared) -> None:
    """A missing warm start is the user's to mend now, not a failure for every trial to record."""
    try:
        spec.run_config().build_model(prepared.shape).warm_start()
    except ValueError as error:
        raise UserError(f"The model cannot start: {error}.") from None
    except Exception as error:
        say(f"Warning: the recipe's model cannot be built here ({cause_of(error)}).")


def _conclude(plan: Plan, preparer: Preparer, launch: int) -> None:
    entries, record = plan.entries(), {"launch": launch, "time": time.time()}
    judged = entries if plan.spec.is_grid else entries[:1]
    if not any(trial.complete for entry in judged for trial in entry.trials):
        trials = judged[0].trials if judged else plan.trials[SEARCH]
        what = "Every retraining of the winner" if judged and judged[0].role == "winner" else "Every trial"
        plan.folder.append("standings", record | {"state": "failed", "rows": plan.folder.standings()["rows"]})
        raise SweepFailed(f"{what} failed.\n{failures(trials)}")
    plan.folder.append("standings", record | {"state": "finished", "rows": standings(plan, preparer)})
