"""The layouts are those of ALOHA's record_episodes.py and of robomimic's dataset documentation."""

import io
import json
import zipfile

import h5py
import msgspec
import numpy as np
import pytest
from made_up_logs import JOINTS, for_the_twin, motion, write_dataset, write_hdf5, write_map
from PIL import Image

from twindeck.console.model.video_decoder import VideoDecoder
from twindeck.twin.monitor.replay import for_viewer
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

TRUE = motion()
REDS = (
    np.arange(200, dtype=np.uint8)[:, None, None, None] * np.array([1, 0, 0], np.uint8) * np.ones((8, 8, 1), np.uint8)
)


def aloha(path, true=TRUE, pictures=REDS, speeds=1):
    def both(values, gripper):
        return np.tile(np.column_stack([values, np.full(len(values), gripper)]), 2).astype("f4")

    arrays = {"observations/qpos": both(true.position, 0.8), "observations/qvel": both(speeds * true.velocity, 0)}
    return write_hdf5(
        path, arrays | {"action": both(true.position, 1), "observations/images/cam_high": pictures}, sim=False
    )


def compressed(frames):
    """OpenCV takes the recorder's RGB for BGR, and each row is padded with zeros."""
    rows = np.zeros((len(frames), 1000), np.uint8)
    for row, frame in zip(rows, frames, strict=True):
        Image.fromarray(frame[..., ::-1]).save(data := io.BytesIO(), "JPEG", quality=98)
        row[: data.tell()] = np.frombuffer(data.getvalue(), np.uint8)
    return rows


@pytest.mark.parametrize("pack", [np.array, compressed])
def test_a_folder_of_aloha_episodes_has_them_in_order_with_their_pictures_in_step(tmp_path, until, pack):
    (folder := tmp_path / "task").mkdir()
    for number in (2, 10):
        aloha(folder / f"episode_{number}.hdf5", pictures=pack(REDS + (number > 2) * np.uint8(40)))
    source = LogSource(folder, SourceOptions())
    log = source.table()
    assert log.time == pytest.approx(np.arange(400) / 50)
    assert [each.number for each in log.events if hasattr(each, "task")] == [2, 10]
    assert log.values["command"][:200, 7:13] == pytest.approx(TRUE.position, abs=1e-6)
    assert log.open_units()["joint_6.position"] == "fraction" and "joint_5.position" not in log.open_units()
    assert all(map(msgspec.msgpack.encode, for_viewer(LogSource(folder, SourceOptions(), viewing=True))))
    decoder = VideoDecoder(source.clips)
    for row, colour in ((150, [150, 0, 0]), (3, [3, 0, 0]), (260, [100, 40, 40])):
        before = decoder.pictures
        decoder.show(float(log.time[row]))
        until(lambda: decoder.pictures is not before)  # noqa: B023
        assert decoder.pictures["cam_high"][4, 4] == pytest.approx(colour, abs=0 if pack is np.array else 3)
    decoder.close()


def test_without_times_the_speeds_give_the_rate_or_else_it_is_open(tmp_path, twindeck):
    slower = motion(rate=30)
    found = twindeck("info", aloha(tmp_path / "a.hdf5", slower), "--json").json
    assert found["duration"] == pytest.approx(slower.time[-1]) and "30 rows a second" in found["warnings"][0]
    found = twindeck("info", path := aloha(tmp_path / "b.hdf5", speeds=0), "--json").json
    assert found["duration"] == 3.98 and "time" in found["open_units"] and "rate = 50" in found["warnings"][0]
    found = twindeck("info", path, "--map", write_map(tmp_path, "rate = 25"), "--json").json
    assert found["duration"] == 7.96 and not found["warnings"]


