"""Recorders that are killed at random moments, and how much of what the robot had sent is then missing."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Sample
from twindeck.comms.server import RobotServer
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.twin.logs.recording import Recording
from twindeck.twin.storage import home, key_ring

_RATE = 500.0


def losses(count: int, seed: int, folder: Path) -> list[float]:
    """Seconds from the last sample in the file to the last one sent before the kill."""
    rng = random.Random(seed)
    address = Address.unused()
    link = RobotServer(address, key_ring(), Description("bench", "bench", tuple("abcdefg"), time.time()), {})
    found = []
    began = time.monotonic()
    sent = 0
    with closing(link):
        for trial in range(count):
            path = folder / f"{trial}.mcap"
            recorder = child_processes.start(["record", str(address), str(path)])
            due = math.inf
            with ExitStack() as stack:
                stack.callback(child_processes.end, recorder, 0.0)
                while (now := time.monotonic()) < due and recorder.poll() is None:
                    for incoming in link.receive(1 / _RATE):
                        link.reply(incoming)
                    while sent < (now - began) * _RATE:
                        sent += 1
                        position, velocity, effort, command = ([rng.random() for _ in range(7)] for _ in range(4))
                        link.publish(Sample(sent / _RATE, position, velocity, effort, command))
                    if due == math.inf and path.exists():
                        due = now + rng.uniform(1.0, 2.0)
                recorder.kill()
            found.append(sent / _RATE - max(piece.time[-1] for piece in Recording(path).pieces()))
    return found


def run(repeats: int = 50) -> Iterator[Figure]:
    lost = losses(repeats, 0, home())
    yield Figure(
        f"Most that one of {repeats} killed recorders lost",
        max(lost),
        "s",
        at_most=1,
        note=f"median {median(lost):.2f}",
    )
