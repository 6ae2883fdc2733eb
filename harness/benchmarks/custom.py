"""A user's own folder, in one of the usual layouts."""

from pathlib import Path

from ..evaluation.protocols import RECALL
from .base import Benchmark
from .qvhighlights import PRECISION
from .vue_tr import VUE_TR


class Custom(Benchmark):
    protocols = (RECALL, PRECISION, VUE_TR)

    def label(self, name: str, folder: Path) -> str:
        return folder.stem if folder.is_file() else folder.resolve().name or name
