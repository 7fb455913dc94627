"""How a simulated robot differs from its model. The values do not depend on the seed: it is the same machine."""

import math

import numpy as np

from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Cell
from twindeck.twin.world.conditions import Conditions

WARM_UP_SHARE = 0.12  # by which friction falls as the gears warm
WARM_UP_SECONDS = 900.0  # its time constant
_NOISIEST_EFFORT = 0.5  # Nm
_EFFORT_AS_NOISE = 280
_WORST_ERROR = 1.0  # rad, which sets the effort of a servo that has no limit


def as_built(arm: Arm, cell: Cell) -> Conditions:
    """The figures repeat along the joints. Only a camera is late and noisy, and not a tracker."""

    def each(*values: float) -> tuple[float, ...]:
        return tuple(np.resize(values, len(arm.moving)).tolist())

    strength = np.minimum(arm.most_effort, arm.stiffness * _WORST_ERROR)[arm.moving]
    camera = cell.task is not None and bool(cell.task.camera_period)
    return Conditions(
        dry_friction=each(1.08, 0.93, 1.1, 1.12, 0.9, 1.06),
        viscous_friction=each(0.95, 1.06, 1.04, 0.9, 1.1, 1.05),
        breakaway=0.2,
        backlash=each(1.5e-4, 1.2e-4, 1.8e-4, 2.5e-4, 2.2e-4, 3e-4),
        mass=each(1.02, 1.025, 0.98, 1.03, 0.97, 1.04),
        encoder_noise=1.5e-5,
        encoder_step=math.tau / 2**19,
        velocity_noise=1e-3,
        effort_noise=each(*np.minimum(strength / _EFFORT_AS_NOISE, _NOISIEST_EFFORT)),
        command_delay=cell.robot.delay + 0.012,
        command_jitter=0.001,
        perception_noise=0.002 if camera else 0.0,
        perception_delay=0.08 if camera else 0.0,
    )
