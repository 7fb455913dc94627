"""Where an episode begins."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import ObjectStart, Task

_WALKERS_NOISE = 0.02  # rad


def placed_joints(task: Task, arm: Arm) -> dict[int, float]:
    """The task's ``home``, by each joint's place in ``arm.joints``."""
    if isinstance(task.home, dict):
        return {joint: value for name, value in task.home.items() for joint in arm.joints_named([name])}
    for joints in ((), arm.groups[0].joints, arm.model_order.tolist()):
        if len(joints) == len(task.home):
            return dict(zip(joints, task.home, strict=True))
    counts = " or ".join(map(str, sorted({len(arm.groups[0].joints), len(arm.joints)})))
    raise InputError(f"the home pose has {len(task.home)} joint positions, and this robot needs {counts}")


def home_pose(task: Task | None, arm: Arm) -> Floats:
    """Of every joint. One that the task does not place is as its model has it, and a gripper is open."""
    pose = np.clip(arm.rest, arm.low, arm.high)
    if task is not None:
        pose[arm.grippers] = arm.opened[arm.grippers]
        for joint, position in placed_joints(task, arm).items():
            pose[joint] = position
    return pose


def drawn_joints(task: Task, arm: Arm, about: Floats, random: np.random.Generator, share: float = 1.0) -> Floats:
    """Each within that ``share`` of the task's ``start_noise``. Without any, all trials of a walker would be one."""
    usual = _WALKERS_NOISE if arm.walks else 0.0
    noise = share * (usual if task.start_noise is None else task.start_noise)
    if not noise:
        return about
    position = about.copy()
    position[arm.moving] += random.uniform(-noise, noise, len(arm.moving))
    return np.clip(position, np.minimum(arm.low, about), np.maximum(arm.high, about))


def drawn_pose(start: ObjectStart, resting: Floats, random: np.random.Generator) -> Floats:
    """Position and quaternion. ``resting`` is the pose that the model gives the object."""
    pose = np.array(start.pose or resting[:7], float)
    if start.low is not None and start.high is not None:
        pose[:3] = random.uniform(start.low, start.high)
    if start.rotation == "yaw":
        pose[3:] = rotations.product(rotations.about_z(random.uniform(-math.pi, math.pi)), pose[3:])
    elif start.rotation == "any":
        pose[3:] = random.standard_normal(4)
    pose[3:] /= np.linalg.norm(pose[3:])
    return pose
