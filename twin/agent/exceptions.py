"""The ways in which an event cuts the agent's work short."""

from twindeck.comms.events import Code, Event
from twindeck.twin.errors import InputError


class DrivingFault(Exception):
    """Whoever drives cannot go on. The event's effect says what follows."""

    def __init__(self, event: Event) -> None:
        super().__init__(str(event))
        self.event = event


class TrialError(InputError):
    """A trial in the twin cannot go on, for a reason that says nothing of its policy."""


class Refusal(InputError):
    """A request is not carried out."""

    def __init__(self, event: Event) -> None:
        super().__init__(str(event))
        self.event = event


def refusal_for(error: InputError | OSError) -> Event:
    return error.event if isinstance(error, Refusal) else Code.BAD_REQUEST(error)
