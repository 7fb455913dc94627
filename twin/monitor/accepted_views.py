"""When a change in a camera's pictures becomes their normal look."""

from collections.abc import Iterable

from twindeck.twin.alarms.alarm import Alarm

ACCEPTED_SECONDS = 600.0
"""From the acknowledgement, which leaves time to undo the change."""


def accepted_cameras(alarms: Iterable[Alarm], now: float) -> set[str]:
    """Those whose view is to be learned anew. One that has any other fault is not, since that would hide it."""
    active = [each for each in alarms if each.camera and each.cleared is None]
    refused = {each.camera for each in active if not _is_accepted(each, now)}
    return {each.camera for each in active} - refused


def _is_accepted(alarm: Alarm, now: float) -> bool:
    """A camera whose pose is known must be put back or calibrated, since the twin and the policies rely on that."""
    may_stay = alarm.cause in ("light_changed", "new_object") or (alarm.cause, alarm.unit) == ("camera_moved", "pixels")
    return may_stay and alarm.acknowledged_at is not None and now - alarm.acknowledged_at >= ACCEPTED_SECONDS
