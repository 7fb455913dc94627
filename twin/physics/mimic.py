"""Joints that mimic another: q = offset + ratio × the leader's q. MuJoCo has them as equality constraints."""

from typing import Any, NamedTuple

import mujoco
import numpy as np


class Mimic(NamedTuple):
    leader: int  # a joint that mimics none
    offset: float
    ratio: float


def servo_of(model: Any, joint: int) -> int | None:
    """The position actuator on a joint."""
    fitting = (
        (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT)
        & (model.actuator_trnid[:, 0] == joint)
        & (model.actuator_gear[:, 0] == 1)
        & (model.actuator_gainprm[:, 0] > 0)
        & (model.actuator_biasprm[:, 1] == -model.actuator_gainprm[:, 0])
    )
    return int(fitting.argmax()) if fitting.any() else None


def followers(model: Any) -> dict[int, Mimic]:
    """By joint. Of two coupled joints, the one with a servo leads."""
    found: dict[int, Mimic] = {}
    for index in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)):
        follower = int(model.eq_obj1id[index])
        leader = int(model.eq_obj2id[index])
        offset, ratio = model.eq_data[index, :2].tolist()
        offset += model.qpos0.item(model.jnt_qposadr[follower]) - ratio * model.qpos0.item(model.jnt_qposadr[leader])
        if servo_of(model, follower) is not None and servo_of(model, leader) is None and ratio:
            found[leader] = Mimic(follower, -offset / ratio, 1 / ratio)
        else:
            found[follower] = Mimic(leader, offset, ratio)
    return without_chains(found)


def without_chains(mimics: dict[int, Mimic]) -> dict[int, Mimic]:
    """Each follows the first leader of its chain. One joint of a circle is left to lead the rest."""
    direct = dict(mimics)
    for joint in mimics:
        if direct[joint].leader == joint:
            del direct[joint]
            continue
        first = direct[joint]
        for other, then in direct.items():
            if then.leader == joint:
                direct[other] = Mimic(first.leader, then.offset + then.ratio * first.offset, then.ratio * first.ratio)
    return direct
