"""The diagnosis of a real SO-101, which reports only positions: its healthy logs, and faults added to them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twindeck.console.bench import position_faults as faults
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.real_logs import RealRobot, alarms_in
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.diagnosis.finding import Cause
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.options import SourceOptions

FITTED = ("multisine", "random_waypoints")
JUDGED = ("fast_transitions", "hold_under_gravity", "pick_place", "prbs_excitation", "static_holding", "step_response")
_IN_MOTION = ("fast_transitions", "pick_place", "prbs_excitation")
_TRIALS = 40
_ONSET = 3.0
_SECONDS = 15.0
_BLOCKED = math.radians(5)
_LIFTED_JOINTS = (1, 2)
"""Those that fall when their servo lets go. Friction holds the others."""
_REAL_GRASPS = ((19.5, 23.0), (30.5, 32.7), (42.7, 45.0))
"""Of the dataset, after its first: from before the fingers close until they open."""


@dataclass(frozen=True)
class AddedFault:
    kind: str
    log: JointLog
    onset: float
    cause: Cause
    joint: str | None = None
    size: float = math.nan

    def named(self, alarms: list[Alarm]) -> Alarm | None:
        """The first alarm, if it ends up with the right cause and joint."""
        first = min(alarms, key=lambda each: each.raised, default=None)
        return first if first and (first.cause, first.joint) == (self.cause, self.joint) else None


def trials(model: Model, logs: dict[str, JointLog], dataset: JointLog, seed: int = 7) -> Iterator[AddedFault]:
    random = np.random.default_rng(seed)

    def stretch(names: tuple[str, ...] = JUDGED) -> JointLog:
        log = logs[names[random.integers(len(names))]]
        start = random.uniform(0, log.time[-1] - _SECONDS)
        return faults.between(log, start, start + _SECONDS)

    def either_way() -> float:
        return float(random.choice([-_BLOCKED, _BLOCKED]))

    def showing(kind: str, cause: Cause, joint: int, add: Callable[[JointLog, int], JointLog]) -> AddedFault:
        """In the first stretch in which it keeps the joint 5° from where it really was for a second, and from then.

        A slack joint must also have fallen that far. One that friction holds looks just like a blocked one.
        """
        while True:
            healthy = stretch()
            log = add(healthy, joint)
            short = np.abs(log.quantity("position") - healthy.quantity("position"))[:, joint] > 0.98 * _BLOCKED
            onset = log.time.item(short.argmax())
            since = faults.between(log, _ONSET, max(onset, _ONSET) + 1).quantity("position")[:, joint]
            falls = cause != "slack" or np.ptp(since) > _BLOCKED
            if falls and onset < _SECONDS - 2 and short[(log.time >= onset) & (log.time < onset + 1)].all():
                return AddedFault(kind, log, onset, cause, log.joints[joint])

    blocks: dict[str, Callable[[JointLog, int], JointLog]] = {
        "block, against a stop": lambda log, joint: faults.obstructed(log, _ONSET, joint, either_way()),
        "block, frozen": lambda log, joint: faults.frozen(log, _ONSET, joint),
        "block, offset": lambda log, joint: faults.offset(log, _ONSET, joint, either_way()),
    }
    for index in range(_TRIALS):
        yield from (showing(kind, "blocked", index % model.arm.chain, add) for kind, add in blocks.items())
        lifted = _LIFTED_JOINTS[index % 2]
        yield showing("slack", "slack", lifted, lambda log, joint: faults.slack(log, _ONSET, model, joint))
        mass = random.uniform(0.2, 0.5)
        yield AddedFault("load", faults.loaded(stretch(), _ONSET, model, mass), _ONSET, "payload", size=mass)
        lag = random.uniform(0.15, 0.6)
        yield AddedFault(
            "latency", faults.delayed(stretch(_IN_MOTION), _ONSET, lag), _ONSET, "latency", size=1000 * lag
        )
    yield from _missed_grasps(model, logs["pick_place"], dataset)


def _missed_grasps(model: Model, picks: JointLog, dataset: JointLog) -> Iterator[AddedFault]:
    gripper = model.arm.grippers[0]
    for start, end in _REAL_GRASPS:
        yield _missed(dataset, faults.emptied(dataset, start, end, gripper, 0.1), gripper)
    for width in np.radians([22, 35, 60]):
        for start in (35.0, 65.0):
            log = faults.between(picks, 0, start + _SECONDS)
            healthy = faults.grasping(log, math.inf, gripper, width)
            yield _missed(healthy, faults.grasping(log, start, gripper, width), gripper)


def _missed(healthy: JointLog, log: JointLog, gripper: int) -> AddedFault:
    """From when the fingers pass the place at which the object stopped them."""
    passed = (healthy.quantity("position") - log.quantity("position"))[:, gripper] > _BLOCKED
    return AddedFault("missed grasp", log, log.time.item(passed.argmax()), "missed_grasp", log.joints[gripper])


def run(data: Path, *, learn_residual: bool = False) -> Iterator[Figure]:
    robot = RealRobot(data / "logs/so101", SourceOptions("so101"))
    model, _ = robot.fit(*FITTED, learn_residual=learn_residual)
    logs = {name: robot.log(name, model) for name in (*FITTED, *JUDGED)}
    dataset = RealRobot(data / "logs/lerobot", robot.choices).log("so101-v3", model)
    note = f"in {sum(log.time[-1] for log in logs.values()) / 60:.0f} minutes"
    for title, used in (("calibrated", model), ("uncalibrated", model.using(None))):
        count = sum(len(alarms_in(used, log)) for log in logs.values())
        yield Figure(f"SO-101, {title}: alarms in healthy logs", count, at_most=0, note=note)
    yield Figure("LeRobot dataset, uncalibrated: alarms", len(alarms_in(model.using(None), dataset)), at_most=0)
    outcomes = [
        (trial, trial.named(alarms_in(model.using(None) if trial.cause == "missed_grasp" else model, trial.log)))
        for trial in trials(model, logs, dataset)
    ]
    yield from figures(outcomes)


def figures(outcomes: list[tuple[AddedFault, Alarm | None]]) -> Iterator[Figure]:
    for kind in dict.fromkeys(trial.kind for trial, _ in outcomes):
        own = [(trial, alarm) for trial, alarm in outcomes if trial.kind == kind]
        named = [(trial, alarm) for trial, alarm in own if alarm]
        note = f"{len(named)} of {len(own)}"
        if named:
            note += f"; median delay {np.median([alarm.raised - trial.onset for trial, alarm in named]):.2f} s"
        if errors := [abs(alarm.size / trial.size - 1) for trial, alarm in named if not math.isnan(trial.size)]:
            note += f"; size off by {np.median(errors):.0%} in the median, {max(errors):.0%} at worst"
        yield Figure(f"Added {kind}: named rightly", 100 * len(named) / len(own), "%", note=note)
    right = sum(alarm is not None for _, alarm in outcomes)
    yield Figure("All added faults: named rightly", 100 * right / len(outcomes), "%", None, 90, f"of {len(outcomes)}")
    delays = [
        alarm.raised - trial.onset if alarm else math.inf for trial, alarm in outcomes if trial.cause == "blocked"
    ]
    soon = 100 * float(np.mean(np.array(delays) <= 1))
    yield Figure("Blocked by 5°: found within 1 s", soon, "%", None, 90, f"of {len(delays)}")
