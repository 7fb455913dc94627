"""Whether a scenario still fits its cell. One that does not would fail for both policies alike, and test nothing."""

from collections.abc import Sequence

import numpy as np

from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.clearance import Clearance, Obstacle
from twindeck.twin.physics.model import Model
from twindeck.twin.task.checking import check_task
from twindeck.twin.world.scenario import FIRST_OBJECT, Scenario
from twindeck.twin.world.scenario_files import scenarios_folder

_SLACK = 0.01  # m or rad: a recorded pose has sensor noise, and may touch what it works on


def check_runnable(scenarios: Sequence[Scenario], model: Model) -> None:
    geometry = Clearance(
        model.stock.mjcf, model.cell.safety.keep_out, model.cell.task.contacts if model.cell.task else ()
    )
    for scenario in scenarios:
        if obstacle := _obstacle(scenario, model, geometry):
            remedy = "mend or remove it" if scenario.cell else "mend it, or name the cell that it is for,"
            raise InputError(
                f"the scenario {scenario.name!r} can no longer run in {model.cell.name}, so nothing can pass: "
                f"{obstacle}. To go on, {remedy} in {scenarios_folder()}"
            )


def _named(obstacle: Obstacle | None) -> str:
    if obstacle is None:
        return "the arm itself"
    if obstacle.keep_out:
        return f"the keep-out zone {obstacle.name}".strip()
    return f"the {obstacle.name}"


def _of_base(scenario: Scenario, model: Model) -> str:
    arm = model.stock
    if scenario.stop is not None and not arm.walks:
        return "only a walker's scenario can have a stop"
    if scenario.stop and model.cell.task and scenario.stop[1] >= scenario.task_in(model.cell.task).time_budget:
        return "its stop may come after the time is up"
    of_base = [each.target for each in scenario.perturbations if each.kind.of_base]
    if scenario.start is not None and scenario.start.base:
        of_base.append("its start")
    return f"{of_base[0]} is for a base that moves" if of_base and not arm.floating else ""


def _of_task(scenario: Scenario, model: Model) -> str:
    if model.cell.task is None or (task := scenario.task_in(model.cell.task)) == model.cell.task:
        return ""
    if not (task.criteria or task.lasts_its_time):
        return "it has no criteria"
    try:
        check_task(task, model.stock.mjcf)
    except WrongValue as error:
        return f"{error.key.removeprefix('task.')}: {error}"
    return ""


def _obstacle(scenario: Scenario, model: Model, geometry: Clearance) -> str:
    arm = model.stock
    workspace = model.cell.safety.workspace
    starts = model.cell.task.objects if model.cell.task else {}
    if obstacle := _of_base(scenario, model) or _of_task(scenario, model):
        return obstacle
    groups = [group.name for group in arm.groups]
    if arm.floating:
        groups.append("base")
    for each in scenario.perturbations:
        if each.kind.on == "joint" and each.on not in ("", *(arm.joints[index] for index in arm.moving)):
            return f"no joint {each.on!r} moves a tool"
        if each.kind.on == "group" and each.on not in ("", *arm.joints, *groups):
            return f"there is no joint group {each.on!r}"
        if each.kind.on == "camera" and each.on not in ("", *(camera.name for camera in model.cell.cameras)):
            return f"there is no camera {each.on!r}"
    changed = [each.on for each in scenario.perturbations if each.kind.on == "object"]
    placed = [name for name in scenario.start.objects if name != FIRST_OBJECT or not starts] if scenario.start else []
    for name in (*changed, scenario.area_of, *placed):
        if name and name not in starts:
            return f"the task has no object {name!r}, only {listed(starts)}"
    if scenario.area_of and not (starts[scenario.area_of].low or starts[scenario.area_of].joint):
        return f"{scenario.area_of} has no start range"
    if scenario.start is None:
        return ""
    if model.cell.task and scenario.start.elapsed >= scenario.task_in(model.cell.task).time_budget:
        return "it starts after the task's time is up"
    position = np.array(scenario.start.position)
    if len(position) != len(arm.joints):
        return f"it starts a robot with {len(position)} joints, and this one has {len(arm.joints)}"
    if arm.walks:  # its legs press on the floor and into their stops, and it has no workspace
        return ""
    beyond = np.flatnonzero((position < arm.low - _SLACK) | (position > arm.high + _SLACK))
    if beyond.size:
        return f"it starts {arm.joints[beyond[0]]} beyond its range"
    if arm.floating:
        geometry.stand(np.array(scenario.start.base) if scenario.start.base else None)
    geometry.move(position)
    tools = geometry.tool_points().reshape(-1, 3)[[not group.rolls for group in arm.groups]]
    if workspace and (np.abs(tools - workspace.centre) > np.add(workspace.half_size, _SLACK)).any():
        return "it starts the tool outside the workspace"
    gaps = geometry.distances(0.0)
    if gaps.size and gaps.min() < -_SLACK:
        return f"it starts the arm inside {_named(geometry.obstacle(int(gaps.argmin())))}"
    return ""
