"""The `data` section of a spec."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    StringConstraints,
    model_serializer,
    model_validator,
)

from momentbench.models.base import ExtraBy, Supervision

from ..benchmarks.catalog import BUILT_IN
from ..errors import UserError
from ..readers.spreadsheet import checked_columns
from ..settings import Settings

# Where files lie may change under a sweep; their content, which is fingerprinted, may not.
PATH_KEYS = ("features", "vectors", "query_features", "text_encoder", "videos")
BENCHMARK_KEYS = ("name", "tests", "folds", "protocol", "columns", "fps")  # Rows that differ in these do not compare.
FEATURE_KEYS = ("features", "streams", "layout", "thin", "stride", "pad", "fit", "odd_features", "videos")
# These settle doubts, so a sweep may gain them when it resumes. Its fingerprints show if they change what it reads.
SETTLING_KEYS = ("layout", "fit", "odd_features", "lengths", "overlap", "unseen", "tests")
MAX_FOLDS = 20

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


ExtraName = Annotated[str, StringConstraints(pattern=r"^\w{1,60}$")]


def _without_nulls(value: Any) -> Any:
    return {name: own for name, own in value.items() if own is not None} if isinstance(value, dict) else value or {}


class Extra(BaseModel):
    """A side input."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    path: str
    by: ExtraBy
    training_only: bool = False


class FeatureConfig(BaseModel):
    """Where one data set's inputs lie, and how they are read."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # A kind that the data set has (c3d, vgg, i3d), or a file or folder. A list of them is joined.
    features: str | tuple[str, ...] | None = None
    streams: Names = ()  # Which of each video's arrays to read, such as rgb and flow.
    layout: Literal["time_first", "frames_first", "channels_first"] | None = None  # The first two are the default.
    thin: int = Field(1, ge=1, le=1000)  # One stored row in this many is read.
    stride: PositiveFloat | None = None  # Seconds from one row that is read to the next.
    pad: bool = True  # Whether missing rows are zeros. If not, a video ends with the shortest of its streams.
    # Accepts rows that do not fit their video's length: "spread" over it, or at a stride "cut" to it or padded.
    fit: Literal["spread", "cut"] | None = None
    odd_features: Literal["keep"] | None = None  # Accepts videos that are all zeros, or have another scale.
    query_features: str | None = None  # A folder of qid<ID>.npz, in place of word vectors.
    # A table's headings.
    columns: Annotated[dict[str, str], BeforeValidator(_without_nulls), AfterValidator(checked_columns)] = {}
    fps: PositiveFloat | None = None  # Of a table's frame numbers and time codes.

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class AlsoTrain(FeatureConfig):
    """Another data set, whose training split is learnt from too."""

    name: str = "custom"
    folder: str | None = None  # By default, the usual one of the data set that `name` says.
    weight: float = Field(1.0, gt=0, le=1000)  # How often an epoch shows each of its queries, on average.
    extras: dict[str, str] = {}  # Its own paths for `data.extras`, where they differ.

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given.lower()} if given.lower() in BUILT_IN else {"folder": given}
        return given

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A stored trial is known by its settings, and so must not change when this class gains one."""
        fields = type(self).model_fields
        return {key: value for key, value in dump(self).items() if getattr(self, key) != fields[key].default}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value or []


class DataConfig(FeatureConfig):
    name: str  # A benchmark of ours, or module:Class.
    vectors: str | None = None  # A GloVe text file, in place of spaCy's vectors.
    # A Hugging Face model, as NAME, NAME@REVISION or a folder, in place of word vectors.
    text_encoder: str | None = None
    # Whether the features lie in the text encoder's space. Unset, they do if `extract` made them with that encoder.
    shared_space: bool | None = None
    tests: Names | None = None  # The report splits' files, without their suffix.
    folds: int | None = Field(None, ge=2, le=MAX_FOLDS)  # Cross-validate over the training and validation videos.
    protocol: str | None = None  # One of the benchmark's.
    supervision: Supervision = "full"
    glance_seed: int = 0
    blind: bool = False
    lengths: Literal["recorded", "labels"] | None = None  # Which wins, where a table and `extract` disagree.
    overlap: Literal["refuse", "drop"] = "refuse"  # What becomes of training videos that are also scored.
    unseen: bool = False  # The user's word that weights with no record of their data have not seen this data set.
    extras: Annotated[dict[ExtraName, Extra], BeforeValidator(_without_nulls)] = {}
    fraction: float = Field(1.0, gt=0, le=1)  # Of the training videos.
    fraction_seed: int = 0
    also_train: Annotated[tuple[AlsoTrain, ...], BeforeValidator(_as_list)] = ()
    videos: str | None = None  # The folder of video files, by default videos/ in the data set's.

    _reads: str = PrivateAttr("features")

    @property
    def reads(self) -> str:
        """What is read beside the labels: "features", "videos" or "nothing". The system decides that, and no spec."""
        return self._reads

    def reading(self, what: str) -> Self:
        copy = self.model_copy()
        copy._reads = what
        return copy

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


def without_paths(settings: Settings) -> Settings:
    """Keep the settings that say what is read, and not those that say where it lies."""
    kept = {key: value for key, value in settings.items() if key.removeprefix("data.") not in PATH_KEYS}
    if extras := kept.get("data.extras"):
        kept["data.extras"] = {name: _without(own, ["path"]) for name, own in extras.items()}
    if others := kept.get("data.also_train"):
        kept["data.also_train"] = [_without(own, ["folder", "extras", *PATH_KEYS]) for own in others]
    return kept


def _without(mapping: Settings, keys: list[str]) -> Settings:
    return {key: value for key, value in mapping.items() if key not in keys}


def locate(key: str, value: str, folder: Path) -> Path:
    """A path from a spec: within the data set's folder, or else as given."""
    for path in (folder / value, Path(value).expanduser()):
        if path.exists():
            return path
    raise UserError(f"data.{key}: {value} is neither in {folder} nor a path that exists.")
