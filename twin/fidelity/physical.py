"""The physical layer: does each limb move, and pull, as its twin does? A metric is that of the worst limb."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.base_comparison import BaseComparison, BaseView, motion_errors
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.metrics import ONLY_ON_A_FIXED_BASE
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.shadow import Trajectory
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model

FROM_TORQUES = ("torque_residual", "external_force", "force_error")
ON_THE_BASE = -1
"""In place of the limb that is pushed."""
_TORQUE_SECONDS = 0.25
_ACCELERATION_SECONDS = 1.0
_FRICTION_DOUBT = 0.3
"""Friction differs by up to this share from one day to another."""
_EYE = np.eye(3)
_UNKNOWN = (math.nan,) * 3


@dataclass(slots=True)
class Agreement:
    """The state at a block's end. Whatever cannot be measured is NaN."""

    time: float
    span: float
    position: Floats
    command: Floats
    twin: Trajectory | None
    expected_effort: Floats
    residual: Floats  # filtered, and less what stiction could explain
    tools: list[tuple[Floats, Floats]] = field(default_factory=list)  # each limb's point and rotation
    reach: list[Floats] = field(default_factory=list)  # those points, in the frame that rides with the base
    force: Sequence[float] = _UNKNOWN
    pushed: int = 0  # the limb whose tool the force is on
    metrics: dict[str, float] = field(default_factory=dict)
    worst_joint: dict[str, int] = field(default_factory=dict)
    doubts: dict[str, float] = field(default_factory=dict)  # how much of a metric a healthy change in friction explains
    base: BaseView | None = None  # if it moves. Tools and the force are then in the world

    def note(self, metric: str, value: float) -> bool:
        """Returns whether it is the worst so far."""
        if worse := value > self.metrics.get(metric, -math.inf):
            self.metrics[metric] = value
        return worse

    def show_contacts(self, contacts: Sequence[Floats | None]) -> None:
        """While a limb's watch follows a contact, the force is that one's, so that plots and alarms agree."""
        sizes = [0.0 if force is None else math.hypot(*force.tolist()) for force in contacts]
        limb = sizes.index(max(sizes))
        if sizes[limb] and (force := contacts[limb]) is not None:
            self.force = (force if self.base is None else self.base.turn.dot(force)).tolist()
            self.pushed = limb
            self.metrics["external_force"] = sizes[limb]


class PhysicalLayer:
    def __init__(self, model: Model) -> None:
        self._base = BaseComparison(model) if model.arm.floating else None
        self.limp = False
        """Whether the robot has said that it is."""
        self._limbs = [_LimbComparison(model.arm, limb) for limb in limbs_of(model.arm)]
        self._unknown = np.full(len(model.arm.joints), np.nan)
        self.drift: Floats = np.zeros(len(model.arm.joints))
        """The share by which each joint's friction is known to have crept from the calibration."""

    def compare(
        self, run: BlockRun, tracks: Iterable[Trajectory | None], residuals: Sequence[Sequence[Residual | None]]
    ) -> Iterator[Agreement]:
        """Block by block, as are the twin's ``tracks``. ``drift`` and ``forget`` take effect from the next."""
        if len(run.time) == 1:
            self.forget()
        for limb in self._limbs:
            limb.begin(run)
        rows = run.time[run.ends].tolist(), run.spans.tolist(), run.position[run.ends], run.command[run.ends]
        bases = self._base.of(run) if self._base else None
        for block, row in enumerate(zip(*rows, tracks, strict=True)):
            seen = Agreement(*row, self._unknown, self._unknown.copy())
            if bases is not None:
                seen.base = bases[block]
                seen.base.limp |= self.limp
                seen.twin = seen.twin if seen.base.comparable else None
            for limb, residual in zip(self._limbs, residuals[block], strict=True):
                limb.compare(block, seen, residual, self.drift, run.force[block])
            if self._base is not None and seen.base is not None:
                _compare_base(self._base, seen.base, seen)
            yield seen

    def forget(self) -> None:
        for limb in self._limbs:
            limb.forget()
        if self._base is not None:
            self._base.forget()


def _compare_base(comparison: BaseComparison, base: BaseView, seen: Agreement) -> None:
    """After the limbs, which know nothing of it."""
    for key in ONLY_ON_A_FIXED_BASE:
        seen.metrics.pop(key, None)
    seen.tools = [comparison.pinned.in_the_world(base.state, *tool) for tool in seen.tools]
    seen.force = base.turn.dot(seen.force).tolist()
    if seen.twin is not None and seen.twin.base is not None:
        distance, angle = motion_errors(base.state, seen.twin.base[-1])
        seen.note("base_error", distance)
        seen.note("tilt_error", angle)
    if base.residual is None or not base.comparable:
        comparison.forget()
        return
    force = comparison.force(base.residual).tolist()
    if seen.note("external_force", math.hypot(*force)):
        seen.force = force
        seen.pushed = ON_THE_BASE
    joints = comparison.residuals.joints
    seen.residual[joints] = comparison.unexplained
    seen.expected_effort = seen.expected_effort.copy()
    seen.expected_effort[joints] = base.residual.torque - base.residual.unexplained
    worst = int(np.abs(comparison.unexplained).argmax())
    if seen.note("torque_residual", abs(comparison.unexplained.item(worst))):
        seen.worst_joint["torque_residual"] = joints.item(worst)


