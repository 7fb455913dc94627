"""How often, how far and when a candidate's commands depart from those that the robot was given."""

import math
from operator import attrgetter
from typing import Literal

import numpy as np
from msgspec.structs import replace

from twindeck.comms.staged_release import MOST_DEPARTURES, Departure, ShadowEvidence
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

_Unit = Literal["rad", "m", "travel"]
LEAST_DISTANCE = 0.01
LEAST_GAP: dict[_Unit, float] = {"rad": math.radians(3), "m": LEAST_DISTANCE, "travel": 0.5}
"""Less than these is no departure."""
_SAME_MOMENT = 2.0  # s


class DepartureMeter:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._kinematics = Kinematics(arm)
        self._units = [_unit_of(arm, joint) for joint in range(len(arm.joints))]
        self._least = np.array([LEAST_GAP[unit] for unit in self._units])
        self._scale = np.where([unit == "travel" for unit in self._units], arm.opened - arm.shut, 1.0)

    def between(self, own: Floats, real: Floats, wall: float) -> Departure:
        """Both are commands for every joint."""
        gaps = (own - real) / self._scale
        sizes = np.abs(gaps) / self._least
        joint = int(sizes.argmax())
        distance = self._distance(own, real)
        size = max(sizes.item(joint), distance / LEAST_DISTANCE)
        return Departure(wall, size, distance, self._arm.joints[joint], gaps.item(joint), self._units[joint])

    def _distance(self, own: Floats, real: Floats) -> float:
        distances = np.linalg.norm(self._tools(own) - self._tools(real), axis=1).tolist()
        if (wheels := self._arm.wheels) is not None:
            forward, left, _ = wheels.odometry @ (own - real)[wheels.joints]
            distances.append(math.hypot(forward, left))
        return float(max(distances))

    def _tools(self, command: Floats) -> Floats:
        self._kinematics.move(command)
        return self._kinematics.tool_points().reshape(-1, 3)


def with_window(evidence: ShadowEvidence, seconds: float, largest: Departure) -> ShadowEvidence:
    """One more stretch of so many ``seconds``, and the ``largest`` departure in it."""
    total = evidence.seconds + seconds
    evidence = replace(
        evidence,
        seconds=total,
        mean_distance=evidence.mean_distance + (largest.distance - evidence.mean_distance) * seconds / total,
        largest_distance=max(evidence.largest_distance, largest.distance),
    )
    if largest.size < 1:
        return evidence
    kept: list[Departure] = []
    for each in sorted((*evidence.departures, largest), key=attrgetter("size"), reverse=True):
        if all(abs(each.wall - other.wall) >= _SAME_MOMENT for other in kept):
            kept.append(each)
    return replace(evidence, differing=evidence.differing + seconds, departures=tuple(kept[:MOST_DEPARTURES]))


def _unit_of(arm: Arm, joint: int) -> _Unit:
    if joint in arm.grippers:
        return "travel"
    return "m" if arm.slides[joint] else "rad"
