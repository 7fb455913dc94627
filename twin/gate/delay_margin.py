"""By how much a walker's commands can be late before its policy starts to fall."""

import math

from msgspec import Struct

from twindeck.comms.phrases import Phrase, phrase

STEP = 10  # ms
LONGEST = 320  # ms
TRIALS = 10
_FIRST = 40  # ms
_FEWEST_FALLS = 3  # a rare fall would put the limit elsewhere with each seed


class DelayMargin(Struct, frozen=True):
    """``falls`` has, for each extra delay (ms) that was tried, in how many of its trials the robot fell."""

    falls: dict[int, int] = {}
    trials: int = TRIALS

    @property
    def falls_from(self) -> int | None:
        return min((delay for delay, count in self.falls.items() if count >= _FEWEST_FALLS), default=None)

    @property
    def stands_to(self) -> int | None:
        return max((delay for delay, count in self.falls.items() if count < _FEWEST_FALLS), default=None)

    @property
    def next_delay(self) -> int | None:
        """It doubles until it falls, and then halves the gap. None once that is one step."""
        stands = -STEP if self.stands_to is None else self.stands_to
        if self.falls_from is None:
            return max(2 * stands, _FIRST) if stands < LONGEST else None
        middle = STEP * math.ceil((stands + self.falls_from) / 2 / STEP)
        return middle if middle < self.falls_from else None

    def after(self, delay: int, falls: int) -> "DelayMargin":
        return DelayMargin(dict(sorted((self.falls | {delay: falls}).items())), self.trials)

    def text(self, version: str) -> Phrase:
        if self.falls_from is None:
            return phrase("%1 bears commands that are %2 ms late", version, LONGEST)
        falls = self.falls[self.falls_from], self.trials
        if self.stands_to is None:
            return phrase("%1 falls even when its commands are not late (%2 of %3)", version, *falls)
        return phrase(
            "%1 starts to fall with commands %2 ms late: %3 of %4 times, against %5 at %6 ms",
            version,
            self.falls_from,
            *falls,
            self.falls[self.stands_to],
            self.stands_to,
        )
