"""The `rungs` pruner: successive halving that allows for noise, and decides from the curves alone."""

from collections.abc import Sequence

from .observed import FIXED_MEASURES, Observed, SearchSettings, is_ruled_out, second_score, typical_jitter

LATEST = 0.7  # Past this share of its epochs, stopping a trial saves too little.
MARGIN = 0.5  # How far a trial may trail and still go on, in deviations of an epoch's score.


def rungs(settings: SearchSettings) -> list[int]:
    """The epochs at which trials are compared."""
    found, rung = [], settings.first_rung
    while rung < settings.epochs():
        found.append(rung)
        rung *= settings.reduction
    return found


def should_prune(trial: Observed, others: Sequence[Observed], settings: SearchSettings) -> bool:
    """Whether a trial is clearly behind the best of those that reached its last rung.

    It is asked again after every epoch, so a trial that passed a rung for want of rivals stops once they arrive.
    """
    if is_ruled_out(trial, settings.constraints):
        return True
    done = len(trial.curve)
    passed = [rung for rung in rungs(settings) if rung <= done]
    if not passed or done > LATEST * settings.epochs(trial.params):
        return False
    rung = passed[-1]
    rivals = [other for other in others if len(other.curve) >= rung and _competes(other, trial, settings)]
    places = max(1, (len(rivals) + 1) // settings.reduction)
    if len(rivals) < places:
        return False
    last_place = sorted((rival.best_so_far[rung - 1] for rival in rivals), reverse=True)[places - 1]
    if trial.value >= last_place:
        return False
    return trial.value < last_place - MARGIN * typical_jitter(rivals)


def _competes(other: Observed, trial: Observed, settings: SearchSettings) -> bool:
    """A trial need not keep up with one that cannot win, or with one that is worse on the second objective."""
    if other.repeats is not None or (settings.constraints and is_ruled_out(other, settings.constraints)):
        return False
    second = settings.second_objective
    if second and second[0] in FIXED_MEASURES:
        return second_score(other, second) >= second_score(trial, second)
    return True
