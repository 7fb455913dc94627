"""The names that people usually give to a moving base's columns: base_x, root_quat_0, yaw, imu_gyro_z, FR_contact."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.base_signals import BASE_STATE, imu_frame


class BaseQuantity(Enum):
    POSITION = "position"
    QUATERNION = "quaternion"
    EULER = "roll, pitch and yaw"
    VELOCITY = "velocity"
    SPIN = "angular velocity"
    ACCELERATION = "acceleration"


_Q = BaseQuantity
_BASE = {"base", "root", "body", "trunk", "torso", "pelvis", "chassis", "odom", "odometry", "robot", "floating"}
_SENSORS = {"imu", "gyro", "gyr", "gyroscope", "accelerometer"}
_SPIN = {"gyro", "gyr", "gyroscope", "omega", "angvel"}
_SPEED = {"vel", "velocity", "velocities", "linvel", "twist", "speed", "rate", "qvel", "dot"}
_ACCELERATION = {"acc", "accel", "acceleration", "accelerometer"}
_TURN = {"quat", "quaternion", "q", "orientation", "orient", "ori", "orn", "rot", "rotation", "attitude", "xquat"}
_EULER = {"rpy", "euler", "angle", "angles", "ang", "angular"}
_PLACE = {"pos", "position", "xyz", "xpos", "translation", "p"}
_WHOLE = {"pose", "state", "states", "qpos"}
_WORLD = {"world", "global", "w"}
_OWN = {"local", "b"}
_ORDERS = {"wxyz", "xyzw"}
_NEUTRAL = {"lin", "linear", "link", "obs", "observation", "observations", "field", "data", "sensor", "sensors"}
_NEUTRAL |= {"measured", "actual", "true", "gt", "est", "estimated", "frame", "in"}
_KNOWN = _SENSORS.union(_SPIN, _SPEED, _ACCELERATION, _TURN, _EULER, _PLACE, _WHOLE, _WORLD, _OWN, _ORDERS, _NEUTRAL)
_FUSED = {"q": "quat", "v": "vel", "w": "omega", "g": "gyro", "a": "acc", "p": "pos"}
_ANGLES = {"roll": "x", "pitch": "y", "yaw": "z", "heading": "z", "theta": "z"}
_UNIT = re.compile(r"(.+?)(?:\s*[(\[]\s*([^\d\s].*?)\s*[)\]]|_((?:deg|rad|mm|cm|m)(?:_s)?))?", re.DOTALL)
_PARTS = {
    ("pose", 7): (_Q.POSITION, _Q.QUATERNION),
    ("pose", 6): (_Q.POSITION, _Q.EULER),
    ("pose", 13): (_Q.POSITION, _Q.QUATERNION, _Q.VELOCITY, _Q.SPIN),
    ("velocity", 6): (_Q.VELOCITY, _Q.SPIN),
}
_TOUCH = {"contact", "contacts", "touch", "touching", "stance", "grf"}
_FORCE = {"force", "forces", "fz"}
_OF_FEET = {"foot", "feet"}
_BESIDE_FEET = {*_TOUCH, *_FORCE, *_NEUTRAL, "is", "flag", "flags", "state", "found", "floor", "ground", "wrench", "z"}


@dataclass(frozen=True)
class BaseVector:
    """``values`` are (rows, 3), or 4 for a quaternion. ``unit`` is as the file states it, or a quaternion's order."""

    quantity: BaseQuantity
    values: Floats
    unit: str = ""
    subject: str = "base"  # or imu, or nothing where the names do not say
    mount: str = ""  # what the names call an IMU's place
    frame: str = ""  # world or own, where the names say
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Family:
    words: frozenset[str]
    unit: str
    mount: str


def base_vectors(signals: Mapping[str, Floats]) -> list[BaseVector]:
    """Those in the table format's own names come first, and then those that say whose they are, a torso's last."""
    families: defaultdict[_Family, dict[str, str]] = defaultdict(dict)
    for name in sorted(signals, key=lambda each: each not in BASE_STATE and imu_frame([each]) is None):
        if len(name) <= 300 and (found := _parsed(name)):
            families[found[0]].setdefault(found[1], name)
    vectors = [vector for family, axes in families.items() for vector in _vectors(family, axes, signals)]
    return sorted(vectors, key=lambda each: (not each.subject, "torso" in each.columns[0].lower()))


def foot_of(name: str) -> str | None:
    """What a column of contacts or of forces on a foot calls that foot, which may be a number."""
    words = _words(name)[0]
    if not (_TOUCH & set(words) or (_FORCE & set(words) and (_OF_FEET & set(words) or len(words) <= 3))):
        return None
    rest = [word for word in words if word not in _BESIDE_FEET or word == "link"]
    numbers = [word for word in rest if word not in _OF_FEET]
    if len(numbers) == 1 and numbers[0].isdecimal():
        return numbers[0] if (_TOUCH | _OF_FEET) & set(words) else None
    return "_".join(rest)


