import tracemalloc

import numpy as np
import pytest
from made_up_cells import made_up_cell

from twindeck.twin.calibration.efforts import fit_efforts
from twindeck.twin.calibration.motion_table import MotionTable
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model


def swinging(arm, time):
    rates = 0.7 + 0.13 * np.arange(len(arm.joints))
    turned = rates * time[:, None]
    return arm.rest + 0.6 * np.sin(turned), 0.6 * rates * np.cos(turned), -0.6 * rates**2 * np.sin(turned)


@pytest.mark.parametrize("hours", [0, 1, 4])
def test_a_pause_in_the_log_changes_no_friction(hours):
    arm = Model.load("ur5e").arm
    time = np.arange(0, 16, 0.02)
    position, velocity, acceleration = swinging(arm, time + 3 * (time > 8) * bool(hours))
    dynamics = Dynamics(arm)
    effort = np.array([dynamics.links(*state) for state in zip(position, velocity, acceleration, strict=True)])
    effort += dynamics.armature * acceleration + 4 * np.tanh(velocity / 0.005) + 9 * velocity
    values = {"position": position, "velocity": velocity, "effort": effort}
    motion = MotionTable.of(arm, limbs_of(arm)[0], [JointLog(arm.joints, time + 3600 * hours * (time > 8), values)])
    fitted = fit_efforts(arm, motion).model
    assert motion.excited().all() and motion.seconds.sum() == pytest.approx(16, abs=0.1)
    assert fitted.dry == pytest.approx([4] * 6, rel=0.02) and fitted.viscous == pytest.approx([9] * 6, rel=0.02)


@pytest.mark.slow
def test_sixty_joints_and_ten_minutes_are_fitted_in_a_gigabyte(tmp_path):
    arm = made_up_cell(tmp_path, joints=60).arm
    time = np.arange(0, 600, 0.01)
    position, velocity, _ = swinging(arm, time)
    log = JointLog(arm.joints, time, {"position": position, "velocity": velocity, "effort": velocity})
    tracemalloc.start()
    fit_efforts(arm, MotionTable.of(arm, limbs_of(arm)[0], [log]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**30
