"""The state of a moving base at each sample of the joints, from measurements that come at their own rate."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import BaseMessage, Break, Sample
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics import quaternions
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base_estimator import LASTS, BaseEstimator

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
        self._estimator = BaseEstimator(arm)
        self.feet = self._estimator.feet
        self._columns = np.array(columns)
        self._unknown = [-math.inf, math.nan, 0.0, *[math.nan] * (13 + len(self.feet.names))]
        self._rows = [self._unknown]
        """From when on each counts, when it was measured, whether it is estimated, the state, and the contacts."""

    def hear(self, message: BaseMessage) -> None:
        self._estimator.hear(message)

    def add(self, time: float, sample: Sample) -> None:
        """``time`` is the sample's place on the timeline."""
        if not self._estimator.has_news:
            return
        position = np.array([*sample.position, math.nan])[self._columns]
        if (pose := self._estimator.at(sample.time, position)) is None:
            return
        contacts = self._unknown[16:] if pose.contacts is None else self.feet.flags(pose.contacts)
        self._rows.append([time, time + pose.time - sample.time, pose.estimated, *pose.state, *contacts])

    def restart(self) -> None:
        self._estimator.restart()
        self._rows = [self._unknown]

    def along(self, times: Floats) -> BaseRun:
        """At the times of samples that have been added. The next call begins no earlier than this one ends."""
        table = np.array(self._rows)
        places = np.searchsorted(table[:, 0], times, "right") - 1
        del self._rows[: places[-1]]
        rows = table[places]
        age = np.maximum(times - rows[:, 1], 0.0)
        rows[age > LASTS] = self._unknown
        state = rows[:, 3:16]
        steps = np.nan_to_num(state[:, 7:] * np.minimum(age, _FURTHEST_AHEAD)[:, None])
        state[:, :3] += steps[:, :3]
        state[:, 3:7] = quaternions.product(state[:, 3:7], quaternions.of_rotation_vectors(steps[:, 3:]))
        return BaseRun(state, np.where(age > LASTS, np.nan, age), rows[:, 2] > 0, rows[:, 16:], self.feet.names)


def base_along(log: JointLog, arm: Arm) -> BaseRun:
    """At each row of a log that has the arm's own joints."""
    track = BaseTrack(arm, list(range(len(arm.joints))))
    runs = []
    times: list[float] = []
    for message in itertools.chain(log.messages(), [Break(0.0)]):
        if isinstance(message, BaseMessage):
            track.hear(message)
        elif isinstance(message, Sample):
            track.add(message.time, message)
            times.append(message.time)
        elif isinstance(message, Break) and times:
            runs.append(track.along(np.array(times)))
            track.restart()
            times = []
    state, age, estimated, contacts = (
        np.concatenate([getattr(run, name) for run in runs]) for name in ("state", "age", "estimated", "contacts")
    )
    return BaseRun(state, age, estimated, contacts, track.feet.names)
