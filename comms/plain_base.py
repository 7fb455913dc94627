"""What the plain stream says of a base that moves: its pose, its IMU and its contacts."""

import math
from typing import Annotated, Literal

import msgspec

from twindeck.comms.messages import (
    MAX_JOINTS,
    BaseMessage,
    BasePose,
    Contacts,
    Imu,
    Name,
    Quaternion,
    Seconds,
    Touching,
    Vector,
)

BASE_TOPICS = ("base_pose", "imu", "contacts")
"""Each is a topic, and may also be a key of ``joint_states``."""
_SAME_CLOCK = 0.5  # s
_UNKNOWN = (0.0, 0.0, 0.0, 0.0)
_Feet = Touching | Annotated[dict[Name, bool | Literal[0, 1]], msgspec.Meta(max_length=MAX_JOINTS)]


class _Timed(msgspec.Struct, kw_only=True):
    time: Seconds | None = None


class _Turned(_Timed, kw_only=True):
    orientation: Quaternion | None = None
    rpy: Vector | None = None
    angular_velocity: Vector | None = None

    def quaternion(self) -> Quaternion | None:
        if self.rpy is None:
            return self.orientation
        (cr, cp, cy), (sr, sp, sy) = ([turn(angle / 2) for angle in self.rpy] for turn in (math.cos, math.sin))
        x = sr * cp * cy - cr * sp * sy
        y = cr * sp * cy + sr * cp * sy
        return x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy


class _PlainPose(_Turned, kw_only=True):
    position: Vector
    velocity: Vector | None = None
    contacts: _Feet | None = None


class _PlainImu(_Turned, kw_only=True):
    acceleration: Vector | None = None
    linear_acceleration: Vector | None = None  # as ROS calls it
    frame: Name = ""


class _PlainContacts(_Timed, kw_only=True):
    contacts: _Feet


def base_message(topic: str, content: object, now: float) -> BaseMessage:
    """It belongs at ``now``, unless it has a time on the same clock. Raises ValueError if it cannot be read."""
    if topic == "base_pose":
        base = msgspec.convert(content, _PlainPose)
        touching = None if base.contacts is None else _touching(base.contacts)
        turn = base.quaternion() or _UNKNOWN
        return BasePose(_time(base, now), base.position, turn, base.velocity, base.angular_velocity, touching)
    if topic == "imu":
        imu = msgspec.convert(content, _PlainImu)
        acceleration = imu.acceleration or imu.linear_acceleration
        if not (imu.quaternion() or acceleration):
            raise ValueError("an imu needs an orientation, rpy or an acceleration")
        return Imu(_time(imu, now), imu.quaternion(), imu.angular_velocity, acceleration, imu.frame)
    is_wrapped = isinstance(content, dict) and "contacts" in content
    feet = msgspec.convert(content if is_wrapped else {"contacts": content}, _PlainContacts)
    return Contacts(_time(feet, now), _touching(feet.contacts))


def _time(message: _Timed, now: float) -> float:
    return message.time if message.time is not None and abs(message.time - now) < _SAME_CLOCK else now


def _touching(feet: tuple[str, ...] | dict[str, bool | Literal[0, 1]]) -> tuple[str, ...]:
    return feet if isinstance(feet, tuple) else tuple(name for name, down in feet.items() if down)
