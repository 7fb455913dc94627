"""Walkers whose files are unlike the examples'."""

import numpy as np
import small_walker
from onnx import TensorProto, helper, numpy_helper

from twindeck.twin.task.checking import checked_model

_HIPS = {f"{side}{row}": (0.15 * (1 - row), 0.1 * left) for side, left in (("l", 1), ("r", -1)) for row in range(3)}
_TRIPOD = ("l0", "r1", "l2")


def _link(name, mass, shape="", at="0 0 0"):
    inertia = f'ixx="{mass / 250}" iyy="{mass / 250}" izz="{mass / 250}" ixy="0" ixz="0" iyz="0"'
    collision = f'<collision><origin xyz="{at}"/><geometry>{shape}</geometry></collision>' if shape else ""
    return f'<link name="{name}"><inertial><mass value="{mass}"/><inertia {inertia}/></inertial>{collision}</link>'


def _joint(name, kind, parent, child, at, axis="0 1 0", span=1.0):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{at}"/><axis xyz="{axis}"/>'
    limit = f'<limit lower="{-span}" upper="{span}" effort="60" velocity="20"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{limit}</joint>'


def write_hexapod(folder, task=""):
    """A URDF with a bare first link, and no floor, keyframe or servos. Its legs swing and telescope.

    Its policy takes the joints in another order than the model's, and its graph is beside it with a manifest.
    """
    parts = ['<link name="base_link"/>', _link("body", 3, '<box size="0.36 0.16 0.05"/>')]
    parts.append(_joint("mount", "fixed", "base_link", "body", "0 0 0"))
    for leg, (x, y) in _HIPS.items():
        parts += [_link(f"{leg}_thigh", 0.1), _link(f"{leg}_shin", 0.1, '<sphere radius="0.015"/>', "0 0 -0.06")]
        parts.append(_joint(f"{leg}_swing", "revolute", "body", f"{leg}_thigh", f"{x} {y} 0"))
        parts.append(_joint(f"{leg}_lift", "prismatic", f"{leg}_thigh", f"{leg}_shin", "0 0 -0.06", "0 0 1", 0.04))
    (folder / "hexapod.urdf").write_text(f'<robot name="hexapod">{"".join(parts)}</robot>')
    joints = [f"{leg}_{part}" for part in ("lift", "swing") for leg in reversed(_HIPS)]
    weights = np.zeros((17, 2, 6), np.float32)
    for column, leg in enumerate(reversed(_HIPS)):
        side = 1 if leg in _TRIPOD else -1
        weights[:3, 1, column] = side * 0.75 * np.array([-1, 0, _HIPS[leg][1]])
        weights[3 if side > 0 else 4, 0, column] = 0.02
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, n]) for name, n in (("obs", 17), ("act", 12))]
    matrix = numpy_helper.from_array(weights.reshape(17, 12), "weights")
    graph = helper.make_graph([helper.make_node("MatMul", ["obs", "weights"], ["act"])], "tripod", ends[:1], ends[1:])
    graph.initializer.append(matrix)
    onnx = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    (folder / "policy.onnx").write_bytes(onnx.SerializeToString())
    inputs = [
        "sin(phase(2.5)) * velocity_command",
        "clip([1, -1] * cos(phase(2.5)), 0, 1) * clip(10 * norm(velocity_command), 0, 1)",
        f"joint_position({', '.join(joints)})",
    ]
    actions = f'[[actions]]\ntype = "position"\njoints = {joints}'
    (folder / "policy.toml").write_text(f"rate = 50\ninputs.obs = {inputs}\n{actions}\n")
    (folder / "cell.toml").write_text(
        'format = 2\nname = "Hexapod"\n[robot]\nmodel = "hexapod.urdf"\nfloating = true\n'
        'stiffness = { "*_swing" = 20, "*_lift" = 3000 }\ndamping = { "*_swing" = 0.4, "*_lift" = 30 }\n' + task
    )
    return folder / "cell.toml"


def on_terrain(folder, task=""):
    """The small walker on a raised, gently rolling height field. Its trunk has no name, and its joints have motors.

    A ball comes first in the model, and there is a keyframe.
    """
    heights = " ".join(f"{0.5 + 0.5 * np.sin(index):.2f}" for index in range(64))
    terrain = f'<asset><hfield name="hills" nrow="8" ncol="8" size="6 6 0.05 0.1" elevation="{heights}"/></asset>'
    ball = '<body name="ball" pos="0 2 0.7"><freejoint/><geom size="0.05" conaffinity="1"/></body>'
    key = f'<keyframe><key qpos="0 2 0.7 1 0 0 0  0 0 0.3 1 0 0 0 {" 0 0.7 -1.4" * 4}"/></keyframe>'
    scene = small_walker.scene()
    for plain, odd in (
        ("<worldbody>", terrain + key + "<worldbody>"),
        ('type="plane" size="0 0 1"', 'type="hfield" hfield="hills" pos="0 0 0.5"'),
        ('<body name="trunk"', ball + "<body"),
        ("<position", "<motor"),
        ('kp="40" kv="0.5" inheritrange="1"', 'ctrlrange="-12 12"'),
    ):
        scene = scene.replace(plain, odd)
    (folder / "scene.xml").write_text(scene)
    (folder / "cell.toml").write_text(
        f'format = 2\nname = "Hills"\nrobot = {{ model = "scene.xml", stiffness = 40, damping = 0.5 }}\n{task}'
    )
    return checked_model(folder / "cell.toml")
