"""Our pruner: successive halving that allows for noise, and learns how far an early lead can be trusted."""

import math
from collections.abc import Sequence
from typing import Self

import optuna
from optuna.trial import FrozenTrial

from .observed import EPOCHS, FIXED_MEASURES, Observed, SearchSettings, is_ruled_out, second_score, typical_jitter
from .optuna_trials import RECORD, observed, observed_trials
from .racing import is_out_of_the_race

LATEST = 0.7  # Past this share of its epochs, stopping a trial saves too little.
MARGIN = 0.5  # How far a trial may trail and still go on, in deviations of an epoch's score.

PILOT_SHARE = 0.5  # Trial 1 runs this far whatever it scores, so that two curves show what early epochs are worth.
FAR = 0.28  # A trial that has done this share of its epochs can show a comeback.
CLEAR = 2.0  # A lead counts from this many deviations of an epoch's score.
COMEBACK = 2.0  # A trial may trail by this many times what the best trial has been seen to make up,
MEMORY = 3.0  # until it has trained as long as that one had. If it may be a late starter, this many times as long,
LARGE = 0.2  # provided that the gap was at least this share of all that the best trial has gained.
GROUND = 0.15  # It may be a late starter while it has made less than this share of that gain,
CLOSING = 2.0  # or while it trails by no more than this many times
RECENT = 0.1  # what it has gained in this last share of its epochs.
GROWTH = 0.25  # Any trial may trail by this share of what the best trial has gained since the same point.
SHARES = [step / 20 for step in range(1, 15)]  # Where comebacks are looked for.


class RungPruner(optuna.pruners.BasePruner):
    """The pruner of a sweep. It stops a trial that trails by more than the study has seen any trial make up.

    It reads each `trial.report` as one epoch's score, and compares trials by their best epoch so far. It never prunes
    trial 0, or a trial that was enqueued.

    Args:
        epochs: How many times a full training reports.
        min_epochs: The first rung. By default it is a tenth of the epochs.
        reduction: One trial in this many passes a rung, and each rung is this many times as late as the last.

    Example:
        >>> study = optuna.create_study(direction="maximize", pruner=RungPruner(epochs=30, min_epochs=6))
    """

    def __init__(self, epochs: int, min_epochs: int | None = None, reduction: int = 3) -> None:
        if epochs < 1 or (min_epochs is not None and min_epochs < 1) or reduction < 2:
            raise ValueError("epochs and min_epochs must be at least 1, and reduction at least 2.")
        self.settings = SearchSettings({}, {EPOCHS: epochs}, min_epochs=min_epochs, reduction=reduction)

    @classmethod
    def of_sweep(cls, settings: SearchSettings) -> Self:
        """A sweep knows its constraints and its second objective before any trial has ended."""
        pruner = cls(settings.epochs())
        pruner.settings = settings
        return pruner

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        current = observed(trial, study.directions[0])
        others = [other for other in observed_trials(study, without=trial) if not other.earlier]
        if RECORD not in trial.user_attrs:  # In a user's own study the measures are constraints, which hold up to 0.
            others = [other for other in others if max(other.measures.values(), default=0) <= 0]
        return current.may_be_pruned and should_prune(current, others, self.settings)


def rungs(settings: SearchSettings) -> list[int]:
    """Return the epochs at which trials are compared."""
    found, rung = [], settings.first_rung
    while rung < settings.epochs():
        found.append(rung)
        rung *= settings.reduction
    return found


