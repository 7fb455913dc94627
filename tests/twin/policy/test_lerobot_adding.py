"""The folders are laid out as LeRobot 0.4.4 writes them. The export itself is in the trip through the real LeRobot."""

import json
import math
import os
import shutil
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

from twindeck.twin.policy import lerobot_adding
from twindeck.twin.policy.registry import find_version
from twindeck.twin.policy.units import SO_JOINTS

JOINTS = list(SO_JOINTS[0])
STATISTICS = "policy_preprocessor_step_3_normalizer_processor.safetensors"
OBJECTS = {"observation.environment_state": {"type": "ENV", "shape": [4]}}
MODEL = "run/checkpoints/000200/pretrained_model"


def write_run(root, *, ours=True, camera="front", reach=1.0, steps=(), **config):
    folder = root / MODEL
    folder.mkdir(parents=True)
    features = {
        "observation.state": {"type": "STATE", "shape": [6]},
        f"observation.images.{camera}": {"type": "VISUAL", "shape": [3, 12, 16]},
    }
    outputs = {"action": {"type": "ACTION", "shape": [6]}}
    act = {"type": "act", "input_features": features, "output_features": outputs, "chunk_size": 4, "n_action_steps": 3}
    names = JOINTS if ours else [f"{name}.pos" for name in JOINTS]
    vector = {"dtype": "float32", "shape": [6], "names": names} | ({"unit": "SI"} if ours else {})
    normalising = {"registry_name": "normalizer_processor", "config": {}, "state_file": STATISTICS}
    files = {
        folder / "config.json": act | config,
        folder / "policy_preprocessor.json": {"steps": [{"registry_name": "to_batch_processor"}, normalising, *steps]},
        folder / "policy_postprocessor.json": {"steps": [{"registry_name": "unnormalizer_processor"}]},
        folder / "train_config.json": {"dataset": {"repo_id": "local/pushes", "root": "set"}},
        root / "set/meta/info.json": {"fps": 25, "features": {"observation.state": vector, "action": vector}},
        root / "set/meta/stats.json": {"action": {"mean": [0.25] * 6}},
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
    statistics = {"action.mean": [0.25] * 6, "action.min": [0] * 6, "action.max": [reach] * 6}
    statistics |= {"frame_index.max": [149], "timestamp.max": [149 / 25]}
    statistics |= {f"{name}.mean": [0.1] for name in ("intervention", "next.success", "next.done") if ours}
    save_file({name: np.array(each, np.float32) for name, each in statistics.items()}, folder / STATISTICS)
    (folder / "model.safetensors").touch()
    return root / "run"


@pytest.fixture
def export(monkeypatch):
    """Stands in for LeRobot with a policy whose every action is its state plus its picture's mean."""

    def exported(folder, probes, python):
        state, picture = probes
        ends = [(state, [1, 6]), (picture, [1, 3, 12, 16]), ("action", [1, 4, 6])]
        *inputs, output = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ends)
        nodes = [
            helper.make_node("ReduceMean", [picture], ["level"], keepdims=0),
            helper.make_node("Sum", [state, "level", "zeros"], ["action"]),
        ]
        zeros = numpy_helper.from_array(np.zeros((1, 4, 6), np.float32), "zeros")
        graph = helper.make_graph(nodes, "act", inputs, [output], [zeros])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        answers = probes[state] + probes[picture].mean(axis=(1, 2, 3))[:, None] / 255 + exported.error
        return model.SerializeToString(), answers[:, None].repeat(4, axis=1)

    exported.error = 0.0
    monkeypatch.setattr(lerobot_adding, "exported", exported)
    return exported


@pytest.fixture
def add(twindeck, tmp_path):
    def call(folder, *options, settings=""):
        (tmp_path / "act.toml").write_text(settings)
        given = ["--manifest", tmp_path / "act.toml"] if settings else []
        return twindeck("policy", "add", folder, "--lerobot", sys.executable, *options, *given)

    return call


@pytest.mark.parametrize("folder", ["run", "run/checkpoints", "run/checkpoints/000200", MODEL])
def test_a_checkpoint_from_our_dataset_needs_no_manifest(export, add, tmp_path, folder):
    write_run(tmp_path)
    assert "Added run" in add(tmp_path / folder).out
    manifest = find_version("run").manifest
    assert (manifest.rate, manifest.horizon, manifest.cameras) == (25, 3, ("front",))
    assert (manifest.actions[0].names, manifest.actions[0].scale) == (tuple(JOINTS), 1)


@pytest.mark.parametrize("lost", ["gone", "rewritten"])
def test_without_its_dataset_the_cell_and_the_statistics_tell(export, add, tmp_path, lost):
    run = write_run(tmp_path)
    (tmp_path / "set/meta/stats.json").write_text('{"action": {"mean": [0, 0, 0, 0, 0, 0]}}')
    if lost == "gone":
        shutil.rmtree(tmp_path / "set")
    assert add(run).failed_with("give its --dataset, or the cell as --robot")
    assert add(run, "--robot", "push").status == 0
    assert (find_version("run").manifest.rate, find_version("run").manifest.actions[0].names) == (25, tuple(JOINTS))


