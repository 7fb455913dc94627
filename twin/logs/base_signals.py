"""A moving base's measurements as the table format's columns, and as messages again.

A column keeps its value until the next measurement. The names are those of ``physics/base.py``'s state.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from twindeck.comms.messages import BaseMessage, BasePose, Contacts, Imu, vector_of
from twindeck.twin.arrays import Floats, Mask

POSITION = ("x", "y", "z")
ORIENTATION = ("qw", "qx", "qy", "qz")
VELOCITY = ("vx", "vy", "vz")
ANGULAR_VELOCITY = ("wx", "wy", "wz")
ACCELERATION = ("ax", "ay", "az")
BASE_STATE = tuple(f"base.{name}" for name in (*POSITION, *ORIENTATION, *VELOCITY, *ANGULAR_VELOCITY))
BASE_ESTIMATED = "base.estimated"
"""1 where the position comes from the IMU and the legs or wheels."""
CONTACT = "contact."
_OF_IMU = (*ORIENTATION, *ANGULAR_VELOCITY, *ACCELERATION)
_IMU_COLUMN = re.compile(rf"imu\.(?:(.+)\.)?(?:{'|'.join(_OF_IMU)})", re.DOTALL)
_REPEAT_SECONDS = 0.5
_MOST_COLUMNS = 400


def is_base_column(name: str) -> bool:
    return name in (*BASE_STATE, BASE_ESTIMATED) or name.startswith(CONTACT) or bool(_IMU_COLUMN.fullmatch(name))


def imu_columns(frame: str) -> list[str]:
    return [f"imu.{frame}.{name}" if frame else f"imu.{name}" for name in _OF_IMU]


def imu_frame(columns: Sequence[str]) -> str | None:
    """Of the first IMU among them."""
    return next((match[1] or "" for match in map(_IMU_COLUMN.fullmatch, columns) if match), None)


def values_of(message: BaseMessage) -> dict[str, float]:
    """Without the contacts, since a message names only the feet that are down."""
    if isinstance(message, Contacts):
        return {}
    turn = message.orientation
    quaternion = (turn[3], *turn[:3]) if turn and any(turn) else (math.nan,) * 4
    if isinstance(message, BasePose):
        values = dict(zip(BASE_STATE, (*message.position, *quaternion, *message.state[7:]), strict=True))
        values |= {BASE_ESTIMATED: 1.0} if message.estimated else {}
    else:
        vectors = (each or (math.nan,) * 3 for each in (message.angular_velocity, message.acceleration))
        values = dict(zip(imu_columns(message.frame), sum(vectors, quaternion), strict=True))
    return {name: value for name, value in values.items() if not math.isnan(value)}


class BaseColumns:
    """Puts messages on the rows of a log, piece by piece."""

    def __init__(self) -> None:
        self._waiting: dict[type, list[tuple[float, dict[str, float]]]] = {BasePose: [], Imu: [], Contacts: []}
        self._names: dict[type, dict[str, None]] = {kind: {} for kind in self._waiting}

    def add(self, time: float, message: BaseMessage) -> None:
        touching = message.touching if isinstance(message, Contacts) else None
        if not isinstance(message, Contacts):
            self._add(type(message), time, values_of(message))
            touching = message.contacts if isinstance(message, BasePose) else None
        if touching is not None:
            self._add(Contacts, time, {CONTACT + name: 1.0 for name in touching})

    def at(self, times: Floats) -> dict[str, Floats]:
        columns = {}
        for kind, waiting in self._waiting.items():
            if not waiting:
                continue
            measured = np.array([time for time, _ in waiting])
            rows = np.searchsorted(measured, times + 1e-7, "right") - 1
            is_stale = (rows < 0) | (times - measured[rows] > _REPEAT_SECONDS)
            for name in self._names[kind]:
                missing = 0.0 if kind is Contacts or name == BASE_ESTIMATED else math.nan
                columns[name] = np.where(
                    is_stale, np.nan, np.array([row.get(name, missing) for _, row in waiting])[rows]
                )
            del waiting[: max(rows[-1], 0)]
        return columns

    def _add(self, kind: type, time: float, values: dict[str, float]) -> None:
        self._waiting[kind].append((time, values))
        if len(self._names[kind]) < _MOST_COLUMNS:
            self._names[kind] |= dict.fromkeys(values)


class BaseMessages:
    """A row that only repeats the one before is no new measurement, though one is told of twice a second."""

    def __init__(self, time: Floats, columns: Mapping[str, Floats]) -> None:
        def table(names: Sequence[str]) -> Floats:
            values = np.column_stack([np.zeros((len(time), 0)), *(columns.get(name, np.nan * time) for name in names)])
            return np.where(np.abs(values) < 1e6, values, np.nan)

        self._time = time
        self._frame = imu_frame(list(columns)) or ""
        self._feet = [name.removeprefix(CONTACT) for name in columns if name.startswith(CONTACT)]
        self._poses = table((*BASE_STATE, BASE_ESTIMATED))
        self._imus = table(imu_columns(self._frame))
        self._contacts = table([CONTACT + name for name in self._feet])
        self._due = np.column_stack(
            [
                self._new(self._poses, np.isfinite(self._poses[:, :3]).all(axis=1)),
                self._new(self._imus, np.isfinite(self._imus).any(axis=1)),
                self._new(self._contacts, np.isfinite(self._contacts).any(axis=1)),
            ]
        )

    def at(self, row: int) -> Iterator[BaseMessage]:
        time = self._time.item(row)
        has_pose, has_imu, has_contacts = self._due[row].tolist()
        if has_pose:
            *state, estimated = self._poses[row].tolist()
            yield BasePose.of(time, state, estimated=estimated > 0)
        if has_imu:
            w, x, y, z, *vectors = self._imus[row].tolist()
            turn = None if math.isnan(w + x + y + z) else (x, y, z, w)
            yield Imu(time, turn, vector_of(vectors[:3]), vector_of(vectors[3:]), self._frame)
        if has_contacts:
            flags = self._contacts[row].tolist()
            yield Contacts(time, tuple(name for name, flag in zip(self._feet, flags, strict=True) if flag > 0))

    def _new(self, table: Floats, measured: Mask | np.bool_) -> Mask:
        changed = np.diff(np.nan_to_num(table), axis=0, prepend=np.inf).any(axis=1)
        since = self._time - np.maximum.accumulate(np.where(changed, self._time, -np.inf))
        repeats = np.diff(np.nan_to_num(since, posinf=0.0) // _REPEAT_SECONDS, prepend=0) > 0
        return np.asarray(measured & (changed | repeats))
