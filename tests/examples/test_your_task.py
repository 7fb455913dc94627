"""docs/your-task.md, followed word for word."""

import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from slider_cell import SCENE

PAGE = (Path(__file__).parents[2] / "docs" / "your-task.md").read_text()


def save_graph(weights_in):
    """It steps a quarter of the way to the target. Its weights are in a file of their own, as torch writes them."""
    weights = numpy_helper.from_array(np.vstack([np.zeros((3, 3)), 2.5 * np.eye(3)]).astype("f"), "weights")
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size])] for name, size in (("obs", 6), ("a", 3))
    ]
    graph = helper.make_graph([helper.make_node("MatMul", ["obs", "weights"], ["a"])], "reach", *ends, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, "policy.onnx", save_as_external_data=True, location=weights_in, size_threshold=0)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {'"marker"': '"target"', '"tcp"': '"tip"', 'name="tip" size': "size", '"ready"': '"home"'}
    Path("scene.xml").write_text(re.sub("|".join(names), lambda found: names[found[0]], SCENE))
    files = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    assert "".join(files).count("\n") < 40
    for name, text in zip(("cell.toml", "policy.toml"), files, strict=True):
        Path(name).write_text(text)


def test_it_leads_to_a_verdict(reader, twindeck):
    save_graph("policy.onnx.data")
    assert "# [1, 6]" in twindeck("policy", "add", "policy.onnx").out
    printed = ""
    for line in re.findall(r"^twindeck (.*)", PAGE, re.MULTILINE):
        result = twindeck(*shlex.split(line.replace("--seconds 60", "--seconds 5")))
        assert result.status == 0, (line, result.err)
        printed += result.out
    assert re.search(r"success rate +mean 100", printed) and "PASS: next against mine" in printed


def test_a_graph_takes_in_no_file_that_is_not_named_after_it(reader, twindeck):
    save_graph("secret.key")
    assert twindeck("policy", "add", "policy.onnx", "--manifest", "policy.toml").failed_with("data in another file")
