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
        self._open: EpisodeStarted | None = None
        """The episode that runs, and has not been held."""

    def follow(self, message: Streamed) -> None:
        if isinstance(message, EpisodeStarted):
            self._open = message
        elif isinstance(message, EpisodeEnded):
            self._open = None

    def hold(self, warning: ReportWarning, now: float, changed_at: float) -> None:
        """Raises if it does not. Both times are on the data clock: the second is the last change of mode or policy."""
        if (objection := self._objection(warning, now, changed_at)) is not None:
            raise Refusal(objection)
        self._open = None
        self._supervisor.fault(Code.LIKELY_TO_FAIL(warning.why))

    def _objection(self, warning: ReportWarning, now: float, changed_at: float) -> Event | None:
        episode = self._open
        if not self._wanted:
            return Code.HOLDS_ON_NO_WARNING()
        if self._supervisor.mode != "policy":
            return Code.POLICY_NOT_DRIVING()
        if episode is None or episode.number != warning.episode or warning.sensed < max(episode.time, changed_at):
            return Code.WARNING_OUTDATED()
        if expired(warning.sensed, now, STALE_SECONDS):
            return Code.EXPIRED_S(STALE_SECONDS)
        return None
