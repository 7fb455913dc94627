"""A task's ``keyframe``, written into the task itself. The model that travels has none."""

from typing import Any

import mujoco
from msgspec.structs import replace

from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import ObjectStart, Robot, Task


def with_keyframe(task: Task, robot: Robot, arm: Arm) -> Task:
    """What the task says itself wins."""
    if task.keyframe is None:
        return task
    paths = [path for path in (robot.scene, robot.model) if path.lower().endswith((".xml", ".mjcf"))]
    model, key = _find(task.keyframe, paths)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, key)
    mujoco.mj_kinematics(model, data)
    names = (model.joint(index).name for index in range(model.njnt))
    pose = {name: data.joint(name).qpos.item() for name in names if name in arm.joints}
    home = pose | task.home if isinstance(task.home, dict) else task.home or pose

    def posed(name: str, start: ObjectStart) -> ObjectStart:
        if start.pose or (body := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name)) < 0:
            return start
        return replace(start, pose=(*data.xpos[body].tolist(), *data.xquat[body].tolist()))

    objects = {name: posed(name, start) for name, start in task.objects.items()}
    base = posed(arm.model.body(arm.base).name, task.base or ObjectStart()) if arm.floating else task.base
    return replace(task, keyframe=None, home=home, objects=objects, base=base)


def _find(wanted: str | int, paths: list[str]) -> tuple[Any, int]:
    known: list[str] = []
    for path in paths:
        model = mujoco.MjModel.from_xml_path(path)
        names = [model.key(index).name for index in range(model.nkey)]
        if wanted in names or wanted in range(model.nkey):
            return model, names.index(wanted) if isinstance(wanted, str) else wanted
        known += [name or str(index) for index, name in enumerate(names)]
    raise WrongValue(f"there is no keyframe {wanted!r}; the model's are {listed(known)}", "task.keyframe")
