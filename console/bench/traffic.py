"""Robots that cost next to nothing to run: one cycle of messages, repeated for as long as wanted."""

import itertools
import math
import multiprocessing
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from msgspec.structs import replace
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.messages import (
    AuditEntry,
    Decision,
    Description,
    EpisodeEnded,
    EpisodeStarted,
    Percept,
    Picture,
    Sample,
    Streamed,
)
from twindeck.comms.server import RobotServer
from twindeck.console.cli.sim import build_agent
from twindeck.twin.cameras.jpeg import jpeg_of
from twindeck.twin.physics.model import Model
from twindeck.twin.storage import key_ring

if TYPE_CHECKING:
    from twindeck.twin.plant.plant import Plant

_EPISODES = 6
_PROCESSES = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Cycle:
    description: Description
    assets: dict[str, bytes]
    messages: list[Streamed]
    period: float

    def __iter__(self) -> Iterator[Streamed]:
        for turn in itertools.count():
            for message in self.messages:
                moved = _later(message, turn * self.period)
                numbered = isinstance(moved, EpisodeStarted | EpisodeEnded)
                yield replace(moved, number=moved.number + turn * _EPISODES) if numbered else moved

    def first(self, seconds: float) -> Iterator[Streamed]:
        return itertools.takewhile(lambda each: each.time < seconds, self)


def picking(rate: float, *, pictures: bool = False) -> Cycle:
    """Six picks of the demo cell, with its policy's decisions, and with the joints resampled to ``rate``."""
    agent = build_agent("demo", None, 5, [], paced=False)
    heard: list[Streamed] = []
    agent.emit = heard.append
    camera = agent.cell.cameras[0]
    plant = cast("Plant", agent.controller.workcell)
    starts: list[float] = []
    while len(starts) < _EPISODES + 2:
        known = len(heard)
        for _ in range(round(1 / camera.rate / agent.period)):
            agent.tick(agent.time)
        starts += [each.time for each in heard[known:] if isinstance(each, EpisodeStarted)]
        if pictures:
            heard.append(Picture(agent.time, camera.name, jpeg_of(Image.fromarray(plant.picture(camera.name)))))
    # It begins and ends with the arm at home. What little differs is spread over the cycle.
    began = starts[1]
    times = np.arange(round((starts[-1] - starts[1]) * rate)) / rate
    samples = [each for each in heard if isinstance(each, Sample)]
    period = len(times) / rate
    table = np.array(
        [[each.time - began, *each.position, *each.velocity, *each.effort, *each.command] for each in samples]
    )
    values = np.array([np.interp(times, table[:, 0], column) for column in table.T[1:]]).T.reshape(len(times), 4, -1)
    values[:, ::3] -= (values[-1, ::3] - values[0, ::3]) * (times / period)[:, None, None]
    others = [_later(each, -began) for each in heard if not isinstance(each, Sample | AuditEntry)]
    messages = [*_samples(times, values), *(each for each in others if -1e-6 <= each.time < period - 0.01)]
    description = replace(agent.description, watch_only=True, simulated=False, audit_id="", monitored=False)
    return Cycle(description, agent.assets, sorted(messages, key=lambda each: each.time), period)


def waving(robot: Path, rate: float) -> Cycle:
    """Every joint of a model on a wave of its own, with noise."""
    model = Model.load(robot)
    times = np.arange(round(10 * rate)) / rate
    rng = np.random.default_rng(0)
    speeds = math.tau / 10 * np.arange(1, len(model.arm.joints) + 1)
    phase = np.outer(times, speeds)
    values = 0.3 * np.stack([np.sin(phase - 0.05 * speeds), speeds * np.cos(phase), np.sin(phase), np.sin(phase)], 1)
    values += rng.normal(size=values.shape) * np.array([1e-4, 1e-2, 2e-2, 0])[:, None]
    description = model.describe(Description("bench", model.cell.name, model.arm.joints))
    return Cycle(description, model.assets, _samples(times, values), 10.0)


class Robots:
    """Streams a cycle from each of some addresses, in another process, from when all of them are watched.

    It never goes past ``allowed`` seconds, which the caller may move.
    """

    def __init__(self, cycle: Cycle, count: int = 1, speed: float = 1.0) -> None:
        self.addresses = Address.several(count)
        self.began, self.allowed, self.samples = (_PROCESSES.RawValue("d", each) for each in (0.0, math.inf, 0.0))
        self._process = _PROCESSES.Process(
            target=_stream, args=(cycle, self.addresses, speed, self.began, self.allowed, self.samples), daemon=True
        )
        self._process.start()

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _stream(cycle: Cycle, addresses: Sequence[Address], speed: float, began: Any, allowed: Any, samples: Any) -> None:
    bare = Description(cycle.description.session, "", cycle.description.joints)
    with ExitStack() as stack:
        links = [
            stack.enter_context(
                closing(
                    RobotServer(address, key_ring(), replace(cycle.description, name=f"Cell {number}"), cycle.assets)
                )
            )
            for number, address in enumerate(addresses, 1)
        ]
        cameras = [
            stack.enter_context(closing(RobotServer(each.beside(1), key_ring(), bare, {}))) for each in addresses
        ]

        def answer() -> None:
            for link in (*links, *cameras):
                for incoming in link.receive(0):
                    link.reply(incoming)

        while not all(link.watched for link in links):
            answer()
            time.sleep(0.002)
        began.value = answered = time.monotonic()
        for message in cycle:
            while True:
                now = time.monotonic()
                if now > answered + 0.05:
                    answered = now
                    answer()
                early = began.value + message.time / speed - now
                if early <= 0 and message.time <= allowed.value:
                    break
                time.sleep(min(max(early, 0.0005), 0.01))
            receivers = cameras if isinstance(message, Picture) else links
            for link in receivers:
                link.publish(message)
            if isinstance(message, Sample):
                samples.value += 1


def _samples(times: Any, values: Any) -> list[Streamed]:
    return [Sample(moment, *rows) for moment, rows in zip(times.tolist(), values.tolist(), strict=True)]


def _later(message: Any, by: float) -> Any:
    if isinstance(message, Percept):
        return replace(message, time=message.time + by, captured=message.captured + by)
    if isinstance(message, Decision):
        return replace(message, time=message.time + by, sensed=message.sensed + by, percept=_later(message.percept, by))
    return replace(message, time=message.time + by)
