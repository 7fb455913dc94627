"""What the model of a robot with a floating base needs, and that its maker's often lacks."""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.physics.base import ground_pairs

_UPPER_BODY = 0.5  # of the way from the lowest link up to the base
_THINNEST = 0.02  # m
_HIDDEN_GROUP = 4


def base_of(spec: Any) -> Any:
    """The body on the world that carries the tool."""
    body = spec.site(spec.text("tool").data).parent
    while body.name != "world" and body.parent.name != "world":
        body = body.parent
    return body


def is_floating(spec: Any) -> bool:
    return any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in base_of(spec).joints)


def set_free(spec: Any) -> None:
    if not is_floating(spec):
        base_of(spec).add_freejoint()


def add_ground(spec: Any) -> None:
    """A floor at the height of zero, if the robot has nothing to stand on."""
    if not ground_pairs(spec.compile(), base_of(spec).id):
        kinds = int(np.bitwise_or.reduce([geom.conaffinity or geom.contype for geom in spec.geoms] or [1]))
        plane = mujoco.mjtGeom.mjGEOM_PLANE
        spec.worldbody.add_geom(name="twindeck_floor", type=plane, size=[0, 0, 1], contype=kinds, conaffinity=kinds)


def add_fall_shapes(spec: Any) -> None:
    """Models for training often touch the floor with their feet alone, and would sink through it in a fall.

    Each link of the upper body gets an unseen ball that touches only what the feet can.
    """
    model = spec.compile()
    base = base_of(spec)
    pairs = ground_pairs(model, base.id)
    if any(model.body_weldid[model.geom_bodyid[own]] == base.id for own, _ in pairs):
        return
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    links = [body for body in (base, *base.find_all("body")) if body.joints]
    lowest = min(data.xpos[body.id, 2] for body in links)
    waist = lowest + _UPPER_BODY * (data.xpos[base.id, 2] - lowest)
    fixed = {ground for _, ground in pairs}
    grounds = [geom for geom in spec.geoms if geom.id in fixed]
    for ground in grounds:
        ground.name = ground.name or f"twindeck_ground {ground.id}"
    upper = [(body, model.body(body.id)) for body in links if data.xpos[body.id, 2] > waist]  # ids last until an edit
    for index, (body, own) in enumerate(upper):
        radius = max(np.sqrt(own.inertia.min() / max(own.mass.item(), 1e-9)), _THINNEST)
        ball = body.add_geom(name=f"twindeck_fall {index}", type=mujoco.mjtGeom.mjGEOM_SPHERE, size=[radius, 0, 0])
        ball.pos = np.zeros(3) if body.parent.name != "world" else own.ipos
        ball.density = ball.contype = ball.conaffinity = 0
        ball.group = _HIDDEN_GROUP
        for ground in grounds:
            spec.add_pair(geomname1=ball.name, geomname2=ground.name, condim=3)
