import hashlib
import io
import shutil
import threading
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from reaching_cell import MANIFEST, write_cell

from twindeck.comms.address import Address
from twindeck.twin.agent.remote.connection import ServerConnection
from twindeck.twin.agent.remote.registered import patient_setup
from twindeck.twin.policy import registry
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import find_version, registered
from twindeck.twin.policy.serving import serve_bundle
from twindeck.twin.spec.cell import Server


@pytest.fixture
def add(twindeck, tmp_path):
    write_cell(tmp_path)

    def added(text, *options, graph="policy.onnx"):
        (tmp_path / "policy.toml").write_text(text)
        return twindeck("policy", "add", tmp_path / graph, "--manifest", tmp_path / "policy.toml", *options)

    return added


@pytest.mark.parametrize(
    ("right", "wrong", "needs_cell", "told"),
    [
        ("inputs.state", "inputs.obs", False, ("line 4, inputs.obs", "no input 'obs'; its inputs are state")),
        ("horizon = 2", 'output = "act"', False, ("line 2, output", "its outputs are chunk")),
        ("horizon = 2", "horizon = 5", False, ("line 2", "its chunk has only 4")),
        ("horizon", "horizn", False, ("line 2", "the keys are", "horizon")),
        ("scale = 0.5", "scale = [1, 2]", False, ("line 4", "takes 4 numbers a step, and is normalised by 2")),
        ('"position"', '"torque"', False, ("line 9", "'position_increment'")),
        ("[:2]", "[:2", False, ("line 4",)),
        ("joint_position", "joint_pos", True, ("line 4", "no quantity 'joint_pos'", "joint_velocity")),
        ("(mark)", "(marc)", True, ("line 4", "marc", "mark")),
        ("[:2]", "", True, ("takes 4 numbers, and gets 5: 2 from joint_position, 3 from position(mark)",)),
        ('"position"', '"position"\njoints = "z"', True, ("line 8", "no joint or group 'z'", "x, y")),
        ('"position"', '"position"\njoints = "x"', True, ("gives 2 numbers a step, and the actions take 1",)),
    ],
)
def test_a_mismatch_is_named_with_its_line_and_nothing_is_added(add, tmp_path, right, wrong, needs_cell, told):
    result = add(MANIFEST.replace(right, wrong), *["--robot", tmp_path / "cell.toml"] * needs_cell)
    assert all(result.failed_with(each) for each in ("policy.toml, line", *told))
    assert "policy" not in [each.name for each in registered()]


def test_a_draft_is_refused_until_it_is_filled_in(twindeck, add, tmp_path):
    result = twindeck("policy", "add", tmp_path / "policy.onnx")
    assert result.failed_with("give it as --manifest") and "# 4 numbers" in result.out and "# 2 numbers" in result.out
    draft = result.out
    for blank, filled in (
        ("rate = 0", "rate = 20"),
        ("quantities = []", 'quantities = ["joint_position", "position(mark)[:2]"]'),
        ('type = ""', 'type = "position"'),
    ):
        assert add(draft).failed_with(blank.split()[0])
        draft = draft.replace(blank, filled)
    assert add(draft, "--robot", tmp_path / "cell.toml").status == 0 and find_version("policy").manifest.horizon == 4


def test_a_draft_finds_history_and_memory(twindeck, tmp_path):
    shapes = {"obs.past": [1, 3, 2], "h": [1, 5], "action": [1, 3, 2], "next h": [1, 5]}
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    nodes = [helper.make_node("Neg", [given], [taken]) for given, taken in (("obs.past", "action"), ("h", "next h"))]
    graph = helper.make_graph(nodes, "graph", ends[:2], ends[2:])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (tmp_path / "graph.onnx").write_bytes(model.SerializeToString())
    draft = tomllib.loads(twindeck("policy", "add", tmp_path / "graph.onnx").out)
    assert (draft["inputs"], draft["memory"]) == ({"obs.past": {"quantities": [], "history": 3}}, {"h": "next h"})


def test_the_first_formats_defaults_manifests_and_like_still_work(twindeck, add, tmp_path):
    twindeck("policy")
    parent = find_version("v2")
    (graph := tmp_path / "pick.onnx").write_bytes(zipfile.ZipFile(io.BytesIO(parent.data())).read("policy.onnx"))
    assert twindeck("policy", "add", graph, "--robot", "demo").status == 0
    assert twindeck("policy", "add", graph, "--like", "v2", "--name", "same").status == 0
    scaled = "action_scale = [0.1, 0.2, 0.3, 0.4, 1]"
    assert add(scaled, "--name", "own", graph=graph).status == 0
    assert add(scaled, "--name", "both", "--like", "same", graph=graph).status == 0
    same, own, both = (find_version(name).manifest for name in ("same", "own", "both"))
    assert (same.inputs, same.actions, same.parent) == (parent.manifest.inputs, parent.manifest.actions, parent.hash)
    assert own.actions[0].scale == (0.1, 0.2, 0.3, 0.4) and (both.inputs, both.actions) == (same.inputs, own.actions)


def test_a_served_bundle_needs_only_its_address(twindeck, demo):
    twindeck("policy")
    bundle, address, done = Bundle(find_version("v2").data()), Address.unused(), threading.Event()
    thread = threading.Thread(target=serve_bundle, args=(bundle, address, done.is_set))
    thread.start()
    connection = ServerConnection(patient_setup(Server("far", str(address)), demo), "")
    try:
        connection.open()
        inputs = {name: np.full(size, 0.125) for name, size in bundle.input_sizes.items()}
        assert connection.act(inputs, np.zeros(0)).actions == pytest.approx(bundle.act(inputs, np.zeros(0)).actions)
    finally:
        connection.interrupt()
        done.set()
        thread.join()
    assert connection.hash and connection.manifest.actions == bundle.manifest.actions


def test_the_leap_example_is_added(twindeck, shared, tmp_path, monkeypatch):
    shutil.copytree(shared / "policies" / "leap", tmp_path / "leap")
    shutil.copytree(Path(__file__).parents[3] / "docs/examples/leap", tmp_path / "leap", dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "leap")
    command = "policy", "add", "policy.onnx", "--manifest", "policy.toml", "--name", "V"
    assert "Added V" in twindeck(*command).out and twindeck(*command, "--robot", "cell.toml").status == 0


def test_finding_a_version_reads_no_other_bundle_through(twindeck, monkeypatch):
    assert twindeck("policy").status == 0
    registry._hashed.cache_clear()
    read = []
    digest = hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, name: read.append(file.name) or digest(file, name))
    found = registry.find_version("V2")
    assert (found.name, registry.next_name(), read) == ("v2", "v4", [str(found.path)])
