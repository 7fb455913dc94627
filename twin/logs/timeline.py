"""One forward-running time for a stream whose own clock may restart."""

from collections.abc import Callable
from functools import partial
from operator import add

from twindeck.comms.messages import Description

JUMP_SECONDS = 0.5
"""A clock that goes back by more than this has restarted. Less is a sample out of order."""
GAP_SECONDS = 1.5
"""No twin is run across a longer silence."""


class Timeline:
    """The robot's own time until it first restarts. Each later stretch is put after a gap."""

    def __init__(self) -> None:
        self.epoch: float | None = None
        """Unix time at this timeline's zero, if known."""
        self._session: str | None = None
        self._offset = 0.0
        self._latest: float | None = None
        self._restarted: Description | None = None

    def describe(self, description: Description) -> None:
        if self._latest is None and (description.timeline or description.session != self._session):
            self.epoch, self._offset = description.timeline or (description.epoch, 0.0)
        elif description.session != self._session:
            self._restarted = description
        self._session = description.session

    @property
    def state(self) -> tuple[float | None, float]:
        """What a description must carry, for another timeline to go on from here."""
        return self.epoch, self._offset

    def restarts_at(self, time: float) -> bool:
        latest = self._latest
        return latest is not None and (self._restarted is not None or time + self._offset < latest - JUMP_SECONDS)

    def advance(self, time: float) -> float:
        """Where a sample with the robot's ``time`` belongs."""
        if self._latest is not None and self.restarts_at(time):
            self._offset = self._latest + 2 * GAP_SECONDS - time
            if self._restarted and self._restarted.epoch is not None and self.epoch is not None:
                self._offset = max(self._restarted.epoch - self.epoch, self._latest + 0.1 - time)
            self._restarted = None
        placed = time + self._offset
        if self._latest is None or placed > self._latest:
            self._latest = placed
        return placed

    def place(self, time: float) -> float:
        """Where any other message belongs."""
        return self.placing(time)

    @property
    def placing(self) -> Callable[[float], float]:
        """``place`` as it is now, whatever comes later."""
        if self._restarted and self._latest is not None:
            return partial(_at, self._latest)
        return partial(add, self._offset)


def _at(moment: float, _: float) -> float:
    return moment
