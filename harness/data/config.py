"""The `data` section of a spec."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from momentbench.models.base import Supervision

from ..errors import UserError

# Where files lie may change under a sweep; their content, which is fingerprinted, may not.
PATH_KEYS = ("features", "vectors", "query_features")


class DataConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    features: str | None = None  # A kind that the data set has (c3d, vgg, i3d), or a file or folder.
    vectors: str | None = None  # A GloVe text file, in place of spaCy's vectors.
    query_features: str | None = None  # A folder of qid<ID>.npz, in place of word vectors.
    protocol: Literal["recall", "official", "consensus"] | None = None
    supervision: Supervision = "full"
    glance_seed: int = 0
    blind: bool = False


def locate(key: str, value: str, folder: Path) -> Path:
    """A path from a spec: within the data set's folder, or else as given."""
    for path in (folder / value, Path(value).expanduser()):
        if path.exists():
            return path
    raise UserError(f"data.{key}: {value} is neither in {folder} nor a path that exists.")
