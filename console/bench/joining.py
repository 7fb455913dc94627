"""A console connects to an eight-hour shift, an hour after a collision that no console saw.

The collision and its recording are the simulated cell's own. The hours around it are written straight into the logbook.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
from msgspec.structs import replace

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander
from twindeck.comms.events import Code
from twindeck.comms.messages import EpisodeEnded, Note, Status, StatusEvents
from twindeck.comms.requests import Inject, Ping
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.cli.monitor import logbook_folder
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.causes import wording
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import EpisodeAt, Frames, StatusAt
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.incidents.incident_detector import AFTER
from twindeck.twin.monitor.logbook import Logbook
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.storage import home, key_ring

_CELL = "joining"
_HOUR = 3600.0
_CYCLE_SECONDS = 4.0
_PATIENCE_SECONDS = 60.0


def run(hours: int = 8) -> Iterator[Figure]:
    address = Address.unused()
    _work((hours - 1) * _HOUR)
    with _cell(address) as commander:
        time.sleep(5.0)
        commander.ask(Ping())
        commander.ask(Inject("push", 80))
        time.sleep(AFTER + 3.0)
    _work(_HOUR)
    invitation = home() / "invitation"
    key_ring().invite("laptop", "operator", invitation)
    with _cell(address):
        yield from _join(address, "on the cell's computer", hours)
        own = os.environ["TWINDECK_HOME"]
        os.environ["TWINDECK_HOME"] = str(home() / "laptop")
        try:
            key_ring().join(invitation, address)
            yield from _join(address, "with a data folder of its own", hours)
        finally:
            os.environ["TWINDECK_HOME"] = own


def _join(address: Address, where: str, hours: int) -> Iterator[Figure]:
    began = time.monotonic()
    with closing(Session.connect(address)) as session:
        store = session.store
        until = partial(_until, session, began)
        until(lambda: any(row.newest.cause == "collision" and row.calling for row in session.alarm_list.rows))
        (incident,) = (each for each in store.incidents.values() if each.cause == "collision")
        fetched = []
        session.with_incident(incident, lambda: fetched.append(not Catalogue().recording_problem(incident)))
        listed = until(lambda: any(fetched) and session.shift is not None and session.shift.counts)
        note = f"{len(store.alarms)} alarms and {len(store.incidents)} incidents in {hours} h"
        yield Figure(f"To the collision, listed with its recording, {where}", listed, "s", at_most=2, note=note)
        loaded = until(lambda: not session.stale)
        yield Figure(
            "  to the whole shift's history, and live data", loaded, "s", note=f"{len(store.episodes)} episodes"
        )
        began = time.monotonic()
        session.go_to(incident.time + 0.3)
        shown = _until(session, began, lambda: session.value("external_force") > 20)
        yield Figure("  from a click on it to its moment in the twin", shown, "s")


def _until(session: Session, began: float, condition: Callable[[], object]) -> float:
    while not condition():
        if time.monotonic() - began > _PATIENCE_SECONDS:
            raise InputError(f"the console did not get that far: {session.monitor_problem or session.loading_past}")
        time.sleep(0.01)
        session.update()
    return time.monotonic() - began


@contextmanager
def _cell(address: Address) -> Iterator[Commander]:
    """Once its monitor is running."""
    agent = child_processes.start(["sim", "--tied", f"--name={_CELL}", f"--port={address.port}"])
    try:
        with closing(Commander(address, key_ring().credentials(address), attended=False)) as commander:
            while (status := commander.ask(Ping(), _PATIENCE_SECONDS).status) is None or status.monitor is None:
                time.sleep(0.1)
            time.sleep(1.0)
            yield commander
    finally:
        child_processes.end(agent)


def _work(seconds: float) -> None:
    """Ends now. One part in fifty is bad, and every five minutes have an alarm, a stop and a note."""
    log = ShiftLog(Logbook(logbook_folder(_CELL)), time.time())
    start = log.state.time or 0.0
    stop = Code.STOPPED_BY("an operator")
    running = Status(0, 0, "policy", policy="v2")
    stopped = replace(running, mode="stopped", reason=str(stop), events=StatusEvents(reason=stop))
    for number, moment in enumerate(np.arange(start + 60, start + seconds, _CYCLE_SECONDS).tolist()):
        episode = EpisodeEnded(moment, number, "v2", _CYCLE_SECONDS, {"in_goal": number % 50 != 49, "in_time": True})
        log.follow([Frames.of(np.array([moment]), np.zeros((1, 1))), EpisodeAt(moment, episode, {})], 0.0)
        if number % 75 == 0:
            alarm = Alarm(number + 1, moment, moment, "payload", "medium", "physical", "external_force", cleared=moment)
            log.alarms.add(alarm.saying(*wording(Finding("torque", moment, "payload", estimate=0.5))))
            log.keep(Note(moment, "The gripper was checked.", who="an operator"))
            log.keep(StatusAt(moment, stopped))
            log.keep(StatusAt(moment + 3, running))
        log.drain()
    log.state.session = ""
    log.state.epoch = time.time() - start - seconds
    log.close(asked=True)
