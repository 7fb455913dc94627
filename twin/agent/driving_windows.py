"""What stands in for episodes in a cell that has none, so that a probation can end."""

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import EpisodeEnded

WINDOW_SECONDS = 10.0
_BY_THE_POLICY = (Code.COLLISION, Code.UNEXPECTED_LOAD, Code.NOT_FOLLOWING)


class DrivingWindows:
    """One succeeds when the policy has driven through it at full speed, and fails if it runs into something."""

    def __init__(self) -> None:
        self._began: float | None = None

    def follow(self, now: float, reason: Event | None, *, driving: bool) -> EpisodeEnded | None:
        """The window that has just ended, if it counts. ``reason`` is that of the robot's mode."""
        began = self._began
        if began is None or not driving:
            self._began = now if driving else None
            if began is None or reason is None or reason.code not in _BY_THE_POLICY:
                return None
            return _ended(now, began, success=False)
        if now - began < WINDOW_SECONDS:
            return None
        self._began = now
        return _ended(now, began, success=True)


def _ended(now: float, began: float, *, success: bool) -> EpisodeEnded:
    return EpisodeEnded(now, 0, "", now - began, {"undisturbed": success})
