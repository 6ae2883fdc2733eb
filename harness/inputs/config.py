"""The `data` section of a spec."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from momentbench.models.base import Supervision

from ..errors import UserError

# Where files lie may change under a sweep; their content, which is fingerprinted, may not.
PATH_KEYS = ("features", "vectors", "query_features", "text_encoder")
BENCHMARK_KEYS = ("name", "tests", "folds", "protocol")  # Rows that differ in these do not compare.
FEATURE_KEYS = ("features", "streams", "layout", "stride")
MAX_FOLDS = 20

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class DataConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str  # A benchmark of ours, or module:Class.
    # A kind that the data set has (c3d, vgg, i3d), or a file or folder. A list of them is joined.
    features: str | tuple[str, ...] | None = None
    streams: Names = ()  # Which of each video's arrays to read, such as rgb and flow.
    layout: Literal["frames_first", "channels_first"] = "frames_first"
    stride: PositiveFloat | None = None  # Seconds from one row of features to the next.
    vectors: str | None = None  # A GloVe text file, in place of spaCy's vectors.
    query_features: str | None = None  # A folder of qid<ID>.npz, in place of word vectors.
    text_encoder: str | None = None  # A Hugging Face model, as NAME, NAME@REVISION or a folder, in place of both.
    # Whether the features lie in the text encoder's space. Unset, they do if `extract` made them with that encoder.
    shared_space: bool | None = None
    tests: Names | None = None  # The report splits' files, without their suffix.
    folds: int | None = Field(None, ge=2, le=MAX_FOLDS)  # Cross-validate over the training and validation videos.
    protocol: str | None = None  # One of the benchmark's.
    supervision: Supervision = "full"
    glance_seed: int = 0
    blind: bool = False

    @model_validator(mode="after")
    def _one_kind_of_tokens(self) -> Self:
        if self.text_encoder and self.query_features:
            raise ValueError("text_encoder and query_features exclude each other. Set one of them to null")
        return self

    @property
    def feature_names(self) -> tuple[str, ...]:
        if isinstance(self.features, str):
            return (self.features,) if self.features else ()
        return self.features or ()


def locate(key: str, value: str, folder: Path) -> Path:
    """A path from a spec: within the data set's folder, or else as given."""
    for path in (folder / value, Path(value).expanduser()):
        if path.exists():
            return path
    raise UserError(f"data.{key}: {value} is neither in {folder} nor a path that exists.")
