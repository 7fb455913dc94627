"""Finds each mistake in a task while its file is at hand, so that the line can be named."""

from pathlib import Path

import numpy as np

from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.physics.default_servos import guessed_gains
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.keyframes import possible_homes
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState, bodies_of
from twindeck.twin.physics.stance import Stance
from twindeck.twin.spec.cell import Task
from twindeck.twin.spec.loading import file_of, load_cell
from twindeck.twin.spec.validation import blamed_on, naming_lines
from twindeck.twin.task.quantities import Quantities, installed
from twindeck.twin.task.safe_states import safe_states
from twindeck.twin.task.starts import home_pose


def checked_model(robot: str | Path) -> Model:
    """As ``Model.load``, for whatever is going to run its task."""
    model = Model.load(robot)
    if model.arm.walks and len(homes := possible_homes(load_cell(robot))) > 1:
        raise InputError(f"{robot}: a walker's task needs the keyframe that its policy starts from: {listed(homes)}")
    if model.cell.task is not None:
        with naming_lines(file_of(robot)):
            check_task(model.cell.task, model.stock.mjcf)
            if model.arm.walks:
                _check_walker(model, model.cell.task)
    return model


def check_task(task: Task, mjcf: str) -> None:
    scene = SceneState.of(mjcf)
    with blamed_on("task.home"):
        home_pose(task, scene.arm)
    for name, start in task.objects.items():
        with blamed_on(f"task.objects.{name}"):
            scene.object_state(name)
            if start.joint and name not in scene.fixtures:
                raise InputError(f"only a fixture has a joint to draw; the fixtures are {listed(scene.fixtures)}")
    with blamed_on("task.allowed_contacts"):
        for name in (name for pair in task.allowed_contacts for name in pair):
            bodies_of(scene.arm, name)
    if task.custom_start and task.custom_start not in installed():
        known = listed(installed())
        raise WrongValue(f"no package offers {task.custom_start!r}; those installed are {known}", "task.custom_start")
    quantities = Quantities(scene, task)
    for name, text in task.quantities.items():
        with blamed_on(f"task.quantities.{name}"):
            quantities.compile(text)
    _check_base(task, quantities)
    judged = Quantities(SceneState(scene.arm, scene.data), task)
    texts = {f"rewards.{name}": text for name, text in task.rewards.items()}
    for name, rule in task.criteria.items():
        texts[f"criteria.{name}"] = rule if isinstance(rule, str) else rule.end or rule.once or rule.never
    for key, text in (texts | {"give_up": task.give_up or "0"}).items():
        with blamed_on(f"task.{key}"):
            judged.compile(text)


def _check_walker(model: Model, task: Task) -> None:
    """Whatever would make it fall at once, or walk otherwise than it was trained to."""
    arm, cell = model.stock, model.cell
    is_driven = cell.driver is None or cell.driver.motion
    if is_driven and model.base is None and (guessed := guessed_gains(arm)):
        advice = "give the stiffness and the damping that its policy was trained with"
        raise WrongValue(f"the model has no position servos for {listed(guessed, 6)}: {advice}", "robot")
    pose = Stance(arm, home_pose(task, arm)).start(task.base.pose if task.base else ())
    if (tilt := tilt_of(pose)) > cell.safety.of_base.fall_tilt:
        raise WrongValue(f"it starts tilted by {tilt:.2f} rad, which is a fall: raise safety.base.fall_tilt", "task")
    feet = Feet(arm).bodies
    for name, joint, state in zip(arm.joints, arm.ids, safe_states(arm, cell.safety.of_base), strict=True):
        if state != "balance" and any(arm.moves(joint, foot) for foot in feet):
            raise WrongValue(f"{name} carries a foot, so it has to balance", "safety.base.safe_states")


def _check_base(task: Task, quantities: Quantities) -> None:
    for key, given in (("command", task.command), ("base", task.base)):
        if given and not quantities.scene.arm.floating:
            raise WrongValue("this robot's base is fixed: give it a free joint, or set robot.floating", f"task.{key}")
    if task.base is not None and task.base.joint is not None:
        raise WrongValue("a base takes low, high, rotation and pose, but no joint", "task.base")
    if task.base is not None:
        stance = Stance(quantities.scene.arm, quantities.home)
        with blamed_on("task.base"):
            pose = stance.start(task.base.pose)
            for place in (task.base.low or pose[:3], task.base.high or pose[:3]):
                stance.on_ground(quantities.home, np.array([*place, *pose[3:]]))
    with blamed_on("task.command"), np.errstate(all="ignore"):
        quantities.compile(task.command or "0")  # so that a mistake is told in its own words
        size = len(quantities.compile_instant("velocity_command")())
        if size != 3:
            raise InputError(f"a command has 3 numbers (forward, to the left, and turning), and this one has {size}")
