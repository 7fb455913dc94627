"""Seeded faults on the walkers and the station, and then their healthy hours, with a calibration and without."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from twindeck.comms.messages import Asset, Streamed
from twindeck.comms.requests import BASE, Acknowledge, HandBack, Jog, Order, Reset, Run, Stop, TakeOver
from twindeck.console.bench.example_cells import WALKERS, example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import on_all_cores
from twindeck.console.cli.sim import build_agent, sim
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.calibration.calibrating import calibrate
from twindeck.twin.faults import Fault
from twindeck.twin.history.updates import Incident
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base_dynamics import bearing_joints
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import home

FIRST_SEED = 3_100_000
_CONSOLE = Console(b"1", "bench", "bench")
_TWINS = ("calibrated", "uncalibrated")
_LEARNING_SECONDS = 30.0
_TICKS = 10
_OF_WALKERS = {
    "payload": ("payload", 2.0, 2.0),
    "latency": ("latency", 15.0, 15.0),
    "push": ("push", 40.0, 150.0),
    "weak_motor": ("weak_motor", 0.3, 0.6),
    "floor_friction": ("slippery_floor", 0.15, 0.3),
    "fall": ("fall", 70.0, 120.0),  # by so many ms of latency
}
_OF_THE_STATION = {
    "payload": ("payload", 0.5, 2.0),
    "latency": ("latency", 15.0, 15.0),
    "push": ("push", 60.0, 150.0),
    "weak_motor": ("weak_motor", 0.3, 0.6),
    "traction": ("wheel_slip", 0.02, 0.06),
}
"""For each fault: its cause, and the range of its size."""


@dataclass(frozen=True)
class MovingRobot:
    name: str
    cell: str


@cache
def _arm(robot: MovingRobot) -> Arm:
    return Model.load(robot.cell).stock


class _TwiceWatched:
    """One robot, watched by a twin with its calibration and by one without."""

    def __init__(self, robot: MovingRobot, seed: int, faults: list[Fault], *, policies: bool) -> None:
        self.agent = agent = build_agent(robot.cell, None, seed, faults, paced=False)
        self.alarms: dict[str, dict[int, Alarm]] = {twin: {} for twin in _TWINS}
        """Each as it was raised."""
        self.incidents: dict[str, dict[str, Incident]] = {twin: {} for twin in _TWINS}
        self._pipelines = {twin: Pipeline() for twin in _TWINS}
        described = agent.description if policies else replace(agent.description, policies=())
        descriptions = described, replace(described, calibration="")
        for pipeline, own in zip(self._pipelines.values(), descriptions, strict=True):
            for name, data in agent.assets.items():
                pipeline.feed(Asset(name, data))
            pipeline.feed(own)
        agent.emit = self._carry

    def _carry(self, message: Streamed) -> None:
        for pipeline in self._pipelines.values():
            pipeline.feed(message)

    def ask(self, *orders: Order) -> None:
        for order in orders:
            self.agent.request(_CONSOLE, order, self.agent.time, self.agent.time)

    def go_on(self, seconds: float, *orders: Order) -> None:
        end = self.agent.time + seconds
        while self.agent.time < end:
            self.ask(*orders)
            for _ in range(_TICKS):
                self.agent.tick(self.agent.time)
        for twin, pipeline in self._pipelines.items():
            for update in pipeline.drain():
                if isinstance(update, Alarm):
                    self.alarms[twin].setdefault(update.number, update)
                elif isinstance(update, Incident):
                    self.incidents[twin][update.id] = update

    @property
    def fallen(self) -> bool:
        return self.agent.status(self.agent.time).stance == "damp"


@dataclass(frozen=True)
class BaseFaultOutcome:
    fault: str
    delays: dict[str, float | None]  # for each twin, until the first alarm, if that had the right cause and joint
    named: dict[str, str]
    fell: bool
    fall_is_incident: bool


def trial(robot: MovingRobot, seed: int) -> BaseFaultOutcome:
    rng = random.Random(seed)
    arm = _arm(robot)
    kinds = _OF_WALKERS if arm.walks else _OF_THE_STATION
    name = list(kinds)[seed % len(kinds)]
    cause, low, high = kinds[name]
    joint = arm.joints[rng.choice(bearing_joints(arm).tolist())] if name in ("weak_motor", "traction") else ""
    fault = Fault("latency" if name == "fall" else name, rng.uniform(low, high), joint, rng.uniform(4, 6))
    shift = _TwiceWatched(robot, seed, [fault], policies=False)
    shift.go_on(fault.at)
    for _ in range(16 if arm.walks else 30):
        shift.go_on(0.5)
        if shift.fallen or (all(shift.alarms.values()) and name != "fall"):
            break
    shift.go_on(0.3)
    delays: dict[str, float | None] = {}
    named = {}
    for twin, alarms in shift.alarms.items():
        first = next((each for each in alarms.values() if name != "fall" or each.cause == "fall"), None)
        named[twin] = f"{first.cause} {first.joint or ''}".strip() if first else "none"
        delays[twin] = None
        if first is not None and first.raised >= fault.at and joint in ("", first.joint):
            after_latency = name != "fall" or (first.after is not None and first.after.cause == "latency")
            if after_latency and (first.cause == cause or (first.cause, cause) == ("collision", "push")):
                delays[twin] = first.raised - fault.at
    kept = all(any(each.cause == "fall" for each in own.values()) for own in shift.incidents.values())
    return BaseFaultOutcome(name, delays, named, shift.fallen, kept)


def healthy(minutes: float, robot: MovingRobot, seed: int = FIRST_SEED - 1) -> tuple[dict[str, list[str]], int]:
    """Each twin's alarms, and the falls. An operator keeps stopping the robot, and steering it at random."""
    rng = random.Random(seed)
    shift = _TwiceWatched(robot, seed, [], policies=True)
    walks = _arm(robot).walks
    falls = 0
    while shift.agent.time < 60 * minutes:
        shift.go_on(rng.uniform(5, 25))
        if rng.random() < 0.4:
            shift.ask(Stop())
            shift.go_on(rng.uniform(1, 6))
        else:
            shift.ask(TakeOver())
            shift.go_on(0.1, Jog())
            for _ in range(rng.randint(1, 6) if walks else 1):
                forward, left, turn = (rng.uniform(-0.6, 0.6) for _ in range(3))
                jog = Jog(velocity=(forward, left, 0, 0, 0, turn) if walks else (0, 0, 0, 0, 0, turn), group=BASE)
                shift.go_on(rng.uniform(0.5, 3), jog)
            shift.go_on(0.5, Jog())
            shift.ask(HandBack())
        falls += shift.fallen
        unacknowledged = tuple(each.id for each in shift.agent.status(shift.agent.time).unacknowledged)
        shift.ask(Acknowledge(unacknowledged), Reset(), Run())
    texts = {twin: [each.text(f"{each.time:.0f} s") for each in own.values()] for twin, own in shift.alarms.items()}
    return texts, falls


