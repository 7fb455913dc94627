"""Fits a surface's height, compliance and friction, and the point that touches it, on the windows' stand-in."""

import math
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask, rounded
from twindeck.twin.calibration.windows import StandInState, Windows
from twindeck.twin.fidelity.tracking import Postures
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.learned_forces import PERIOD
from twindeck.twin.physics.learned_friction import LearnedFriction
from twindeck.twin.physics.learned_surface import contact_force, joint_mobility
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration_residual import SurfaceMember

_ROUNDS = 10
_FIRMNESS = 0.15
"""The expected compliance, as a share of the servos' own."""
_FRICTION = 0.3
# Each of these is for the height, the point's three coordinates, the logarithm of the compliance, and the friction.
_IS_LENGTH = np.array([True] * 4 + [False] * 2)
_SPREADS = np.array([0.05, 0.05, 0.05, 0.05, 1.0, 0.3])
_NUDGES = np.array([0.002, 0.005, 0.005, 0.005, 0.15, 0.04])
_WIDEST = 3.0  # spreads
_USUAL_ERROR = 0.01  # rad, of all joints together
_SHARE = 0.02 / 0.5  # the time between measurements, over that for which errors stay alike


@dataclass(frozen=True)
class LinkMotion:
    """Of a limb's last link, at each of the windows' measurements."""

    joints: Indices
    length: float  # of the limb
    own_tool: Floats  # (3,): the tool point, in the link's frame
    tool: Floats
    rotation: Floats
    linear: Floats  # the tool point's Jacobian
    angular: Floats

    @classmethod
    def of(cls, model: Model, limb: Limb, windows: Windows) -> "LinkMotion":
        arm = model.arm
        kinematics = Kinematics(arm, limb)
        link = kinematics.data.body(int(arm.model.jnt_bodyid[arm.ids[limb.joints[-1]]]))
        rows = [
            (kinematics.move(position), link.xmat.reshape(3, 3).copy(), kinematics.jacobian())
            for position in windows.position[windows.measured]
        ]
        tool, rotation, jacobian = map(np.array, zip(*rows, strict=True))
        own_tool = (tool[-1] - link.xpos) @ rotation[-1]
        length = Postures(model, limb).length
        return cls(limb.joints, length, own_tool, tool, rotation, jacobian[:, :3], jacobian[:, 3:])

    def only(self, rows: Mask) -> "LinkMotion":
        return replace(
            self,
            tool=self.tool[rows],
            rotation=self.rotation[rows],
            linear=self.linear[rows],
            angular=self.angular[rows],
        )

    def heights(self, point: Floats) -> Floats:
        """Of a point in the link's frame."""
        return np.asarray(self.tool[:, 2] + self.rotation[:, 2] @ (point - self.own_tool))

    def shifts(self, errors: Floats) -> Floats:
        """Of the tool, for errors (..., measurements, all joints) in the joints' positions."""
        return np.asarray(np.matvec(self.linear, errors[..., self.joints]))

    def distances(self, errors: Floats) -> Floats:
        return np.asarray(np.linalg.norm(self.shifts(errors), axis=-1))


