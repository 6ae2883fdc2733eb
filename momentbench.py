"""Tune and compare video grounding models. What this module exports is public; the rest is internal."""

import importlib
import os
import time
from typing import TYPE_CHECKING, Any

# A checkout keeps harness/ and models/ beside this file. With a __path__ they import as
# momentbench.harness and momentbench.models, as they do once installed, so that a user's own
# `models` package never collides with ours.
__path__ = [os.path.dirname(os.path.abspath(__file__))]
_IMPORT_TIME = time.time()  # A model's file that is older cannot have changed since this process imported it.

if TYPE_CHECKING:
    from momentbench.harness.api.evaluate import evaluate as evaluate
    from momentbench.harness.api.export import export as export
    from momentbench.harness.api.find import find as find
    from momentbench.harness.api.get import get as get
    from momentbench.harness.api.imports import import_answers as import_answers
    from momentbench.harness.api.launch import ablate as ablate
    from momentbench.harness.api.launch import sweep as sweep
    from momentbench.harness.api.launch import train as train
    from momentbench.harness.api.probe import probe as probe
    from momentbench.harness.api.results import compare as compare
    from momentbench.harness.api.results import effects as effects
    from momentbench.harness.api.results import leaderboard as leaderboard
    from momentbench.harness.api.results import study as study
    from momentbench.harness.api.results import table as table
    from momentbench.harness.api.results import trials as trials
    from momentbench.harness.api.results import winner as winner
    from momentbench.harness.api.score import score as score
    from momentbench.harness.api.suite import suite as suite
    from momentbench.harness.api.trained import Moment as Moment
    from momentbench.harness.api.trained import TrainedModel as TrainedModel
    from momentbench.harness.api.trained import load as load
    from momentbench.harness.benchmarks.base import Benchmark as Benchmark
    from momentbench.harness.errors import SweepFailed as SweepFailed
    from momentbench.harness.errors import SweepStopped as SweepStopped
    from momentbench.harness.errors import UserError as UserError
    from momentbench.harness.evaluation.protocols import Protocol as Protocol
    from momentbench.harness.readers.queries import Query as Query
    from momentbench.harness.search.pruner import RungPruner as RungPruner
    from momentbench.harness.search.sampler import CurveSampler as CurveSampler
    from momentbench.harness.systems.contract import Question as Question
    from momentbench.harness.systems.contract import System as System
    from momentbench.harness.systems.contract import SystemConfig as SystemConfig
    from momentbench.harness.training.contract import check_model as check_model
    from momentbench.models.base import Batch as Batch
    from momentbench.models.base import DataShape as DataShape
    from momentbench.models.base import ExtraShape as ExtraShape
    from momentbench.models.base import Model as Model
    from momentbench.models.base import ModelConfig as ModelConfig
    from momentbench.models.base import Ranking as Ranking
    from momentbench.models.base import VideoInput as VideoInput

# Each is imported when first used, so that the command line starts without PyTorch.
_EXPORTS = {
    "models.base": ["Batch", "DataShape", "ExtraShape", "Model", "ModelConfig", "Ranking", "VideoInput"],
    "harness.benchmarks.base": ["Benchmark"],
    "harness.evaluation.protocols": ["Protocol"],
    "harness.readers.queries": ["Query"],
    "harness.systems.contract": ["Question", "System", "SystemConfig"],
    "harness.training.contract": ["check_model"],
    "harness.api.evaluate": ["evaluate"],
    "harness.api.export": ["export"],
    "harness.api.get": ["get"],
    "harness.api.imports": ["import_answers"],
    "harness.api.launch": ["ablate", "sweep", "train"],
    "harness.api.probe": ["probe"],
    "harness.api.results": ["compare", "effects", "leaderboard", "study", "table", "trials", "winner"],
    "harness.api.score": ["score"],
    "harness.api.suite": ["suite"],
    "harness.api.find": ["find"],
    "harness.api.trained": ["Moment", "TrainedModel", "load"],
    "harness.search.sampler": ["CurveSampler"],
    "harness.search.pruner": ["RungPruner"],
    "harness.errors": ["SweepFailed", "SweepStopped", "UserError"],
}
__all__ = [name for names in _EXPORTS.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(importlib.import_module(f"momentbench.{module}"), name)
    raise AttributeError(f"module 'momentbench' has no attribute {name!r}")
