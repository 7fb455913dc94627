"""Where a log has the task's objects: in its percepts, or else among its other signals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.meaning.map_file import ObjectColumns
from twindeck.twin.physics import rotations
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.quantities import object_states

_STALE = 0.3  # s
_AVERAGED = 0.1  # s to either side
_STILL = 6.0  # standard deviations of the camera's noise, from the least reading to the greatest


@dataclass(frozen=True)
class ObjectTrack:
    """``states`` has a row of 7 or 13 numbers for each of the rising ``times``."""

    times: Floats
    states: Floats

    def covers(self, time: float) -> bool:
        return bool((np.abs(self.times - time) <= _STALE).any())

    def since(self, time: float) -> "ObjectTrack":
        kept = self.times >= time - 1e-6
        return ObjectTrack(self.times[kept], self.states[kept])

    def nearest(self, time: float) -> Floats:
        return np.array(self.states[np.abs(self.times - time).argmin()])

    def at(self, time: float, camera_noise: float | None) -> Floats:
        """With its speeds, unless it lies still. ``camera_noise`` (m) is None where it is tracked exactly."""
        state = self.nearest(time)
        if len(self.times) == 1:
            return state
        around = self.states[np.abs(self.times - time) <= _AVERAGED, :3]
        if camera_noise and len(around) > 1 and np.ptp(around, axis=0).max() < _STILL * camera_noise:
            return np.concatenate([around.mean(axis=0), state[3:7]])
        after = min(max(int(np.searchsorted(self.times, time)), 1), len(self.times) - 1)
        first, second = self.states[after - 1 : after + 1].copy()
        span = self.times[after] - self.times[after - 1]
        second[3:7] *= math.copysign(1, first[3:7] @ second[3:7])
        between = first + np.clip((time - self.times[after - 1]) / span, 0, 1) * (second - first)
        velocity = (second - first)[:3] / span
        if camera_noise is not None:  # whose angles are noisy, and may jump between an object's symmetries
            return np.concatenate([between[:3], state[3:7], velocity, np.zeros(3)])
        if len(between) > 7:
            return np.array(between)
        turn = rotations.product(rotations.inverse(first[3:7]), second[3:7])
        return np.concatenate([between, velocity, rotations.rotation_vector(turn) / span])


def perceived(percepts: Mapping[float, Percept], task: Task) -> dict[str, ObjectTrack]:
    """``percepts`` are under the times at which they were captured."""
    rows: dict[str, dict[float, Sequence[float]]] = {}
    for time, percept in sorted(percepts.items()):
        for name, state in object_states(percept, task).items():
            rows.setdefault(name, {})[time] = state
    found = {}
    for name, states in rows.items():
        width = 13 if all(len(each) == 13 for each in states.values()) else 7
        found[name] = ObjectTrack(np.array(list(states)), np.array([each[:width] for each in states.values()]))
    return found


def usual_columns(name: str) -> list[ObjectColumns]:
    """As a table may name them without a map, the fullest first."""
    position = f"{name}.x", f"{name}.y", f"{name}.z"
    orientation = f"{name}.qw", f"{name}.qx", f"{name}.qy", f"{name}.qz"
    return [
        ObjectColumns(position, "m", orientation),
        ObjectColumns(position, "m", yaw=f"{name}.yaw"),
        ObjectColumns(position, "m"),
    ]


def tabled(signals: Sequence[Signals], columns: ObjectColumns, upright: Floats) -> ObjectTrack | None:
    """None unless all the columns are there. ``upright`` is its orientation at no yaw."""
    wanted = [name.lower() for name in (*columns.position, *(columns.orientation or ()), columns.yaw) if name]
    pieces = []
    for piece in signals:
        values = {name.lower(): column for name, column in piece.values.items()}
        if all(name in values for name in wanted):
            pieces.append(np.stack([piece.time, *(values[name] for name in wanted)], axis=1))
    if not pieces:
        return None
    rows = np.concatenate(pieces)
    rows = rows[(np.abs(rows[:, 1:]) < 1e6).all(axis=1)]
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    if columns.orientation:
        turns = rows[:, 4:8]
    else:
        yaw = rows[:, 4] if columns.yaw else np.zeros(len(rows))
        half = (np.radians(yaw) if columns.yaw_unit == "deg" else yaw)[:, None] / 2
        turns = np.cos(half) * upright + np.sin(half) * rotations.product(rotations.about_z(math.pi), upright)
    lengths = np.linalg.norm(turns, axis=1, keepdims=True)
    states = np.hstack([rows[:, 1:4] * (0.001 if columns.unit == "mm" else 1.0), turns / np.maximum(lengths, 1e-9)])
    known = lengths[:, 0] > 1e-3
    return ObjectTrack(rows[known, 0], states[known])
