import numpy as np
import pinocchio
import pytest
from urdf_text import inertial, joint, link, loaded, robot

from twindeck.twin.errors import InputError
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.mimic import Mimic, without_chains
from twindeck.twin.physics.regressor import Regressor, link_parameters
from twindeck.twin.physics.servo import ServoedArm

LINKS = [link(name, 1 + index / 2) for index, name in enumerate(("base", "a", "b", "c", "tool"))]


def mimic(leader, multiplier=1, offset=0):
    return f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


def serial(third="", fourth="", second="", kind="revolute"):
    return [
        joint("j1", "base", "a", axis="0.6 0 0.8"),
        joint("j2", "a", "b", second, origin='xyz="0.1 0 0.3" rpy="0.4 -0.2 0.9"'),
        joint("j3", "b", "c", third, kind, axis="1 0 0"),
        joint("j4", "c", "tool", fourth),
    ]


def side_branch(tag):
    return [joint("j1", "base", "a"), joint("j2", "a", "b"), joint("j3", "a", "c", tag), joint("j4", "c", "tool")]


CASES = {
    "in the middle, with an offset": (serial(mimic("j2", -0.5, 0.4)),) * 2,
    "last": (serial(fourth=mimic("j1", 2)),) * 2,
    "sliding after turning": (serial(mimic("j2", 0.05, 0.01), kind="prismatic"),) * 2,
    "two of one leader": (serial(mimic("j2", -1), mimic("j2", 0.3, -0.2)),) * 2,
    "a chain": (
        serial(mimic("j2", -2, 0.1), mimic("j3", 0.5, 0.3)),
        serial(mimic("j2", -2, 0.1), mimic("j2", -1, 0.35)),
    ),
    "declared before its leader": (serial(mimic("j2", 0.7))[::-1], serial(mimic("j2", 0.7))),
    "led from a side branch": (side_branch(mimic("j2", -1.5, 0.2)),) * 2,
}
"""Ours, and the same as Pinocchio takes it: it has no chains."""


@pytest.mark.parametrize("case", CASES)
def test_efforts_and_jacobians_are_pinocchios(tmp_path, case):
    ours, theirs = (robot(*LINKS, *joints) for joints in CASES[case])
    arm = loaded(tmp_path, ours).arm
    model = pinocchio.buildModelFromXML(theirs, mimic=True)
    data = model.createData()
    assert len(arm.joints) == arm.chain == model.nv
    state = np.random.default_rng(0).normal(size=(3, model.nv))
    expected = pinocchio.rnea(model, data, *state).copy()
    mass = pinocchio.crba(model, data, state[0]).copy()
    frame = model.getFrameId("tool")
    jacobian = pinocchio.computeFrameJacobian(model, data, state[0], frame, pinocchio.LOCAL_WORLD_ALIGNED)
    dynamics = Dynamics(arm)
    efforts = dynamics.efforts(*state[:, None])
    assert efforts.links[0] == pytest.approx(expected, abs=1e-3)
    assert efforts.accelerating[0] == pytest.approx(mass @ state[2], abs=1e-3)
    assert dynamics.jacobian() == pytest.approx(jacobian, abs=1e-5)
    assert efforts.levers[0, -1] == pytest.approx(jacobian[:3], abs=1e-5)
    regressor = Regressor(arm, arm.moving, *state[:, None])
    assert regressor.rigid(arm.model.opt.gravity)[0] == pytest.approx(expected, abs=1e-3)
    assert regressor.diagonal[0] == pytest.approx(np.diag(mass), abs=1e-4)
    load = '<link name="load"><inertial><mass value="1"/></inertial></link>'
    carrying = ours.replace("</robot>", load + joint("mount", "tool", "load", kind="fixed", origin="") + "</robot>")
    added = Dynamics(loaded(tmp_path, carrying).arm).links(*state) - efforts.links[0]
    assert efforts.per_load[0, 0] == pytest.approx(added, abs=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_the_regressor_predicts_what_heavier_links_take(tmp_path, case):
    text = robot(*LINKS, *CASES[case][0])
    arm = loaded(tmp_path, text).arm
    for body in arm.model.jnt_bodyid[arm.ids]:
        mass = arm.model.body_mass[body]
        text = text.replace(inertial(mass), inertial(mass + 0.7).replace("0.12", "0.2"))
    heavier = loaded(tmp_path, text).arm
    state = np.random.default_rng(1).normal(size=(3, arm.chain))
    change = link_parameters(heavier, limbs_of(arm)[0]) - link_parameters(arm, limbs_of(arm)[0])
    matrix = Regressor(arm, arm.moving, *state[:, None]).matrix(arm.model.opt.gravity)[0]
    expected = Dynamics(heavier).links(*state) - Dynamics(arm).links(*state)
    assert np.abs(expected).max() > 1 and (matrix * change).sum(axis=(1, 2)) == pytest.approx(expected, abs=1e-3)


def test_a_follower_moves_with_its_leader_past_its_own_limits_and_adds_its_friction(tmp_path):
    friction = '<dynamics damping="0.1" friction="0.2"/>'
    arm = loaded(tmp_path, robot(*LINKS, *serial(second=mimic("j3", -2, 0.1) + friction))).arm
    assert arm.joints == ("j1", "j3", "j4")
    assert (arm.model.dof_damping[arm.dofs[1]], arm.model.dof_frictionloss[arm.dofs[1]]) == (0.4, 0.4)
    twin = ServoedArm(arm)
    twin.anchor(np.array([0, 1.0, 0]), np.zeros(3))
    reached = twin.follow(np.tile([0, 1.4, 0], (1000, 1)), np.full(1000, 0.002), [1000])[0][0]
    assert reached == pytest.approx([0, 1.4, 0], abs=0.002)
    (kinematics := Kinematics(arm)).move(reached)
    assert kinematics.data.joint("j2").qpos[0] == pytest.approx(-2.7, abs=0.005)


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
def test_a_joint_that_mimics_a_fixed_one_stays_at_its_offset(tmp_path, kind):
    free = serial(kind=kind)
    held = serial(mimic("j2", 3, 0.25), kind=kind)
    held[1] = held[1].replace("revolute", "fixed").replace("</joint>", mimic("j1") + "</joint>")
    arm, reference = (loaded(tmp_path, robot(*LINKS, *joints)).arm for joints in (held, free))
    assert arm.joints == ("j1", "j4")
    expected = Dynamics(reference).links(np.array([0.3, 0, 0.25, -0.6]), *np.zeros((2, 4)))
    assert Dynamics(arm).links(np.array([0.3, -0.6]), *np.zeros((2, 2))) == pytest.approx(expected[[0, 3]], abs=1e-4)


def test_a_leader_that_is_not_there_is_named_and_a_circle_is_refused(tmp_path):
    arm = loaded(tmp_path, robot(*LINKS, *serial(mimic("elsewhere")))).arm
    assert len(arm.joints) == 4 and str(arm.warnings[0]).endswith("move by themselves: j3")
    for joints in (serial(mimic("j3")), serial(mimic("j4"), mimic("j3"))):
        with pytest.raises(InputError, match="mimics itself"):
            loaded(tmp_path, robot(*LINKS, *joints))


def test_a_chain_resolves_in_any_order():
    links = {1: Mimic(0, 1, 2), 2: Mimic(1, 3, -1), 3: Mimic(2, 0, 4)}
    for order in ((1, 2, 3), (3, 2, 1), (2, 3, 1), (3, 1, 2)):
        assert without_chains({each: links[each] for each in order}) == {1: (0, 1, 2), 2: (0, 2, -2), 3: (0, 8, -8)}
