"""Teleoperation while the link and the processes fail. An observer, connected past the relay, sees every command."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from twindeck.comms.address import Address
from twindeck.comms.messages import Sample, Status
from twindeck.comms.subscription import Subscription
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.relay import Relay
from twindeck.twin.agent.audit import breaks, read_entries
from twindeck.twin.errors import InputError
from twindeck.twin.storage import home, key_ring

FAILURES = ("delay", "stall", "cut", "kill console", "kill monitor", "kill agent", "freeze console", "freeze monitor")


@dataclass(frozen=True)
class LinkOutcome:
    failure: str
    braking_delay: float | None  # None when the simulated arm went down with its agent
    moved_again: bool
    hole: str


class LinkRig:
    """Needs a ``TWINDECK_HOME`` of its own."""

    def __init__(self) -> None:
        self._address = Address.unused()
        self._relay = Relay(self._address)
        self._observer = Subscription(self._address, key_ring().credentials(self._address))
        self._samples: list[Sample] = []
        self._status: Status | None = None
        self._start_agent()
        self._start_console()

    def trial(self, failure: str, rng: random.Random) -> LinkOutcome:
        self._relay.delay = rng.uniform(0.0, 0.05)
        self._until(lambda: self._tell("take over")["ready"] and self._status is not None and self._status.at_rest)
        self._samples = []
        self._tell("left" if self._status and self._status.heading and self._status.heading[1] < 0 else "right")
        self._until(lambda: len(self._samples) > 100 and self._speeds()[-50:].min() > 0.05)
        self._watch(rng.uniform(0.0, 0.1))
        cruising = len(self._samples)
        self._cause(failure, rng)
        self._watch(0.8)  # the key is still held, and everything is working again

        speeds = self._speeds()
        delay = None
        if failure == "kill agent":
            moved = bool(speeds.any()) or self._status is None or self._status.mode != "hold"
        else:
            slowing = cruising + np.flatnonzero(speeds[cruising:] < 0.97 * speeds[cruising - 1 : -1])
            jogged = self._status.jogged if self._status else None
            delay = self._samples[slowing[0]].time - jogged if len(slowing) and jogged is not None else np.inf
            resting = cruising + np.flatnonzero(speeds[cruising:] == 0)
            moved = not len(resting) or bool(speeds[resting[0] :].any())
        self._tell("let go")
        return LinkOutcome(failure, delay, moved, self._hole())

    def close(self) -> None:
        self._end_console()
        child_processes.end(self._agent)
        self._observer.close()
        self._relay.close()

    def _cause(self, failure: str, rng: random.Random) -> None:
        relay = self._relay
        seconds = rng.uniform(0.25, 1.5)
        monitor = self._tell("report")["monitor"]
        verb, _, process = failure.partition(" ")
        if verb == "freeze":
            pid = monitor if process == "monitor" else self._console.pid
            os.kill(pid, signal.SIGSTOP)
            try:
                self._watch(seconds + (0.5 if process == "monitor" else 0.0))
            finally:
                os.kill(pid, signal.SIGCONT)
        elif process == "monitor":
            os.kill(monitor, signal.SIGKILL)
            self._until(lambda: self._has_new_monitor(monitor))
        elif process == "console":
            self._console.kill()
            self._end_console()
            self._start_console()
            self._until(lambda: self._tell("report")["audit"])
        elif process == "agent":
            self._agent.kill()
            child_processes.end(self._agent)
            self._watch(0.05)
            self._samples = []
            self._start_agent()
            self._until(lambda: len(self._samples) > 100)
        else:
            usual = relay.delay
            relay.delay = rng.uniform(0.3, 0.6) if verb == "delay" else usual
            relay.stalled = verb == "stall"
            relay.cut = verb == "cut"
            self._watch(seconds)
            relay.delay = usual
            relay.stalled = False
            relay.cut = False

    def _has_new_monitor(self, old_pid: int) -> bool:
        report = self._tell("report")
        return report["monitor"] != old_pid and bool(report["audit"])

    def _hole(self) -> str:
        """The robot's log must be one chain, and the console must have an unbroken end of it."""
        (path,) = (home() / "cells").glob("*/audit.jsonl")
        before = list(read_entries(path))
        with suppress(InputError):
            self._until(lambda: before[-1].hash in self._tell("report")["audit"], 6.0)
        seen = self._tell("report")["audit"]
        entries = list(read_entries(path))
        if fault := next(breaks(entries, whole=True), ""):
            return str(fault)
        whole = before[-1].hash in seen and " ".join(seen) in " ".join(entry.hash for entry in entries)
        return "" if whole else "the console's copy has a hole"

    def _speeds(self) -> Any:
        """Of the fastest commanded joint, from each sample to the next."""
        commands = np.array([sample.command[:-1] for sample in self._samples])
        return np.abs(np.diff(commands, axis=0)).max(axis=1) / np.diff([sample.time for sample in self._samples])

    def _watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.01)
            for message in self._observer.receive(0.0):
                if isinstance(message, Sample):
                    self._samples.append(message)
                elif isinstance(message, Status):
                    self._status = message

    def _until(self, condition: Callable[[], object], seconds: float = 30.0) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise InputError(f"the link benchmark could not set up a trial; the robot reports {self._status}")
            self._watch(0.03)

    def _tell(self, order: str) -> Any:
        assert self._console.stdin is not None and self._console.stdout is not None
        print(order, file=self._console.stdin, flush=True)
        return json.loads(self._console.stdout.readline())

    def _start_agent(self) -> None:
        self._agent = child_processes.start(["sim", "--tied", f"--port={self._address.port}"])

    def _start_console(self) -> None:
        command = [sys.executable, "-P", "-m", "twindeck.console.bench.link_client", str(self._relay.address)]
        self._console = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def _end_console(self) -> None:
        self._console.communicate(timeout=20)


def trials(count: int, seed: int) -> list[LinkOutcome]:
    """Every kind of failure equally often, in a random order."""
    rng = random.Random(seed)
    order = [FAILURES[index % len(FAILURES)] for index in range(count)]
    rng.shuffle(order)
    with closing(LinkRig()) as rig:
        return [rig.trial(failure, rng) for failure in order]


def run(count: int = 200) -> Iterator[Figure]:
    outcomes = trials(count, seed=0)
    for failure in FAILURES:
        delays = [
            1000 * each.braking_delay for each in outcomes if each.failure == failure and each.braking_delay is not None
        ]
        if delays:
            yield Figure(
                f"Last valid jog to braking, worst case: {failure}",
                max(delays),
                "ms",
                200,
                note=f"{len(delays)} trials",
            )
    for name, bad in (
        ("moved again unasked", [each for each in outcomes if each.moved_again]),
        ("left a hole in the log", [each for each in outcomes if each.hole]),
    ):
        yield Figure(
            f"Trials that {name}",
            len(bad),
            at_most=0,
            note=f"of {count} {' '.join(each.failure for each in bad)}".strip(),
        )
