"""Small cells for staged releases, and candidates that are made to order."""

import numpy as np
from msgspec.structs import replace
from onnx import TensorProto, helper, numpy_helper
from pretend_cell import robot_model, with_cell

from twindeck.comms.requests import Deploy, StartShadow, Upload
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.spec.cell import Policies, ReleaseSettings

PAN = "left_pan"


def _bundle(manifest, nodes, width, constants):
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("action",)]
    given = [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, width])]
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "made", given, ends, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    return Bundle(pack(manifest_from(manifest), model.SerializeToString()))


def linear(name, kind="velocity", bias=(0.2,), weights=None, inputs=("time",), joints=PAN, history=1, **manifest):
    """``bias`` has a number for each step of its chunk, and ``weights`` a row like it for each number of its input."""
    bias = np.array(bias, np.float32)
    weights = np.zeros((history, len(bias)), np.float32) if weights is None else np.array(weights, np.float32)
    nodes = [
        helper.make_node("Gemm", ["obs", "weights", "bias"], ["flat"]),
        helper.make_node("Reshape", ["flat", "shape"], ["action"]),
    ]
    manifest = {"name": name, "rate": 20, "actions": [{"type": kind, "joints": joints}]} | manifest
    manifest["inputs"] = {"obs": {"quantities": list(inputs), "history": history}}
    return _bundle(manifest, nodes, len(weights), {"weights": weights, "bias": bias, "shape": np.array([1, -1, 1])})


def hanging(name="hangs"):
    """Once it has driven for 0.3 s, its graph loops for ever."""
    flag, number = TensorProto.BOOL, TensorProto.FLOAT
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Sin", ["x"], ["y"])],
        "body",
        [
            helper.make_tensor_value_info(*each)
            for each in (("i", TensorProto.INT64, []), ("go", flag, []), ("x", number, None))
        ],
        [helper.make_tensor_value_info(*each) for each in (("again", flag, []), ("y", number, None))],
    )
    nodes = [
        helper.make_node("ReduceMax", ["obs"], ["now"], keepdims=0),
        helper.make_node("Greater", ["now", "when"], ["late"]),
        helper.make_node("Loop", ["", "late", "obs"], ["action"], body=body),
    ]
    manifest = {"name": name, "rate": 20, "inputs": {"obs": "time"}, "actions": [{"type": "velocity", "joints": PAN}]}
    return _bundle(manifest, nodes, 1, {"when": np.float32(0.3)})


def releasing(model, shadow_seconds=1.0, **settings):
    return with_cell(model, release=ReleaseSettings(shadow_seconds, **settings))


def taskless(folder, incumbent=None, **settings):
    """Two arms without a task, whose policy ``old`` turns one joint at 0.2 rad/s."""
    (path := folder / "old.bundle").write_bytes((incumbent or linear("old")).data)
    return releasing(with_cell(robot_model("two arms"), policies=Policies(bundles=(str(path),))), **settings)


def renamed(bundle, name, **changes):
    return Bundle(bundle.repacked(replace(bundle.manifest, name=name, **changes), {}))


def shadow_orders(bundle):
    return Upload(0, bundle.data), StartShadow(Deploy(bundle.manifest.name, "a trial", bundle.hash))
