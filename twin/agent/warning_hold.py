"""Whether the robot holds on a warning from its monitor."""

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Streamed
from twindeck.comms.requests import ReportWarning
from twindeck.twin.agent.exceptions import Refusal
from twindeck.twin.agent.supervisor import Supervisor, expired
from twindeck.twin.spec.cell import Cell

STALE_SECONDS = 1.5


class WarningHold:
    """Once in an episode at most: whoever presses Run after that has seen the warning."""

    def __init__(self, cell: Cell, supervisor: Supervisor) -> None:
        self._wanted = cell.of_warning.hold
        self._supervisor = supervisor
        self._number = 1
        """Of the episode that runs, or else of the next."""
        self._running = False
        self._held: int | None = None

    def follow(self, message: Streamed) -> None:
        if isinstance(message, EpisodeStarted):
            self._number = message.number
            self._running = True
        elif isinstance(message, EpisodeEnded):
            self._number = message.number + 1
            self._running = False

    def hold(self, warning: ReportWarning, now: float, changed_at: float) -> bool:
        """Returns whether that cuts an episode short, and raises if it does not hold.

        Times are on the data clock. The mode or the policy last changed at ``changed_at``.
        """
        if (objection := self._objection(warning, now, changed_at)) is not None:
            raise Refusal(objection)
        self._held = self._number
        self._supervisor.fault(Code.LIKELY_TO_FAIL(warning.why))
        return self._running

    def _objection(self, warning: ReportWarning, now: float, changed_at: float) -> Event | None:
        if not self._wanted:
            return Code.HOLDS_ON_NO_WARNING()
        if self._supervisor.mode != "policy":
            return Code.POLICY_NOT_DRIVING()
        if warning.episode != self._number or self._held == self._number or warning.sensed < changed_at:
            return Code.WARNING_OUTDATED()
        if expired(warning.sensed, now, STALE_SECONDS):
            return Code.EXPIRED_S(STALE_SECONDS)
        return None
