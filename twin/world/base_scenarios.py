"""The gate's default scenarios for a robot that walks or rolls, scaled by its own mass and size."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.stance import Stance
from twindeck.twin.spec.cell import Criterion
from twindeck.twin.task.perturbations import SHOVE_SECONDS
from twindeck.twin.task.starts import home_pose
from twindeck.twin.world.scenario import Scenario, rounded_size

_GRAVITY = 9.81
_SLIPPERY = {"floor_friction": 0.7}
_WHEELED_SLOPE = 2.0  # degrees
_WALKERS_SLOPE = 3.0
_LOAD_SHARE = 0.15  # of its mass
_PUSH_REACH = 0.75
_WEAK = 0.8
_LATENCY_SHARE = 0.1  # of the time in which a pendulum of its height falls away
_FROUDE = 0.3  # the fastest that it is asked to walk, over the root of gravity times its height
_SECONDS = 5.0  # of a trial that has only to last
_LATE_SECONDS = 10.0
_STOP_BETWEEN = (1.5, 2.5)  # s
_STOP_REQUIRED = 0.9


def base_scenarios(model: Model, *, steered: bool) -> Iterator[Scenario]:
    """A walker is ``steered`` if a policy reads its command."""
    if not model.arm.walks:
        yield Scenario("slippery floor", "incident", _SLIPPERY)
        yield Scenario("sloping floor", "incident", {"slope": _WHEELED_SLOPE})
        return
    stance, loaded_joint = _stance(model)
    walking = _walking(model, steered=steered)
    if steered:
        yield from _commanded(model, walking)
    falling_seconds = math.sqrt(stance.height / _GRAVITY)
    # This speed takes the capture point, over which it could come to rest, most of the way to its furthest foot.
    push = stance.mass * (_PUSH_REACH * stance.reach / falling_seconds) / SHOVE_SECONDS
    latency = rounded_size(1000 * _LATENCY_SHARE * falling_seconds, 2000)
    changes: dict[str, dict[str, Any]] = {
        "pushed": {"push": {"value": rounded_size(push, 1e4), "at": (1.0, 2.0)}},
        "extra payload": {"payload": rounded_size(_LOAD_SHARE * stance.mass, 100)},
        "weak motor": {"weak_motor": {"value": _WEAK, "on": loaded_joint}},
        "slippery floor": _SLIPPERY,
        "sloping floor": {"slope": _WALKERS_SLOPE},
        "late commands": {"latency": latency},
    }
    task = model.cell.task
    seconds = min(task.time_budget, _SECONDS) if task and task.lasts_its_time else None
    for name, each in changes.items():
        yield Scenario(
            name, "degraded" if "latency" in each else "incident", each, command=walking, time_budget=seconds
        )


def late_scenario(model: Model, delay: int, *, steered: bool) -> Scenario:
    """In which nothing counts but a fall. The ``delay`` is in ms."""
    command = _walking(model, steered=steered)
    name = f"commands {delay} ms late"
    return Scenario(name, "degraded", {"latency": delay}, command=command, criteria={}, time_budget=_LATE_SECONDS)


def _stance(model: Model) -> tuple[Stance, str]:
    """With its most loaded joint."""
    return _measured(model.stock, tuple(home_pose(model.cell.task, model.stock).tolist()))


@lru_cache(4)
def _measured(arm: Arm, home: tuple[float, ...]) -> tuple[Stance, str]:
    stance = Stance(arm, np.array(home))
    return stance, stance.most_loaded_joint()


def _walking(model: Model, *, steered: bool) -> str:
    """Straight on, if the task asks for nothing: the robot is then driven by hand. Otherwise the task's own holds."""
    task = model.cell.task
    is_idle = task is None or not (task.command or task.criteria)
    return f"[{_speeds(model)[0]}, 0, 0]" if steered and is_idle else ""


def _speeds(model: Model) -> tuple[float, float, float]:
    """Within its limits, and less for a small robot. Many policies take a very low speed for none."""
    stance, _ = _stance(model)
    usual = _FROUDE * math.sqrt(_GRAVITY * stance.height)
    forward, left, turn = model.cell.safety.of_base.speed
    return rounded_size(min(forward / 2, usual), 10), rounded_size(0.8 * min(left, usual), 10), turn / 2


def _commanded(model: Model, walking: str) -> Iterator[Scenario]:
    """What an operator may ask of it, whatever the task does."""
    forward, left, turn = _speeds(model)
    if walking:
        yield _following("walking", walking, 0, forward)
    yield _following("turning", _either_way(f"[{forward / 2}, 0, {turn}]", f"[{forward / 2}, 0, {-turn}]"), 2, turn)
    yield _following("sideways", _either_way(f"[0, {left}, 0]", f"[0, {-left}, 0]"), 1, left)
    yield Scenario(
        "stopped in mid-gait",
        "boundary",
        required=_STOP_REQUIRED,
        stop=_STOP_BETWEEN,
        command=walking,
        criteria={},
        time_budget=_SECONDS,
    )


def _either_way(first: str, second: str) -> str:
    return f"schedule([0, {_SECONDS / 2}], {first}, {second})"


def _following(name: str, command: str, axis: int, speed: float) -> Scenario:
    """It fails once its mean speed has been off by three quarters for longer than a reversal takes."""
    astray = f"abs(mean(base_velocity - velocity_command, 0.7)[{axis}]) > {0.75 * speed:.3g}"
    follows = Criterion(never=astray, seconds=1.5)
    return Scenario(name, "boundary", command=command, criteria={"follows": follows}, time_budget=_SECONDS)
