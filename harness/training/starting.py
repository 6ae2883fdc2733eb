"""Loading the weights of `train.init_from` into a model that may differ from the one that learnt them."""

from momentbench.models.base import Model

from ..errors import first_few
from .folds import Weights


def load_start(model: Model, start: Weights, name: str) -> str | None:
    """Load those that have the same name and shape. Returns what the user should know of the rest."""
    own = model.state_dict()
    shared = [key for key in own if key in start]
    fitting = {key: start[key] for key in shared if getattr(own[key], "shape", ()) == getattr(start[key], "shape", ())}
    if not fitting:
        raise ValueError(f"none of the weights of {name} fits it. Those are {first_few(start, 3) or 'none'}")
    model.load_state_dict(own | fitting)
    left_out = {
        "Of another shape, so not loaded": [key for key in shared if key not in fitting],
        "Not among them": [key for key in own if key not in start],
        "Not in this model": [key for key in start if key not in own],
    }
    details = [f"{cause}: {first_few(keys, 12)}." for cause, keys in left_out.items() if keys]
    if not details:
        return None
    return " ".join([f"{len(fitting)} of the model's {len(own)} tensors start from those of {name}.", *details])
