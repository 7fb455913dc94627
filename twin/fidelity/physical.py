"""The physical layer: does the arm move, and pull, as its twin does?"""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import Block
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.shadow import Shadow
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.conventions import yaw_of

_TORQUE_SECONDS = 0.25
_ACCELERATION_SECONDS = 1.0


@dataclass
class Agreement:
    """The state at a block's end. Whatever cannot be measured is NaN."""

    tool: Floats
    tool_yaw: float
    tool_rotation: Floats
    twin_positions: Floats | None  # at each of the block's samples
    twin_velocities: Floats | None
    expected_effort: Floats
    residual: Floats  # filtered, and less what stiction could explain
    force: Floats
    metrics: dict[str, float]
    worst_joint: dict[str, int]


class PhysicalLayer:
    _residual: Floats
    _force: Floats
    _sensed: Floats

    def __init__(self, model: Model) -> None:
        self._arm, self._kinematics = model.arm, Kinematics(model.arm)
        self._shadow = Shadow(model.arm, model.drive, model.cell.fidelity.horizon)
        self.forget()

    def compare(self, block: Block, residual: Residual | None, drift: Floats | float = 0.0) -> Agreement:
        """``drift`` is the share by which each joint's friction is known to have crept from the calibration."""
        arm, kinematics, chain = self._arm, self._kinematics, self._arm.chain
        if len(block.time) == 1:
            self.forget()
        position = np.where(np.isnan(block.position), arm.rest, block.position)
        twin = self._shadow.follow(block)
        tool, unknown = kinematics.move(position[-1]), np.full((3, len(arm.joints)), np.nan)
        positions, velocities = twin or (None, None)
        result = Agreement(
            tool,
            yaw_of(kinematics.tool_rotation),
            kinematics.tool_rotation,
            positions,
            velocities,
            unknown[0],
            unknown[1],
            np.full(3, np.nan),
            {},
            {},
        )
        jacobian = kinematics.jacobian()[:3]
        if twin is not None:
            errors = np.abs(twin[0][-1] - position[-1])[:chain]
            result.metrics["tool_error"] = math.dist(kinematics.move(twin[0][-1]), result.tool)
            result.metrics["joint_error"] = float(errors.max())
            result.worst_joint["joint_error"] = int(errors.argmax())
        if not block.span or np.isnan(block.velocity[:, :chain]).any():
            return result
        if twin is not None:
            slip = (block.velocity - twin[1])[:, :chain]
            error = jacobian @ (slip[-1] - slip[0]) / block.span
            self._acceleration += _blend(block.span, _ACCELERATION_SECONDS) * (error @ error - self._acceleration)
            result.metrics["acceleration_error"] = math.sqrt(self._acceleration)
        if residual is not None:
            result.expected_effort = residual.expected
            error = residual.error - drift * residual.friction
            self._compare_efforts(block, error - np.clip(error, -residual.hidden, residual.hidden), jacobian, result)
        return result

    def _compare_efforts(self, block: Block, residual: Floats, jacobian: Floats, result: Agreement) -> None:
        chain, blend = self._arm.chain, _blend(block.span, _TORQUE_SECONDS)
        self._residual = self._residual + blend * (residual - self._residual)
        result.residual[:chain] = self._residual
        # The motors work against the force, so the residual is -Jᵀ F. Damped, because a stretched arm feels nothing.
        damping = (1e-3 * np.sum(jacobian**2) + 1e-12) * np.eye(3)
        force = -np.linalg.solve(jacobian @ jacobian.T + damping, jacobian @ residual)
        result.force = self._force = self._force + blend * (force - self._force)
        result.metrics["torque_residual"] = float(np.abs(self._residual).max())
        result.worst_joint["torque_residual"] = int(np.abs(self._residual).argmax())
        result.metrics["external_force"] = math.hypot(*self._force)
        if block.force is not None:
            self._sensed = self._sensed + blend * (block.force - self._sensed)
            result.metrics["force_error"] = math.dist(self._force, self._sensed)

    def forget(self) -> None:
        self._residual = np.zeros(self._arm.chain)
        self._force = np.zeros(3)
        self._sensed = np.zeros(3)
        self._acceleration = 0.0


def _blend(span: float, time_constant: float) -> float:
    return 1 - math.exp(-span / time_constant)
