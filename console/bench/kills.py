"""One cell and two consoles, each process killed in turn while people and faults keep the logbook busy."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from twindeck.comms.address import Address, LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.messages import Status
from twindeck.comms.requests import Inject, Order, Ping, Reset, Run, Stop
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.twin.agent.audit import read_entries
from twindeck.twin.errors import InputError
from twindeck.twin.storage import home, key_ring

PEOPLE = ("first operator", "second operator")
VICTIMS = ("monitor", "agent", *PEOPLE)
_EVENTS = ("push", "payload", "stop", "nothing", "nothing")
_PATIENCE_SECONDS = 40.0


@dataclass(frozen=True)
class KillOutcome:
    victim: str
    seconds: float  # from the kill until both consoles agree again
    faults: list[str]


class KillRig:
    """Needs a ``TWINDECK_HOME`` of its own."""

    def __init__(self) -> None:
        self._address = Address.unused()
        self._commander = Commander(self._address, key_ring().credentials(self._address))
        self._agent = self._start_agent()
        self._consoles = {person: self._start_console(person) for person in PEOPLE}
        self._notes: set[str] = set()
        self._loads = 0
        self._loaded = False
        self.cell: Any = None
        """What both consoles last agreed on."""

    def begin(self) -> None:
        """The parts from before the logbook's first day are not the shift's."""
        self._until(self._agreed)
        self._ask(Stop())
        time.sleep(1.5)
        self._until(self._agreed)
        status = self._ask(Ping())
        self._parts_before = status.good_parts + status.bad_parts - sum(self.cell["counts"][:2])

    def round(self, number: int, rng: random.Random) -> KillOutcome:
        """The kill comes at a random moment after a fault and a note, and the next action while it is dead."""
        victim = VICTIMS[number % len(VICTIMS)]
        before = self.cell
        monitor = self._tell(PEOPLE[0], "report")["monitor"]
        self._get_going(rng)
        self._cause(_EVENTS[number % len(_EVENTS)])
        time.sleep(rng.choice((0.0, rng.uniform(0.0, 0.3), rng.uniform(0.0, 1.5))))
        author = rng.choice(PEOPLE)
        if self._tell(author, f"note {number}")["taken"] and author != victim:
            self._notes.add(str(number))
        self._tell(rng.choice(PEOPLE), rng.choice(("acknowledge", "shelve", "report")))
        time.sleep(rng.choice((0.0, rng.uniform(0.0, 0.05))))
        killed = time.monotonic()
        self._kill(victim, monitor)
        if victim == "monitor":
            self._cause(rng.choice(_EVENTS))
        self._tell(rng.choice([each for each in PEOPLE if each != victim]), rng.choice(("acknowledge", "report")))
        dead = monitor if victim in ("monitor", "agent") else None
        try:
            self._until(lambda: self._agreed(dead))
        except InputError:
            return KillOutcome(victim, _PATIENCE_SECONDS, ["the consoles did not come to agree"])
        return KillOutcome(victim, time.monotonic() - killed, list(self._forgotten(before)))

    def audit(self) -> list[str]:
        """With the robot stopped, against its own record."""
        self._ask(Inject("push", 0))
        status = self._ask(Stop())
        time.sleep(2.0)
        self._until(self._agreed)
        alarms = self.cell["alarms"].values()
        faults = []
        counted = sum(self.cell["counts"][:2]) + self._parts_before
        if counted != status.good_parts + status.bad_parts:
            faults.append(f"{counted} parts were counted, of {status.good_parts + status.bad_parts}")
        (path,) = (home() / "cells").glob("*/audit.jsonl")
        for listed in {each.alarm.id for each in read_entries(path) if each.alarm is not None}:
            if sum(listed in robot_ids for *_, robot_ids in alarms) != 1:
                faults.append(f"the robot's alarm {listed} is not exactly one of the cell's")
        if (loads := sum(cause == "payload" for cause, *_ in alarms)) > self._loads:
            faults.append(f"{self._loads} payloads gave {loads} alarms")
        blows = sorted(raised for cause, raised, *_ in alarms if cause == "collision")
        if any(later - earlier < 0.2 for earlier, later in zip(blows, blows[1:], strict=False)):  # noqa: RUF007
            faults.append("one collision gave two alarms")
        triggers = Counter((kind, at) for each in self.cell["incidents"].values() for kind, at in each)
        raised = Counter(("alarm", at) for cause, at, *_ in alarms if cause not in ("console", "storage"))
        if any(count != raised.get(key, 0 if key[0] == "alarm" else 1) for key, count in (triggers | raised).items()):
            faults.append("a fault is in several incidents")
        if raised - triggers:
            faults.append("a fault has no incident")
        return faults

    def close(self) -> None:
        for console in self._consoles.values():
            console.communicate(timeout=20)
        self._commander.close()
        child_processes.end(self._agent)

    def _forgotten(self, before: Any) -> Iterator[str]:
        cell = self.cell
        for name, (_, raised, person, *_) in before["alarms"].items():
            now = cell["alarms"].get(name)
            if now is None or now[1] != raised:
                yield f"alarm {name} was lost or changed"
            elif person and now[2] != person and now[0] == before["alarms"][name][0]:
                yield f"the acknowledgement of {name} was lost"
        written = Counter(text for _, text in cell["notes"])
        if any(written[text] != 1 for text in (*self._notes, *written, *(text for _, text in before["notes"]))):
            yield "a note was lost or doubled"
        if before["incidents"].keys() - cell["incidents"].keys():
            yield "an incident was lost"
        if any(now < then for now, then in zip(cell["counts"][:3], before["counts"][:3], strict=True)):
            yield "a count went down"

    def _get_going(self, rng: random.Random) -> None:
        self._ask(Inject("push", 0))
        if self._ask(Ping()).unacknowledged:
            self._tell(rng.choice(PEOPLE), "acknowledge")
        status = self._ask(Ping())
        if status.mode == "stopped":
            status = self._ask(Reset())
        if status.mode == "hold":
            self._ask(Run())

    def _cause(self, event: str) -> None:
        if event == "push":
            self._ask(Inject("push", 80))
        elif event == "payload" and not self._loaded:
            self._loaded = True
            self._loads += 1
            self._ask(Inject("payload", 1))
        elif event == "stop":
            self._ask(Stop())

    def _kill(self, victim: str, monitor: int) -> None:
        if victim == "monitor":
            os.kill(monitor, signal.SIGKILL)
        elif victim == "agent":
            self._agent.kill()
            child_processes.end(self._agent)
            self._loaded = False
            self._agent = self._start_agent()
        else:
            self._consoles[victim].kill()
            self._consoles[victim].communicate()
            self._consoles[victim] = self._start_console(victim)

    def _agreed(self, dead: int | None = None) -> bool:
        first, second = (self._tell(person, "report") for person in PEOPLE)
        settled = all(each["settled"] and each["monitor"] != dead for each in (first, second))
        if settled and first["cell"] == second["cell"] and first["cell"]["counts"]:
            self.cell = first["cell"]
            return True
        return False

    def _until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise InputError("the two consoles did not come to show the same cell")
            time.sleep(0.05)

    def _ask(self, order: Order | Ping) -> Status:
        self._commander.ask(Ping(), _PATIENCE_SECONDS)  # which tells of a restart
        status = self._commander.ask(order).status
        if status is None:
            raise LinkError("the robot answered without its status")
        return status

    def _tell(self, person: str, order: str) -> Any:
        console = self._consoles[person]
        assert console.stdin is not None and console.stdout is not None
        print(order, file=console.stdin, flush=True)
        return json.loads(console.stdout.readline())

    def _start_agent(self) -> "subprocess.Popen[bytes]":
        return child_processes.start(["sim", "--tied", f"--port={self._address.port}"])

    def _start_console(self, person: str) -> "subprocess.Popen[str]":
        command = [sys.executable, "-P", "-m", "twindeck.console.bench.kills_console", str(self._address), person]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def rounds(count: int, seed: int) -> tuple[list[KillOutcome], list[str], Any]:
    """With what is wrong at the end, and what the consoles then show."""
    rng = random.Random(seed)
    with closing(KillRig()) as rig:
        rig.begin()
        outcomes = [rig.round(number, rng) for number in range(count)]
        return outcomes, rig.audit(), rig.cell


def run(count: int = 100) -> Iterator[Figure]:
    outcomes, faults, cell = rounds(count, seed=0)
    wrong = [f"{each.victim}: {fault}" for each in outcomes for fault in each.faults]
    kept = f"{len(cell['alarms'])} alarms, {len(cell['notes'])} notes and {len(cell['incidents'])} incidents"
    bad = sum(bool(each.faults) for each in outcomes)
    note = "; ".join([f"of {count}, with {kept}", *wrong[:5]])
    yield Figure("Kills after which the consoles differed, or had lost something", bad, at_most=0, note=note)
    yield Figure(
        "Faults, parts and incidents that were not kept once each", len(faults), at_most=0, note="; ".join(faults)
    )
    for title, victims in (("the monitor", VICTIMS[:1]), ("the agent", VICTIMS[1:2]), ("a console", PEOPLE)):
        if seconds := [each.seconds for each in outcomes if each.victim in victims]:
            yield Figure(f"  from the kill of {title} to agreement, worst", max(seconds), "s")
