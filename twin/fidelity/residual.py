"""The joint torques that the twin's dynamics leave unexplained, and what each possible cause would add to them."""

from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import Temperatures
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.parking import Parking, arms_of
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.friction import STUCK_SPEED, Friction, stuck
from twindeck.twin.physics.learned_friction import LearnedFriction, memories
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model

_CREEPING_SPEED = 0.12  # rad/s


@dataclass(slots=True)
class Residual:
    """Means over one block, for the joints of one limb."""

    time: float
    span: float
    expected: Floats  # this one for all joints
    error: Floats  # measured less expected
    friction: Floats
    inertial: Floats  # what the joint's own acceleration takes
    accelerating: Floats  # what all joints' accelerations take
    load: Floats  # what the links take
    position: Floats
    speed: Floats
    hidden: Floats  # how much stiction could be holding
    creeping: Floats  # the friction of a joint that turns so slowly that it is unsteady
    per_load: Floats  # (4, joints): of a kilogram at the tool point, then of a kg·m along each of the tool's axes
    levers: Floats  # (links, 3, joints): a force F on the end of a link adds -F · lever
    tool: Floats  # where it was in the middle of the block
    halting: Floats | None  # if the limb comes to a stand: what the swing in each joint's speed would take


class Residuals:
    def __init__(self, model: Model, limb: Limb | None = None) -> None:
        self._arm = arm = model.arm
        self._dynamics = Dynamics(arm, limb)
        limb = self._dynamics.limb
        self._joints = limb.joints
        self._friction = Friction(arm, limb, model.learned(limb).efforts)
        self._inertia = arm.model.dof_M0[arm.dofs]
        self._limb_inertia = self._inertia * np.isin(np.arange(len(arm.joints)), limb.joints)
        self._least_momentum = STUCK_SPEED * self._limb_inertia.max()
        self._knows_masses = arm.has_masses or model.learned(limb).efforts is not None
        self.temperature: Floats | None = None
        own = [each for each in model.residual.friction if each.joint in limb.names(arm)] if model.residual else []
        self._learned = LearnedFriction(own, arm.joints) if own else None
        self._memory = self._learned.blank_memory() if self._learned else np.zeros(0)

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
        together = np.array([run.position, velocity, run.effort]).swapaxes(0, 1)
        position, speed, effort = run.means(together).swapaxes(0, 1)
        needed = self._dynamics.efforts(filled(position, arm.rest), speed, acceleration)
        terms = run.means(friction.terms(velocity))
        friction_effort = friction.from_terms(terms, needed.links, self.temperature)
        rotors = self._dynamics.armature * acceleration
        expected = needed.links + rotors + friction_effort
        with_friction = 1 + friction.per_load(terms, needed.links).take(self._joints, axis=1)
        lowest = run.over_blocks(np.minimum, velocity)
        highest = run.over_blocks(np.maximum, velocity)
        slowest = np.maximum(np.maximum(lowest, -highest), 0)
        error = effort - expected
        if self._learned:
            learned = self._learned_friction(self._learned, run, terms[..., 0], speed, needed.links)
            expected += learned
            # At rest a joint may hold any effort within its stiction, and ``hidden`` is about the middle of that.
            error -= learned * (1 - stuck(slowest))
        of_limb = (
            error,
            friction_effort,
            self._inertia * acceleration,
            needed.accelerating + rotors,
            needed.links,
            position,
            speed,
            friction.hidden(slowest, needed.links) + np.abs(friction_effort) * stuck(speed),
            friction_effort * np.exp(-np.square(slowest / _CREEPING_SPEED)),
        )
        columns = (
            *(run.time[run.ends].tolist(), run.spans.tolist(), expected),
            *np.array(of_limb).take(self._joints, axis=2),
            *(needed.per_load * with_friction[:, None], needed.levers, needed.tool),
            self._halting(run, velocity, highest - lowest),
        )
        return [Residual(*row) if usable else None for usable, *row in zip(whole.tolist(), *columns, strict=True)]

    def _learned_friction(
        self, learned: LearnedFriction, run: BlockRun, sign: Floats, speed: Floats, load: Floats
    ) -> Floats:
        own = np.s_[:, learned.joints]
        after = memories(self._memory, filled((run.position[run.ends] - run.position[run.starts])[own], 0.0))
        before = np.concatenate([self._memory[None], after[:-1]])
        self._memory = after[-1]
        efforts = np.zeros_like(speed)
        efforts[own] = learned.effort(sign[own], speed[own], load[own], (before + after) / 2)
        return efforts

    def _halting(self, run: BlockRun, velocity: Floats, swings: Floats) -> list[Floats | None]:
        """A limb halts in a block in which its speeds swing by half of the momentum that it had."""
        before = np.abs(velocity[run.starts]).dot(self._limb_inertia).tolist()
        rows = zip(before, swings.dot(self._limb_inertia).tolist(), run.spans.tolist(), strict=True)
        return [
            (self._inertia * swings[block])[self._joints] / span if self._least_momentum < had < 2 * swung else None
            for block, (had, swung, span) in enumerate(rows)
        ]


class LimbResiduals:
    """A walker's limbs have none, and an arm on wheels has them only while those stand."""

    def __init__(self, model: Model) -> None:
        self._limbs = [Residuals(model, limb) for limb in arms_of(model.arm)]
        self._others = (None,) * (len(limbs_of(model.arm)) - len(self._limbs))
        self._parking = Parking(model.arm.wheels) if model.arm.wheels else None

    def warm(self, temperatures: Temperatures) -> None:
        for limb in self._limbs:
            limb.temperature = np.array(temperatures.values, float)

    def of(self, run: BlockRun) -> list[tuple[Residual | None, ...]]:
        """For each block, every limb's."""
        if not self._limbs:
            return [self._others] * len(run.ends)
        found = list(zip(*(limb.of(run) for limb in self._limbs), strict=True))
        if self._parking is None:
            return found
        parked = self._parking.of(run.time, run.velocity)[run.ends]
        return [own if still else (None,) * len(own) for own, still in zip(found, parked, strict=True)]
