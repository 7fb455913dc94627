"""A shift in numbers, for the screen and the report alike."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

from twindeck.comms.events import Code, Effect, worded
from twindeck.comms.messages import Status
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.history.shift_records import Counts, Downtime
from twindeck.twin.history.store import Store

_TAKEOVER = phrase("takeover")
_REASONS = {
    Code.STOPPED_BY: phrase("stopped by an operator"),
    Code.CYCLE_ENDED: phrase("stopped after the cycle"),
    Code.COLLISION: phrase("collision"),
    Code.UNEXPECTED_LOAD: phrase("unexpected load"),
    Code.JUST_STARTED: phrase("the agent was off, or had just started"),
    Code.RESET_BY: phrase("waiting for Run"),
    Code.GAVE_UP_CONTROL: _TAKEOVER,
}
"""For the events whose own words would give each person, or each force, a line of its own."""
_POLICY_FAULT = phrase("a fault of the policy")
_NOT_TOLD = phrase("the robot gave no reason")


def counts_of(store: Store, start: float | None = None, end: float | None = None) -> Counts:
    """By default, of all that the store holds."""
    start = store.start if start is None else start
    end = max(store.end if end is None else end, start)
    first = bisect.bisect_right(store.episodes, start, key=lambda each: each.time)
    episodes = [each.episode for each in store.episodes[first:]]
    missed = [each for each in store.missed_parts if each.time > start]
    times: Counter[Phrase] = Counter()
    seconds: defaultdict[Phrase, float] = defaultdict(float)
    takeovers = 0
    mode = ""
    before = NOTHING
    for status, reason, began, ended in _spells(store, start, end):
        takeovers += status.mode == "teleop" and mode != "teleop" and began >= start
        mode = status.mode
        if ended <= start:
            continue
        if reason:
            times[reason] += reason != before
            seconds[reason] += ended - max(began, start)
        before = reason
    downtime = [Downtime(reason, times[reason], seconds[reason]) for reason in seconds]
    return Counts(
        start,
        end,
        sum(each.success for each in episodes) + sum(each.good for each in missed),
        sum(each.failed for each in episodes) + sum(each.bad for each in missed),
        takeovers,
        tuple(sorted(downtime, key=lambda each: -each.seconds)),
        store.cell.target_rate if store.cell else None,
    )


def _spells(store: Store, start: float, end: float) -> Iterator[tuple[Status, Phrase, float, float]]:
    """Each stretch with its reason for being down, if it is. The wait for Run after a Reset belongs to the stop.

    They begin with the last one before ``start`` in which the policy drove.
    """
    before = bisect.bisect_left(store.stretches, start, key=lambda each: each.time)
    first = next((row for row in reversed(range(before)) if store.stretches[row].status.mode == "policy"), 0)
    stretches = store.stretches[first:]
    ends = [*(each.time for each in stretches[1:]), end]
    reason = NOTHING
    for each, ended in zip(stretches, ends, strict=False):
        event = each.status.events.reason
        if not (reason and event and event.code is Code.RESET_BY):
            reason = _reason(each.status)
        yield each.status, reason, each.time, max(ended, each.time)


def _reason(status: Status) -> Phrase:
    event = status.events.reason
    if status.mode == "policy" or status.awaits_reset:
        return NOTHING
    if status.mode == "teleop":
        return _TAKEOVER
    if event is not None and event.code in _REASONS:
        return _REASONS[event.code]
    if event is not None and event.effect is Effect.ROLL_BACK:
        return _POLICY_FAULT
    return worded(status.reason, event) or _NOT_TOLD
