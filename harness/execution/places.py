"""Telling a bad node or GPU from bad trials, so that it cannot fail one trial after another."""

from collections import Counter

from .jobs import Place

STRIKES = 3  # Different trials that must fail in a row in one place.


class Places:
    """A place is barred when trials keep failing there. They then run elsewhere, which shows who was at fault."""

    def __init__(self) -> None:
        self.barred: dict[Place, set[str]] = {}  # With the trials that failed there, and have not failed elsewhere.
        self._streaks: dict[Place, set[str]] = {}
        self._moved: set[str] = set()
        self._counts: dict[str, int] = {}

    def recount(self, counts: dict[str, int]) -> None:
        """`counts` has the number of places on each live node. If only barred ones are left, they are used."""
        self._counts = counts
        if self._open() <= 0:
            self.barred.clear()

    def succeeded(self, place: Place) -> None:
        self._streaks.pop(place, None)

    def failed(self, place: Place, trial: str) -> set[str]:
        """The trials that deserve another run elsewhere."""
        if place in self.barred:
            self.barred[place].add(trial)
            self._moved.add(trial)
            return {trial}
        if trial in self._moved:
            self._clear_of(trial)
            return set()
        streak = self._streaks.setdefault(place, set())
        streak.add(trial)
        if len(streak) < STRIKES or self._open() < 2:
            return set()
        self.barred[place] = self._streaks.pop(place)
        self._moved |= streak
        return set(streak)

    def _clear_of(self, trial: str) -> None:
        for place, trials in list(self.barred.items()):
            trials.discard(trial)
            if not trials:
                del self.barred[place]

    def _open(self) -> int:
        barred = Counter(place.node for place in self.barred)
        return sum(count - barred[node] for node, count in self._counts.items())
