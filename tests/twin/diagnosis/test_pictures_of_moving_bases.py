"""Wherever the twin's picture is made or used, the pose of a base that moves counts."""

from functools import cache, partial

import numpy as np
import pytest
from board_inputs import write_recording
from made_up_rovers import state_at
from msgspec.structs import replace
from picture_policies import echo
from small_walker import scene, small_walker
from walks import watched

from twindeck.comms.messages import Asset, BasePose, Decision, Percept
from twindeck.console.cli.sim import build_agent
from twindeck.console.viewport.twin_blend import TwinBlend
from twindeck.resources import ROOT
from twindeck.twin.calibration.camera.tool_motion import JointMotion, ViewTrack, tool_poses
from twindeck.twin.errors import InputError
from twindeck.twin.faults import Fault
from twindeck.twin.fidelity.twin_pictures import TwinPictures
from twindeck.twin.history.base_columns import BASE_POSE
from twindeck.twin.history.coverage import coverage, has_values
from twindeck.twin.logs.recording import Recording
from twindeck.twin.physics.lights import light_poses
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import mount_pose, projected
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.training.camera_examples import ObservedQuantities
from twindeck.twin.training.paired_pictures import _recorded
from twindeck.twin.training.visual_gap.real_pictures import in_folder, in_recording
from twindeck.twin.training.visual_gap.twin_states import TwinStates

STATION = Model.load("station")
REST = STATION.arm.rest


@cache
def stream():
    """It drives up to the station, and on its way the fixed camera is knocked."""
    agent = build_agent("station", None, 1, [Fault.parse("camera_turned:front=1@3")], paced=False, pictures=True)
    messages = []
    agent.emit = messages.append
    while agent.time < 5.5:
        agent.tick(agent.time)
    return [*(Asset(*each) for each in agent.assets.items()), agent.description], messages


def estimated():
    return [replace(each, estimated=True) if isinstance(each, BasePose) else each for each in stream()[1]]


@cache
def store():
    return watched([*stream()[0], *stream()[1]])


def unwatched(found):
    return "; ".join(map(str, coverage(found.layout, partial(has_values, found)).unwatched))


def test_a_fixed_camera_is_watched_in_full_while_the_robot_drives_through_its_view():
    (alarm,) = store().alarms.values()
    assert (alarm.cause, alarm.camera, alarm.degrees) == ("camera_moved", "front", pytest.approx(1, abs=0.15))
    assert "camera front" not in unwatched(store())


def test_a_pose_that_is_only_estimated_does_not_say_where_the_robot_is_in_a_picture():
    found = watched([*stream()[0], *estimated()])
    assert not [each for each in found.alarms.values() if each.camera == "wrist"]
    assert "camera front: a move in mm, small covers and new things (needs a measured pose" in unwatched(found)
    assert TwinBlend(STATION).skeleton(found, "front", 2.0) == []


def test_the_skeleton_is_the_arm_where_the_base_has_taken_it():
    (line,) = TwinBlend(STATION).skeleton(store(), "front", 4.0)
    camera = STATION.cameras["front"]
    tool = store().values([f"tool.{axis}" for axis in "xyz"], 4.0)
    assert store().values(BASE_POSE, 4.0)[0] > 0.5
    assert line[-1] * camera.size == pytest.approx(projected(camera, tool[None])[0], abs=2)


def test_recorded_pictures_are_held_against_the_twin_where_the_base_was(tmp_path):
    write_recording(tmp_path / "run.mcap", STATION, stream()[1])
    moments = in_recording(tmp_path / "run.mcap", STATION, ["front"]).moments
    last = TwinStates(STATION, moments[-1:], None).states[0].exposures["front"]
    chassis = SceneState.of(STATION.arm.mjcf).arm.model.geom("chassis").id
    assert last.pose.positions[chassis, 0] == pytest.approx(store().values(BASE_POSE, 5.1)[0], abs=0.1)
    *_, (_, _, base) = _recorded(Recording(tmp_path / "run.mcap"), 60, STATION, {"front": 0.0})["front"]
    assert base[0] == pytest.approx(store().values(BASE_POSE, 5.4)[0], abs=0.05)


