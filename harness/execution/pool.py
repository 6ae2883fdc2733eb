"""The workers of one Tune run, shared by one sweep or by all those of a suite."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ray.tune.search import Searcher

from ..errors import SweepFailed
from .bridge import Bridge
from .coordinator import OnEnd
from .jobs import Report


class Pool:
    """A free worker goes to the sweep that has the fewest, and among those to the first."""

    def __init__(self, bridges: list[Bridge], parallel: int | None, on_end: OnEnd) -> None:
        self.bridges, self.parallel, self.on_end = bridges, parallel, on_end
        self.request = bridges[0].setting.request
        self.error: Exception | None = None
        self._unfinished = list(bridges)
        self._owners: dict[str, Bridge] = {}  # By Tune's id.

    def __reduce__(self) -> tuple[Any, ...]:
        """Tune pickles its searcher, scheduler and callbacks. Their state is the sweeps' folders."""
        return object, ()

    def suggest(self, tune_id: str) -> Any:
        if sum(bridge.running for bridge in self.bridges) >= self._limit():
            return None
        for bridge in sorted(self._unfinished, key=lambda bridge: bridge.running):
            with self._ending_on_failure(bridge):
                if config := bridge.suggest(tune_id):
                    self._owners[tune_id] = bridge
                    return config
            if bridge in self._unfinished and not bridge.running:
                self._end(bridge, None)
        return None if self._unfinished else Searcher.FINISHED

    def _limit(self) -> int:
        """As many as fit, since a trial that waits was chosen on old news. One more shows an autoscaler demand."""
        slots = min(bridge.slots() for bridge in self._unfinished or self.bridges)
        wanted = slots - sum(bridge.parked for bridge in self.bridges)
        if self.bridges[0].setting.relay:
            wanted += 1
        caps = [self.parallel, *(bridge.room for bridge in self._unfinished)]
        return max(1, min([wanted, *(cap for cap in caps if cap)]))

    def is_over(self, tune_id: str, report: Report) -> bool:
        bridge = self._owners[tune_id]
        if bridge in self._unfinished:
            with self._ending_on_failure(bridge):
                if not bridge.is_over(tune_id, report):
                    return False
        self._owners.pop(tune_id).forget(tune_id)
        return True

    def stalled(self) -> list[str]:
        """The Tune trials whose workers are to be ended now."""
        return [tune_id for bridge in self.bridges for tune_id in bridge.stalled()]

    def lost(self, tune_id: str, error: str) -> None:
        if (bridge := self._owners.pop(tune_id, None)) is None:
            return
        if bridge in self._unfinished:
            with self._ending_on_failure(bridge):
                bridge.lost(tune_id, error)
        bridge.forget(tune_id)

    @contextmanager
    def _ending_on_failure(self, bridge: Bridge) -> Iterator[None]:
        """A sweep whose trials all fail ends alone. Those of its trials that still run stop at their next report."""
        try:
            yield
        except SweepFailed as failure:
            self._end(bridge, failure)

    def _end(self, bridge: Bridge, failure: SweepFailed | None) -> None:
        self._unfinished.remove(bridge)
        self.on_end(bridge.coordinator, failure)
