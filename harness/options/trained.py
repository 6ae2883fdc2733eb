"""The options of the commands that run a trained model: `evaluate`, `probe`, `export`, `predict` and `find`."""

from pathlib import Path
from typing import Any

from ..splits import TEST, VALIDATION
from .answers import MoreMetrics
from .base import InResults, NameOrPath, OnDevice, Options, Pairs, WithData, argument, option
from .tables import Including


class OfSeed(Options):
    seed: int | None = option(None, "Which of the row's seeds. Default: the one that did best on validation.")


class RerunOptions(MoreMetrics, OnDevice, WithData):
    name: NameOrPath = argument("NAME", "A finished sweep, or one of its rows.")
    overrides: dict[str, Any] = argument("KEY=VALUE", "What differs about the data, such as data.name.", {})
    split: str = option(TEST, "train, val, test, or another test split. One without labels gives no figures.")
    data: Path | None = option(None, "The data set's folder. Default: the sweep's own.")


class EvaluateOptions(OfSeed, RerunOptions):
    checkpoint: Path | None = option(None, "A checkpoint that the model's authors released. NAME is then a spec.")
    output: Path | None = option(None, "The file for the predictions. Default: in the sweep's folder.", metavar="FILE")


class ProbeOptions(RerunOptions):
    split: str = option(VALIDATION, "The split to perturb. A use of a test split is counted.")


class WithMovedData(InResults):
    data: Path | None = option(None, "The data set's folder, if it holds the word vectors and has moved.")


class ExportOptions(Including, WithMovedData):
    name: str = argument("NAME", "A finished sweep, or one of its rows, such as NAME:recipe.")
    output: Path = option(..., "A new or empty folder.", metavar="DIR")


class Trusting(Options):
    trust_code: bool = option(False, "Run the Python source that an export brings. It can do anything on this machine.")


class LoadOptions(Trusting, WithMovedData):
    name: NameOrPath = argument("NAME", "A finished sweep, one of its rows such as NAME:recipe, or an export's folder.")


class Asking(Options):
    top: int = option(5, "The most moments to give.", ge=1, le=1000)
    extras: Pairs = option(
        {}, "Each side input that the model ranks with, by its name.", "--extra", metavar="NAME=FILE"
    )
    anyway: bool = option(False, "Give the best moments even if the model says that none fits.")


class FindOptions(Asking, Trusting, InResults):
    video: Path = argument("VIDEO", "A video file, a folder of frames, a folder of videos, or a feature store.")
    sentence: str = argument("SENTENCE", "What to find.")
    model: Any = option(
        None,
        "A sweep, a row, an export, or what `load` gave. Default: the frames' likeness to the sentence.",
        metavar="NAME",
    )
    encoder: NameOrPath | None = option(
        None, "A Hugging Face model that reads pictures. Default: the model's own, or SigLIP.", metavar="MODEL"
    )
    stride: float | None = option(
        None, "The time from one picture to the next. Default: the model's own, or 1.", metavar="SECONDS"
    )
    fps: float | None = option(None, "For a folder of frames: how many of them make a second.")
    cache: Path | None = option(None, "Where features are kept. Default: ~/.cache/momentbench.")
