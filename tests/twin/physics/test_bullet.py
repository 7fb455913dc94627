import numpy as np
import pytest

from twindeck.twin.physics.bullet import BulletSimulation
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.simulation import Simulation

ARM = """<mujoco><compiler angle="radian"/><worldbody>
<body name="upper" pos="0 0 1" euler="0.3 0 0"><joint name="lift" axis="0 1 0" ref="{}"/>
<geom size="0.03" pos="0.1 0 0"/>
<body name="lower" pos="0.2 0 0" euler="0 0.4 0"><joint name="reach" type="slide" axis="1 0 0" range="-1 1" ref="{}"/>
<geom size="0.05"/><site name="tool"/></body></body></worldbody>
<actuator><position joint="lift" kp="500" kv="10"/><position joint="reach" kp="5000" kv="100"/></actuator></mujoco>"""


@pytest.mark.parametrize("zeros", [(0.7, 0), (0, 0.15)], ids=["hinge", "slide"])
def test_a_joint_counts_from_the_same_zero_in_both_engines(tmp_path, zeros):
    (tmp_path / "arm.xml").write_text(ARM.format(*zeros))
    mjcf = Model.load(tmp_path / "arm.xml").arm.mjcf
    target = np.array([0.2, 0.05])
    holding = []
    for engine in (Simulation, BulletSimulation):
        simulation = engine(mjcf, ())
        simulation.reset(target)
        simulation.step([target] * 500, np.zeros(2))
        holding.append(simulation.effort)
    assert holding[1] == pytest.approx(holding[0], rel=0.03)
