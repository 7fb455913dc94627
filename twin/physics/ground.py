"""The ground in the model of a robot whose base moves."""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import ground_pairs
from twindeck.twin.physics.floor_friction import FloorFriction

_PLANE = mujoco.mjtGeom.mjGEOM_PLANE


def is_flat(arm: Arm) -> bool:
    """For an arm whose free bodies are free."""
    grounds = [ground for _, ground in ground_pairs(arm.model, arm.base)]
    return bool((arm.model.geom_type[grounds] == _PLANE).all())


def alone_on_the_ground(arm: Arm) -> Arm:
    """Free, and touching no loose object. On wheels it touches no furniture either, since odometry drifts."""

    def clear(spec: Any) -> None:
        bodies = list(spec.bodies)
        only_the_floor = not arm.walks and any(geom.type == _PLANE for geom in spec.geoms)
        for body, root in zip(bodies, arm.model.body_rootid.tolist(), strict=True):
            for geom in body.geoms if root != arm.base else ():
                if bodies[root].name in arm.loose or (only_the_floor and geom.type != _PLANE):
                    geom.contype = geom.conaffinity = 0

    return Arm(arm.mjcf, free=True, edit=clear)


def write_floor_friction(spec: Any, coefficient: float) -> None:
    """Into the specification of a whole cell."""
    spec.compile()
    arm = Arm(spec.to_xml(), free=True)
    floor = FloorFriction(arm)
    floor.scale(coefficient / floor.coefficient, np.ones(len(arm.joints)))
    for geom in spec.geoms:
        scaled = arm.model.geom(geom.id)
        geom.priority = scaled.priority.item()
        geom.condim = scaled.condim.item()
        geom.friction, geom.solref, geom.solimp = scaled.friction, scaled.solref, scaled.solimp
    for pair in spec.pairs:
        pair.friction = arm.model.pair_friction[pair.id]
