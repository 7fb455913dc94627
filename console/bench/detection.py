"""The diagnosis on a real UR10e: its real pushes, its healthy logs, and loads added to those by calculation."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from twindeck.comms.messages import Asset, Description
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.real_logs import ur10e
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.motion_table import MOVING_SPEED
from twindeck.twin.fidelity.prediction import expected_efforts
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline

_TRIALS = 24
_PUSH_NM = 12.0
_OVERHANG = 0.08  # m beyond the flange, at most, of an added load


def alarms_in(model: Model, log: JointLog) -> list[Alarm]:
    """As ``twindeck check`` would list them."""
    pipeline = Pipeline()
    for name, data in model.assets.items():
        pipeline.feed(Asset(name, data))
    pipeline.feed(model.describe(Description("bench", "bench", log.joints)))
    for message in log.messages():
        pipeline.feed(message)
    pipeline.finish()
    return list({each.number: each for each in pipeline.drain() if isinstance(each, Alarm)}.values())


def with_payload(model: Model, log: JointLog, mass: float, overhang: float, onset: float) -> JointLog:
    def load(spec: Any) -> None:
        site = spec.site(spec.text("tool").data)
        holder = site.parent.add_body(pos=site.pos, quat=site.quat)
        holder.add_body(pos=[0, 0, overhang], mass=mass, inertia=[1e-3 * mass] * 3, ipos=[0, 0, 0])

    extra = expected_efforts(Arm(model.stock.mjcf, edit=load), None, log) - expected_efforts(model.stock, None, log)
    return _with_effort(log, extra * (log.time >= onset)[:, None])


def with_push(model: Model, log: JointLog, force: Floats, onset: float) -> JointLog:
    """On the tool, for one second."""
    kinematics = Kinematics(model.stock)
    extra = np.zeros_like(log.quantity("effort"))
    for row in np.flatnonzero((log.time >= onset) & (log.time < onset + 1)):
        kinematics.move(log.quantity("position")[row])
        extra[row] = -force @ kinematics.jacobian()[:3]
    return _with_effort(log, extra)


def pushes(log: JointLog) -> list[tuple[float, float]]:
    """Found without the twin: where a resting arm's torque is far from its median."""
    effort = log.quantity("effort")
    times = log.time[(np.abs(effort - np.median(effort, axis=0)) > _PUSH_NM).any(axis=1)]
    return [(each[0], each[-1]) for each in np.split(times, np.flatnonzero(np.diff(times) > 1) + 1) if len(each) > 5]


def run(data: Path) -> Iterator[Figure]:
    robot = ur10e(data)
    rng = np.random.default_rng(1)
    model, _ = robot.fit("30sec_12harm")
    log = robot.log("push_pose_1", model)
    alarms = alarms_in(model, log)
    real = pushes(log)
    hits = [each for each in alarms if each.cause == "collision"]
    found = sum(any(each.time < end and start < (each.cleared or math.inf) for each in hits) for start, end in real)
    yield Figure("Real pushes named a collision", found, at_least=len(real), note=f"of {len(real)}")
    yield Figure("Other alarms in that log", len(alarms) - len(hits), at_most=0)
    healthy = [robot.log(name, model) for name in ("ptp_10_points", "20sec_8harm", "-p1", "joint_2")]
    note = f"in {sum(each.time[-1] for each in healthy):.0f} s"
    yield Figure("Alarms in healthy logs", sum(len(alarms_in(model, each)) for each in healthy), at_most=0, note=note)
    moving = [healthy[index % 2] for index in range(_TRIALS)]
    yield from _loads(model, moving, rng)
    delays = []
    for log in moving:
        onset = _moment(log, rng)
        direction = rng.normal(size=3)
        pushed = with_push(model, until(log, onset + 2), 20 * direction / np.linalg.norm(direction), onset)
        delays.append(_delay(alarms_in(model, pushed), onset, "collision"))
    yield Figure(
        "20 N in any direction: median detection",
        1000 * median(each for each, _ in delays),
        "ms",
        150,
        note=_counts_text(delays),
    )


def _loads(model: Model, logs: list[JointLog], rng: np.random.Generator) -> Iterator[Figure]:
    errors = []
    delays = []
    for index, log in enumerate(logs):
        mass = rng.uniform(0.5, 3.0)
        onset = _moment(log, rng) if index % 4 > 1 else -1.0
        alarms = alarms_in(model, with_payload(model, log, mass, rng.uniform(0, _OVERHANG), onset))
        errors.append(
            min((abs((each.estimate or 0) - mass) for each in alarms if each.cause == "payload"), default=mass)
        )
        onset = _moment(log, rng)
        loaded = with_payload(model, until(log, onset + 5), 0.5, rng.uniform(0, _OVERHANG), onset)
        delays.append(_delay(alarms_in(model, loaded), onset, "payload"))
    note = f"median {median(errors):.3f}; {len(errors)} trials, half of them loaded from the start"
    yield Figure("0.5 to 3 kg: worst error of the estimate", max(errors), "kg", 0.1, note=note)
    yield Figure("0.5 kg: median detection", median(delay for delay, _ in delays), "s", 1, note=_counts_text(delays))


def _delay(alarms: list[Alarm], onset: float, cause: str) -> tuple[float, bool]:
    """Until the first alarm, and whether that ends up naming the cause."""
    return (alarms[0].raised - onset, alarms[0].cause == cause) if alarms else (math.inf, False)


def _counts_text(delays: list[tuple[float, bool]]) -> str:
    noticed = sum(math.isfinite(delay) for delay, _ in delays)
    named = sum(right for _, right in delays)
    return f"of {len(delays)}, {noticed} noticed and {named} rightly named"


def _moment(log: JointLog, rng: np.random.Generator) -> float:
    """At which the arm moves, with five seconds of motion or more still to come."""
    times = log.time[(np.abs(log.quantity("velocity")) > MOVING_SPEED).any(axis=1)]
    return float(rng.choice(times[(times > 1) & (times < times[-1] - 5)]))


def until(log: JointLog, end: float) -> JointLog:
    rows = log.time <= end
    return replace(log, time=log.time[rows], values={name: each[rows] for name, each in log.values.items()})


def _with_effort(log: JointLog, extra: Floats) -> JointLog:
    return replace(log, values={**log.values, "effort": log.quantity("effort") + extra})
