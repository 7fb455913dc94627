"""Writes policy.onnx and sluggish.onnx for scene.xml, as stand-ins for policies that you have trained.

Each observes the three joints and the way from the tip to the target, and steps the joints along that way.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

JACOBIAN = np.array([[0.0, 0.046, -0.239], [0.460, 0.0, 0.0], [0.0, -0.460, -0.256]])  # of the tip, at home

for name, gain in (("policy", 1.5), ("sluggish", 0.12)):
    weights = np.vstack([np.zeros((3, 3)), gain * np.linalg.inv(JACOBIAN).T]).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", "weights"], ["step"]), helper.make_node("Tanh", ["step"], ["action"])],
        name,
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, 6])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, 3])],
        [numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), f"{name}.onnx")
