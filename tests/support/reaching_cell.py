"""A gantry that reaches for a mark, and a chunk policy for it: a straight line in four steps."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SCENE = """<mujoco><worldbody>
  <body pos="0 0 0.3"><joint name="x" type="slide" axis="1 0 0" range="-1 1"/><geom size="0.02" mass="1"/>
    <body><joint name="y" type="slide" axis="0 1 0" range="-1 1"/><geom size="0.02" mass="1"/><site name="tool"/></body>
  </body><body name="mark" mocap="true" pos="0.1 0 0.3"/></worldbody>
  <actuator><position joint="x" kp="3000" kv="150"/><position joint="y" kp="1500" kv="75"/></actuator></mujoco>"""
CELL = """format = 2
name = "Reach"
robot.model = "scene.xml"
safety = { joint_acceleration = 20.0, tool_speed = 1.0 }
[task]
time_budget = 1.0
physics_step = 0.005
objects.mark = { low = [0.08, -0.1, 0.3], high = [0.15, 0.1, 0.3] }
criteria.there = "norm(position(tool) - position(mark)) < 0.02"
"""
MANIFEST = """rate = 20
horizon = 2

[inputs.state]
quantities = ["joint_position", "position(mark)[:2]"]
scale = 0.5

[[actions]]
type = "position"
"""


def graph(reach=1.0):
    """With another ``reach`` it misses."""
    shares = np.arange(1, 5) / 4
    weights = np.vstack([np.kron(1 - shares, np.eye(2)), np.kron(reach * shares, np.eye(2))]) * 0.5
    nodes = [helper.make_node("MatMul", ["state", "weights"], ["flat"])]
    nodes.append(helper.make_node("Reshape", ["flat", "shape"], ["chunk"]))
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in _ENDS]
    constants = [
        numpy_helper.from_array(weights.astype(np.float32), "weights"),
        numpy_helper.from_array(np.array([1, 4, 2]), "shape"),
    ]
    made = helper.make_graph(nodes, "reach", ends[:1], ends[1:], constants)
    return helper.make_model(made, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()


_ENDS = ("state", [1, 4]), ("chunk", [1, 4, 2])


def inference(reach=1.0):
    """The same graph, for a server."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph(reach), options)
    return lambda observation: session.run(None, {"state": observation["state"][None]})[0][0]


def write_cell(folder, **servers):
    """With ``policy.onnx`` and ``policy.toml`` beside it, and an entry for each server's address."""
    entries = (
        f'[[policies.servers]]\nname = "{name}"\naddress = "{address}"\nmanifest = "policy.toml"\ntimeout = 5\n'
        for name, address in servers.items()
    )
    for name, text in {"scene.xml": SCENE, "policy.toml": MANIFEST, "cell.toml": CELL + "".join(entries)}.items():
        (folder / name).write_text(text)
    (folder / "policy.onnx").write_bytes(graph())
    return folder / "cell.toml"