def are_of_a_base(signals: Mapping[str, Floats]) -> set[str]:
    """The columns that plainly tell of one, whatever the robot."""
    vectors = base_vectors(signals)
    if not any(each.subject or each.quantity is _Q.EULER for each in vectors):
        return set()
    return {name for each in vectors for name in each.columns} | set(filter(foot_of, signals))


def _words(name: str) -> tuple[list[str], str]:
    match = _UNIT.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    stem, bracketed, suffix = match.groups("") if match else ("", "", "")
    return re.findall(r"[^\W\d_]+|\d+", stem), bracketed or suffix.replace("_", "/")


def _parsed(name: str) -> tuple[_Family, str] | None:
    """With its axis, or its place in an array."""
    frame = imu_frame([name])
    words, unit = _words(name if frame is None else f"imu.{name.rpartition('.')[2]}")
    if angle := next((word for word in words if word in _ANGLES), ""):
        words = [*(word for word in words if word != angle), "euler", _ANGLES[angle]]
    elif words[-1:] == ["height"] and _BASE & set(words):
        words[-1] = "z"
    elif words and re.fullmatch(f"[{''.join(_FUSED)}][xyzw]", words[-1]):
        words[-1:] = _FUSED[words[-1][0]], words[-1][1]
    axes = [word for word in words if word in ("x", "y", "z") or word.isdecimal()] or words[-1:]
    if len(axes) != 1 or not (axes[0] in ("x", "y", "z", "w") or axes[0].isdecimal()):
        return None
    del words[len(words) - 1 - words[::-1].index(axes[0])]
    strange = [word for word in words if word not in _KNOWN]
    if _SENSORS & set(words) or _ACCELERATION & set(words):
        mount = frame or "_".join(strange)
        is_plain = _SENSORS & set(words) or set(strange) <= _BASE
        return (_Family(frozenset({*words, "imu"}), unit, mount), axes[0]) if is_plain else None
    return (_Family(frozenset(words), unit, ""), axes[0]) if set(strange) <= _BASE else None


def _vectors(family: _Family, axes: dict[str, str], signals: Mapping[str, Floats]) -> Iterator[BaseVector]:
    words = family.words
    is_numbered = all(map(str.isdecimal, axes))
    order = sorted(axes, key=int) if is_numbered else list("wxyz" if "w" in axes else "xyz")
    quantities = _quantities(words, len(order), is_numbered)
    needed = {_Q.POSITION: "xy", _Q.EULER: "", _Q.VELOCITY: "xy", _Q.SPIN: "z"}
    if not quantities or not (is_numbered or set(needed.get(quantities[0], order)) <= set(axes)):
        return
    zeros = np.zeros(len(signals[next(iter(axes.values()))]))
    values = np.column_stack([signals[axes[axis]] if axis in axes else zeros for axis in order])
    subject = "imu" if "imu" in words else "base" if words & _BASE else ""
    frame = "world" if words & _WORLD else "own" if words & _OWN else ""
    start = 0
    for quantity in quantities:
        width = 4 if quantity is _Q.QUATERNION else 3
        unit = family.unit
        if quantity is _Q.QUATERNION:
            unit = min(words & _ORDERS, default="") if is_numbered else "wxyz"
        own = values[:, start : start + width]
        yield BaseVector(quantity, own, unit, subject, family.mount, frame, tuple(axes.values()))
        start += width


def _quantities(words: frozenset[str], width: int, is_numbered: bool) -> tuple[BaseQuantity, ...]:
    if words & _ACCELERATION:
        quantity = None if words & _EULER else _Q.ACCELERATION
    elif words & _SPIN or (words & _SPEED and words & (_EULER | _TURN)):
        quantity = _Q.SPIN
    elif words & _SPEED:
        quantity = _Q.VELOCITY
    elif words & (_TURN | _EULER | _ORDERS):
        quantity = _Q.QUATERNION if width == 4 else None if words & {"quat", "quaternion", "q"} else _Q.EULER
    elif words & _PLACE or not is_numbered:
        quantity = _Q.POSITION
    else:
        return _PARTS.get(("pose", width), ()) if words & _WHOLE and words & _BASE else ()
    if quantity is _Q.VELOCITY and width == 6 and words & _BASE:
        return _PARTS["velocity", 6]
    return (quantity,) if quantity and width == (4 if quantity is _Q.QUATERNION else 3) else ()
