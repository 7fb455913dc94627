"""The monitor's link over real sockets, with both ends driven from the test's own thread."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing

import pytest
from handed_monitor import HandedMonitor

from twindeck.comms.address import Address
from twindeck.comms.keys import KeyRing
from twindeck.comms.listener import Listener
from twindeck.comms.messages import Description, Note, OpenAlarm, Sample
from twindeck.comms.phrases import verbatim
from twindeck.console.model import cell_client
from twindeck.console.model.session import Session
from twindeck.twin.errors import InputError
from twindeck.twin.monitor import logbook, protocol
from twindeck.twin.monitor.console_server import BACKLOG, ConsoleServer
from twindeck.twin.storage import key_ring


class Rig:
    """The robot is down, so consoles find the monitor from its address alone."""

    def __init__(self, stack, monkeypatch, tmp_path):
        self.stack, self.monkeypatch, self.folder, self.sessions = stack, monkeypatch, tmp_path, []
        self.cell = stack.enter_context(closing(HandedMonitor()))
        self.robot = Address.unused()
        listener = stack.enter_context(closing(Listener(self.robot.of_monitor, key_ring(), protocol.REQUESTS, BACKLOG)))
        self.server = ConsoleServer(listener, self.cell.log)
        samples = [Sample(1 + index / 50, [float(index)]) for index in range(100)]
        self.server.publish(self.cell.live.take([Description("one", "arm", ("a",), 1.7e9), *samples], 1.0), 0.0)
        self.cell.log.alarms.from_robot(OpenAlarm("b10b", "collision", verbatim("A blow")), 2.0)

    def console(self, role=None, in_view=True):
        with self.monkeypatch.context() as patch:
            if role:
                key_ring().invite(f"the-{role}", role, self.folder / "invitation")
                (keys := KeyRing(self.folder / "keys")).join(self.folder / "invitation", self.robot)
                patch.setattr(cell_client, "key_ring", lambda: keys)
            session = self.stack.enter_context(closing(Session.connect(self.robot)))
        session.watch(in_view)
        self.sessions.append(session)
        self.until(lambda: not session.monitor_problem)
        return session

    def until(self, condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            self.server.serve(0.005)
            self.server.publish(self.cell.live.take_from_log(), time.monotonic())
            for session in self.sessions:
                session.update()

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)


@pytest.fixture
def rig(monkeypatch, tmp_path):
    with ExitStack() as stack:
        yield Rig(stack, monkeypatch, tmp_path)


def test_every_console_sees_what_one_does_and_a_tile_gets_no_more_than_it_shows(rig):
    first, tile = rig.console("operator"), rig.console(in_view=False)
    first.sign_in("Ana")
    first.note("It rattles", 2.0)
    first.shift.acknowledge(first.alarm_list.rows[0])
    rig.until(lambda: tile.alarm_list.history[0].acknowledged_by == "Ana (the-operator)" and tile.store.people)
    assert (len(tile.store), tile.store.notes, tile.summary.position, tile.name) == (
        0,
        [],
        (pytest.approx(98, abs=1),),
        "arm",
    )
    tile.watch(True)
    rig.until(lambda: len(tile.store) == len(first.store) > 90)
    assert tile.store.notes == [Note(2.0, "It rattles", who="Ana (the-operator)")]
    assert tile.stale, "frames from before it looked are not live"


def test_a_viewer_cannot_acknowledge_and_a_revoked_key_hears_no_more(rig):
    viewer = rig.console("viewer")
    with pytest.raises(InputError, match="operator role"):
        viewer.shift.acknowledge(viewer.alarm_list.rows[0])
    pending = viewer.monitor.ask(protocol.AcknowledgeAlarms(("b10b",)))
    rig.until(lambda: pending.answer)
    assert "operator role" in str(pending.answer.refusal) and rig.cell.alarms()[0].bars_running
    key_ring().revoke("the-viewer")
    rig.until(lambda: "alarms are unknown" in str(viewer.monitor_problem))
    assert viewer.shift.counts is None


def test_another_cells_monitor_on_the_remembered_port_is_not_taken_for_this_ones(rig, home):
    (home / "monitors").mkdir()
    remembered = {"port": rig.robot.of_monitor.port, "logbook": "of another cell"}
    (home / "monitors" / f"127-0-0-1-{rig.robot.port}.json").write_text(json.dumps(remembered))
    rig.sessions.append(session := rig.stack.enter_context(closing(Session.connect(rig.robot))))
    rig.until(lambda: rig.server.watched)
    rig.wait(0.2)
    assert session.monitor_problem and not session.store.alarms


def test_an_action_is_confirmed_only_once_it_is_on_the_disk(rig, monkeypatch):
    def refuse(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(logbook, "RETRY_SECONDS", 0.01)
    session = rig.console()
    with monkeypatch.context() as full:
        full.setattr(sqlite3, "connect", refuse)
        session.note("It rattles")
        rig.until(lambda: session.announcement[1].text)
        assert "unconfirmed" in str(session.announcement[1].text)
    rig.until(lambda: str(session.announcement[1].text) == "Note saved.")
    assert len(rig.cell.store.notes) == 1


@pytest.mark.parametrize("name", ["../keys/identity.json", "/etc/hostname", "mine.mcap", "0123456789ab.mcap"])
def test_only_what_the_logbook_names_can_be_fetched(rig, home, name):
    (home / "recordings").mkdir(exist_ok=True)
    (home / "recordings" / "mine.mcap").write_text("private")
    pending = rig.console().monitor.ask(protocol.FetchFile(name, 0))
    rig.until(lambda: pending.answer)
    assert (str(pending.answer.refusal), pending.answer.data) == ("the cell has no such recording", b"")
