"""The physical layer: does the arm move, and pull, as its twin does?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.shadow import Shadow, Trajectory
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model

_TORQUE_SECONDS = 0.25
_ACCELERATION_SECONDS = 1.0
_EYE = np.eye(3)
_UNKNOWN = np.full(3, np.nan)


@dataclass(slots=True)
class Agreement:
    """The state at a block's end. Whatever cannot be measured is NaN."""

    time: float
    span: float
    position: Floats
    command: Floats
    tool: Floats
    tool_rotation: Floats
    twin: Trajectory | None
    expected_effort: Floats
    residual: Floats  # filtered, and less what stiction could explain; of the joints that move the tool
    force: Floats
    metrics: dict[str, float]
    worst_joint: dict[str, int]


class PhysicalLayer:
    _residual: Floats
    _force: Floats
    _sensed: Floats

    def __init__(self, model: Model) -> None:
        self._arm = model.arm
        self._kinematics = Kinematics(model.arm)
        self._shadow = Shadow(model.arm, model.drive, model.cell.fidelity.horizon)
        self._unknown = np.full(len(model.arm.joints), np.nan)
        self.drift: Floats | float = 0.0
        """The share by which each joint's friction is known to have crept from the calibration."""
        self.forget()

    def compare(self, run: BlockRun, residuals: Sequence[Residual | None]) -> Iterator[Agreement]:
        """Block by block. ``drift`` and ``forget`` take effect from the next."""
        kinematics = self._kinematics
        chain = self._arm.chain
        unknown = self._unknown
        if len(run.time) == 1:
            self.forget()
        measured = run.position[run.ends]
        commands = run.command[run.ends]
        positions = filled(measured, self._arm.rest)
        tracks = self._shadow.follow(run)
        tools, rotations, jacobians = kinematics.tool_at(positions)
        # The motors work against the force, so the residual is -Jᵀ F. Damped, because a stretched arm feels nothing.
        squares = jacobians @ jacobians.mT
        damping = 1e-3 * np.trace(squares, axis1=1, axis2=2) + 1e-12
        to_force = -np.linalg.solve(squares + damping[:, None, None] * _EYE, jacobians)
        changes = (run.velocity[run.ends] - run.velocity[run.starts])[:, :chain]
        rows = zip(run.time[run.ends].tolist(), run.spans.tolist(), measured, commands, tools, rotations, strict=True)
        for index, (row, track, residual) in enumerate(zip(rows, tracks, residuals, strict=True)):
            time, span, position, command, tool, rotation = row
            seen = Agreement(
                time, span, position, command, tool, rotation, track, unknown, unknown[:chain], _UNKNOWN, {}, {}
            )
            if track is not None:
                errors = list(map(abs, (track[0][-1] - positions[index]).tolist()[:chain]))
                seen.metrics["tool_error"] = math.dist(kinematics.move(track[0][-1]).tolist(), seen.tool.tolist())
                seen.metrics["joint_error"] = worst = max(errors)
                seen.worst_joint["joint_error"] = errors.index(worst)
                slip = math.hypot(*jacobians[index].dot(changes[index] - (track[1][-1] - track[1][0])[:chain]).tolist())
                if seen.span and not math.isnan(slip):
                    blend = _blend(seen.span, _ACCELERATION_SECONDS)
                    self._acceleration += blend * ((slip / seen.span) ** 2 - self._acceleration)
                    seen.metrics["acceleration_error"] = math.sqrt(self._acceleration)
            if residual is not None:
                self._compare_efforts(residual, to_force[index], run.force[index], seen)
            yield seen

    def _compare_efforts(self, residual: Residual, to_force: Floats, sensed: Floats, seen: Agreement) -> None:
        error = residual.error - self.drift * residual.friction
        blend = _blend(seen.span, _TORQUE_SECONDS)
        error -= np.minimum(np.maximum(error, -residual.hidden), residual.hidden)
        seen.residual = self._residual = self._residual + blend * (error - self._residual)
        seen.force = self._force = self._force + blend * (to_force.dot(error) - self._force)
        seen.expected_effort = residual.expected
        sizes = list(map(abs, self._residual.tolist()))
        seen.metrics["torque_residual"] = worst = max(sizes)
        seen.worst_joint["torque_residual"] = sizes.index(worst)
        seen.metrics["external_force"] = math.hypot(*self._force.tolist())
        if not math.isnan(sensed[0]):
            self._sensed = self._sensed + blend * (sensed - self._sensed)
            seen.metrics["force_error"] = math.dist(self._force, self._sensed)

    def forget(self) -> None:
        self._residual = np.zeros(self._arm.chain)
        self._force = np.zeros(3)
        self._sensed = np.zeros(3)
        self._acceleration = 0.0


def _blend(span: float, time_constant: float) -> float:
    return 1 - math.exp(-span / time_constant)
