"""The joint torques that the twin's dynamics leave unexplained, and what each possible cause would add to them."""

from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import Temperatures
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.friction import Friction
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model


@dataclass(slots=True)
class Residual:
    """Means over one block, for the joints of one limb."""

    time: float
    span: float
    expected: Floats  # this one for all joints
    error: Floats  # measured less expected
    friction: Floats
    inertial: Floats  # what the joint's own acceleration takes
    hidden: Floats  # how much stiction could be holding
    per_load: Floats  # (4, joints): of a kilogram at the tool point, then of a kg·m along each of the tool's axes
    levers: Floats  # (links, 3, joints): a force F on the end of a link adds -F · lever
    tool: Floats  # where it was in the middle of the block


class Residuals:
    def __init__(self, model: Model, limb: Limb | None = None) -> None:
        self._arm = arm = model.arm
        self._dynamics = Dynamics(arm, limb)
        limb = self._dynamics.limb
        self._joints = limb.joints
        self._friction = Friction(arm, limb, model.learned(limb).efforts)
        self._inertia = arm.model.dof_M0[arm.dofs]
        self._knows_masses = arm.has_masses or model.learned(limb).efforts is not None
        self.temperature: Floats | None = None

    def of(self, run: BlockRun) -> list[Residual | None]:
        """For each block. Both sides are its means, so the noise in the acceleration cancels from one to the next."""
        arm = self._arm
        friction = self._friction
        measured = (run.position + run.velocity + run.effort).take(self._joints, axis=1)
        whole = np.isfinite(run.over_blocks(np.maximum, measured.sum(axis=1)))
        if len(run.time) == 1 or not whole.any() or not self._knows_masses:
            return [None] * len(whole)
        velocity = filled(run.velocity, 0.0)
        acceleration = (velocity[run.ends] - velocity[run.starts]) / run.spans[:, None]
        together = np.concatenate([[run.position], [velocity], [run.effort]]).swapaxes(0, 1)
        position, speed, effort = run.means(together).swapaxes(0, 1)
        needed = self._dynamics.efforts(filled(position, arm.rest), speed, acceleration)
        friction_effort = friction.from_terms(run.means(friction.terms(velocity)), needed.links, self.temperature)
        expected = needed.links + self._dynamics.armature * acceleration + friction_effort
        slowest = np.maximum(run.over_blocks(np.minimum, velocity), -run.over_blocks(np.maximum, velocity)).clip(0)
        of_limb = (
            effort - expected,
            friction_effort,
            self._inertia * acceleration,
            friction.hidden(slowest, needed.links),
        )
        columns = (
            *(run.time[run.ends].tolist(), run.spans.tolist(), expected),
            *(each.take(self._joints, axis=1) for each in of_limb),
            *(needed.per_load, needed.levers, needed.tool),
        )
        return [Residual(*row) if usable else None for usable, *row in zip(whole.tolist(), *columns, strict=True)]


class LimbResiduals:
    def __init__(self, model: Model) -> None:
        self._limbs = [Residuals(model, limb) for limb in limbs_of(model.arm)]

    def warm(self, temperatures: Temperatures) -> None:
        for limb in self._limbs:
            limb.temperature = np.array(temperatures.values, float)

    def of(self, run: BlockRun) -> list[tuple[Residual | None, ...]]:
        """For each block, every limb's."""
        return list(zip(*(limb.of(run) for limb in self._limbs), strict=True))
