"""From diagnosed causes to the perturbations that give the twin the same faults."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace

from twindeck.comms.requests import BASE
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.physics import rotations
from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.task.perturbations import SHOVE_SECONDS, TARGETS, Perturbation, parsed, spelled

LASTING_CAUSES = (
    *("latency", "payload", "friction", "encoder_offset", "part_moved"),
    *("weak_motor", "slippery_floor", "wheel_slip"),
)
"""Those of the robot that a twin can be given, and that go on until they are mended."""
_UNKNOWN_OFFSET = 25.0
_PUSH_CLEARS_AFTER = 0.3  # s


def changes_from(alarms: Iterable[Alarm], start: float | None = None) -> dict[str, Any]:
    """What the twin must be given in order to have these faults. Later alarms stand for earlier ones of their cause.

    A push or a dropout comes when it did, if the twin's ``start`` on the timeline is given.
    """
    found: dict[str, Perturbation] = {}
    group = ""  # a payload and a push are at one tool
    for alarm in alarms:
        size = alarm.estimate or 0.0
        joint = alarm.joint or ""
        effects = {
            "latency": ("latency", max(size, 0), ""),
            "payload": ("payload", size, alarm.group),
            "friction": ("friction", max(size, 0.05), joint),
            "encoder_offset": ("encoder_offset", size, joint),
            "part_moved": ("camera_offset", abs(size) or _UNKNOWN_OFFSET, ""),
            "collision": ("push", abs(size), alarm.group or joint),
            "push": ("push", abs(size), BASE),
            "weak_motor": ("weak_motor", size, joint),
            "slippery_floor": ("floor_friction", size, ""),
            "wheel_slip": ("traction", size, joint),
            "sensor_fault": None if joint else ("camera_dropout", abs(size), ""),
        }
        if effect := effects.get(alarm.cause):
            target, size, on = effect
            kind = TARGETS[target]
            direction = alarm.direction if kind.directed and any(alarm.direction or ()) else None
            found[target] = Perturbation(target, float(f"{kind.clipped(size):.4g}"), on, direction)
            if kind.lasts and start is not None:
                found[target] = replace(found[target], at=_onset(alarm, start))
            if alarm.cause == "push" and alarm.cleared is not None:
                seconds = min(max(alarm.cleared - alarm.time - _PUSH_CLEARS_AFTER, SHOVE_SECONDS), 600)
                found[target] = replace(found[target], duration=round(seconds, 2))
            if kind.on == "group":
                group = on
        for each in parsed(alarm.changes):
            found[each.target] = each
            if each.kind.lasts and start is not None:
                found[each.target] = replace(each, at=_onset(alarm, start))
    kept = [each for each in found.values() if each.value != each.kind.neutral]
    return spelled(replace(each, on=group) if each.kind.on == "group" else each for each in kept)


def as_simulated(alarm: Alarm, model: Model, heading: float) -> Alarm:
    """A push on a base is found in the world, and friction as a coefficient. A scenario has both relative.

    ``heading`` is the base's at the alarm's onset.
    """
    if alarm.cause == "push" and alarm.direction is not None:
        facing = rotations.matrix_of(rotations.about_z(heading))
        x, y, z = np.dot(alarm.direction, facing).round(3).tolist()
        return replace(alarm, direction=(x, y, z))
    if alarm.cause in ("slippery_floor", "wheel_slip") and alarm.estimate is not None:
        usual = FloorFriction(SceneState.of(model.arm.mjcf).arm).coefficient
        return replace(alarm, estimate=alarm.estimate / max(usual, 1e-3))
    return alarm


def _onset(alarm: Alarm, start: float) -> float:
    return float(f"{min(max(alarm.time - start, 0), 600):.4g}")
