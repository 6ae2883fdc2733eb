"""How each kind of a search's trials looks, in every chart."""

from dataclasses import dataclass
from typing import NamedTuple

from ...records.training import State
from ...records.trials import Trial
from ...settings import short_settings
from ..charts.model import BLUE, GREEN, GREY, ORANGE, PALE_BLUE, RED, Mark, Series, Symbol

WINNER, RECIPE, BOTH, UNFINISHED = "winner", "recipe", "winner = recipe", "unfinished"


class Look(NamedTuple):
    colour: str
    symbol: Symbol
    stands_out: bool = False


LOOKS = {  # In the order of drawing.
    State.PRUNED.value: Look(GREY, Symbol.CROSS),
    State.FAILED.value: Look(RED, Symbol.CROSS),
    UNFINISHED: Look(GREEN, Symbol.DOT),
    State.COMPLETE.value: Look(PALE_BLUE, Symbol.DOT),
    RECIPE: Look(ORANGE, Symbol.DIAMOND, stands_out=True),
    WINNER: Look(BLUE, Symbol.STAR, stands_out=True),
    BOTH: Look(BLUE, Symbol.STAR, stands_out=True),
}


@dataclass(frozen=True)
class TrialKinds:
    winner: int | None  # None while the search has not ended.

    def of(self, trial: Trial) -> str:
        if trial.number == self.winner:
            return BOTH if trial.number == 0 else WINNER
        if trial.number == 0:
            return RECIPE
        return trial.outcome.state.value if trial.outcome else UNFINISHED

    def grouped(self, trials: list[Trial]) -> dict[str, list[Trial]]:
        groups = {kind: [trial for trial in trials if self.of(trial) == kind] for kind in LOOKS}
        return {kind: own for kind, own in groups.items() if own}

    def points(self, trials: list[Trial], across: dict[int, object]) -> list[Series]:
        """The trials' objectives, against these values by their numbers."""
        series = []
        for kind, own in self.grouped([trial for trial in trials if trial.number in across]).items():
            x, y, look = [across[trial.number] for trial in own], [trial.value for trial in own], LOOKS[kind]
            notes = [trial_note(trial) for trial in own]
            series.append(Series(kind, Mark.POINTS, x, y, look.colour, notes=notes, symbol=look.symbol))
        return series


def trial_note(trial: Trial) -> str:
    return f"{trial.label}: {short_settings(trial.params)}".removesuffix(": ")
