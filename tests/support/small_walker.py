"""A made-up quadruped, and a trot for it as a bundle. It follows a velocity command roughly, up to 0.4 m/s."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.task.checking import checked_model

LEGS = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
PARTS = ("roll", "hip", "knee")
JOINTS = [f"{leg}_{part}" for leg in LEGS for part in PARTS]


def _leg(name, front, left):
    return f"""
      <body name="{name}_root" pos="{0.18 * front} {0.11 * left} 0">
        <joint name="{name}_roll" axis="1 0 0" range="-0.6 0.6"/><geom size="0.025" mass="0.3"/>
        <body name="{name}_thigh">
          <joint name="{name}_hip" range="-1 2"/><geom type="capsule" size="0.015" fromto="0 0 0 0 0 -0.12" mass="0.3"/>
          <body name="{name}_shin" pos="0 0 -0.12">
            <joint name="{name}_knee" range="-2.8 -0.3"/>
            <geom type="capsule" size="0.01" fromto="0 0 0 0 0 -0.11" mass="0.1"/>
            <geom name="{name}_foot" size="0.016" pos="0 0 -0.12" mass="0.03" conaffinity="1"/>
            <site name="{name}" pos="0 0 -0.12"/>
      </body></body></body>"""


def scene(cargo="", servos=""):
    """``cargo`` is MJCF on the trunk, such as an arm, and ``servos`` are its actuators."""
    return f"""
<mujoco model="small walker">
  <compiler angle="radian"/>
  <default><joint axis="0 1 0" damping="0.3" armature="0.005"/><geom contype="0" conaffinity="0"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" contype="1"/>
    <body name="trunk" pos="0 0 0.3">
      <freejoint/><geom type="box" size="0.18 0.08 0.03" mass="4"/><site name="imu"/>
      {"".join(_leg(name, *corner) for name, corner in LEGS.items())}{cargo}
    </body>
  </worldbody>
  <actuator>
    {"".join(f'<position joint="{joint}" kp="40" kv="0.5" inheritrange="1"/>' for joint in JOINTS)}{servos}
  </actuator>
  <sensor><gyro name="gyro" site="imu"/><accelerometer name="accelerometer" site="imu"/></sensor>
</mujoco>"""


HOME = ", ".join(f"{leg}_hip = 0.7, {leg}_knee = -1.4" for leg in LEGS)
TASK = """
time_budget = 2.0
reset = "none"
command = "[0.3, 0, 0]"
criteria.keeps_pace = { never = "norm((base_velocity - velocity_command)[:2]) > 0.25", seconds = 1.0 }
"""


def write_cell(folder, task=TASK, more="", mjcf=None):
    """It has the versions ``trot`` and ``brisk``, and starts on the second."""
    (folder / "scene.xml").write_text(mjcf or scene())
    for name, rate in (("trot", 2.5), ("brisk", 3.0)):
        (folder / f"{name}.bundle").write_bytes(trot(name, rate).data)
    path = folder / "cell.toml"
    path.write_text(
        'format = 2\nname = "Small walker"\nrobot = { model = "scene.xml", tool = "fl" }\n'
        'policies = { bundles = ["trot.bundle", "brisk.bundle"], history = ["trot", "brisk"] }\n'
        f"{more}\n[task]\nhome = {{ {HOME} }}\n{task}"
    )
    return path


def small_walker(folder, task=TASK, more="", mjcf=None):
    return checked_model(write_cell(folder, task, more, mjcf))


def trot(name="trot", rate=2.5, command="velocity_command", more=None, inputs=None):
    """Diagonal legs step together, ``rate`` times a second. With a constant ``command`` it cannot be told to stand.

    ``more`` is an action for one other joint, whose number is always zero. Other ``inputs`` are five numbers.
    """
    lifting = f"clip(10 * norm({command}), 0, 1)"
    inputs = inputs or [f"sin(phase({rate})) * {command}", f"clip([1, -1] * cos(phase({rate})), 0, 1) * {lifting}"]
    stride = 1 / (4 * rate * 0.185)  # rad at the hip, for each m/s
    weights = np.zeros((5, 4, 3), np.float32)
    for leg, (front, left) in enumerate(LEGS.values()):
        side = front * left
        weights[:3, leg, 0] = side * stride * np.array([0, 1, 0.18 * front])
        weights[:3, leg, 1] = side * stride * np.array([-1, 0, 0.11 * left])
        weights[3 if side > 0 else 4, leg] = 0, 0.2, -0.4
    actions = [{"type": "position_offset", "joints": JOINTS}, *filter(None, [more])]
    weights = np.pad(weights.reshape(5, 12), [(0, 0), (0, len(actions) - 1)])
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", "weights"], ["action"])],
        name,
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, 5])],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, weights.shape[1]])],
        [numpy_helper.from_array(weights, "weights")],
    )
    onnx = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()
    return Bundle(pack(manifest_from({"name": name, "rate": 50, "inputs": {"obs": inputs}, "actions": actions}), onnx))
