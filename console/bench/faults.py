"""Seeded faults of every kind on the simulated cell, and the cause that the first alarm names."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from twindeck.comms.requests import Deploy
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import Shift, on_all_cores
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.faults import KINDS, Fault
from twindeck.twin.spec.universal_robots import JOINTS

FIRST_SEED = 710_000


@dataclass(frozen=True)
class FaultCase:
    cause: str
    low: float
    high: float
    patience: float = 15.0  # seconds, after which the fault counts as missed
    signed: bool = False


FAULTS = {
    "push": FaultCase("collision", 10, 80, signed=True),
    "payload": FaultCase("payload", 0.25, 2.5),
    "friction": FaultCase("friction", 1.5, 3.5),
    "latency": FaultCase("latency", 25, 400),
    "encoder_offset": FaultCase("encoder_offset", 0.004, 0.08, signed=True),
    "sensor_dropout": FaultCase("sensor_fault", 0.8, 5),
    "part_offset": FaultCase("part_moved", 15, 50, 60.0, signed=True),
    "link": FaultCase("link", 0.7, 4),
    "policy": FaultCase("policy_regression", 1, 1, 150.0),
    "knock": FaultCase("collision", 80, 250, 2.0),
}
_MOVING_JOINTS = tuple(name for name in JOINTS if name != "wrist_2_joint")
"""The pick keeps the tool upright, so that one never turns, and shows no friction."""


@dataclass(frozen=True)
class FaultOutcome:
    fault: str
    size: float
    joint: str
    onset: float
    first: Alarm | None
    alarms: tuple[Alarm, ...]  # a few seconds later

    @property
    def named(self) -> str:
        return self.first.cause if self.first else "none"

    @property
    def right(self) -> bool:
        """The run's first alarm came after the fault, and named from the start its cause, and a joint at fault."""
        first = self.first
        kind = FAULTS[self.fault]
        if first is None or first.raised < self.onset or first.cause != kind.cause:
            return False
        return kind.cause == "collision" or self.joint in ("", first.joint)


def trial(seed: int) -> FaultOutcome:
    rng = random.Random(seed)
    name = list(FAULTS)[seed % len(FAULTS)]
    kind = FAULTS[name]
    onset = rng.uniform(2, 10)
    size = math.exp(rng.uniform(math.log(kind.low), math.log(kind.high)))
    size *= rng.choice((1, -1) if kind.signed else (1, 1))
    joint = rng.choice({"friction": _MOVING_JOINTS, "encoder_offset": JOINTS, "knock": JOINTS[1:]}.get(name, ("",)))
    shift = Shift(seed, [Fault(name, size, joint, onset)] if name in KINDS else [])
    shift.run(onset)
    if name == "link":
        shift.cut = True
        shift.run(size)
        shift.cut = False
    elif name == "policy":
        shift.agent.request(
            Console(b"", "bench", "bench"), Deploy("v3", "benchmark"), shift.agent.time, shift.agent.time
        )
    shift.run(kind.patience, until=lambda: shift.first)
    shift.run(3.0)
    return FaultOutcome(name, size, joint, onset, shift.first.get(1), tuple(shift.alarms.values()))


def run(count: int = 200) -> Iterator[Figure]:
    outcomes = on_all_cores(trial, range(FIRST_SEED, FIRST_SEED + count))
    for name in FAULTS:
        if own := [each for each in outcomes if each.fault == name]:
            named = ", ".join(f"{cause} {times}" for cause, times in Counter(each.named for each in own).most_common())
            delays = [each.first.raised - each.onset for each in own if each.first and each.right]
            note = f"of {len(own)}; named {named}" + (f"; after a median of {median(delays):.2f} s" if delays else "")
            yield Figure(f"Right cause first: {name}", len(delays), note=note)
    right = sum(each.right for each in outcomes)
    yield Figure("Right cause first, all faults", 100 * right / count, "%", at_least=95, note=f"{right} of {count}")
    yield Figure("Faults that raised more than one alarm", sum(len(each.alarms) > 1 for each in outcomes))
