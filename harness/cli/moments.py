"""predict and find."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from . import common

if TYPE_CHECKING:
    from ..api.trained import Moment

Sentence = Annotated[str, Argument(help="What to find.")]
Top = Annotated[int, Option(min=1, max=1000, help="How many moments.")]


def predict(
    name: Annotated[
        str, Argument(metavar="NAME", help="A finished sweep, a row (NAME:recipe), or an export's folder.")
    ],
    sentence: Sentence,
    features: Annotated[
        list[Path], Option(help="The video's features: .npy, .npz, .pt or HDF5. Repeat it for joined ones.")
    ],
    duration: Annotated[float, Option(help="The video's length in seconds.")],
    video: Annotated[str | None, Option(help="The video's id, if the file holds several.")] = None,
    top: Top = 5,
    query_features: Annotated[Path | None, Option(help="The sentence's .npz, for a model trained on such.")] = None,
    as_json: common.Json = False,
    data: common.MovedData = None,
    trust_code: common.TrustCode = False,
    results: common.Results = common.RESULTS,
) -> None:
    """Find a sentence's moments in a video with a trained model."""
    from ..api.trained import TrainedModel

    model = TrainedModel(name, results, data, trust_code)
    _print(model.predict(features, duration, sentence, top, video=video, query_features=query_features), as_json)


def find(
    video: Annotated[Path, Argument(help="A video file.")],
    sentence: Sentence,
    model: Annotated[
        str | None, Option(metavar="NAME", help="A sweep, a row or an export. Default: a rule with no training.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="MODEL", help="A Hugging Face model. Default: the model's own, or SigLIP.")
    ] = None,
    stride: Annotated[
        float | None, Option(metavar="SECONDS", help="From one picture to the next. Default: the model's own, or 1.")
    ] = None,
    top: Top = 5,
    as_json: common.Json = False,
    cache: Annotated[Path | None, Option(help="Where features are kept. Default: ~/.cache/momentbench.")] = None,
    trust_code: common.TrustCode = False,
    results: common.Results = common.RESULTS,
) -> None:
    """Find a sentence's moments in a video file."""
    from ..api import finding
    from ..api.trained import TrainedModel

    trained = None if model is None else TrainedModel(model, results, trust_code=trust_code)
    _print(finding.find(video, sentence, top, model=trained, encoder=encoder, stride=stride, cache=cache), as_json)


def _print(moments: list["Moment"], as_json: bool) -> None:
    if as_json:
        common.print_json([moment._asdict() for moment in moments])
    else:
        print("\n".join(f"{m.start:8.2f} s to {m.end:8.2f} s   score {m.score:.3f}" for m in moments))
