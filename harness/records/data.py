"""The record of a row's data: the benchmark that it is scored on, and what its model read."""

from ..evaluation.average_precision import HIGHLIGHT_METRICS
from ..splits import VALIDATION, Role, splits_with
from .base import Part

CAPTIONS = "captions"  # The kind of features that are made from timed text.
VIDEOS = "videos"  # It stands for the kind of features where a system looks at the video files themselves.

SplitKey = tuple[str, int, str, str, str, int]


class SplitInfo(Part):
    role: Role
    queries: int
    labelled: bool = True
    # Hashes of content. An empty one is not known.
    fingerprint: str = ""  # Of its queries and, unless it is trained on, their labels.
    grades: str = ""  # Of its saliency labels.
    features: str = ""  # Of its videos' features.


class Extraction(Part):
    """How `extract` made one stream of features from video files."""

    encoder: str  # NAME@REVISION+READING
    stride: float


class DataInfo(Part):
    name: str  # As in a spec.
    label: str  # As shown: for `custom`, the folder's name.
    synthetic: bool
    protocol: str
    protocol_version: int
    ties: str = "hit"
    headline: list[str] = []
    metrics: dict[str, str | None] = {}  # Beside the protocol's. A function's comes with the hash of what it computes.
    features: str  # Their kinds, joined by "+".
    features_fingerprint: str = ""  # Of all its videos.
    feature_size: int
    splits: dict[str, SplitInfo]
    # Of all its sentences, its evaluation labels, its features and its protocol. Rows that differ in it may compare.
    benchmark: str
    note: str
    folds: int | None = None  # Validation is then cross-validation over the training and validation videos.
    extracted: list[Extraction] = []  # Empty unless all the streams were made so.

    @property
    def title(self) -> str:
        return f"{self.label} (synthetic)" if self.synthetic else self.label

    @property
    def benchmark_title(self) -> str:
        """Without a word on the features."""
        return self.model_copy(update={"label": self.label.removesuffix(label_suffix(self.features))}).title

    @property
    def uses_captions(self) -> bool:
        return any(kind.startswith(CAPTIONS) for kind in self.features.split("+"))

    def other_features(self, learnt: "DataInfo") -> str | None:
        """A doubt, if a model has learnt from another kind. They may have the same size, and then only names tell."""
        if self.extracted and learnt.extracted:
            ours, theirs = (" and ".join(each.encoder for each in data.extracted) for data in (self, learnt))
        elif "custom" in (self.name, learnt.name):
            return None
        else:
            ours, theirs = self.features, learnt.features
        return None if ours == theirs else f"the model learnt from {theirs} features, and these are {ours}."

    def key(self, split: str) -> SplitKey:
        """Two rows of the boards compare on a split if, and only if, they share it."""
        folds = self.folds if split == self.select_split else None
        return self.protocol, self.protocol_version, self.ties, split, self.splits[split].fingerprint, folds or 0

    def content_key(self, split: str) -> tuple[object, ...]:
        """Return a key for a split's queries, labels and role that does not depend on its file's name."""
        protocol, version, ties, _, fingerprint, folds = self.key(split)
        return protocol, version, ties, self.splits[split].role, fingerprint, folds

    def definition(self, metric: str, split: str) -> str | None:
        """What a metric rests on besides the key. Rows compare in it unless both have one, and the two differ."""
        return (self.splits[split].grades if metric in HIGHLIGHT_METRICS else self.metrics.get(metric)) or None

    @property
    def select_split(self) -> str:
        return next(iter(self._splits_with(Role.SELECT)), VALIDATION)

    @property
    def report_splits(self) -> list[str]:
        """The names of the test splits that have labels."""
        return [name for name in self._splits_with(Role.REPORT) if self.splits[name].labelled]

    @property
    def withheld_splits(self) -> list[str]:
        """The report splits that get predictions and no scores."""
        return [name for name in self._splits_with(Role.REPORT) if not self.splits[name].labelled]

    def described(self, splits: list[str]) -> str:
        """As a table's title has them."""
        if splits != [self.select_split]:
            return f"{' and '.join(splits)} split{'s' if len(splits) > 1 else ''}"
        return f"{self.folds}-fold cross-validation" if self.folds else "validation split"

    def _splits_with(self, role: Role) -> list[str]:
        return splits_with(role, {name: split.role for name, split in self.splits.items()})


def label_suffix(features: str) -> str:
    """What a data set's label adds, so that a result from captions is never taken for one from its own features."""
    if features == CAPTIONS:
        return f"_{CAPTIONS}"
    return f"_with_{CAPTIONS}" if CAPTIONS in features.split("+") else ""
