"""Mends the stamps of a live stream, so that a wrong one costs no sample and adds no time."""

import math
from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from twindeck.comms.messages import Asset, AuditEntry, Break, Description, Note, Received, Reference, Sample
from twindeck.twin.logs.timeline import JUMP_SECONDS

_PATIENCE_SECONDS = 0.3
_LEAD_SECONDS = 10.0
_STRAY_SECONDS = 60.0
_ON_THE_CLOCK = ("time", "captured", "sensed", "jogged")


class StampMender:
    """A sound stream passes unchanged and without delay. ``now`` is this computer's clock, in seconds.

    A sample whose stamp does not continue the clock waits, with whatever follows it. If the clock comes back, the
    sample is put between its neighbours. If the stamps go on from their new value, the clock was set: an offset joins
    the two stretches, with a ``Break``. A jump ahead is a true gap only if about as much time has passed here.
    """

    def __init__(self) -> None:
        self.mended = 0
        """How many stamps were replaced. A clock that was set counts once."""
        self._session = ""
        self._held: list[tuple[Received, float]] = []
        self._restart()

    def mend(self, messages: Iterable[Received], now: float) -> list[Received]:
        """Call it also when nothing has come."""
        ready: list[Received] = []
        for message in messages:
            if isinstance(message, Description) and message.session != self._session:
                ready += self.flush()
                self._session = message.session
                self._restart()
            self._take(message, now, ready)
        while self._held and (now - self._held[0][1] >= _PATIENCE_SECONDS or self._unstamped()):
            self._settle(ready)
        return ready

    def flush(self) -> list[Received]:
        return self.mend((), math.inf)

    def _restart(self) -> None:
        self._last = self._heard = math.nan
        self._offset = 0.0
        self._steps = 0.0, 0.0
        self._lead = -math.inf  # the furthest that the stream's clock has been ahead of this computer's
        self._guessing = False

    def _take(self, message: Received, now: float, ready: list[Received]) -> None:
        if isinstance(message, Sample) and self._continues(message.time, now):
            time = message.time + self._offset
            if self._held:
                self._spread(time, ready, inclusive=False)
            self._accept(replace(message, time=time) if self._offset else message, now, ready)
        elif self._held or isinstance(message, Sample):
            self._held.append((message, now))
        else:
            ready.append(self._beside(message))

    def _continues(self, stamp: float, now: float) -> bool:
        if math.isnan(self._last):
            return math.isfinite(stamp)
        step = stamp + self._offset - self._last
        waited = now - self._heard
        if not _is_stamp(stamp) or step < -JUMP_SECONDS or (self._held and step <= 0):
            return False
        if step <= JUMP_SECONDS or step <= 3 * min(self._steps):
            return True
        return waited > JUMP_SECONDS and abs(step - waited) <= JUMP_SECONDS

    def _accept(self, sample: Sample, now: float, ready: list[Received]) -> None:
        if sample.time > self._last:
            self._steps = self._steps[1], sample.time - self._last
        if not sample.time < self._last:
            self._last = sample.time
        self._heard = now
        self._lead = max(self._lead, sample.time - now)
        self._guessing = False
        ready.append(sample)

    def _unstamped(self) -> bool:
        """A stream that has no stamps at all need not wait for one each time."""
        return self._guessing and not any(isinstance(each, Sample) and _is_stamp(each.time) for each, _ in self._held)

    def _settle(self, ready: list[Received]) -> None:
        """The clock has not come back: follow it from where two stamps agree, or else go by the times of arrival."""
        held = self._held
        samples = [(row, each, came) for row, (each, came) in enumerate(held) if isinstance(each, Sample)]
        if math.isnan(self._last):
            self._last = 0.0
            self._heard = samples[0][2]
        stamped = [each for each in samples if _is_stamp(each[1].time)]
        for (row, sample, came), (_, following, _) in pairwise(stamped):
            step = following.time - sample.time
            if 0 < step <= _LEAD_SECONDS:
                self._held = held[:row]
                self._follow(sample, came, step, ready)
                for message, arrival in held[row + 1 :]:
                    self._take(message, arrival, ready)
                return
        came = samples[-1][2]
        end = self._last + max(came - self._heard, 1e-6 * len(samples))
        self._spread(end, ready, inclusive=True)
        self._last = end
        self._heard = came
        self._guessing = True

    def _follow(self, sample: Sample, came: float, step: float, ready: list[Received]) -> None:
        time = sample.time + self._offset
        was_set = not self._last < time <= came + self._lead + _LEAD_SECONDS
        if was_set:
            before = sum(isinstance(each, Sample) for each, _ in self._held)
            waited = came - self._heard
            time = self._last + max((before + 1) * step, waited if waited > JUMP_SECONDS else 0.0)
        self._spread(time, ready, inclusive=False)
        if was_set:
            self._offset = time - sample.time
            self.mended += 1
            ready.append(Break(time))
        self._accept(replace(sample, time=time), came, ready)
        self._steps = step, step

    def _spread(self, end: float, ready: list[Received], *, inclusive: bool) -> None:
        """The samples that wait go evenly between the last one and ``end``."""
        held = self._held
        self._held = []
        count = sum(isinstance(each, Sample) for each, _ in held)
        start = end - 1e-6 * (count + 1) if math.isnan(self._last) else self._last
        step = (end - start) / (count if inclusive else count + 1)
        self.mended += count
        self._last = start
        for message, _ in held:
            if isinstance(message, Sample):
                self._last += step
                ready.append(replace(message, time=self._last))
            else:
                ready.append(self._beside(message, self._last))

    def _beside(self, message: Received, moment: float | None = None) -> Received:
        """Any other message moves with the clock. One that came among wrong stamps may have one too."""
        if isinstance(message, Description | Asset | Note | AuditEntry | Reference):
            return message
        shift = self._offset
        if moment is None and self._guessing:
            moment = self._last
        if moment is not None and not abs(message.time + shift - moment) <= JUMP_SECONDS:
            shift = moment - message.time
        elif message.time + shift < self._last - _STRAY_SECONDS and shift:
            shift = self._last - message.time
        if not shift:
            return message
        times = {name: time + shift for name in _ON_THE_CLOCK if (time := getattr(message, name, None)) is not None}
        return replace(message, **times)


def _is_stamp(time: float) -> bool:
    """Zero is what a sender leaves when it sets none."""
    return time != 0 and math.isfinite(time)
