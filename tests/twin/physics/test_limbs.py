import numpy as np
import pytest
from made_up_cells import made_up_cell

from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.limbs import limbs_of

DIGIT = """<body pos="0 0 0.1"><joint name="knee" axis="1 0 0"/><geom size="0.01"/>
  <body name="digit" pos="0 0.1 0"><joint name="ankle" axis="0 0 1" pos="0.05 0 0"/><geom size="0.01"/></body></body>"""


def test_a_limb_on_another_owns_only_its_own_joints_and_has_their_levers_without_a_site(tmp_path):
    arm = made_up_cell(tmp_path, 3, hand=DIGIT).arm
    first, second = limbs_of(arm)
    assert (first.names(arm), second.name, second.names(arm)) == (("j/0", "j/1", "j/2"), "digit", ("knee", "ankle"))
    dynamics, pose = Dynamics(arm, second), np.random.default_rng(0).normal(size=5)
    levers = dynamics.efforts(pose[None], np.zeros((1, 5)), np.zeros((1, 5))).levers[0, -1]
    nudged = [(dynamics.move(pose + 1e-6 * np.eye(5)[joint]) - dynamics.move(pose)) / 1e-6 for joint in second.joints]
    assert levers == pytest.approx(np.array(nudged).T, abs=1e-5)
