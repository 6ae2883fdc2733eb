"""The record of an exported model: a folder that predicts on its own."""

from typing import Any

from ..plugins.reads import Reads
from ..settings import Settings
from .base import Record
from .data import DataInfo
from .rows import Figures
from .sweep import Code
from .trials import Proof

EXPORT, SPEC, EXPORTED_WEIGHTS, SOURCE, ENCODERS = "export.json", "spec.yaml", "weights.pt", "source", "encoders"


class Export(Record):
    row: str  # The name that it had.
    recipe: Settings  # Every setting. Word vectors and encoders that were files are named as they lie in this folder.
    settings: Settings  # Where the row differed from its sweep's recipe.
    objective: list[str]
    seed: int
    code: Code
    shape: dict[str, Any]  # The model's DataShape.
    dataset: DataInfo
    figures: dict[str, Figures]  # The row's, over all its seeds.
    proof: Proof | None = None
    reads: Reads = {}  # The other files that the model opens.
