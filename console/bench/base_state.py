"""How far the base that is estimated from an IMU and the legs is from the simulated truth, walking and falling."""

import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from twindeck.comms.messages import Sample
from twindeck.console.bench.example_cells import WALKERS, example_cell
from twindeck.console.bench.figure import Figure
from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.base_track import base_along
from twindeck.twin.logs.base_signals import BASE_STATE, CONTACT, imu_columns
from twindeck.twin.logs.joint_log import QUANTITIES, JointLog
from twindeck.twin.physics import quaternions, rotations
from twindeck.twin.physics.attitude import GRAVITY
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.imu_mounts import ImuMounts
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.simulation import BASE
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.task.checking import checked_model
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import Pace, World

_WALKING_SECONDS = 6.0
_FALLING_SECONDS = 2.5
_TOPPLED = 1.1  # rad
_PUSH = 1.5  # times the robot's weight
_GRIP = 3.0  # times the floor's friction, so that it trips and does not slide away
_SETTLING_SECONDS = 1.0
_NOISE = np.repeat([0.002, 0.01, 0.1], (4, 3, 3))
"""Of the quaternion, the gyro (rad/s) and the accelerometer (m/s²)."""
_ENCODER_NOISE = 2e-4  # rad


def run(data: Path) -> Iterator[Figure]:
    for name in WALKERS:
        cell = example_cell(data, name)
        model = checked_model(cell)
        log = pushed_over(model, Bundle.read(cell.parent / f"{name}-1.bundle"), _WALKING_SECONDS, _FALLING_SECONDS, 71)
        random = np.random.default_rng(71)
        position = log.values["position"] + random.normal(0, _ENCODER_NOISE, log.values["position"].shape)
        sensed = imu_readings(model, log, ImuMounts(model.arm).usual[0])
        columns = dict(zip(imu_columns(""), (sensed + _NOISE * random.standard_normal(sensed.shape)).T, strict=True))
        for kind, first in (("an IMU with its own orientation", 0), ("a gyro and an accelerometer alone", 4)):
            given = dataclasses.replace(log, values={"position": position}, base=dict(list(columns.items())[first:]))
            began = time.process_time()
            state = base_along(given, model.arm).state
            yield Figure(
                f"{name}, by {kind}: CPU time a reading", 1e6 * (time.process_time() - began) / len(state), "µs"
            )
            yield from errors(log, state, _WALKING_SECONDS)


def errors(log: JointLog, state: Floats, pushed: float) -> Iterator[Figure]:
    truth = np.column_stack([log.base[name] for name in BASE_STATE])
    down = [quaternions.rotated(rotations.inverse(each[:, 3:7]), np.array([0, 0, 1.0])) for each in (state, truth)]
    own = [quaternions.rotated(rotations.inverse(each[:, 3:7]), each[:, 7:10]) for each in (state, truth)]
    gaps = {
        ("tilt", "°"): np.degrees(np.linalg.norm(down[0] - down[1], axis=1)),
        ("height", "mm"): 1000 * (state[:, 2] - truth[:, 2]),
        ("velocity", "m/s"): np.linalg.norm(own[0] - own[1], axis=1),
    }
    walking = (log.time > _SETTLING_SECONDS) & (log.time < pushed)
    for (what, unit), gap in gaps.items():
        falling = np.sqrt(np.mean(gap[log.time >= pushed] ** 2))
        yield Figure(
            f"  {what}, RMS", np.sqrt(np.mean(gap[walking] ** 2)), unit, note=f"{falling:.3g} through the fall"
        )
    ours, true = (np.linalg.norm(each[walking][-1, :2] - each[walking][0, :2]) for each in (state, truth))
    yield Figure("  distance walked", 100 * (ours / true - 1), "%")


def pushed_over(model: Model, policy: Policy, walking: float, falling: float, seed: int = 0) -> JointLog:
    """A walk, a push sideways until it topples, and what follows, with the true state of the base at each sample."""
    world = World(model.arm.mjcf, model.cell, Conditions(), seed, Pace())
    samples: list[Sample] = []
    trial = Trial(
        model.cell, model.arm, world, policy, lambda each: samples.append(each) if isinstance(each, Sample) else None
    )
    weight = GRAVITY * model.arm.model.body_subtreemass[model.arm.base]
    feet = Feet(model.arm)
    rows: list[list[float]] = []
    upright, pushed = Conditions(), Conditions(push=(0.0, _PUSH * weight, 0.0), group=BASE, floor_friction=_GRIP)
    conditions = upright
    has_toppled = False
    while world.time < walking + falling:
        wanted = pushed if world.time >= walking and not has_toppled else upright
        if wanted is not conditions:
            conditions = wanted
            world.apply(conditions)
        trial.controller.tick(world.time)
        reading = trial.controller.reading
        if reading.base is not None and len(samples) > len(rows):
            has_toppled |= tilt_of(reading.base) > _TOPPLED
            rows.append([*reading.base, *feet.flags(reading.contacts or ())])
    values = {name: np.array([getattr(each, name) for each in samples]) for name in QUANTITIES}
    base = dict(zip((*BASE_STATE, *(CONTACT + name for name in feet.names)), np.array(rows).T, strict=True))
    return JointLog(model.arm.joints, np.array([each.time - samples[0].time for each in samples]), values, base=base)


def imu_readings(model: Model, log: JointLog, site: str) -> Floats:
    """(samples, 10): the quaternion, the gyro and the accelerometer at that site."""
    scene = SceneState.of(model.arm.mjcf)
    frame = scene.frame(site)
    rows = []
    for position, velocity, *base in zip(
        log.values["position"], log.values["velocity"], *(log.base[name] for name in BASE_STATE), strict=True
    ):
        scene.place(position, velocity, {}, {}, np.array(base))
        rows.append([*frame.orientation(), *frame.twist()])
    turns, speeds, spins = np.hsplit(np.array(rows), [4, 7])
    force = np.diff(speeds, axis=0, prepend=speeds[:1]) / np.diff(log.time, prepend=-1)[:, None] + (0, 0, GRAVITY)
    return np.column_stack([turns, *(quaternions.rotated(rotations.inverse(turns), each) for each in (spins, force))])
