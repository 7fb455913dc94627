"""The state of a moving base at each sample of the joints, from measurements that come at their own rate."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import BasePose, Sample
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.physics import quaternions
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.feet import Feet

_OLDEST = 1.0  # s, after which a measurement says nothing
_FURTHEST_AHEAD = 0.1  # s, for which it is carried on at its own speeds


@dataclass(frozen=True)
class BaseRun:
    """Each array has a row for each sample, with NaN for what is not known."""

    state: Floats  # (samples, 13), as ``physics/base.py`` has it: the last measurement, carried on to the sample's time
    age: Floats  # s since that measurement, and so 0 where the two coincide
    estimated: Mask  # its position and linear velocity come from the IMU and the legs or wheels
    contacts: Floats  # (samples, feet): 1 on the ground, 0 in the air
    feet: tuple[str, ...]  # the names of their bodies


class BaseTrack:
    """A sample gets only what came before it, so the numbers do not depend on how the stream was cut up."""

    def __init__(self, arm: Arm, columns: list[int]) -> None:
        self.feet = Feet(arm)
        self._heard: BasePose | None = None
        self._unknown = [-math.inf, math.nan, 0.0, *[math.nan] * (13 + len(self.feet.names))]
        self._rows = [self._unknown]
        """From when on each counts, when it was measured, whether it is estimated, the state, and the contacts."""

    def hear(self, message: BasePose) -> None:
        self._heard = message

    def add(self, time: float, sample: Sample) -> None:
        """``time`` is the sample's place on the timeline."""
        if (pose := self._heard) is None:
            return
        self._heard = None
        contacts = self._unknown[16:] if pose.contacts is None else self.feet.flags(pose.contacts)
        self._rows.append([time, time + pose.time - sample.time, pose.estimated, *pose.state, *contacts])

    def restart(self) -> None:
        self._rows = [self._unknown]

    def along(self, times: Floats) -> BaseRun:
        """At the times of samples that have been added. The next call begins no earlier than this one ends."""
        table = np.array(self._rows)
        places = np.searchsorted(table[:, 0], times, "right") - 1
        del self._rows[: places[-1]]
        rows = table[places]
        age = np.maximum(times - rows[:, 1], 0.0)
        rows[age > _OLDEST] = self._unknown
        state = rows[:, 3:16]
        steps = np.nan_to_num(state[:, 7:] * np.minimum(age, _FURTHEST_AHEAD)[:, None])
        state[:, :3] += steps[:, :3]
        state[:, 3:7] = quaternions.product(state[:, 3:7], quaternions.of_rotation_vectors(steps[:, 3:]))
        return BaseRun(state, np.where(age > _OLDEST, np.nan, age), rows[:, 2] > 0, rows[:, 16:], self.feet.names)