@pytest.mark.parametrize("angles", ["joint_pos", "sines"])
def test_robomimics_demonstrations_give_their_joints_and_not_the_simulators_state(tmp_path, angles):
    true = motion(rate=20)
    step = {"states": np.ones((80, 32)), "actions": np.full((80, 7), 0.01), "rewards": np.zeros(80)}
    step |= {"obs/robot0_joint_pos_sin": np.sin(true.position), "obs/robot0_joint_pos_cos": np.cos(true.position)}
    step |= {"obs/robot0_joint_vel": true.velocity, "obs/robot0_gripper_qpos": np.full((80, 2), 0.02)}
    step |= {"obs/robot0_eef_pos": np.ones((80, 3)), "next_obs/robot0_joint_pos": -true.position}
    step |= {"obs/agentview_image": REDS[:80]} | ({"obs/robot0_joint_pos": true.position} if angles != "sines" else {})
    arrays = {f"data/demo_{number}/{key}": values for number in (0, 1, 10) for key, values in step.items()}
    with h5py.File(path := write_hdf5(tmp_path / "low_dim.hdf5", arrays | {"mask/train": [b"demo_0"]}), "a") as file:
        file["data"].attrs["env_args"] = json.dumps({"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 20}})
    log = for_the_twin(path)
    assert log.time == pytest.approx(np.arange(240) / 20) and "command" not in log.values
    assert log.values["position"][160:] == pytest.approx(true.position)
    assert log.values["velocity"][:80] == pytest.approx(true.velocity)
    assert {"actions_6", "obs/robot0_eef_pos_2"} <= log.others[0].values.keys()
    assert [(each.camera, each.start) for each in log.clips] == [("agentview", 0), ("agentview", 4), ("agentview", 8)]


def test_an_hdf5_file_may_not_reach_into_another_and_a_damaged_one_gets_one_line(tmp_path, twindeck):
    other = write_hdf5(tmp_path / "other.h5", {"q": TRUE.position})
    layout = h5py.VirtualLayout((200, 6), float)
    layout[:] = h5py.VirtualSource(other, "q", (200, 6))
    ways = (
        lambda file: file.__setitem__("q", h5py.ExternalLink(str(other), "q")),
        lambda file: file.create_dataset("q", (9, 6), "u1", external=[(str(other), 0, 54)]),
        lambda file: file.create_virtual_dataset("q", layout),
    )
    for way in ways:
        with h5py.File(tmp_path / "log.h5", "w") as file:
            way(file)
        assert twindeck("info", tmp_path / "log.h5").failed_with("another file")
    with h5py.File(tmp_path / "log.h5", "w") as file:
        file.create_dataset("q", (10**10, 6), float, chunks=(10, 6))
    assert twindeck("info", tmp_path / "log.h5").failed_with("more than 250,000,000 numbers")
    (tmp_path / "log.h5").write_bytes(other.read_bytes()[:900])
    assert twindeck("info", tmp_path / "log.h5").failed_with("is damaged")
    assert twindeck("check", write_hdf5(tmp_path / "log.h5", {"rainfall": TRUE.time})).failed_with("it has rainfall")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_an_npz_file_opens_with_its_names_and_rate_and_is_never_unpickled(tmp_path, twindeck):
    trap = np.array([Trap(tmp_path / "sprung")] * 200, object)
    np.savez(path := tmp_path / "log.npz", q=TRUE.position[:, ::-1], joint_names=JOINTS[::-1], dt=0.02, info=trap)
    log = for_the_twin(path)
    assert log.time == pytest.approx(TRUE.time) and log.values["position"] == pytest.approx(TRUE.position)
    np.savez(path, q=trap)
    assert twindeck("info", path).failed_with("pickled objects are never read") and not (tmp_path / "sprung").exists()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("q.npy", "nonsense")
    assert twindeck("info", path).failed_with("is damaged")


@pytest.mark.parametrize(
    ("state", "action"),
    [
        ("state", "actions"),
        ("observation.joint_position", "action.joint_position"),
        ("observation.state.joints", "action"),
    ],
)
def test_a_datasets_features_may_have_other_names(tmp_path, state, action):
    features = {
        state: TRUE.position,
        action: TRUE.position + 0.01,
        "observation.state.cartesian_position": -TRUE.position,
    }
    log = for_the_twin(write_dataset(tmp_path / "set", 50, features))
    assert log.values["position"] == pytest.approx(TRUE.position, abs=1e-6)
    assert log.values["command"] == pytest.approx(TRUE.position + 0.01, abs=1e-6)


def test_an_unknown_robot_with_actions_of_other_names_and_lengths_is_shown_in_its_own_units(tmp_path, twindeck):
    names = {"observation.state": ["boom", "stick", "bucket"], "action": ["valve_a", "valve_b"]}
    features = {"observation.state": 700 * TRUE.position[:, :3], "action": TRUE.velocity[:, :2]}
    root = write_dataset(tmp_path / "set", 50, features, names)
    found = twindeck("info", root, "--json").json
    assert found["joints"] == names["observation.state"] and len(found["open_units"]) == 3
    assert found["signals"]["stick.position"]["min"] == pytest.approx(700 * TRUE.position[:, 1].min())
    assert twindeck("export", root, tmp_path / "out.csv").status == 0
    assert "bucket.position (LeRobot),action_0,action_1" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("where", ["attribute", "text", "array", "group", "npz"])
def test_the_joints_names_are_heeded_wherever_the_file_has_them(tmp_path, where):
    arrays = {"hz": np.array([50]), "joint_states/position": TRUE.position[:, ::-1]}
    names = np.array(JOINTS[::-1], "S")
    arrays |= {"array": {"joint_names": names}, "group": {"joint_states/name": names}}.get(where, {})
    attributes = {"attribute": {"joint_names": JOINTS[::-1]}, "text": {"joint_order": json.dumps(JOINTS[::-1])}}
    path = write_hdf5(tmp_path / "log.h5", arrays, **attributes.get(where, {}))
    if where == "npz":
        np.savez(path := tmp_path / "log.npz", dof_names=names, names=list("abcdef"), **arrays)
    log = for_the_twin(path)
    assert log.values["position"] == pytest.approx(TRUE.position) and log.time == pytest.approx(TRUE.time)


def test_joints_whose_names_are_pickled_or_differ_between_files_are_not_taken_in_order(tmp_path, twindeck):
    np.savez(path := tmp_path / "log.npz", t=TRUE.time, q=TRUE.position, joint_names=np.array(JOINTS[::-1], object))
    assert twindeck("check", path, "--robot", "ur5e").failed_with("names = {")
    assert "pickled" in twindeck("info", path, "--json").json["warnings"][0]
    path.unlink()
    for number, names in enumerate((JOINTS, JOINTS[::-1])):
        np.savez(tmp_path / f"run_{number}.npz", t=TRUE.time, q=TRUE.position, joint_names=names)
    assert twindeck("info", tmp_path).failed_with("same joints")


@pytest.mark.parametrize(("time", "state"), [("t_log", "q_log"), ("ts", "obs/agent/qpos"), ("time_ms", "q_deg")])
@pytest.mark.parametrize("turned", [np.asarray, np.transpose])
def test_arrays_may_have_a_unit_in_their_names_and_a_column_for_each_moment(tmp_path, time, state, turned):
    true = motion(np.zeros(6), 0.03, seconds=6) if "deg" in state else motion(seconds=6)
    arrays = {time: true.time * (1e3 if "ms" in time else 1)}
    arrays[state] = turned(np.degrees(true.position) if "deg" in state else true.position)
    np.savez(path := tmp_path / "log.npz", **arrays)
    log = for_the_twin(path)
    assert log.values["position"] == pytest.approx(true.position) and log.time == pytest.approx(true.time)


def test_a_state_may_hold_speeds_and_torques_beside_the_positions(tmp_path):
    state = np.stack([TRUE.position, TRUE.velocity, TRUE.effort], axis=2).reshape(200, 18)
    names = [f"{joint}.{word}" for joint in JOINTS for word in ("pos", "vel", "torque")]
    log = for_the_twin(write_dataset(tmp_path / "set", 50, {"observation.state": state}, {"observation.state": names}))
    for quantity, values in TRUE.values.items():
        assert log.values[quantity] == pytest.approx(values, abs=1e-4)


def test_a_dataset_without_joints_can_be_plotted_and_a_verdict_says_what_it_has(tmp_path, twindeck):
    root = write_dataset(tmp_path / "set", 50, {"action": TRUE.position, "observation.object": TRUE.velocity})
    assert "observation.object_5" in twindeck("info", root, "--json").json["signals"]
    assert twindeck("check", root, "--robot", "ur5e").failed_with(
        "under a usual name; it has action, observation.object"
    )


def test_an_aloha_episode_fits_a_model_whose_grippers_have_two_fingers(tmp_path, shared):
    arm = TRUE.position / 2
    state = np.c_[arm, np.zeros(200), -arm, np.ones(200)]
    path = write_hdf5(tmp_path / "episode_0.hdf5", {"observations/qpos": state, "action": state}, fps=50)
    log = for_the_twin(path, str(shared / "policies/aloha/bimanual_viperx_transfer_cube.xml"))
    position = log.values["position"]
    assert position[:, :6] == pytest.approx(arm) and position[:, 8:14] == pytest.approx(-arm)
    assert position[0, [6, 14]] == pytest.approx([0.021, 0.057])
