"""From a plan's task to a job that a worker can run."""

from ..data.prepared import Preparer
from ..errors import UserError
from ..records.trials import checkpoints
from ..search.plans import Plan, Task
from ..specs.spec import Spec
from ..specs.stored import spec_as_trained
from ..training import checkpoints as stored
from .jobs import Job


def job_for(task: Task, spec: Spec, plan: Plan, preparer: Preparer) -> Job:
    trial = task.trial
    config = spec.run_config(trial.params)
    test = any(scoring.split != plan.dataset.select_split for scoring in task.scorings)
    return Job(
        trial=trial.id,
        attempt=trial.attempts[-1],
        launch=plan.launch,
        seed=trial.seed,
        code=spec.code(spec.model_of(trial.params)),
        settings=spec.resolved(trial.params),
        objective=spec.objective,
        prepared=preparer.prepare(config.model, config.data, test),
        trains=not trial.outcome,
        scorings=task.scorings,
        checkpoints=checkpoints(trial.attempts),
    )


def spec_for_scoring(plan: Plan, task: Task) -> Spec | None:
    """With the code that made the trial's weights. None if either is gone, so that it must be trained again."""
    trial, folder = task.trial, plan.folder
    if stored.load(trial.weights) is None:
        return None
    if not plan.is_outdated(trial) or (launch := folder.launch_of(trial)) is None:
        return plan.spec
    try:
        spec = spec_as_trained(folder, launch, trial.params)
        for scoring in task.scorings:
            spec.run_config(scoring.decoding)
    except UserError:
        return None
    return spec
