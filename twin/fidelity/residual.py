"""The joint torques that the twin's dynamics leave unexplained, and what each possible cause would add to them."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import Block
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.friction import Friction
from twindeck.twin.physics.model import Model


@dataclass(slots=True)
class Residual:
    """Means over one block, for the joints that move the tool."""

    time: float
    span: float
    expected: Floats  # this one for all joints
    error: Floats  # measured less expected
    friction: Floats
    inertial: Floats  # what the joint's own acceleration takes
    hidden: Floats  # how much stiction could be holding
    per_load: Floats  # (4, joints): of a kilogram at the tool point, then of a kg·m along each of the tool's axes
    levers: Floats  # (links, 3, joints): a force F on the end of a link adds -F · lever


class Residuals:
    def __init__(self, model: Model) -> None:
        self._arm = arm = model.arm
        self._dynamics, self._friction = Dynamics(arm), Friction(arm, model.efforts)
        self._inertia = arm.model.dof_M0[arm.dofs]
        self.temperature: Floats | None = None

    @property
    def tool(self) -> Floats:
        """Where the tool was in the middle of the last block."""
        return self._dynamics.tool_position

    def of(self, block: Block) -> Residual | None:
        """Both sides are means over the block, so that the noise in the acceleration cancels from one to the next."""
        arm, dynamics, chain, span = self._arm, self._dynamics, self._arm.chain, block.span
        if not span or not np.isfinite((block.velocity + block.effort)[:, :chain].sum()):
            return None
        halves = np.diff(block.time) / (2 * span)
        weights = np.concatenate([halves, [0]]) + np.concatenate([[0], halves])
        position, velocity = weights @ block.position, np.where(np.isnan(block.velocity), 0, block.velocity)
        acceleration = (velocity[-1] - velocity[0]) / span
        load = dynamics.links(np.where(np.isnan(position), arm.rest, position), weights @ velocity, acceleration)
        friction = weights @ self._friction.effort(velocity, load, self.temperature)
        expected, levers = load + dynamics.armature * acceleration + friction, dynamics.lever_jacobians()
        slowest = np.maximum(np.maximum(velocity.min(axis=0), -velocity.max(axis=0)), 0)
        return Residual(
            float(block.time[-1]),
            span,
            expected,
            (weights @ block.effort - expected)[:chain],
            friction[:chain],
            (self._inertia * acceleration)[:chain],
            self._friction.hidden(slowest, load)[:chain],
            dynamics.load_efforts(levers[-1]),
            levers,
        )
