"""Puts a plain stream through the checks that a driver's readings get."""

import numpy as np

from twindeck.comms.messages import Break, Imu, Note, Received, Sample
from twindeck.twin.arrays import Floats
from twindeck.twin.meaning.live import LiveCheck
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.imu_mounts import ImuMounts


class PlainCheck:
    """``joints`` are the stream's, as the model names them. What is found becomes a note on the timeline."""

    def __init__(self, arm: Arm, joints: tuple[str, ...]) -> None:
        self._check = LiveCheck(arm, joints)
        self._nothing = np.full(len(joints), np.nan)
        self._begun = False
        self._mounts = ImuMounts(arm) if arm.floating else None

    def checked(self, sample: Sample) -> list[Received]:
        check = self._check
        was_in_degrees = check.in_degrees
        position = check.positions(self._array(sample.position))
        velocity = check.speeds(self._array(sample.velocity))
        effort = check.efforts(sample.time, position, velocity, self._array(sample.effort))
        command = check.angles(self._array(sample.command))
        received: list[Received] = [Break(sample.time)] if self._begun and check.in_degrees != was_in_degrees else []
        self._begun = True
        received.append(Sample(sample.time, position.tolist(), _listed(velocity), _listed(effort), _listed(command)))
        while check.notes:
            received.append(Note(sample.time, check.notes.popleft()))
        return received

    def checked_imu(self, imu: Imu) -> list[Received]:
        if self._mounts is None or imu.frame in self._mounts:
            return [imu]
        text = f"the model has no site or body {imu.frame!r}, so that IMU is only plotted; try {self._mounts.usual[0]}"
        self._mounts = None  # it is said once
        return [imu, Note(imu.time, text)]

    def _array(self, values: list[float]) -> Floats:
        return np.array(values) if values else self._nothing


def _listed(values: Floats) -> list[float]:
    return [] if np.isnan(values).all() else list(values.tolist())
