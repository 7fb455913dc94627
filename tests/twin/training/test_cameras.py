"""Training, adapting and Gymnasium, on pictures."""

import gymnasium
import numpy as np
import pytest
import torch
from picture_policies import echo, push, push_policy

import twindeck.twin.training.environment  # noqa: F401
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Input
from twindeck.twin.policy.registry import find_version
from twindeck.twin.task.perturbations import parsed
from twindeck.twin.training.bundling import add_policy
from twindeck.twin.training.camera_examples import ObservedQuantities, PictureBatch, picture_examples
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.teachers import without_pictures

RED = ("light_level=0.8@0", "light_colour=60@0", "light_tint=-45@0", "texture=60@0")


def test_the_camera_policy_observes_no_object_and_keeps_its_teacher():
    teacher = without_pictures(push_policy())
    quantities = ObservedQuantities.of(teacher, push())
    assert teacher.hash == push_policy("push-v2").hash and quantities.hidden == ("to_block", "to_mark")
    assert push_policy().manifest.inputs["robot"].quantities == quantities.own
    with pytest.raises(InputError, match="trained elsewhere"):
        without_pictures(echo([1, 3, 8, 8]))


def test_a_teachers_inputs_are_put_together_again_with_their_history():
    quantities = ObservedQuantities(("a", "b"), ("c",), {"a": 2, "b": 1, "c": 2})
    assert quantities.places({"x": Input(("c", "b"), 2), "y": Input(("a",))}, 2) == [3, 4, 2, 8, 9, 7, 5, 6]


def test_an_examples_keypoint_is_on_its_object(monkeypatch):
    monkeypatch.setattr("twindeck.twin.training.camera_examples.PICTURES_PER_EPISODE", 20)
    teacher = push_policy("push-v2")
    ranges = Randomisation(parsed({"camera_turned": 5}))
    quantities = ObservedQuantities.of(teacher, push())
    found = picture_examples(
        PictureBatch(PackedTwin.of(push()), teacher.data, quantities, {"front": (96, 72)}, ranges, [1])
    )
    columns, rows = np.rint(found.keypoints[0][:, 0]).astype(int).T
    red, green, _ = found.pictures[0][np.arange(20), rows, columns].T.astype(int)
    assert (red > 2 * green).mean() > 0.6 and found.hidden.shape == (20, 5)


def test_a_visual_case_widens_its_range():
    ranges = Randomisation.read(None).covering(parsed({"light_level": 0.4, "new_object": 20, "latency": 500}))
    ends = {each.target: each.ends for each in ranges.perturbations}
    assert ends["light_level"] == pytest.approx((0.31, 1.4)) and ends["new_object"] == pytest.approx((0, 23))
    assert ends["latency"] == (-20, 50)


class Looking(torch.nn.Module):
    def forward(self, image):
        return image.mean((2, 3))[:, :1] / 255


@pytest.mark.parametrize(
    ("keys", "shape", "dtype"),
    [({}, (3, 24, 32), np.float32), ({"range": [0, 255], "layout": "thwc", "history": 2}, (2, 24, 32, 3), np.uint8)],
)
def test_an_environment_observes_pictures_under_a_look_of_each_episode(keys, shape, dtype):
    pictures = {"image": {"camera": "front", "size": [32, 24], **keys}}
    manifest = {"rate": 20, "pictures": pictures, "actions": [{"type": "position_offset", "joints": "shoulder_pan"}]}
    environment = gymnasium.make("twindeck/Cell-v0", robot="push", manifest=manifest)
    first, again, other = (environment.reset(seed=seed)[0] for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == (shape, dtype) and first in environment.observation_space
    assert (first == again).all() and (first != other).mean() > 0.5
    assert environment.step(np.zeros(1, np.float32))[0] in environment.observation_space


@pytest.mark.slow
def test_a_module_that_was_trained_in_an_environment_is_added_with_its_pictures():
    pictures = {"image": {"camera": "front", "size": [32, 24], "range": [0, 255]}}
    manifest = {"rate": 20, "pictures": pictures, "actions": [{"type": "position_offset", "joints": "shoulder_pan"}]}
    environment = gymnasium.make("twindeck/Cell-v0", robot="push", manifest=manifest)
    bundle = Bundle(add_policy(Looking(), "looks", robot="push", **environment.unwrapped.manifest).data())
    answer = bundle.act({"camera front": [np.full((240, 320, 3), (51, 0, 0), np.uint8)]}, np.zeros(0))
    assert answer.actions[0] == pytest.approx([0.2])


def test_adapt_refuses_what_it_cannot_adapt(twindeck, tmp_path):
    log = tmp_path / "short.mcap"
    assert twindeck("sim", "--cell", "push", "--record", log, "--seconds", 0.5).status == 0
    assert twindeck("adapt", "push-v2", log).failed_with("takes no pictures")
    assert twindeck("adapt", "push-cam", log).failed_with("usable pictures of the camera 'front', and 30 are needed")
    assert twindeck("adapt", "push-cam", log, "--name", "push-v1").failed_with("already")
    assert twindeck("train", "--robot", "push", "--camera", "top").failed_with("there is no camera 'top'")


@pytest.mark.slow
def test_an_adapted_version_copes_with_a_look_in_which_its_parent_fails(twindeck, tmp_path):
    log = tmp_path / "red.mcap"
    faults = [f"--fault={each}" for each in RED]
    twindeck("sim", "--cell", "push", "--policy", "push-cam", "--seed", 8, "--record", log, "--seconds", 30, *faults)
    found = twindeck("adapt", "push-cam", log, "--json").json
    assert found["success"] >= 0.9 and found["parent_success"] <= 0.5
    version = find_version("push-cam-v1")
    assert version.manifest.parent == push_policy().hash
    assert Bundle(version.data()).member("policy.onnx") == push_policy().member("policy.onnx")


@pytest.mark.slow
def test_a_camera_policy_is_trained_from_its_parents_teacher(twindeck):
    found = twindeck("train", "--robot", "push", "--from", "push-cam", "--episodes", 20, "--json").json
    manifest = find_version(found["name"]).manifest
    assert (manifest.cameras, manifest.parent) == (("front",), push_policy().hash) and found["success"][
        "nominal"
    ] >= 0.8
