"""What a release adds to the user's spec: shipped specs and default settings.

A launch stores those that it used, and the next launch of that sweep is resolved under them. So when a
release changes one, that is not taken for a change of the user's.
"""

from typing import Any

from momentbench import models
from momentbench.models.base import Model

from ..inputs.config import DataConfig
from ..records.sweep import Defaults, ModelDefaults
from ..training.config import TrainConfig
from .spec import Spec

DEMO = {"trials": 12, "epochs": 15, "batch_sizes": [16, 32]}


def todays_defaults() -> Defaults:
    """Shipped specs and models are added as a spec comes to use them."""
    spec = Spec(model={}, data={}).model_dump(include={"seed", "seeds", "sampler", "pruner", "keep"})
    spec["train"] = TrainConfig().model_dump(mode="json")
    spec["data"] = DataConfig(name="").model_dump(mode="json", exclude={"name", "supervision"})
    return Defaults(specs={}, models={}, spec=spec, demo=DEMO)


def model_defaults(name: str, kind: type[Model], defaults: Defaults) -> ModelDefaults:
    """Those of a user's model are in its source, and so are the user's to change."""
    if stored := defaults.models.get(name):
        return stored.model_copy(update={"model": models.migrated(name, stored.version, stored.model)})
    settings: dict[str, Any] = kind.Config().model_dump(mode="json") if name in models.BUILT_IN else {}
    return ModelDefaults(
        version=models.VERSIONS.get(name, 0),
        model=settings,
        train=kind.train_defaults,
        supervision=kind.supervisions[0],
        demo=kind.demo,
    )


def our_ancestor(kind: type[Model]) -> tuple[str, type[Model]] | None:
    """The built-in model that a user's is a subclass of, with its name."""
    names = {f"{models.__name__}{place}": name for name, place in models.BUILT_IN.items()}
    for parent in kind.__mro__:
        if name := names.get(f"{parent.__module__}:{parent.__name__}"):
            return name, parent
    return None


def inherited(kind: type[Model], parent: type[Model], stored: dict[str, Any]) -> dict[str, Any]:
    """Of the defaults that a sweep stored for one of our models, those that a user's subclass has not replaced."""
    ours, theirs = parent.Config.model_fields, kind.Config.model_fields
    return {key: value for key, value in stored.items() if key in theirs and theirs[key].default == ours[key].default}
