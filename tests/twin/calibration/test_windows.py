import numpy as np

from twindeck.twin.calibration.windows import Windows
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.servo import Drive


def test_the_fits_quick_gears_are_the_twins(demo):
    random = np.random.default_rng(0)
    time = np.arange(2000) / 100
    command = demo.arm.rest + random.choice([-0.01, 0, 0, 0.01], (500, 7)).repeat(4, axis=0).cumsum(axis=0)
    windows = Windows(demo.arm, [JointLog(demo.arm.joints, time, {"position": command, "command": command})])
    backlash = np.array([0, 0.001, 0.01, 0.02, 0.05, 0.3, 10])
    stepwise = Drive(0.0, None, backlash, np.zeros(7)).through_gears(windows.command, windows.command[0])
    assert np.array_equal(windows.through_gears(backlash), stepwise)
