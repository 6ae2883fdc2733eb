"""What a release adds to the user's spec: shipped specs and default settings.

A launch stores those that it used, and the next launch of that sweep is resolved under them. So when a
release changes one, that is not taken for a change of the user's.
"""

from pathlib import Path
from typing import Any

from momentbench import models
from momentbench.models.base import Model

from ..data.config import DataConfig
from ..files import read_json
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


def format_1_defaults() -> Defaults:
    """Format 1 stored none. These are the ones of the release that wrote it."""
    return Defaults.model_validate(read_json(Path(__file__).with_name("format_1_defaults.json")))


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
