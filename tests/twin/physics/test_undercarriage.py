import math

import numpy as np
import pytest
from made_up_rovers import BALL, PAIR, SWIVEL, rover, wheel
from walker_rig import WalkerRig, steering

from twindeck.twin.errors import InputError
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model

TENDONS = """<tendon><fixed name="on"><joint joint="left" coef=".5"/><joint joint="right" coef="-.5"/></fixed>
<fixed name="round"><joint joint="left" coef=".5"/><joint joint="right" coef=".5"/></fixed></tendon>"""
OTHERS = {
    "velocity motors and a ball": {},
    "a swivelling caster": {"parts": PAIR + SWIVEL},
    "no motors": {"parts": PAIR + SWIVEL, "motors": ""},
    "torque motors": {"motors": '<motor joint="left" ctrlrange="-2 2"/><motor joint="right" ctrlrange="-2 2"/>'},
    "motors on tendons": {"motors": '<motor tendon="on"/><motor tendon="round"/>', "more": TENDONS},
    "placed elsewhere": {"pose": 'pos="3 1 .06" euler="0 0 70"'},
}


@pytest.mark.parametrize("name", OTHERS)
def test_somebody_elses_differential_drive_is_no_walker_and_goes_as_it_is_told(tmp_path, name):
    model = rover(tmp_path, **OTHERS[name])
    assert not model.arm.walks and model.arm.joints == ("left", "right")
    assert model.arm.wheels.radii == pytest.approx([0.06, 0.06], abs=1e-4)
    rig = WalkerRig(model)
    rig.take_over()
    rig.run(0.8, steering(0.3, 0, 0.5))
    # Its origin is 0.1 m behind the axle, and so it swings out.
    assert rig.run(0.3, steering(0.3, 0, 0.5)) == pytest.approx([0.3, -0.05, 0.5], abs=0.04)
    assert model.arm.wheels.odometry @ model.arm.wheels.rolling @ [0.3, 0, 0.5] == pytest.approx([0.3, -0.05, 0.5])


def test_a_wheels_servo_is_no_stronger_than_the_motor_that_it_stands_in_for(tmp_path):
    assert rover(tmp_path).arm.most_effort.tolist() == [3, 3]
    assert rover(tmp_path, **OTHERS["torque motors"]).arm.most_effort.tolist() == [2, 2]


def test_omni_wheels_can_go_sideways(tmp_path):
    turns = [(math.cos(angle), math.sin(angle)) for angle in np.radians([60, 180, 300])]
    parts = "".join(wheel(f"w{index}", 0.3 * x, 0.3 * y, f"{x} {y} 0") for index, (x, y) in enumerate(turns))
    wheels = rover(tmp_path, parts, motors="").arm.wheels
    assert wheels.possible @ wheels.odometry @ wheels.rolling == pytest.approx(np.eye(3))
    assert wheels.rolling[:, 2] == pytest.approx([-0.3 / 0.06] * 3, rel=1e-3)


def test_one_that_balances_on_its_wheels_or_has_them_on_legs_is_a_walker(tmp_path):
    assert rover(tmp_path, PAIR).arm.walks
    leg = '<body><joint name="hip{}" axis="0 1 0" range="-30 30"/><geom size=".01"/>{}</body>'
    legs = leg.format(1, wheel("left", 0.1, 0.17)) + leg.format(2, wheel("right", 0.1, -0.17))
    assert rover(tmp_path, legs + BALL).arm.walks


def test_the_cell_file_has_the_last_word(tmp_path):
    assert rover(tmp_path, cell="wheels = []").arm.walks
    assert not rover(tmp_path, PAIR, cell='wheels = ["left", "right"]').arm.walks
    with pytest.raises(InputError, match=r"line 5.*no joint 'lfet'"):
        rover(tmp_path, cell='wheels = ["lfet"]')
    with pytest.raises(InputError, match="swivel is no wheel"):
        rover(tmp_path, PAIR + SWIVEL, cell='wheels = ["swivel"]')


def test_the_wheels_are_a_joint_group_but_no_limb_and_an_exported_model_keeps_them(tmp_path):
    arm = Model.load("station").arm
    assert [(group.name, group.rolls) for group in arm.groups] == [("arm", False), ("base", True)]
    assert len(limbs_of(arm)) == 1 and arm.chain == 6
    (tmp_path / "again.xml").write_text(arm.mjcf)
    assert Model.load(tmp_path / "again.xml").arm.wheels.rolling == pytest.approx(arm.wheels.rolling)


def test_a_urdf_with_cylinders_for_wheels_and_a_mast_drives(tmp_path):
    def link(name, shape, mass, turn="0 0 0"):
        inertia = f'<inertia ixx="{mass / 100}" iyy="{mass / 100}" izz="{mass / 100}" ixy="0" ixz="0" iyz="0"/>'
        solid = f'<collision><origin rpy="{turn}"/><geometry><{shape}/></geometry></collision>'
        return f'<link name="{name}"><inertial><mass value="{mass}"/>{inertia}</inertial>{solid}</link>'

    def joint(child, place, axis="0 1 0", parent="body"):
        ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{place}"/><axis xyz="{axis}"/>'
        return f'<joint name="{child}_joint" type="continuous">{ends}</joint>'

    tyre = 'cylinder radius="0.05" length="0.02"'
    parts = [link("body", 'box size="0.3 0.2 0.04"', 4), link("fork", 'sphere radius="0.005"', 0.05)]
    parts += [link(name, tyre, 0.2, "1.5708 0 0") for name in ("left", "right")]
    parts += [link("roller", 'sphere radius="0.015"', 0.05), link("head", 'sphere radius="0.02"', 0.1)]
    parts += [joint("left", "0.05 0.12 0"), joint("right", "0.05 -0.12 0"), joint("head", "0 0 0.1", "0 0 1")]
    parts += [joint("fork", "-0.12 0 -0.025", "0 0 1"), joint("roller", "-0.015 0 -0.01", parent="fork")]
    (tmp_path / "bot.urdf").write_text(f'<robot name="bot">{"".join(parts)}</robot>')
    (tmp_path / "cell.toml").write_text('format = 2\nname = "Bot"\n[robot]\nmodel = "bot.urdf"\nfloating = true')
    model = Model.load(tmp_path / "cell.toml")
    assert set(model.arm.joints) == {"left_joint", "right_joint", "head_joint"} and not model.arm.walks
    rig = WalkerRig(model)
    rig.take_over()
    rig.run(1.0, steering(0.2, 0, -0.5))
    assert rig.run(0.3, steering(0.2, 0, -0.5))[[0, 2]] == pytest.approx([0.2, -0.5], rel=0.2)
