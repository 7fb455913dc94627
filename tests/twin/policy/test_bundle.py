import io
import subprocess
import sys
import zipfile
from pathlib import Path

import onnx
import pytest
from msgspec.structs import replace

from twindeck.twin.errors import InputError
from twindeck.twin.policy.bundle import Bundle, pack


@pytest.fixture
def parts(demo):
    bundle = Bundle.read(Path(demo.cell.policies.bundles[1]))
    return bundle.manifest, zipfile.ZipFile(io.BytesIO(bundle.data)).read("policy.onnx")


def test_the_hash_covers_weights_statistics_and_action_convention(parts):
    manifest, graph = parts
    variants = [
        (manifest, graph),
        (manifest, graph, b"weights"),
        (replace(manifest, inputs={"#0": replace(manifest.inputs["#0"], centre=1.0)}), graph),
        (replace(manifest, actions=(replace(manifest.actions[0], scale=0.1), manifest.actions[1])), graph),
    ]
    assert len({Bundle(pack(*variant)).hash for variant in [*variants, variants[0]]}) == len(variants)


def external(model):
    model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL


def custom(model):
    model.graph.node[0].domain = "org.example"


def nested(model):
    inner = onnx.helper.make_graph([onnx.helper.make_node("Op", [], [], domain="org.example")], "inner", [], [])
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("body", inner))


@pytest.mark.parametrize(
    ("spoil", "text"), [(external, "another file"), (custom, "custom operator"), (nested, "custom operator")]
)
def test_graphs_that_reach_outside_are_refused(parts, spoil, text):
    model = onnx.load_model_from_string(parts[1])
    spoil(model)
    with pytest.raises(InputError, match=text):
        Bundle(pack(parts[0], model.SerializeToString()))


def test_a_cut_or_foreign_file_is_refused(parts):
    for data in (b"", pack(*parts)[:-30], pack(parts[0], b"not a graph")):
        with pytest.raises(InputError):
            Bundle(data)


def test_the_agent_loads_neither_torch_nor_qt_and_turns_usage_reports_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    program = (
        "import os, sys, twindeck.twin.policy\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1' and 'onnxruntime' not in sys.modules\n"
        "import twindeck.console.cli.commands, twindeck.twin.agent.service, twindeck.twin.gate.staged_release\n"
        "print(sorted({'torch', 'PySide6', 'mcap', 'polars', 'scipy', 'onnxruntime'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True) == "['onnxruntime']\n"
