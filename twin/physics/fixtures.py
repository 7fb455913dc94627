"""Things in the scene that move on one joint without a servo, such as a drawer, a door or a button."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm

_ONE_AXIS = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


class Fixture:
    """Its state is a pose with speeds, as a free body's is, so that it is perceived and streamed like any object."""

    def __init__(self, model: Any, data: Any, body: int) -> None:
        joint = model.joint(model.body_jntadr[body])
        self.joint: str = joint.name
        self.position: Floats = data.joint(joint.id).qpos
        self.velocity: Floats = data.joint(joint.id).qvel
        self._slides = joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        self._range: Floats = joint.range if joint.limited[0] else np.array([-np.inf, np.inf])
        self._zero = float(joint.qpos0[0])
        resting = mujoco.MjData(model)
        mujoco.mj_kinematics(model, resting)
        self._place, self._orientation = resting.xpos[body].copy(), resting.xquat[body].copy()
        self._anchor, self._axis = resting.xanchor[joint.id].copy(), resting.xaxis[joint.id].copy()
        self._own_axis: Floats = joint.axis.copy()

    def state(self) -> Floats:
        return self.state_at(self.position.item(), self.velocity.item())

    def state_at(self, position: float, speed: float = 0.0) -> Floats:
        travel = position - self._zero
        if self._slides:
            return np.concatenate(
                [self._place + travel * self._axis, self._orientation, speed * self._axis, np.zeros(3)]
            )
        turn = np.append(np.cos(travel / 2), np.sin(travel / 2) * self._axis)
        lever = rotations.matrix_of(turn) @ (self._place - self._anchor)
        orientation = rotations.product(turn, self._orientation)
        speeds = speed * np.append(np.cross(self._axis, lever), self._own_axis)
        return np.concatenate([self._anchor + lever, orientation, speeds])

    def place(self, state: Sequence[float] | Floats) -> None:
        """As near to that state as its joint allows."""
        given = np.zeros(13)
        given[: len(state)] = state
        if self._slides:
            travel = (given[:3] - self._place) @ self._axis
            self.velocity[0] = given[7:10] @ self._axis
        else:
            turn = rotations.product(given[3:7], rotations.inverse(self._orientation))
            travel = 2 * np.arctan2(turn[1:] @ self._axis, turn[0])
            middle = np.nan_to_num(self._range, posinf=0, neginf=0).mean() - self._zero
            travel = (travel - middle + np.pi) % (2 * np.pi) - np.pi + middle
            self.velocity[0] = given[10:] @ self._own_axis
        self.position[0] = np.clip(self._zero + travel, *self._range)


def fixtures(arm: Arm, data: Any) -> dict[str, Fixture]:
    """By the body's name."""
    model = arm.model
    robot = model.body_weldid[model.jnt_bodyid[arm.ids]]
    return {
        model.body(body).name: Fixture(model, data, body)
        for body in np.flatnonzero(model.body_jntnum == 1).tolist()
        if model.jnt_type[model.body_jntadr[body]] in _ONE_AXIS
        and not model.body_weldid[model.body_parentid[body]]
        and model.body(body).name
        and body not in robot
    }
