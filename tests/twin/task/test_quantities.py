from importlib.metadata import EntryPoint

import numpy as np
import pytest
from msgspec.structs import replace
from slider_cell import TASK, gantry

from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.task import quantities as module
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import World

WITH_DOOR = TASK.replace("marker = {}", "marker = {}, door = { joint = [3.5, 3.5] }")


def started(model, seed=0):
    world = World(model.arm.mjcf, model.cell, Conditions(), seed)
    world.prepare_episode()
    return world


def go_to(world, target, seconds=1.0):
    for command in np.linspace(world.simulation.position, target, round(seconds / world.period)):
        reading = world.read()
        world.write(command)
    return reading


def test_a_drawer_and_a_door_are_not_the_robots_and_it_can_push_them(tmp_path):
    model = gantry(tmp_path)
    assert model.arm.joints == ("x", "y", "z")
    world = started(model)
    go_to(world, [0, 0.42, 0])
    assert not world.finished()
    go_to(world, [0, 0.45, 0])
    assert world.finished() and world.criteria() == {"shut": True}
    world.prepare_episode()
    assert world.criteria() == {"shut": False} and not world.simulation.position.any()


@pytest.mark.parametrize(
    "text",
    [
        "joint_position",
        "joint_velocity(y, x)",
        "[joint_position(runner), joint_velocity(drawer), joint_position(hinge), sensor(door_angle)]",
        "[position(drawer), position(door), position(marker), position(spot, tool), position(tool, door)]",
        "[matrix(orientation(ball, door)), yaw(door)]",
        "[velocity(ball), angular_velocity(ball), velocity(drawer), velocity(tool, door), angular_velocity(door)]",
        "[sensor(spot_position), sensor(wrist) / 1000]",
        "[touching(robot, drawer), touching(tip, ball), touching(ball, floor), distance(robot, ball)]",
    ],
)
def test_what_is_streamed_gives_the_quantities_of_the_true_state(tmp_path, text):
    model = gantry(tmp_path, WITH_DOOR)
    world = started(model)
    world.simulation.place_object("ball", [0.3, 0, 0.03, 1, 0, 0, 0, 0.1, 0, 0, 0, 3.3, 1])
    world.simulation.scene.fixtures["door"].velocity[0] = -0.5
    go_to(world, [0.01, 0.4, 0], 1.0)
    reading = world.read()
    world.finished()
    seen = Quantities(SceneState.of(model.arm.mjcf), model.cell.task)
    quantity = seen.compile(text)
    seen.set(reading.position, reading.velocity, reading.position, reading.percept)
    truth = world.quantities.compile(text)()
    assert quantity() == pytest.approx(truth, abs=0.003) and np.abs(truth).max() > 0.1


@pytest.mark.parametrize(
    "text", ["position(door)", "sensor(door_angle)", "joint_position(hinge)", "distance(robot, door)"]
)
def test_a_policy_cannot_observe_a_thing_that_moves_and_is_not_streamed(tmp_path, text):
    model = gantry(tmp_path)
    with pytest.raises(InputError, match="door can move, and so it has to be one of the task's objects"):
        Quantities(SceneState.of(model.arm.mjcf), model.cell.task).compile(text)
    assert len(started(model).quantities.compile(text)())


def test_the_clock_the_last_action_and_the_commanded_pose(tmp_path):
    model = gantry(tmp_path, TASK + 'quantities.lead = "commanded(position(tool)) - position(tool)"')
    seen = Quantities(SceneState.of(model.arm.mjcf), model.cell.task)
    seen.last_action = np.zeros(2)
    quantity = seen.compile("[time, phase(1.5), last_action, lead, joint_command(z) - joint_home(z)]")
    seen.set(np.zeros(3), np.zeros(3), np.array([0.1, 0.2, -0.1]), None)
    seen.time, seen.last_action = 0.5, np.array([7.0, 8])
    assert quantity() == pytest.approx([0.5, -np.pi / 2, 7, 8, 0.1, 0.2, -0.1, -0.1])


def test_definitions_may_neither_go_round_nor_grow_without_bound(tmp_path):
    model = gantry(tmp_path)
    doubling = {f"q{index}": f"q{index + 1} + q{index + 1}" for index in range(40)} | {"q40": "1"}
    task = replace(model.cell.task, quantities={"a": "b", "b": "1 + a", **doubling})
    seen = Quantities(SceneState.of(model.arm.mjcf), task)
    with pytest.raises(InputError, match="'a' is defined by itself"):
        seen.compile("a")
    with pytest.raises(InputError, match="at most 2000 quantities"):
        seen.compile("q0")


def height(scene, name):
    return scene.frame(name).position()[2]


def scatter(scene, random):
    scene.place_object("ball", [0.7, random.uniform(), 0.5, 1, 0, 0, 0])


def test_an_installed_package_adds_quantities_and_starts(tmp_path, monkeypatch):
    offered = {"height": height, "scatter": scatter}
    points = [EntryPoint(name, name, module.ENTRY_POINTS) for name in offered]
    monkeypatch.setattr(EntryPoint, "load", lambda point: offered[point.name])
    for point in points:
        monkeypatch.setitem(module.installed(), point.name, point)
    model = gantry(tmp_path, TASK + 'custom_start = "scatter"\ncriteria.high = "height(ball) > 0.4"')
    worlds = [started(model, seed) for seed in (0, 0, 1)]
    assert worlds[0].criteria()["high"]
    first, again, other = (world.simulation.scene.object_state("ball")[1] for world in worlds)
    assert first == again != other


def test_a_start_is_the_keyframe_with_the_tasks_own_ranges(tmp_path):
    objects = 'objects = { ball = {}, drawer = {}, door = { joint = [2, 1] }, marker = { low = [0, 0, 0], high = [1, 2, 0], rotation = "any" } }'  # noqa: E501
    model = gantry(tmp_path, f'\ntime_budget = 1\nkeyframe = "ready"\nhome = {{ y = 0.2 }}\n{objects}')
    world, drawn = started(model), []
    scene = world.simulation.scene
    for _ in range(200):
        world.prepare_episode()
        drawn.append([*scene.object_state("marker"), scene.fixtures["door"].position[0]])
    assert world.simulation.position == pytest.approx([0.1, 0.2, -0.1])
    assert scene.object_state("ball")[:3] == pytest.approx([0.2, 0.1, 0.03])
    assert scene.fixtures["drawer"].position == pytest.approx([0.05])
    assert np.min(drawn, axis=0) == pytest.approx([0, 0, 0, -1, -1, -1, -1, 1], abs=0.1)
    assert np.max(drawn, axis=0) == pytest.approx([1, 2, 0, 1, 1, 1, 1, 2], abs=0.1)


def test_a_base_that_overlaps_its_first_link_does_not_rub_on_it(tmp_path):
    links = (
        '<body name="base"><geom size="0.1"/><body name="link" pos="0 0 0.1"><joint/><geom size="0.1"/></body></body>'
    )
    (tmp_path / "arm.xml").write_text(f"<mujoco><worldbody>{links}</worldbody></mujoco>")
    world = started(Model.load(tmp_path / "arm.xml"))
    assert not world.simulation.scene.contacts()
