"""A cause that the signals point to."""

from dataclasses import dataclass
from typing import Literal, get_args

PictureCause = Literal[
    "camera_moved", "light_changed", "picture_blurred", "picture_blocked", "picture_frozen", "new_object"
]
PICTURE_CAUSES: tuple[PictureCause, ...] = get_args(PictureCause)
Cause = Literal[
    "collision",
    "payload",
    "friction",
    "blocked",
    "slack",
    "missed_grasp",
    "latency",
    "encoder_offset",
    "sensor_fault",
    "part_moved",
    "policy_regression",
    "link",
    "fall",
    "push",
    "weak_motor",
    "slippery_floor",
    "wheel_slip",
    "reward_drift",
    "unknown",
    PictureCause,
]
ACCIDENTS: tuple[Cause, ...] = ("collision", "fall")
"""The robot raises an alarm for these by itself, too."""


@dataclass(frozen=True)
class Finding:
    """It is the same occurrence for as long as ``source`` and ``onset`` are the same, even if the cause is revised."""

    source: str
    onset: float
    cause: Cause
    joint: str | None = None
    estimate: float | None = None  # in the unit that the table of causes gives
    rival: Cause | None = None  # the signals cannot tell the two apart
    variant: str = ""  # which of the cause's wordings fits
    subject: str = ""  # the policy, the camera or the reward term that it is about
    group: str = ""  # of joints, on a robot that has several, where ``joint`` does not say it
    direction: tuple[float, float, float] | None = (
        None  # of a push or an offset: a unit vector in the base frame, or the world if that moves
    )
    unit: str = ""  # of the estimate, where it is not the usual one: metres, for a joint that slides
    degrees: float | None = None  # by which a camera has turned
    axis: tuple[float, float, float] | None = None  # of that turn, in its optical frame
    light: tuple[float, float, float] = (0, 0, 0)  # by what percentage it is brighter, warmer and greener
    texture: float = 0  # the percentage of that perturbation which changes surfaces as much as they have changed
    spot: tuple[float, float] | None = None  # as shares of a fixed camera's picture, or else x and y in the base
    after: "Finding | None" = None  # what went before a fall
    expected: float = 0  # what a reward term pays in the twin; ``estimate`` is how much more it pays on the robot
    last_shown: float = 0  # when the newest episode began in which it did
