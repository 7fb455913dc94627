"""The columns of a frame that hold where the objects, tools and pictures are."""

import numpy as np

from twindeck.comms.messages import MOST_OBJECTS
from twindeck.twin.arrays import Floats
from twindeck.twin.history.store import Store
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.spec.cell import Task

OBJECTS = "objects."
PUSHED_LIMB = "force.limb"
PICTURES_PLACED = "pictures_placed"
"""It has a value while the twin knows where the robot is in the cell, and so where in a picture."""
_POSE = ("x", "y", "z", "qw", "qx", "qy", "qz")
_ONLY_OBJECT = ("part.x", "part.y", "part.z", "part.yaw")
"""As release 0.1.0 recorded it."""


def object_names(arm: Arm, task: Task | None) -> list[str]:
    """The task's, then the model's other free and mocap bodies."""
    bodies = [arm.model.body(body) for body in range(arm.model.nbody) if body != arm.base]
    movable = [body.name for body in bodies if body.name and (body.name in arm.loose or body.mocapid[0] >= 0)]
    named = {body.name for body in bodies}
    of_task = [name for name in (task.objects if task else ()) if name in named]
    return list(dict.fromkeys(of_task + movable))[:MOST_OBJECTS]


def pose_columns(name: str, *, twin: bool = False) -> list[str]:
    prefix = "twin_" if twin else ""
    return [f"{OBJECTS}{name}.{prefix}{each}" for each in _POSE]


def tool_columns(limb: Limb) -> list[str]:
    return [f"tool.{limb.name}.{axis}" if limb.group else f"tool.{axis}" for axis in "xyz"]


def shift_column(camera: str) -> str:
    """In pixels, from the camera's healthy view. Without a name, that of the camera whose is largest."""
    return f"{camera}.picture_shift" if camera else "picture_shift"


def object_poses(store: Store, names: list[str], time: float, *, twin: bool = False) -> Floats:
    """(objects, 7): position and quaternion, NaN for one that is not seen."""
    poses = store.values([column for name in names for column in pose_columns(name, twin=twin)], time).reshape(-1, 7)
    if names and not twin and _ONLY_OBJECT[0] in store.frames.index:
        *position, yaw = store.values(_ONLY_OBJECT, time).tolist()
        poses[0] = np.append(position, rotations.about_z(yaw))
    return poses
