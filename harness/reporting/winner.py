"""A sweep's winner, or any of its trials, as a spec."""

import yaml

from ..errors import UserError
from ..records.results import Result
from ..records.sweep import Kind
from ..settings import Settings, to_sections
from .rows import Json


def winner_spec(result: Result, trial: int | None = None) -> Json:
    return finished_spec(result, result.launch.recipe | _settings(result, trial))


def finished_spec(result: Result, recipe: Settings) -> Json:
    """With every setting given and nothing left to search. It carries the cost of the sweep that found it."""
    launch = result.launch
    spec: Json = to_sections(recipe)
    spec |= {"objective": launch.objective, "seed": launch.spec["seed"]}
    if launch.metrics:
        spec["metrics"] = launch.metrics
    if launch.code_folders:
        spec["model_folders"] = [str(folder) for folder in launch.code_folders]
    if names := launch.spec.get("environment"):
        spec["environment"] = names
    if result.dataset.synthetic:
        spec["shrunk"] = True
    return spec | {"lineage": [ancestor.model_dump() for ancestor in result.folder.with_ancestors()]}


def _settings(result: Result, trial: int | None) -> Settings:
    result.folder.require_trained_here("it has no winner")
    if result.manifest.kind is Kind.GRID:
        raise UserError(f"{result.name} has no winner: it is a grid.")
    if trial is None:
        if not result.rows:
            raise UserError(f"{result.name} has no winner: it is not finished.")
        return result.rows[0].settings
    params = {each.number: each.params for each in result.folder.trials()}
    if trial not in params:
        raise UserError(f"{result.name} has no trial {trial}. `trials {result.name}` lists them.")
    return params[trial]


def winner_yaml(result: Result, trial: int | None = None) -> str:
    data = "--demo" if result.dataset.synthetic else "--data and the data set's folder"
    what = "The winner" if trial is None else f"Trial {trial}"
    text = yaml.safe_dump(winner_spec(result, trial), sort_keys=False, allow_unicode=True)
    return f"# {what} of {result.name}. Run it with `train` or `sweep`, and {data}.\n{text}"
