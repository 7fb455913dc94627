"""The diagnosis on a real UR10e: its real faults and healthy logs, and faults added to those by calculation."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.real_faults import CALIBRATIONS, RealFaults, touched_links
from twindeck.console.bench.real_logs import alarms_in
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.motion_table import MOVING_SPEED
from twindeck.twin.fidelity.prediction import expected_efforts
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.model import Model

_TRIALS = 24
_PUSH_NM = 12.0
_OVERHANG = 0.08  # m beyond the flange, at most, of an added load


def with_payload(model: Model, log: JointLog, mass: float, overhang: float, onset: float) -> JointLog:
    def load(spec: Any) -> None:
        site = spec.site(spec.text("tool").data)
        holder = site.parent.add_body(pos=site.pos, quat=site.quat)
        holder.add_body(pos=[0, 0, overhang], mass=mass, inertia=[1e-3 * mass] * 3, ipos=[0, 0, 0])

    extra = expected_efforts(Arm(model.stock.mjcf, edit=load), None, log) - expected_efforts(model.stock, None, log)
    return _with_effort(log, extra * (log.time >= onset)[:, None])


def with_push(
    model: Model, log: JointLog, force: Floats, onset: float, seconds: float = 1.0, link: int = -1
) -> JointLog:
    """On the end of that link, which for the last is the tool."""
    rows = (log.time >= onset) & (log.time < onset + seconds)
    position = log.quantity("position")[rows]
    extra = np.zeros_like(log.quantity("effort"))
    extra[rows] = -force @ Dynamics(model.stock).efforts(position, 0 * position, 0 * position).levers[:, link]
    return _with_effort(log, extra)


def pushes(log: JointLog) -> list[tuple[float, float]]:
    """Found without the twin: where a resting arm's torque is far from its median."""
    effort = log.quantity("effort")
    times = log.time[(np.abs(effort - np.median(effort, axis=0)) > _PUSH_NM).any(axis=1)]
    return [(each[0], each[-1]) for each in np.split(times, np.flatnonzero(np.diff(times) > 1) + 1) if len(each) > 5]


def run(data: Path, *, learn_residual: bool = False) -> Iterator[Figure]:
    real = RealFaults(data, learn_residual=learn_residual)
    for name in CALIBRATIONS:
        model = real.calibrated(name)
        yield from real.figures(name, model)
        yield from _pushes_at_rest(name, model, real.log("push_pose_1"))
    model = real.calibrated("-p1")
    yield from _pushes_at_rest("-p1, at rest", model, real.log("push_pose_1"))
    yield real.false_alarms_after_rest(model)
    rng = np.random.default_rng(1)
    model = real.calibrated(CALIBRATIONS[0])
    healthy = [real.log("ptp_10_points"), real.log("20sec_8harm")]
    moving = [healthy[index % 2] for index in range(_TRIALS)]
    yield from _loads(model, moving, rng)
    yield from _knocks(model, moving, rng)
    delays = []
    for log in moving:
        onset = _moment(log, rng)
        pushed = with_push(model, until(log, onset + 2), 20 * _direction(rng), onset)
        delays.append(_delay(alarms_in(model, pushed), onset, "collision"))
    yield Figure(
        "20 N in any direction: median detection",
        1000 * median(each for each, _ in delays),
        "ms",
        150,
        note=_counts_text(delays),
    )


def _pushes_at_rest(name: str, model: Model, log: JointLog) -> Iterator[Figure]:
    alarms = alarms_in(model, log)
    real = pushes(log)
    hits = [each for each in alarms if each.cause == "collision"]
    found = sum(any(each.time < end and start < (each.cleared or math.inf) for each in hits) for start, end in real)
    note = f"of {len(real)}, in {len(alarms)} alarms"
    yield Figure(f"{name}: pushes at rest named a collision", found, at_least=len(real), note=note)


def _knocks(model: Model, logs: list[JointLog], rng: np.random.Generator) -> Iterator[Figure]:
    """On each link but the first, whose end is on its own axis."""
    delays = []
    named = []
    for index, log in enumerate(logs):
        link = 1 + index % (model.arm.chain - 1)
        onset = _moment(log, rng)
        knocked = with_push(model, until(log, onset + 1), 60 * _direction(rng), onset, 0.06, link)
        delays.append(_delay(alarms_in(model, knocked), onset, "collision"))
        named += [abs(place - link) <= 1 for place in touched_links(model, knocked) if place is not None]
    delay = 1000 * median(each for each, _ in delays)
    yield Figure("60 N for 60 ms on any link: median detection", delay, "ms", 100, note=_counts_text(delays))
    note = f"of the {len(named)} for which a link is named"
    yield Figure("Those on the right link or its neighbour", 100 * float(np.mean(named)), "%", at_least=85, note=note)


def _direction(rng: np.random.Generator) -> Floats:
    direction = rng.normal(size=3)
    return np.array(direction / np.linalg.norm(direction))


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