def test_someone_elses_so101_is_asked_for_its_units_and_cameras(export, add, tmp_path):
    run = write_run(tmp_path, ours=False, camera="laptop", reach=80)
    assert add(run, "--robot", "push").failed_with('say angles = "deg"')
    assert add(run, settings='angles = "deg"').failed_with("give the cell as --robot")
    assert add(run, "--robot", "push", settings='angles = "rad"').failed_with("far beyond that joint's limits")
    assert add(run, "--robot", "push", settings='angles = "deg"').failed_with('cameras = { laptop = "NAME" }')
    assert add(run, "--robot", "push", settings='angles = "deg"\ncameras.top = "front"').failed_with("line 2, cameras")
    assert add(run, "--robot", "push", settings='angles = "deg"\ncameras.laptop = "front"').status == 0
    manifest = find_version("run").manifest
    action, state = manifest.actions[0], manifest.inputs["observation.state"]
    assert np.multiply(action.scale, 100) + action.offset == pytest.approx([math.radians(100)] * 6)
    assert action.offset == pytest.approx([0] * 5 + [math.radians(-10)])
    assert (state.scale, state.centre, manifest.cameras) == (action.scale, action.offset, ("front",))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"type": "diffusion"}, "'diffusion' policy, and only ACT"),
        ({"temporal_ensemble_coeff": 0.01}, "temporal ensembling"),
        ({"vision_backbone": "os.system"}, "vision_backbone"),
        ({"steps": [{"class": "os.system", "config": {}}]}, "the step 'os.system'"),
        ({"steps": [{"registry_name": "device_processor", "state_file": "../a.pt"}]}, "not a safetensors file"),
        ({"output_features": {"action": {"type": "ACTION", "shape": [7]}}}, "not the same joints"),
        ({"input_features": {"observation.language": {"type": "LANGUAGE", "shape": [9]}}}, "which no cell gives"),
        ({"output_features": {}}, "gives no action"),
        ({"steps": [{"registry_name": "normalizer_processor"}]}, "no statistics"),
        ({"input_features": OBJECTS}, "takes the objects of a task"),
    ],
    ids=["type", "ensembling", "backbone", "class", "pickle", "joints", "language", "action", "statistics", "objects"],
)
def test_what_cannot_be_reproduced_or_could_run_code_is_refused(export, add, tmp_path, changes, cause):
    assert add(write_run(tmp_path, **changes)).failed_with(cause)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", None, "no other kind of weights"),
        ("policy_postprocessor.json", None, "migrate_policy_normalization"),
        (STATISTICS, None, "has the normalisation"),
        (STATISTICS, "version https://git-lfs.github.com/spec/v1", "not a safetensors file"),
        ("config.json", None, "not a LeRobot checkpoint"),
        ("config.json", "{", "cannot be read"),
    ],
)
def test_a_missing_or_damaged_file_is_named(export, add, tmp_path, file, content, cause):
    run = write_run(tmp_path)
    (tmp_path / MODEL / file).unlink()
    if content:
        (tmp_path / MODEL / file).write_text(content)
    assert add(run).failed_with(cause)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('joints = ["a", "b", "c", "d", "e", "f"]', "the cell has no joint 'a'"),
        ('joints = ["gripper"]', "it drives 6 joints, and not these 1"),
        ('angles = "rad"', "whose meaning is not known"),
    ],
    ids=["names", "count", "objects"],
)
def test_someone_elses_joints_and_objects_are_not_guessed(export, add, tmp_path, settings, cause):
    run = write_run(tmp_path, ours=False, input_features=OBJECTS)
    assert add(run, "--robot", "push", settings=settings).failed_with(cause)


def test_a_rate_is_not_guessed_and_a_huge_file_is_not_read(export, add, tmp_path):
    run = write_run(tmp_path)
    shutil.rmtree(tmp_path / "set")
    save_file({"action.mean": np.zeros(6, np.float32)}, tmp_path / MODEL / STATISTICS)
    assert add(run).failed_with("its rate is not known")
    os.truncate(tmp_path / MODEL / STATISTICS, 17 * 1024 * 1024)
    assert add(run).failed_with("larger than 16 MiB")


def test_ensembling_can_be_given_up_for_a_horizon(export, add, tmp_path):
    assert add(write_run(tmp_path, temporal_ensemble_coeff=0.01), settings="horizon = 2").status == 0
    assert find_version("run").manifest.horizon == 2


@pytest.mark.parametrize("error", [2e-4, math.nan])
def test_an_export_that_acts_otherwise_is_not_added(export, add, tmp_path, error):
    export.error = error
    assert add(write_run(tmp_path)).failed_with("differs from LeRobot's own actions")


def test_an_environment_that_cannot_export_is_told_in_one_line(twindeck, tmp_path):
    run = write_run(tmp_path)
    (python := tmp_path / "bare/bin/python").parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -E "$@"\n')
    python.chmod(0o755)
    assert twindeck("policy", "add", run, "--lerobot", tmp_path / "bare").failed_with("No module named")
    assert twindeck("policy", "add", run, "--lerobot", tmp_path).failed_with("neither a Python environment")
    assert twindeck("policy", "add", run).failed_with("as --lerobot FOLDER")