def should_prune(trial: Observed, others: Sequence[Observed], settings: SearchSettings) -> bool:
    """Whether a trial trails the best of those that reached its last rung by more than this sweep has seen made up.

    Trials are compared at the same share of their own epochs, since those may be searched.
    """
    if is_ruled_out(trial, settings.constraints):
        return True
    if trial.in_shares:
        rivals = [other for other in others if _competes(other, trial, settings)]
        return len(trial.curve) >= (settings.min_epochs or 0) and is_out_of_the_race(trial, rivals, settings.epochs())
    done = _share_done(trial, settings)
    passed = [share for rung in rungs(settings) if (share := rung / settings.epochs()) <= done]
    if not passed or done > LATEST or (trial.number == 1 and done < PILOT_SHARE):
        return False
    reached = [other for other in others if _share_done(other, settings) >= passed[-1]]
    rivals = [other for other in reached if math.isfinite(other.value) and _competes(other, trial, settings)]
    places = max(1, (len(rivals) + 1) // settings.reduction)
    bar = max(_last_place(rivals, places, share, settings) for share in (passed[-1], done))
    if (deficit := bar - trial.value - MARGIN * typical_jitter(rivals)) <= 0 or bar == -math.inf:
        return False
    best = max(rivals, key=lambda rival: rival.value)
    if deficit <= GROWTH * (best.value - _score_at(best, done, settings)):
        return False
    return deficit > _leeway(_comebacks([*rivals, trial], settings), trial, best, settings)


def without_hasty_verdicts(trials: Sequence[Observed], settings: SearchSettings) -> list[Observed]:
    """Leave out the trials that were pruned for a gap which another has since made up. They would mislead a sampler."""
    is_learning = settings.pruner == "learning" and not any(trial.in_shares for trial in trials)
    if not is_learning or not (comebacks := _comebacks(trials, settings)):
        return list(trials)
    best = max(trials, key=lambda trial: trial.value)

    def was_hasty(trial: Observed) -> bool:
        deficit = _score_at(best, _share_done(trial, settings), settings) - trial.value
        return trial.state == "pruned" and 0 < deficit < _leeway(comebacks, trial, best, settings)

    return [trial for trial in trials if not was_hasty(trial)]


def _leeway(comebacks: dict[float, float], trial: Observed, best: Observed, settings: SearchSettings) -> float:
    """Return how far a trial may trail, by the comebacks that still count for it."""
    done, large = _share_done(trial, settings), LARGE * (best.value - best.best_so_far[0])
    memory = MEMORY if _may_be_late(trial, best, settings) else 1

    def still_counts(share: float, gap: float) -> bool:
        return share >= done / (memory if gap >= large else 1) - SHARES[0] / 2

    return COMEBACK * max((gap for share, gap in comebacks.items() if still_counts(share, gap)), default=0.0)


def _may_be_late(trial: Observed, best: Observed, settings: SearchSettings) -> bool:
    """Whether it has yet to take off, or is catching up fast. One that has risen and levelled off is just worse."""
    done, start = _share_done(trial, settings), best.best_so_far[0]
    recent_gain = trial.value - _score_at(trial, done - RECENT, settings)
    is_closing = CLOSING * recent_gain >= _score_at(best, done, settings) - trial.value
    return is_closing or trial.value - start < GROUND * (best.value - start)


def _share_done(trial: Observed, settings: SearchSettings) -> float:
    return 1.0 if trial.state == "complete" else len(trial.curve) / settings.epochs(trial.params)


def _score_at(trial: Observed, share: float, settings: SearchSettings) -> float:
    """Return the trial's best score once it had done this share of its epochs, or its latest if it has done less."""
    epoch = math.ceil(share * settings.epochs(trial.params) - 1e-9)
    return trial.best_so_far[max(1, min(epoch, len(trial.curve))) - 1]


def _last_place(rivals: Sequence[Observed], places: int, share: float, settings: SearchSettings) -> float:
    """Return the score that takes the last of so many places at this share, or -inf if too few have come so far."""
    scores = [_score_at(rival, share, settings) for rival in rivals if _share_done(rival, settings) >= share]
    return sorted(scores, reverse=True)[places - 1] if len(scores) >= places else -math.inf


def _comebacks(trials: Sequence[Observed], settings: SearchSettings) -> dict[float, float]:
    """Return, for each share of the training, how far the best trial trailed one that it later clearly passed."""
    far = [trial for trial in trials if _share_done(trial, settings) >= FAR and math.isfinite(trial.value)]
    if not far:
        return {}
    best, clear = max(far, key=lambda trial: trial.value), CLEAR * typical_jitter(far)
    found: dict[float, float] = {}
    for other in far:
        end = min(_share_done(best, settings), _share_done(other, settings))
        if _score_at(best, end, settings) - _score_at(other, end, settings) <= clear:
            continue
        for share in (share for share in SHARES if share < end):
            gap = _score_at(other, share, settings) - _score_at(best, share, settings)
            if found.get(share, clear) < gap < math.inf:
                found[share] = gap
    return found


def _competes(other: Observed, trial: Observed, settings: SearchSettings) -> bool:
    """A trial need not keep up with one that cannot win, or with one that is worse on the second objective."""
    if other.repeats is not None or (settings.constraints and is_ruled_out(other, settings.constraints)):
        return False
    second = settings.second_objective
    if second and second[0] in FIXED_MEASURES:
        return second_score(other, second) >= second_score(trial, second)
    return True
