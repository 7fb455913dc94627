import re
from contextlib import suppress

import numpy as np
import pinocchio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from urdf_text import inertial, joint, link, loaded, one_joint, robot, written

from twindeck.twin.errors import InputError
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.servo import ServoedArm

CLEAN = one_joint()
DECLARATION = '<?xml version="1.0" encoding="{}"?>\n'


@pytest.mark.parametrize(
    "text",
    [
        "\n<!-- a licence -->\n" + DECLARATION.format("utf-8") + CLEAN + "\r\n\0",
        CLEAN.replace("</robot>", "<!-- ---- R & D ---- --><drake:flag a='b & c'/></robot>"),
        CLEAN.replace("</robot>", '<transmission><joint name="turn"/></transmission><gazebo><link/></gazebo></robot>'),
        CLEAN.replace("</robot>", '<gazebo><plugin file="$(find x)/y"/></gazebo></robot>'),
        CLEAN.replace("<robot ", '<robot xmlns="http://www.ros.org" '),
        CLEAN.encode("utf-8-sig"),
        (DECLARATION.format("utf-8") + CLEAN).encode("utf-16"),
        (CLEAN + "<!-- 90° -->").encode("latin-1"),
    ],
)
def test_a_file_as_ros_takes_it_gives_the_clean_files_model(tmp_path, text):
    assert loaded(tmp_path, text, "A.URDF").stock.mjcf == loaded(tmp_path, CLEAN).stock.mjcf


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('xyz="0 0 0.2"', 'xyz="0 0 0,2"', 'the joint turn has <origin xyz="0 0 0,2">, where it needs 3 numbers'),
        ('value="1.0"', 'value="nan"', 'the link base has <mass value="nan">'),
        ('value="1.0"', 'value="-1"', "the link base has a mass of -1 kg"),
        ('xyz="0 1 0"', 'xyz="0 0 0"', "the joint turn has an axis of no length"),
        ("revolute", "rotary", "the joint turn has the type 'rotary'; the types are revolute"),
        ("revolute", "fixed", "has no hinge or slide joints"),
        ('child link="arm"', 'child link="amr"', "the child 'amr', which is no link"),
        ('link name="arm"', 'link name="base"', "two links named base"),
        ("</robot>", joint("again", "base", "arm") + "</robot>", "the link arm is the child of two joints"),
        ("</robot>", joint("back", "arm", "base") + "</robot>", "its joints form a loop"),
        ("</robot>", "<!--\n\n--></link>", "is not XML: mismatched tag: line 7"),
        ("robot", "sdf", "it begins with <sdf>"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        loaded(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize(("count", "cause"), [(300, "links that a model may have in a row"), (3000, "2000 links")])
def test_a_model_past_the_limits_is_refused(tmp_path, count, cause):
    parts = [link(f"l{index}", None, "") + joint(f"j{index}", f"l{index - 1}", f"l{index}") for index in range(count)]
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, robot(link("l-1"), *parts))


def test_an_impossible_inertia_changes_neither_mass_nor_weight(tmp_path):
    text = CLEAN.replace('ixx="0.02"', 'ixx="-5"')
    model = pinocchio.buildModelFromXML(text)
    expected = pinocchio.computeGeneralizedGravity(model, model.createData(), np.array([0.7]))
    assert Dynamics(loaded(tmp_path, text).arm).links(np.array([0.7]), *np.zeros((2, 1))) == pytest.approx(expected)


def test_every_kind_of_joint_loads(tmp_path):
    text = robot(
        *(link(name) for name in ("trunk", "cart", "wheel", "rail", "ball")),
        joint("free", "world", "trunk", kind="floating"),
        joint("drive", "trunk", "cart", kind="planar", axis="0 0 1"),
        joint("spin", "cart", "wheel", kind="continuous"),
        joint("slide", "wheel", "rail", kind="prismatic"),
        joint("socket", "rail", "ball", kind="spherical"),
    )
    arm = loaded(tmp_path, text).arm
    assert arm.floating and arm.joints == ("drive_TX", "drive_TY", "drive_RZ", "spin", "slide")
    assert arm.continuous.tolist() == [False, False, True, True, False] and arm.high[-1] == 2


def test_a_hand_whose_joints_are_all_fingers_has_a_group_for_each(tmp_path):
    fingers = [joint(f"finger_{name}", "palm", name) for name in ("thumb", "index")]
    arm = loaded(tmp_path, robot(link("palm"), link("thumb"), link("index"), *fingers)).arm
    assert [group.joints for group in arm.groups] == [(0,), (1,)] and not arm.grippers


def test_a_shape_that_makes_no_sense_is_named_and_left_out(tmp_path):
    arm = loaded(tmp_path, one_joint('<box size="1 1"/>')).arm
    assert str(arm.warnings[0]).endswith("left out: a visual shape of arm")


WHOLE = robot(
    *(link("base"), link("a", more='<collision name="c"><geometry><sphere radius="0.1"/></geometry></collision>')),
    f'<link name="b">{inertial(2)}</link>',
    joint("one", "base", "a", '<dynamics damping="1"/>'),
    joint("two", "a", "b", '<mimic joint="one" multiplier="2" offset="1"/>'),
)
VALUES = [each.span(1) for each in re.finditer(r'="([^"]*)"', WHOLE)]
ODD = [
    "",
    "0",
    "-1",
    "1e308",
    "1e-300",
    "inf",
    "0 0 0",
    "1e9 1e9 1e9",
    "world",
    "a",
    "one",
    "é&lt;",
    "fixed",
    "x" * 500,
]


@given(st.dictionaries(st.sampled_from(VALUES), st.sampled_from(ODD), max_size=2))
def test_any_values_load_or_are_refused_in_one_line(tmp_path, changes):
    text = WHOLE
    for (start, end), value in sorted(changes.items(), reverse=True):
        text = text[:start] + value + text[end:]
    with suppress(InputError):
        arm = Model.from_urdf(text, tmp_path).arm
        assert np.isfinite(Dynamics(arm).links(*np.ones((3, len(arm.joints))))).all()


def test_a_light_joint_with_much_friction_follows_its_command(tmp_path):
    finger = '<link name="finger"><inertial><mass value="0.01"/></inertial></link>'
    arm = loaded(
        tmp_path, robot(link("palm"), finger, joint("j", "palm", "finger", '<dynamics damping="10" friction="12"/>'))
    ).arm
    reached = ServoedArm(arm).follow(np.full((250, 1), 0.3), np.full(250, 0.002), [250])[0]
    assert reached[0, 0] == pytest.approx(0.3, abs=0.01)


def test_a_urdf_keeps_its_figures_and_its_notes_in_a_scene_with_an_end_effector(tmp_path):
    text = robot(link("base"), link("arm", None, '<mesh filename="gone.stl"/>'), joint("turn", "base", "arm"))
    written(tmp_path / "arm.urdf", text)
    hand = robot(link("palm"), link("jaw"), joint("grip", "palm", "jaw")).replace("sample", "hand")
    written(tmp_path / "hand.urdf", hand)
    written(tmp_path / "room.xml", '<mujoco><worldbody><geom type="plane" size="1 1 1"/></worldbody></mujoco>')
    cell = 'format = 2\nname = "c"\nrobot = { model = "arm.urdf", end_effector = "hand.urdf", scene = "room.xml" }'
    arm = loaded(tmp_path, cell, "cell.toml").arm
    assert arm.joints == ("turn", "grip") and arm.high.tolist() == [2, 2]
    assert not arm.has_masses and "gone.stl" in str(arm.warnings[0])
