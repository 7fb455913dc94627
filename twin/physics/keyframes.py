"""A task with its ``keyframe`` written into it, since the model that travels has none, and with a walker's defaults."""

from typing import Any

import mujoco
from msgspec.structs import replace

from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Cell, ObjectStart, Robot, Task

_WINDOW_SECONDS = 10.0


def completed_task(cell: Cell, arm: Arm) -> Task | None:
    """A walker always has one, if only to stay up for fixed windows. Without a home, it takes the first keyframe."""
    task = cell.task
    if arm.walks:
        task = task or Task(_WINDOW_SECONDS, reset="none")
        task = replace(task, base=task.base or ObjectStart())
        if possible_homes(cell):
            task = replace(task, keyframe=0)
    return task and with_keyframe(task, cell.robot, arm)


def possible_homes(cell: Cell) -> list[str]:
    """The model's keyframes, if the cell file itself gives no home."""
    if cell.task is not None and (cell.task.keyframe is not None or cell.task.home):
        return []
    models = map(_model, _paths(cell.robot))
    return [model.key(index).name or str(index) for model in models for index in range(model.nkey)]


def with_keyframe(task: Task, robot: Robot, arm: Arm) -> Task:
    """What the task says itself wins."""
    if task.keyframe is None:
        return task
    model, key = _find(task.keyframe, _paths(robot))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, key)
    mujoco.mj_kinematics(model, data)
    names = (model.joint(index).name for index in range(model.njnt))
    pose = {name: data.joint(name).qpos.item() for name in names if name in arm.joints}
    home = pose | task.home if isinstance(task.home, dict) else task.home or pose

    def body_named(name: str) -> int:
        return int(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name))

    def posed(body: int, start: ObjectStart) -> ObjectStart:
        if start.pose or body < 0:
            return start
        return replace(start, pose=(*data.xpos[body].tolist(), *data.xquat[body].tolist()))

    objects = {name: posed(body_named(name), start) for name, start in task.objects.items()}
    base = task.base
    if arm.floating and pose:  # it may have no name, but its joints have
        base = posed(model.body_rootid[model.joint(next(iter(pose))).bodyid[0]], base or ObjectStart())
    return replace(task, keyframe=None, home=home, objects=objects, base=base)


def _paths(robot: Robot) -> list[str]:
    return [path for path in (robot.scene, robot.model) if path.lower().endswith((".xml", ".mjcf"))]


def _model(path: str) -> Any:
    try:
        return mujoco.MjModel.from_xml_path(path)
    except ValueError as error:
        raise InputError(f"{path} cannot be loaded by itself, for its keyframes: {error}") from error


def _find(wanted: str | int, paths: list[str]) -> tuple[Any, int]:
    known: list[str] = []
    for path in paths:
        model = _model(path)
        names = [model.key(index).name for index in range(model.nkey)]
        if wanted in names or wanted in range(model.nkey):
            return model, names.index(wanted) if isinstance(wanted, str) else wanted
        known += [name or str(index) for index, name in enumerate(names)]
    raise WrongValue(f"there is no keyframe {wanted!r}; the model's are {listed(known)}", "task.keyframe")
