"""Our own network as an ONNX graph. Written directly it takes a millisecond, where torch takes seconds."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from twindeck.twin.training.bundling import Shapes, graph_input_name
from twindeck.twin.training.network import LEAST_SPREAD, GaussianPolicy

_OWN = "network/"
_NODES = (
    ("first", "Gemm", "row", "body.0.weight", "body.0.bias"),
    ("first gate", "Sigmoid", "first"),
    ("first hidden", "Mul", "first", "first gate"),
    ("second", "Gemm", "first hidden", "body.2.weight", "body.2.bias"),
    ("second gate", "Sigmoid", "second"),
    ("hidden", "Mul", "second", "second gate"),
    ("linear", "Gemm", "row", "baseline.weight", "baseline.bias"),
    ("learnt", "Gemm", "hidden", "mean.weight", "mean.bias"),
    ("scaled", "Mul", "learnt", "unit"),
    ("flat mean", "Add", "linear", "scaled"),
    ("mean", "Reshape", "flat mean", "chunk"),
    ("logit", "Gemm", "hidden", "spread.weight", "spread.bias"),
    ("share", "Sigmoid", "logit"),
    ("raised", "Add", "share", "least spread"),
    ("flat spread", "Mul", "raised", "unit"),
    ("spread", "Reshape", "flat spread", "chunk"),
)
"""Each is a result, its operator, and what that takes."""


def onnx_graph(network: GaussianPolicy, shapes: Shapes) -> bytes:
    """It gives what the network's ``forward`` does, for one question. ``shapes`` are those of its inputs, in order."""
    chunk = 1, network.steps, network.size
    constants = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    baseline = constants.pop("baseline")
    constants |= {"baseline.weight": baseline[:-1].T, "baseline.bias": baseline[-1]}
    constants |= {"chunk": np.array(chunk, np.int64), "least spread": np.array(LEAST_SPREAD, np.float32)}
    inputs = {graph_input_name(name): list(shape) for name, shape in shapes.items()}
    flat = [f"{_OWN}input {index}" for index in range(len(inputs))]
    nodes = [helper.make_node("Flatten", [name], [row]) for name, row in zip(inputs, flat, strict=True)]
    nodes.append(helper.make_node("Concat", flat, [f"{_OWN}row"], axis=1))
    for result, operator, *taken in _NODES:
        transposed = 1 if operator == "Gemm" else None
        nodes.append(helper.make_node(operator, [_OWN + each for each in taken], [_OWN + result], transB=transposed))
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(_OWN + name, TensorProto.FLOAT, chunk) for name in ("mean", "spread")],
        [numpy_helper.from_array(values, _OWN + name) for name, values in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return bytes(model.SerializeToString())
