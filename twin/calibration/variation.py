"""The spread of what varies by nature. It is no part of the twin: these are ranges for randomisation."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept, Received, Vector
from twindeck.twin.arrays import Floats, Indices, rounded
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.base_dynamics import bearing_joints
from twindeck.twin.physics.model import Model

Range = tuple[float, float]
_QUICK_SECONDS = 0.005  # between samples. With more, footfalls would pass for noise
_LYING_IMAGES = 10
_SIGMA_PER_MEDIAN = 1.4826


class CameraVariation:
    """The first images of an episode show an object that lies still, so their scatter is noise."""

    def __init__(self) -> None:
        self._scatter: list[float] = []
        self._delays: list[float] = []

    def watch(self, messages: Iterable[Received]) -> bool:
        """Returns whether there were any episodes, or decisions of a policy."""
        worked = False
        since = math.inf
        lying: list[Vector] = []
        for message in messages:
            worked = worked or isinstance(message, EpisodeStarted | Decision)
            if isinstance(message, EpisodeStarted | EpisodeEnded):
                since = message.time if isinstance(message, EpisodeStarted) else math.inf
                lying = []
            elif isinstance(message, Percept):
                self._delays.append(message.time - message.captured)
                if message.captured >= since:
                    lying.append(message.position)
                if len(lying) == _LYING_IMAGES:
                    self._scatter.append(math.sqrt(np.var(lying, axis=0, ddof=1).mean()))
                    since = math.inf
                    lying = []
        return worked

    @property
    def noise(self) -> Range | None:
        return _range(self._scatter) if len(self._scatter) >= 3 else None

    @property
    def variation(self) -> dict[str, Range]:
        return {"perception_noise": self.noise, "perception_delay": _range(self._delays)} if self.noise else {}


def arm_variation(model: Model, logs: Sequence[JointLog]) -> dict[str, Range]:
    """Sensor noise ranges from the quietest joint to the noisiest. Delay is taken over each fifth of a second."""
    if model.arm.walks and any(np.median(np.diff(log.time)) > _QUICK_SECONDS for log in logs):
        return {}
    joints = np.array([joint for joint in model.arm.moving if _is_measured(logs, joint)], np.intp)
    found = {}
    for quantity, name in (("position", "encoder_noise"), ("velocity", "velocity_noise"), ("effort", "effort_noise")):
        # The fourth difference of white noise has 70 times its variance, and hardly any of the motion.
        rough = np.abs(np.concatenate([np.diff(log.quantity(quantity)[:, joints], 4, axis=0) for log in logs]))
        rough = rough[np.isfinite(rough).all(axis=1)]
        if len(rough):
            sizes = _SIGMA_PER_MEDIAN * np.median(rough, axis=0) / math.sqrt(70)
            found[name] = _range([sizes.min(), sizes.max()], 0)
    joints = np.setdiff1d(joints, bearing_joints(model.arm))  # those trail their commands by their load
    delays = [delay for log in logs for delay in _delays(log, joints)]
    if len(delays) >= 10:
        found["command_delay"] = _range(delays)
    return found


def _is_measured(logs: Sequence[JointLog], joint: int) -> bool:
    return any(np.isfinite(log.quantity("position")[:, joint]).any() for log in logs)


def _delays(log: JointLog, joints: Indices) -> list[float]:
    """By how much time the commands lead, in each fifth of a second in which the joints move."""
    position = log.quantity("position")[:, joints]
    command = log.quantity("command")[:, joints]
    fifth = np.cumsum(np.diff(log.time // 0.2, prepend=0) != 0)
    within = fifth[1:] == fifth[:-1]
    spans = np.diff(log.time)[within]
    ahead = command - position
    ahead = ((ahead[1:] + ahead[:-1]) / 2)[within]
    speed = np.diff((command + position) / 2, axis=0)[within] / np.where(spans > 0, spans, np.nan)[:, None]
    steps, squares, leads = (
        np.bincount(fifth[1:][within], each) for each in (None, np.vecdot(speed, speed), np.vecdot(ahead, speed))
    )
    moving = (steps > 2) & (squares > 0.1 * steps)
    return list(np.maximum(leads[moving] / squares[moving], 0.0).tolist())


def _range(values: Sequence[float] | Floats, tail: float = 5) -> Range:
    low, high = rounded(np.percentile(values, (tail, 100 - tail)))
    return low, high