class SurfaceFit:
    """The link's motion is taken as linear about the measured one. ``height`` is about that of the tool in a touch."""

    def __init__(self, model: Model, windows: Windows, link: LinkMotion, height: float) -> None:
        arm = model.arm
        joints = link.joints
        self._model = model
        learned = model.residual.friction if model.residual else ()
        self._friction = LearnedFriction(learned, arm.joints) if learned else None
        self._windows = windows
        self._link = link
        measured = windows.position[windows.measured][:, joints], link.tool, link.rotation, link.linear, link.angular
        self._measured = [windows.when_asked(each) for each in measured]
        damping = arm.model.dof_damping[arm.dofs] + arm.servo_damping
        self._mobility = joint_mobility(arm.model.dof_M0[arm.dofs], damping, arm.stiffness, PERIOD)[joints]
        compliance = float(np.mean(link.linear[:, 2] ** 2 @ (1 / arm.stiffness[joints])))
        self._expected = np.array([height, 0, 0, 0, math.log(_FIRMNESS * compliance + 1e-7), _FRICTION])
        self._spreads, self._nudges = np.where(_IS_LENGTH, link.length, 1.0) * [_SPREADS, _NUDGES]

    def members(self, seen: Mask) -> list[SurfaceMember]:
        """One for each row of ``seen`` (members, windows), by Levenberg-Marquardt on the joints' absolute error."""
        count = len(self._expected)
        shares = _SHARE / _USUAL_ERROR * seen[:, self._windows.window]
        changes = np.vstack([np.zeros(count), np.diag(self._nudges)])
        best, trial, gradient = np.zeros((3, len(seen), count))  # in spreads, from what is expected
        normal = np.tile(np.eye(count), (len(seen), 1, 1))
        least = np.full(len(seen), np.inf)
        damping = np.full(len(seen), 0.05)
        for _ in range(_ROUNDS):
            figures = self._figures(trial)[:, None] + changes
            errors = self._errors(figures.reshape(-1, count)).reshape(len(seen), count + 1, len(shares.T), -1)
            sizes = np.hypot(np.linalg.norm(errors[:, 0], axis=-1), _USUAL_ERROR)
            cost = np.vecdot(shares, sizes) + np.vecdot(trial, trial) / 2
            slopes = (errors[:, 1:] - errors[:, :1]) * (self._spreads / self._nudges)[:, None, None]
            weighted = slopes * (shares / sizes)[:, None, :, None]
            better = cost < least
            least[better] = cost[better]
            best[better] = trial[better]
            normal[better] = (np.einsum("mprx,mqrx->mpq", weighted, slopes) + np.eye(count))[better]
            gradient[better] = (np.einsum("mprx,mrx->mp", weighted, errors[:, 0]) + trial)[better]
            damping = np.where(better, damping / 3, np.maximum(8 * damping, 0.1))
            step = np.linalg.solve(normal * (1 + damping[:, None, None] * np.eye(count)), gradient[..., None])
            trial = (best - step[..., 0]).clip(-_WIDEST, _WIDEST)
            trial[:, -1] = trial[:, -1].clip(-_FRICTION / self._spreads[-1])
        return [self._member(each) for each in self._figures(best)]

    def _figures(self, spreads: Floats) -> Floats:
        return np.asarray(self._expected + spreads * self._spreads)

    def _member(self, figures: Floats) -> SurfaceMember:
        x, y, z = rounded(self._link.own_tool + figures[1:4])
        height, compliance, friction = rounded(np.array([figures[0], np.exp(min(figures[4], 0)), max(figures[5], 0)]))
        return SurfaceMember(height, (x, y, z), compliance, friction)

    def _errors(self, figures: Floats) -> Floats:
        """(candidates, measurements, the limb's joints) with each row of ``figures``."""
        joints = self._link.joints
        height, offset, compliance, friction = figures[:, :1], figures[:, None, 1:4], figures[:, 4:5], figures[:, 5:]
        compliance = np.exp(compliance)
        force = np.zeros((len(figures), len(self._windows.rows), 3))

        def forces(asked: int, now: StandInState) -> tuple[Floats, Floats]:
            measured, tool, rotation, linear, angular = (each[asked] for each in self._measured)
            lever = np.matvec(rotation, offset)
            jacobian = linear + np.cross(angular.mT, lever[:, :, None]).mT
            place = tool + lever + np.matvec(jacobian, now.position[..., joints] - measured)
            speed = np.matvec(jacobian, now.velocity[..., joints])
            mobility = jacobian**2 @ self._mobility
            force[:] = contact_force(force, height - place[..., 2], speed, compliance, friction, mobility, PERIOD)
            efforts, dry = np.zeros((2, *now.position.shape))
            efforts[..., joints] = np.vecmat(force, jacobian)
            if self._friction is not None:
                own = np.s_[:, :, self._friction.joints]
                load = (now.load - efforts)[own]
                dry[own] = self._friction.dry(now.pulled[own], now.speed[own], load, now.memory[own])
            return efforts, dry

        return self._windows.errors(self._model, len(figures), forces)[..., joints]
