"""The ways in which a simulated cell can differ from its model. The defaults are the model itself."""

import dataclasses
from dataclasses import dataclass

from twindeck.twin.physics.model import Model

PerJoint = float | tuple[float, ...]
"""One value for the whole arm, or one for each of the first few moving joints."""
PerObject = float | tuple[float, ...]
"""One value for all of the task's objects, or one for each."""


@dataclass(frozen=True)
class Conditions:
    dry_friction: PerJoint = 1.0  # factor
    viscous_friction: PerJoint = 1.0  # factor
    breakaway: float = 0.0  # Stribeck: extra dry friction at rest, as a fraction
    breakaway_speed: float = 0.03  # rad/s over which that extra fades
    backlash: PerJoint = 0.0  # rad to either side
    mass: PerJoint = 1.0  # factor on each link
    payload: float = 0.0  # kg at the tool point
    push: tuple[float, float, float] = (0.0, 0.0, 0.0)  # N on the tool point
    group: int = 0  # whose tool that is

    encoder_offset: PerJoint = 0.0  # rad
    encoder_noise: float = 0.0  # rad, one standard deviation
    encoder_step: float = 0.0  # rad
    velocity_noise: float = 0.0  # rad/s
    effort_noise: PerJoint = 0.0  # Nm

    command_delay: float = 0.0  # s
    command_jitter: float = 0.0  # s, one standard deviation
    feed_forward: bool | None = None  # whether the servos follow the command's speed; as the cell file has it if None

    perception_noise: float = 0.0  # m; the yaw's is that of a point 0.1 m out
    perception_delay: float = 0.0  # s
    perception_offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # m
    perception_down: bool = False
    object_size: PerObject = 1.0  # factor
    object_mass: PerObject = 1.0  # factor
    gravity: float = 1.0  # factor


def calibrated_conditions(model: Model, *, noisy_joints: bool = True) -> Conditions:
    """What the calibration knows beyond the model, with what varies by nature at the middle of its range."""
    drive = model.drive
    variation = model.calibration.variation if model.calibration else {}

    def middle(name: str) -> float:
        return max(sum(variation.get(name, (0, 0))) / 2, 0.0)

    conditions = Conditions(
        command_delay=drive.delay,
        feed_forward=drive.lead is not None,
        backlash=tuple(drive.backlash[model.arm.moving].tolist()),
        perception_noise=middle("perception_noise"),
        perception_delay=min(middle("perception_delay"), 1.0),
    )
    if not noisy_joints:
        return conditions
    shortest, longest = variation.get("command_delay", (0, 0))  # the 5th and 95th percentiles
    return dataclasses.replace(
        conditions,
        command_jitter=min(abs(longest - shortest) / 3.3, drive.delay / 3),  # the rest is the servos' own lag
        encoder_noise=middle("encoder_noise"),
        velocity_noise=middle("velocity_noise"),
        effort_noise=middle("effort_noise"),
    )
