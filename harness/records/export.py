"""The records of an exported model: a folder that predicts on its own, and that training can start from."""

from typing import Any

from ..plugins.reads import Reads
from ..settings import Settings
from .base import Record
from .data import DataInfo
from .rows import Ancestor, Figures
from .seen import Seen
from .sweep import Code
from .trials import Proof

START = "start.json"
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


class StartingPoint(Record):
    """It lies beside weights, in an export or in a sweep that started from them."""

    row: str  # The name that they had.
    dataset: DataInfo
    lineage: list[Ancestor]  # Their own sweep comes last.
    seen: Seen | None
