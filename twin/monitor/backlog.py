"""What a monitor has received and not worked through. One that has fallen behind must still answer and report."""

import math
from collections import deque

from twindeck.comms.messages import Picture, Received, Sample

SLICE_SECONDS = 0.5
"""Of the stream, which is more than a monitor that keeps up ever gets at once."""
_MOST_PICTURES = 1000


class Backlog:
    """Pictures have a socket of their own. While it is behind, each waits for the samples of its time."""

    def __init__(self) -> None:
        self._messages: deque[Received] = deque()
        self._pictures: list[Picture] = []
        self._behind = False

    def __bool__(self) -> bool:
        """Whether there is more than pictures."""
        return bool(self._messages)

    def add(self, messages: list[Received]) -> None:
        self._messages += [each for each in messages if not isinstance(each, Picture)]
        self._pictures += [each for each in messages if isinstance(each, Picture)]
        self._behind = False

    def take(self, seconds: float = SLICE_SECONDS) -> list[Received]:
        """The oldest messages, over so many seconds of the robot's clock."""
        taken: list[Received] = []
        first = newest = math.nan
        while self._messages and not newest - first > seconds:
            taken.append(message := self._messages.popleft())
            if isinstance(message, Sample):
                newest = message.time
                first = newest if math.isnan(first) else first
        self._behind |= bool(self._messages)
        may_wait = self._behind and seconds < math.inf and len(self._pictures) < _MOST_PICTURES
        due = newest if may_wait else math.inf
        taken += [each for each in self._pictures if not each.time > due]
        self._pictures = [each for each in self._pictures if each.time > due]
        return taken