class _LimbComparison:
    def __init__(self, arm: Arm, limb: Limb) -> None:
        self._kinematics = Kinematics(arm, limb)
        self._joints = limb.joints
        self._has_sensor = limb.group == 0
        self.forget()

    def forget(self) -> None:
        self._residual: Floats = np.zeros(len(self._joints))
        self._force: Floats = np.zeros(3)
        self._sensed: Floats = np.zeros(3)
        self._acceleration = 0.0
        self._doubt: Floats = np.zeros(len(self._joints))

    def begin(self, run: BlockRun) -> None:
        position = run.position[run.ends]
        self._tools, self._rotations, jacobians = self._kinematics.tool_at(filled(position, self._kinematics.arm.rest))
        self._jacobians = jacobians
        # The motors work against the force, so the residual is -Jᵀ F. Damped, because a stretched arm feels nothing.
        squares = jacobians @ jacobians.mT
        damping = 1e-3 * squares.trace(0, 1, 2) + 1e-12
        self._to_force = -np.linalg.solve(squares + damping[:, None, None] * _EYE, jacobians)
        self._changes = run.velocity[run.ends] - run.velocity[run.starts]
        self._uncommanded = np.isnan((position + run.command[run.ends])[:, self._joints].sum(axis=1))

    def compare(self, block: int, seen: Agreement, residual: Residual | None, drift: Floats, sensed: Floats) -> None:
        seen.tools.append((self._tools[block], self._rotations[block]))
        seen.reach.append(self._tools[block])
        if seen.twin is not None and not self._uncommanded[block]:
            self._compare_motion(block, seen, seen.twin)
        if residual is not None:
            self._compare_efforts(block, seen, residual, drift[self._joints], sensed)

    def _compare_motion(self, block: int, seen: Agreement, twin: Trajectory) -> None:
        joints = self._joints
        errors = list(map(abs, (twin.position[-1] - seen.position)[joints].tolist()))
        tool = self._kinematics.move(twin.position[-1])
        seen.note("tool_error", math.dist(tool.tolist(), self._tools[block].tolist()))
        if seen.note("joint_error", max(errors)):
            seen.worst_joint["joint_error"] = joints.item(errors.index(max(errors)))
        slipped = self._changes[block] - (twin.velocity[-1] - twin.velocity[0])
        slip = math.hypot(*self._jacobians[block].dot(slipped[joints]).tolist())
        if seen.span and not math.isnan(slip):
            blend = _blend(seen.span, _ACCELERATION_SECONDS)
            self._acceleration += blend * ((slip / seen.span) ** 2 - self._acceleration)
            seen.note("acceleration_error", math.sqrt(self._acceleration))

    def _compare_efforts(self, block: int, seen: Agreement, residual: Residual, drift: Floats, sensed: Floats) -> None:
        joints = self._joints
        error = residual.error - drift * residual.friction
        blend = _blend(seen.span, _TORQUE_SECONDS)
        error -= np.minimum(np.maximum(error, -residual.hidden), residual.hidden)
        seen.residual[joints] = self._residual = self._residual + blend * (error - self._residual)
        self._force = self._force + blend * (self._to_force[block].dot(error) - self._force)
        if "torque_residual" in seen.metrics:
            seen.expected_effort[joints] = residual.expected[joints]
        else:  # the first limb with efforts also gives the grippers'
            seen.expected_effort = residual.expected.copy()
        sizes = list(map(abs, self._residual.tolist()))
        self._doubt = self._doubt + blend * (_FRICTION_DOUBT * np.abs(residual.friction) - self._doubt)
        if seen.note("torque_residual", max(sizes)):
            seen.doubts["torque_residual"] = self._doubt.item(sizes.index(max(sizes)))
            seen.worst_joint["torque_residual"] = joints.item(sizes.index(max(sizes)))
        force = self._force.tolist()
        if seen.note("external_force", math.hypot(*force)):
            seen.doubts["external_force"] = math.hypot(*(np.abs(self._to_force[block]) @ self._doubt).tolist())
            seen.force = force
            seen.pushed = len(seen.tools) - 1
        if self._has_sensor and not math.isnan(sensed[0]):
            self._sensed = self._sensed + blend * (sensed - self._sensed)
            seen.note("force_error", math.dist(force, self._sensed))


def _blend(span: float, time_constant: float) -> float:
    return 1 - math.exp(-span / time_constant)
