"""The physical layer: does the arm move, and pull, as its twin does?"""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import Block
from twindeck.twin.fidelity.shadow import Shadow
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.policy.conventions import yaw_of
from twindeck.twin.spec.cell import Robot

_TORQUE_SECONDS = 0.25
_ACCELERATION_SECONDS = 1.0


@dataclass
class Agreement:
    """The state at a block's end. Whatever cannot be measured is NaN."""

    tool: Floats
    tool_yaw: float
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

    def __init__(self, arm: Arm, robot: Robot, horizon: float) -> None:
        self._arm, self._shadow, self._dynamics = arm, Shadow(arm, robot, horizon), Dynamics(arm)
        self._forget()

    def compare(self, block: Block) -> Agreement:
        arm, dynamics, chain = self._arm, self._dynamics, self._arm.chain
        if len(block.time) == 1:
            self._forget()
        position = np.where(np.isnan(block.position), arm.rest, block.position)
        twin = self._shadow.follow(block)
        tool, unknown = dynamics.move(position[-1]), np.full((3, len(arm.joints)), np.nan)
        positions, velocities = twin or (None, None)
        result = Agreement(
            tool,
            yaw_of(dynamics.tool_rotation),
            positions,
            velocities,
            unknown[0],
            unknown[1],
            np.full(3, np.nan),
            {},
            {},
        )
        jacobian = dynamics.jacobian()[:3]
        if twin is not None:
            errors = np.abs(twin[0][-1] - position[-1])[:chain]
            result.metrics["tool_error"] = math.dist(dynamics.move(twin[0][-1]), result.tool)
            result.metrics["joint_error"] = float(errors.max())
            result.worst_joint["joint_error"] = int(errors.argmax())
        if not block.span or np.isnan(block.velocity[:, :chain]).any():
            return result
        if twin is not None:
            slip = (block.velocity - twin[1])[:, :chain]
            error = jacobian @ (slip[-1] - slip[0]) / block.span
            self._acceleration += _blend(block.span, _ACCELERATION_SECONDS) * (error @ error - self._acceleration)
            result.metrics["acceleration_error"] = math.sqrt(self._acceleration)
        if not np.isnan(block.effort[:, :chain]).any():
            self._compare_efforts(block, position, jacobian, result)
        return result

    def _compare_efforts(self, block: Block, position: Floats, jacobian: Floats, result: Agreement) -> None:
        """Means over the block on both sides, so that the noise in the acceleration cancels from block to block."""
        chain, velocity = self._arm.chain, np.nan_to_num(block.velocity)
        speed = _mean(velocity)
        result.expected_effort = self._dynamics.effort(
            _mean(position), speed, (velocity[-1] - velocity[0]) / block.span
        )
        residual = (_mean(block.effort) - result.expected_effort)[:chain]
        hidden = self._dynamics.stiction(speed)[:chain]
        residual -= np.clip(residual, -hidden, hidden)
        blend = _blend(block.span, _TORQUE_SECONDS)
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

    def _forget(self) -> None:
        self._residual = np.zeros(self._arm.chain)
        self._force = np.zeros(3)
        self._sensed = np.zeros(3)
        self._acceleration = 0.0


def _mean(values: Floats) -> Floats:
    """Over the block's duration, by the trapezium rule."""
    return np.array((values[1:] + values[:-1]).sum(axis=0) / (2 * len(values) - 2))


def _blend(span: float, time_constant: float) -> float:
    return 1 - math.exp(-span / time_constant)
