"""What one shift leaves to the next."""

from collections.abc import Iterator

from twindeck.comms.events import worded
from twindeck.comms.messages import Status
from twindeck.comms.mode_names import MODE_NAMES
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.alarms.alarm_list import AlarmRow, rows_of
from twindeck.twin.history.store import Store

_MOST_ALARMS = 50


def open_items(store: Store, status: Status | None, since: float) -> tuple[Phrase, ...]:
    rows = rows_of(store.alarms.values(), store.shelves)
    items = [_of_row(row) for row in rows[:_MOST_ALARMS]]
    if status is not None:
        items += _of_robot(status)
    unreviewed = sum(each.time >= since and not each.review.cause for each in store.incidents.values())
    if unreviewed:
        items.append(phrase("Incidents that nobody has reviewed: %1", unreviewed))
    return tuple(items)


def _of_row(row: AlarmRow) -> Phrase:
    if row.shelf is not None:
        return phrase("Shelved by %1: %2", row.shelf.who, row.newest.headline)
    if row.acknowledged:
        return phrase("Still active: %1", row.newest.headline)
    return phrase("Not acknowledged: %1", row.newest.headline)


def _of_robot(status: Status) -> Iterator[Phrase]:
    if status.mode != "policy" and not status.awaits_reset:
        yield phrase("Not running (%1): %2", MODE_NAMES[status.mode], worded(status.reason, status.events.reason))
    if status.probation:
        yield phrase("%1 is on probation: %2", status.policy, worded(status.probation, status.events.probation))
    if status.pending:
        yield phrase("%1 takes over when this episode ends.", status.pending)
    if status.speed < 1:
        yield phrase("Speed set to %1%", f"{100 * status.speed:.0f}")
