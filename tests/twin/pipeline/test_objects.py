import math

import msgspec
import numpy as np
import pytest
from slider_cell import gantry
from two_arm_cell import monitored, two_arm_cell

from twindeck.comms.messages import Percept, Sample
from twindeck.twin.history.poses import object_names, object_poses
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Frames, Layout
from twindeck.twin.physics import rotations
from twindeck.twin.physics.optics import projected, stated_geometry
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.pipeline.object_tracker import ObjectTracker
from twindeck.twin.plant.plant import Plant
from twindeck.twin.spec.cell import Camera

UPRIGHT = (1.0, 0.0, 0.0, 0.0)


def test_every_object_is_where_it_is_streamed_and_a_free_one_moves_in_the_twin(tmp_path):
    model = gantry(tmp_path)
    names = object_names(model.arm, model.cell.task)
    plant, messages = Plant(model, 1), []
    plant.simulation.place_object("ball", np.array([0.3, 0, 0.03, *UPRIGHT, 0.3, 0, 0, 0, 10, 0]))
    plant.simulation.scene.fixtures["drawer"].position[0] = 0.1
    while plant.time < 0.805:
        reading = plant.read()
        if reading.percept.time == plant.time:
            messages.append(reading.percept)
        messages.append(Sample(plant.time, reading.position.tolist(), command=plant.home.tolist()))
        plant.write(plant.home)
    store = monitored(model, messages)
    (percept,) = (each for each in messages if isinstance(each, Percept) and math.isclose(each.time, 0.8))
    seen = np.array([percept.objects[name][:7] for name in names])
    assert names == ["ball", "drawer", "marker"] and seen[0, 0] > 0.5
    assert object_poses(store, names, 0.8) == pytest.approx(seen, abs=1e-5)
    assert object_poses(store, names, 0.8, twin=True)[0] == pytest.approx(seen[0], abs=0.003)


def test_a_frame_of_the_first_release_gives_its_one_object(demo):
    layout = monitored(demo, []).layout
    store = Store()
    store.apply(Layout(layout.description, layout.mjcf, (), ("time", "part.x", "part.y", "part.z", "part.yaw"), None))
    store.apply(Frames.of(np.zeros(1), np.array([[0.4], [0.1], [0.02], [math.pi]])))
    assert object_poses(store, ["part"], 0.0)[0] == pytest.approx([0.4, 0.1, 0.02, 0, 0, 0, 1], abs=1e-6)


@pytest.mark.parametrize("carried", [True, False])
def test_a_late_cameras_object_is_drawn_on_the_tool_that_carries_it_and_not_on_one_that_passes(carried):
    tracker, chance = ObjectTracker(["cup", "unseen"], camera=True), np.random.default_rng(0)

    def tools(time):
        turn = rotations.matrix_of(rotations.about_z(time))
        return [(np.ones(3), np.eye(3)), (np.array([0.3 * time, 0, 0]), turn)]

    def true_pose(time):
        point, turn = tools(time if carried else 0.5)[1]
        return np.append(point + turn @ (0.03, 0, 0), rotations.quaternion_of(turn))

    for time in np.arange(0, 0.7, 0.02).tolist():
        if time > 0.1:
            seen = true_pose(time - 0.1) + np.append(chance.normal(0, 0.002, 3), np.zeros(4))
            tracker.see(time - 0.1, Percept(time, time - 0.1, (0, 0, 0), 0, objects={"cup": tuple(seen)}))
        drawn = tracker.locate(time, tools(time))
    assert drawn[:7] == pytest.approx(true_pose(time), abs=0.003) and np.isnan(drawn[7:]).all()
    assert np.isnan(tracker.locate(2.0, tools(2.0))).all()


@pytest.mark.parametrize("state", [(0, 0, 0, 0, 0, 0, 0), (0, 0, 0, *UPRIGHT, 1, 2)])
def test_a_state_that_is_no_pose_is_refused(state):
    fields = {"time": 0, "captured": 0, "position": (0, 0, 0), "yaw": 0, "objects": {"cup": state}}
    with pytest.raises(msgspec.ValidationError, match="the state of cup"):
        msgspec.convert(fields, Percept)


def test_a_simulated_camera_shows_a_mocap_body_where_it_was_put(tmp_path):
    simulation = Plant(two_arm_cell(tmp_path), 1).simulation
    camera = Camera("top", "simulated", position=(1.2, 0.3, 1), look_at=(1.4, 0.3, 0))
    simulation.place_object("marker", np.array([1.5, 0.4, 0.1, *UPRIGHT]))
    simulation.settle()
    geometry = stated_geometry(camera, simulation.arm.mjcf)
    column, row = projected(geometry, np.array([[1.5, 0.4, 0.1]]))[0].astype(int)
    red, green, _ = Renderer.of(simulation.arm.mjcf).picture(simulation.scene, geometry)[row, column]
    assert green > 100 > red
