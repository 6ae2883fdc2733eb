"""Whether to train a contender again on another seed, in place of a new trial."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from .encoding import Encoding
from .objective_model import ObjectiveModel
from .observed import Observed

FINALISTS = 8
_DRAWS = ndtri((np.arange(101) + 0.5) / 101)  # Evenly likely values of a standard normal.


def worth_repeating(
    model: ObjectiveModel, encoding: Encoding, contenders: Sequence[Observed], candidate: np.ndarray
) -> Observed | None:
    """The contender of which one more score would improve the choice of a winner most. None if the candidate's would.

    That improvement is the knowledge gradient (Frazier et al., 2009): how much the best estimate is expected to rise.
    `candidate` holds the model's inputs for the best new trial, as (1, features).
    """
    if len(contenders) < 2:
        return None
    estimates = model.predict(encoding.inputs_of(contenders))[0]
    finalists = [contenders[index] for index in np.argsort(-estimates)[:FINALISTS]]
    inputs = np.vstack([encoding.inputs_of(finalists), candidate])
    means, shifts = model.predict(inputs)[0], model.shifts(inputs)
    # The candidate can win only if it is trained.
    after_repeat = [_expected_best(means[:-1], shifts[:-1, index]) for index in range(len(finalists))]
    after_candidate = _expected_best(means, shifts[:, -1])
    return finalists[int(np.argmax(after_repeat))] if max(after_repeat) > after_candidate else None


def _expected_best(means: np.ndarray, shifts: np.ndarray) -> float:
    return float((means + _DRAWS[:, None] * shifts).max(1).mean())
