"""Recordings made with Universal Robots' RTDE recorder."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.times import read_times
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.meaning.units import AMPERES, CUSTOMARY, in_header
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.assembly import assemble
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.loading import load_cell
from twindeck.twin.spec.universal_robots import JOINTS, NM_PER_AMP

_FIELDS = {"position": "actual_q", "velocity": "actual_qd", "command": "target_q", "temperature": "joint_temperatures"}


def is_header(names: list[str]) -> bool:
    return (
        "timestamp" in names and all(f"actual_q_{index}" in names for index in range(6)) and "actual_q_6" not in names
    )


def from_sheet(sheet: Sheet) -> JointLog:
    def field(name: str, count: int = 6) -> Floats | None:
        if f"{name}_0" not in sheet.names:
            return None
        return np.stack([sheet.numbers(f"{name}_{index}") for index in range(count)], axis=1)

    def unit(quantity: str, column: str) -> str:
        return in_header(quantity, sheet.units[column], sheet.path) if column in sheet.units else CUSTOMARY

    values = {quantity: array for quantity, name in _FIELDS.items() if (array := field(name)) is not None}
    units = {name: tuple(unit(name, f"{_FIELDS[name]}_{index}") for index in range(6)) for name in values}
    if (current := field("actual_current")) is not None:
        values["effort"] = current
        units["effort"] = (AMPERES,) * 6
    times = read_times(sheet, "timestamp", unit("time", "timestamp"))
    used = {"timestamp", *(f"{name}_{index}" for name in _FIELDS.values() for index in range(6))}
    return JointLog(
        JOINTS,
        times.values,
        values,
        field("actual_tcp_force", 3),
        tuple(sheet.warnings),
        _recognise(values["position"], field("actual_tcp_pose", 3)),
        units=units | {"time": (times.unit,)},
        nm_per_amp=_gains(field("target_moment"), field("target_current"), field("target_qd")),
        epoch=times.zero,
        others=(sheet.others(times.values, used),),
    )


def _gains(torque: Floats | None, current: Floats | None, speed: Floats | None) -> Floats:
    """Nm per A, from the controller's own targets while it holds still, when they contain no friction."""
    gains = np.full(6, np.nan)
    if torque is not None and current is not None and speed is not None:
        usable = (speed == 0).all(axis=1, keepdims=True) & (np.abs(current) > 0.05) & np.isfinite(torque)
        for joint in np.flatnonzero(usable.sum(axis=0) >= 10):
            ratios = torque[usable[:, joint], joint] / current[usable[:, joint], joint]
            low, middle, high = np.percentile(ratios, (25, 50, 75))
            gains[joint] = middle if high - low < 0.01 * middle else np.nan
    return gains


def tool_offsets(robot: str, positions: Floats, tool_points: Floats) -> Floats:
    """Where the controller's tool point lies in the model's flange frame. On the right model it does not move."""
    kinematics = Kinematics(Arm(assemble(load_cell(robot).robot)))
    pairs = zip(positions, tool_points, strict=True)
    return np.array([(point - kinematics.move(position)) @ kinematics.tool_rotation for position, point in pairs])


def _recognise(positions: Floats, tool_points: Floats | None) -> str:
    """The one built-in arm whose kinematics explain the logged tool positions."""
    if tool_points is None:
        return ""
    rows = np.flatnonzero(np.isfinite(positions).all(axis=1) & np.isfinite(tool_points).all(axis=1))
    rows = rows[:: len(rows) // 200 + 1]
    if not len(rows):
        return ""
    fitting = []
    for robot in NM_PER_AMP:
        offsets = tool_offsets(robot, positions[rows], tool_points[rows])
        sideways = np.linalg.norm(offsets[0, :2])
        along = offsets[0, 2]
        moved = np.ptp(tool_points[rows], axis=0).max() > 0.1
        if offsets.std(axis=0).max() < 0.004 and (moved or (sideways < 0.02 and -0.01 < along < 0.35)):
            fitting.append(robot)
    return fitting[0] if len(fitting) == 1 else ""