def calibrated(robot: MovingRobot) -> MovingRobot:
    """From half a minute of its own task, on another day."""
    log = home() / f"{robot.name}.mcap"
    sim(cell=robot.cell, record=log, seconds=_LEARNING_SECONDS, seed=FIRST_SEED - 2, overwrite=True)
    cell = Path(robot.cell)
    path = cell.with_name("calibration.json")
    path.write_bytes(calibrate([log], SourceOptions(None, None, None), lambda share: None)[1].to_bytes())
    cell.write_text(f'calibration = "{path.name}"\n{cell.read_text()}')
    return robot


def fault_figures(robot: MovingRobot, outcomes: list[BaseFaultOutcome]) -> Iterator[Figure]:
    for twin in _TWINS:
        for fault in dict.fromkeys(each.fault for each in outcomes):
            own = [each for each in outcomes if each.fault == fault]
            delays = [delay for each in own if (delay := each.delays[twin]) is not None]
            wrong = Counter(each.named[twin] for each in own if each.delays[twin] is None)
            notes = [f"of {len(own)}", *([f"after a median of {median(delays):.1f} s"] if delays else [])]
            notes += [f"{named} {times}" for named, times in wrong.items()]
            yield Figure(f"Right cause first, {robot.name}, {twin}: {fault}", len(delays), note="; ".join(notes))
        right = 100 * sum(each.delays[twin] is not None for each in outcomes) / len(outcomes)
        target = 90 if twin == "calibrated" else None
        yield Figure(
            f"Right cause first, {robot.name}, {twin}", right, "%", at_least=target, note=f"of {len(outcomes)}"
        )
    falls = [each for each in outcomes if each.fell]
    lost = sum(not each.fall_is_incident for each in falls)
    yield Figure(f"Falls of the {robot.name} that are no incident", lost, at_most=0, note=f"of {len(falls)}")


def run(data: Path, trials: int = 60) -> Iterator[Figure]:
    """Of each robot, so many faults, and then so many healthy minutes."""
    walkers = [MovingRobot(name, str(example_cell(data, name))) for name in WALKERS]
    robots = [*on_all_cores(calibrated, walkers), MovingRobot("station", "station")]
    for robot in robots:
        yield from fault_figures(robot, on_all_cores(partial(trial, robot), range(FIRST_SEED, FIRST_SEED + trials)))
    for robot, (alarms, falls) in zip(robots, on_all_cores(partial(healthy, trials), robots), strict=True):
        for twin, texts in alarms.items():
            name = f"Alarms in {trials} healthy minutes, {robot.name}, {twin}"
            yield Figure(name, len(texts), at_most=1, note=" ".join(texts))
        yield Figure(f"Falls of the {robot.name} in them", falls, at_most=0)
