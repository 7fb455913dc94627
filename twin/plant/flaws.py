"""How this one simulated UR5e differs from its model. The values do not depend on the seed: it is the same machine."""

import math

from twindeck.twin.world.conditions import Conditions

WARM_UP_SHARE = 0.12  # by which friction falls as the gears warm
WARM_UP_SECONDS = 900.0  # its time constant

AS_BUILT = Conditions(
    dry_friction=(1.08, 0.93, 1.1, 1.12, 0.9, 1.06),
    viscous_friction=(0.95, 1.06, 1.04, 0.9, 1.1, 1.05),
    breakaway=0.2,
    backlash=(1.5e-4, 1.2e-4, 1.8e-4, 2.5e-4, 2.2e-4, 3e-4),
    mass=(1.02, 1.025, 0.98, 1.03, 0.97, 1.04),
    encoder_noise=1.5e-5,
    encoder_step=math.tau / 2**19,
    velocity_noise=1e-3,
    effort_noise=(0.5, 0.5, 0.5, 0.1, 0.1, 0.1),
    command_delay=0.012,
    command_jitter=0.001,
    perception_noise=0.002,
    perception_delay=0.08,
)
