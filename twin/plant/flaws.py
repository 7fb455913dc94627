"""How a simulated robot differs from its model. It is the same machine for every seed, but on another day."""

import math
from dataclasses import replace

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.look import CameraChange, Look, TextureChange
from twindeck.twin.spec.cell import Cell
from twindeck.twin.world.conditions import Conditions

WARM_UP_SHARE = 0.12  # by which friction falls as the gears warm
WARM_UP_SECONDS = 900.0  # its time constant
LATEST_READING = 0.2  # of a tick
_DAILY_DRY = 0.04  # by which friction is higher on the coldest day, and lower on the warmest
_DAILY_VISCOUS = 0.12
_LOAD_FRICTION = 0.1  # of a joint's effort, at its strength
_RIPPLE = 0.002  # of a joint's strength
_RIPPLES = 202  # in a turn: two for each of a motor that is geared by 101
_NOISIEST_EFFORT = 0.5  # Nm
_EFFORT_AS_NOISE = 280
_WORST_ERROR = 1.0  # rad, which sets the effort of a servo that has no limit
_LIGHT_DRIFT = 0.03
_DRIFT_SECONDS = 420.0
_FLICKER = 0.005
_FLICKER_RATE = 103.7  # Hz, which no camera's rate divides
_LOOK = Look(
    light_level=0.93,
    light_colour=0.04,
    light_turn=(0.1, -0.08, 0.05),
    textures=(TextureChange(0.1, seed=7),),
    noise=2.0,
    vignette=0.15,
    cameras=(CameraChange(moved=(0.0009, -0.001, 0.0007), turned=(0.0016, -0.0012, 0.0017), blur=0.5),),
)


def _strength(arm: Arm) -> Floats:
    return np.array(np.minimum(arm.most_effort, arm.stiffness * _WORST_ERROR))


def as_built(arm: Arm, cell: Cell, seed: int) -> Conditions:
    """The figures repeat along the joints. Only a camera is late and noisy, and not a tracker."""
    day = np.random.default_rng([seed, 1])
    cold = day.uniform(-1, 1) + day.uniform(-0.25, 0.25, 6)

    def each(*values: float) -> tuple[float, ...]:
        return tuple(np.resize(values, len(arm.moving)).tolist())

    strength = _strength(arm)[arm.moving]
    camera = cell.task is not None and bool(cell.task.camera_period)
    flaws = Conditions(
        dry_friction=each(*(1 + _DAILY_DRY * cold) * (1.08, 0.93, 1.1, 1.12, 0.9, 1.06)),
        viscous_friction=each(*(1 + _DAILY_VISCOUS * cold) * (0.95, 1.06, 1.04, 0.9, 1.1, 1.05)),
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
        look=_LOOK,
    )
    if arm.floating:
        flaws = _on_a_moving_base(flaws, day)
    if arm.walks:  # its motors are geared down less than an arm's, and the policy runs beside them
        flaws = replace(
            flaws,
            viscous_friction=each(*(1 + _DAILY_DRY * cold) * (0.98, 1.03, 1.02, 0.96, 1.04, 1.02)),
            mass=each(1.02, 0.98, 0.99, 1.02, 0.97, 1.02),
            stiffness=each(1.02, 0.98, 1.01, 0.97, 1.02),
            servo_damping=each(0.95, 1.06, 1.0, 1.04, 0.96),
            backlash=each(6e-4, 9e-4, 5e-4, 1e-3, 7e-4),
            encoder_noise=1e-4,
            encoder_step=math.tau / 2**15,
            velocity_noise=0.03,
            command_delay=cell.robot.delay + 0.003,
            command_jitter=0.0005,
        )
    return flaws


def _on_a_moving_base(flaws: Conditions, day: np.random.Generator) -> Conditions:
    """The floor and the sensors' biases are the day's."""

    def bias(most: float) -> tuple[float, float, float]:
        x, y, z = day.uniform(-most, most, 3).tolist()
        return x, y, z

    return replace(
        flaws,
        base_mass=1.03,
        base_centre=(-0.001, 0.001, 0.002),
        floor_friction=day.uniform(0.9, 1.0),
        base_position_noise=3e-4,
        tilt_noise=5e-4,
        base_speed_noise=0.01,
        gyro_noise=0.01,
        tilt_bias=bias(0.002),
        speed_bias=bias(0.003),
        gyro_bias=bias(0.002),
    )


def light_factor(time: float, seed: int) -> float:
    """The light drifts over minutes, and flickers from one picture to the next."""
    drift = _LIGHT_DRIFT * math.sin(math.tau * time / _DRIFT_SECONDS + seed)
    return 1 + drift + _FLICKER * math.sin(math.tau * _FLICKER_RATE * time)


class Drives:
    """The flaws of motors and gears, for which the twin's model has no term of the same form. Grippers have none."""

    def __init__(self, arm: Arm) -> None:
        count = len(arm.joints)
        geared = np.isin(np.arange(count), arm.moving)
        strength = _strength(arm)
        self._load_friction = geared * _LOAD_FRICTION / np.sqrt(strength)
        self._gain = 1 + geared * np.resize([0.02, -0.015, 0.025, -0.02, 0.015, -0.025], count)
        self._ripple = geared * np.minimum(_RIPPLE * strength, _NOISIEST_EFFORT)
        self._phase = np.arange(count)

    def load_friction(self, effort: Floats) -> Floats:
        return np.asarray(self._load_friction * np.abs(effort) ** 1.5)

    def measured(self, effort: Floats, position: Floats) -> Floats:
        """As it is read from the current: with a wrong gain, and with what the gear's ripple takes."""
        return np.asarray(self._gain * effort + self._ripple * np.sin(_RIPPLES * position + self._phase))
