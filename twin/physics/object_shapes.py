"""How large and heavy a model's loose objects are."""

from dataclasses import dataclass

import mujoco
import numpy as np

from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.rotations import matrix_of


@dataclass(frozen=True)
class ObjectShape:
    mass: float  # kg
    width: float  # m, where the box around it is narrowest
    depth: float  # m, from its origin down to the bottom of that box
    resizable: bool  # a mesh is not, and neither is a thing of several bodies


def object_shapes(arm: Arm) -> dict[str, ObjectShape]:
    """Of each body that has a free joint in the model's text, as the model poses it."""
    model = arm.model
    found = {}
    for name, geoms in arm.loose.items():
        body = model.body(name)
        corners = [np.zeros(3)]
        for geom in body.geomadr[0] + np.array(geoms, int):
            turn = matrix_of(body.quat) @ matrix_of(model.geom_quat[geom])
            centre = matrix_of(body.quat) @ model.geom_pos[geom] + turn @ model.geom_aabb[geom, :3]
            half = np.abs(turn) @ model.geom_aabb[geom, 3:]
            corners += [centre - half, centre + half]
        kinds = model.geom_type[body.geomadr[0] + np.array(geoms, int)]
        alone = body.id not in model.body_parentid
        resizable = bool(geoms) and alone and bool((kinds < int(mujoco.mjtGeom.mjGEOM_MESH)).all())
        width = float(np.ptp(corners, axis=0).min())
        found[name] = ObjectShape(float(body.mass[0]), width, -float(np.min(corners, axis=0)[2]), resizable)
    return found
