"""Every URDF with a moving joint in other people's packages, against Pinocchio. See docs/performance.md."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pinocchio
import pytest

from twindeck.twin.errors import InputError
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.geometry import shapes
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.urdf import needs_xacro, xml_root
from twindeck.twin.spec.xacro_files import expanded

pytestmark = pytest.mark.slow
FAULTY = {
    "bicycle/bike.urdf": "0.07,",
    "biped/biped2d_pybullet.urdf": "-1.57.",
    "microtaur/microtaur.urdf": "-3.14159 1.57079 0 0",
}
NOT_STANDARD = {"humanoid/humanoid.urdf"}
"""It has spherical joints, which Pinocchio's parser refuses."""


def public_files():
    folders = [Path(each) for each in os.environ.get("TWINDECK_ROBOT_PACKAGES", "").split(os.pathsep) if each]
    if not folders:
        return [pytest.param(None, marks=pytest.mark.skip("TWINDECK_ROBOT_PACKAGES names no folder of packages"))]
    folders.append(Path(find_spec("pybullet_data").origin).parent)
    moving = re.compile(rb"""type\s*=\s*["'](revolute|continuous|prismatic)""")
    files = (path for folder in folders for path in sorted(folder.rglob("*.urdf")) if moving.search(path.read_bytes()))
    return [pytest.param(path, id="/".join(path.parts[-3:])) for path in files]


def pinocchios_gravity(text, pose):
    """With every joint free. The followers are posed, and their torques carried, here and from the file's own tags."""
    model = pinocchio.buildModelFromXML(text)
    joints = {each.get("name"): each for each in xml_root(text).findall("joint")}

    def place(name):
        mimic = joints[name].find("mimic")
        if joints[name].get("type") == "fixed" or mimic is None or mimic.get("joint") not in joints:
            return name, pose.get(name, 0.0), 1.0
        leader, position, ratio = place(mimic.get("joint"))
        multiplier = float(mimic.get("multiplier", 1))
        return leader, multiplier * position + float(mimic.get("offset", 0)), multiplier * ratio

    single = {name: each.idx_v for name, each in zip(model.names[1:], model.joints[1:], strict=True) if each.nv == 1}
    step = np.zeros(model.nv)
    for name, index in single.items():
        step[index] = place(name)[1]
    state = pinocchio.integrate(model, pinocchio.neutral(model), step)
    gravity = pinocchio.computeGeneralizedGravity(model, model.createData(), state)
    found = dict.fromkeys(pose, 0.0)
    for name, index in single.items():
        leader, _, ratio = place(name)
        if joints[leader].get("type") != "fixed":
            found[leader] += ratio * gravity[index]
    return found


@pytest.mark.parametrize("path", public_files())
def test_it_loads_with_pinocchios_gravity_or_is_refused_for_its_fault(path, record_property):
    name = "/".join(path.parts[-2:])
    if name in FAULTY:
        with pytest.raises(InputError, match=re.escape(FAULTY[name])):
            Model.load(path)
        return
    arm = Model.load(path).arm
    assert shapes(arm.model)
    record_property("warnings", "; ".join(map(str, arm.warnings)))
    if name in NOT_STANDARD:
        return
    text = path.read_text(errors="replace")
    text = expanded(path, {}) if needs_xacro(xml_root(text)) else text
    planar = [index for index, joint in enumerate(arm.joints) if joint.endswith(("_TX", "_TY", "_RZ"))]
    worst = 0.0
    for pose in np.random.default_rng(0).uniform(arm.low.clip(-3, 2), arm.high.clip(-2, 3), (5, len(arm.joints))):
        pose[planar] = 0
        theirs = pinocchios_gravity(text, dict(zip(arm.joints, pose, strict=True)))
        worst = max(worst, np.abs(Dynamics(arm).links(pose, 0 * pose, 0 * pose) - list(theirs.values())).max())
    record_property("worst", worst)
    assert worst < 0.01
