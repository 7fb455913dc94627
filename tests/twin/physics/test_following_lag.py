from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from twindeck.twin.fidelity.prediction import open_loop
from twindeck.twin.physics.limbs import limbs_of


@pytest.mark.parametrize("feed_forward", [True, False])
def test_it_is_how_far_the_simulated_arm_trails_a_ramp(demo, feed_forward):
    servos = structs.replace(demo.calibration.servos, feed_forward=feed_forward, delay=0.03)
    model = replace(demo, calibration=structs.replace(demo.calibration, servos=servos))
    start = np.append(model.cell.task.home, 0.0)
    time = np.arange(0, 0.5, 0.002)
    commands = start + np.outer(time, [1.0] * 6 + [0.0])  # at 1 rad/s, so that radians are seconds
    positions = open_loop(model.arm, model.drive, time, commands, start, np.zeros(7))
    lag = model.following_lag_of(limbs_of(model.arm)[0])
    assert (commands - positions)[-10, :6].max() == pytest.approx(lag, abs=0.002)