def test_pictures_without_the_bases_pose_are_refused(tmp_path):
    write_recording(tmp_path / "run.mcap", STATION, estimated())
    with pytest.raises(InputError, match="no measured pose of the base"):
        in_recording(tmp_path / "run.mcap", STATION, ["front"])
    with pytest.raises(InputError, match="no measured pose of the base"):
        _recorded(Recording(tmp_path / "run.mcap"), 60, STATION, {"front": 0.0})
    with pytest.raises(InputError, match="travels with the base"):
        in_folder(tmp_path, STATION, ["wrist"])


def test_a_policy_is_shown_the_twin_at_its_base_or_nothing():
    pictures, policy = TwinPictures(STATION), echo([1, 3, 24, 32])
    pictures.perceived(Percept(0, 0, (2.5, 0, 0.47), 0))
    decision = replace(next(each for each in stream()[1] if isinstance(each, Decision)), pictures={"front": (0.0,)})

    def shown(base):
        found = pictures.inputs(policy, decision, lambda _: (REST, 0 * REST, base))
        return found and next(iter(found.values()))[0]

    assert not np.array_equal(shown(state_at(0, 0, 0)), shown(state_at(2, 0, 0)))
    assert shown(None) is None
    pictures.base_estimated = True
    assert shown(state_at(0, 0, 0)) is None


def test_a_camera_is_located_in_the_frame_that_the_cell_file_calls_base():
    state = SceneState.of(STATION.arm.mjcf)
    state.place(REST, 0 * REST, {}, {}, state_at(1, 2, 0.7))
    (tool,) = tool_poses(JointMotion(STATION.arm, 0, ViewTrack.still(REST[None])))
    assert mount_pose("base", state) @ tool == pytest.approx(mount_pose("tool", state))


@pytest.mark.parametrize(
    ("on", "camera", "cause"), [("base", "front", "stands in the cell"), ("tool", "wrist", "has to stand still")]
)
def test_calibrating_refuses_what_a_moving_base_would_spoil(twindeck, tmp_path, on, camera, cause):
    write_recording(tmp_path / "run.mcap", STATION, stream()[1])
    options = "--board", "chess:9x6:0.02", "--on", on, "--camera", camera
    assert twindeck("calibrate-camera", tmp_path / "run.mcap", *options).failed_with(cause)


def test_a_light_that_the_model_has_follow_a_walker_stays_put(tmp_path):
    mjcf = scene().replace("<worldbody>", '<worldbody><light mode="targetbodycom" target="trunk" pos="3 0 4"/>')
    arm = small_walker(tmp_path, mjcf=mjcf).arm
    state = SceneState.of(arm.mjcf)
    found = []
    for x in 0, 5:
        state.place(arm.rest, 0 * arm.rest, {}, {}, state_at(x, 0, 0))
        found.append(light_poses(state)[1])
    assert found[0][0, 0] < -0.5 and np.array_equal(*found)


def test_a_walker_does_not_reach_the_edge_of_an_endless_floor(tmp_path):
    camera = '{ name = "eye", kind = "simulated", on = "base", position = [0.4, 0, 0], look_at = [1, 0, -1] }'
    model = small_walker(tmp_path, more=f"cameras = [{camera}]")
    state = SceneState.of(model.arm.mjcf)
    levels = []
    for x in 0, 500:
        state.place(model.arm.rest, 0 * model.arm.rest, {}, {}, state_at(x, 0, 0, 0.3))
        levels.append(Renderer.of(model.arm.mjcf).picture(state, model.cameras["eye"], Look(), (32, 24)).mean())
    assert levels[1] == pytest.approx(levels[0], rel=0.05)


def test_a_camera_policy_is_not_taught_on_the_angles_of_wheels():
    found = ObservedQuantities.of(Bundle.read(ROOT / "cells" / "station" / "station-v2.bundle"), STATION)
    angles = sum(found.sizes[text] for text in found.own if text.startswith("joint_position"))
    assert 6 <= angles <= len(STATION.arm.joints) - 2
