"""The outer loop, on a pretended link and a pretended clock."""

import threading
from collections import deque
from types import SimpleNamespace

import pytest
from perfect_cell import with_safety
from pretend_cell import robot_model

from twindeck.comms.messages import MonitorAddress, Status, Temperatures
from twindeck.comms.requests import AnnounceMonitor, Calibrate, Deploy, FetchAudit, Ping, Request, Run, Stop, TakeOver
from twindeck.comms.server import Incoming
from twindeck.twin.agent import service


class Link:
    """Waiting on it moves the clock on. ``due`` has what arrives, or a stall in seconds, with its time."""

    def __init__(self, due):
        self.now, self.due, self.dropped = 50.0, deque(due), {"malformed": 2}
        self.allow_list = b"the keys"
        self.replies, self.published, self.descriptions = [], [], []

    def receive(self, timeout):
        if not (self.due and 50 + self.due[0][0] <= self.now + timeout):
            self.now += max(timeout, 0)
            return []
        _, what = self.due.popleft()
        if isinstance(what, float):
            self.now += what
            return []
        role, body, session = (*what, "session")[:3]
        request = Request("abcdef", body, session, self.now, *what[3:])
        return [Incoming(b"1", SimpleNamespace(name="ana", role=role), 0, request)]

    def reply(self, incoming, **fields):
        self.replies.append(SimpleNamespace(**fields))

    def publish(self, message):
        self.published.append(message)

    def redescribe(self, description, assets):
        self.descriptions.append(description)


@pytest.fixture
def serve(monkeypatch):
    def run(cell, seconds, *due, news=()):
        link, tick = Link(due), cell.agent.tick
        link.ticks = []
        monkeypatch.setattr(cell.agent, "tick", lambda now: link.ticks.append(round(now - 50, 6)) or tick(now))
        monkeypatch.setattr(service, "time", SimpleNamespace(monotonic=lambda: link.now))
        monkeypatch.setattr(service, "gc", SimpleNamespace(freeze=lambda: None))
        monkeypatch.setattr(service, "sys", SimpleNamespace(setswitchinterval=lambda seconds: None))
        service.serve(cell.agent, link, lambda: link.now >= 50 + seconds - 1e-6, deque(news))
        return link

    return run


@pytest.mark.parametrize(("simulated", "at_once"), [(False, 2), (True, 4)])
def test_it_ticks_at_the_period_and_only_a_simulation_makes_up_for_a_stall(perfect, serve, simulated, at_once):
    link = serve(perfect(period=0.1, simulated=simulated), 1.5, (0.25, 1.0))
    assert link.ticks[:4] == [0, 0.1, 0.2, 1.2] and link.ticks.count(1.2) == at_once


def test_what_the_agent_says_and_hears_goes_out_on_the_link(perfect, serve, demo):
    calibrate = "engineer", Calibrate(demo.calibration.to_bytes())
    link = serve(perfect(), 0.03, (0, calibrate), (0.02, ("viewer", FetchAudit())), news=[Temperatures(0.0, [])])
    assert Temperatures(0.0, []) in link.published and link.descriptions[0].calibration == demo.calibration.hash
    assert next(each for each in link.published if isinstance(each, Status)).dropped == link.dropped
    assert [each.kind for each in link.replies[1].entries] == ["start", "calibration"] and len(link.replies) == 2


@pytest.mark.parametrize(
    ("sent", "mode", "refusal"),
    [
        (("operator", TakeOver()), "teleop", None),
        (("viewer", Run()), "hold", "NEEDS_ROLE"),
        (("operator", Deploy("v3", "a trial")), "hold", "NEEDS_ROLE"),
        (("operator", Run(), "an earlier session"), "hold", "EXPIRED_MS"),
        (("operator", Stop(), "an earlier session"), "stopped", None),
    ],
)
def test_an_order_needs_its_role_and_this_session(perfect, serve, sent, mode, refusal):
    cell = perfect()
    (reply,) = serve(cell, 0.01, (0, sent)).replies
    assert (reply.status.mode, reply.status.policy) == (mode, "v2")
    assert (reply.refusal_event and reply.refusal_event.name) == refusal
    last = cell.agent.journal.page(None)[-1]
    assert (last.who, last.kind) == ("ana", "refusal" if refusal else "mode")


def test_an_order_is_recorded_under_the_person_and_the_key(perfect, serve):
    (reply,) = serve(perfect(), 0.01, (0, ("operator", Stop(), "session", "Bo\nLi"))).replies
    assert (reply.status.reason, reply.data) == ("stopped by Bo Li (ana)", b"")


def test_an_agent_says_that_it_takes_a_monitor(perfect):
    assert perfect().agent.description.monitored


def test_a_second_monitor_is_refused_until_the_first_has_fallen_silent(perfect, serve):
    first, again, other = MonitorAddress(1, "", "a"), MonitorAddress(2, "", "a"), MonitorAddress(3, "far", "b")
    due = [(0, first), (1, again), (5.9, other), (6.2, other)]
    sent = [(time, ("operator", AnnounceMonitor(each))) for time, each in due]
    replies = serve(perfect(period=0.1), 6.5, (0, ("viewer", AnnounceMonitor(other))), *sent).replies
    assert [each.status.monitor for each in replies] == [None, first, again, again, other]
    assert [bool(each.refusal) for each in replies] == [True, False, False, True, False]
    assert [each.data for each in replies] == [b"", b"the keys", b"the keys", b"", b"the keys"]


@pytest.mark.parametrize(
    ("role", "attended", "mode"), [("operator", True, "policy"), ("viewer", True, "hold"), ("operator", False, "hold")]
)
def test_a_viewer_or_a_monitor_is_not_the_console_that_a_cell_may_require(perfect, serve, role, attended, mode):
    cell = perfect(with_safety(robot_model("demo"), require_console=True), simulated=True)
    serve(cell, 0.05, (0, (role, Ping(attended))))
    assert cell.mode == mode


def test_a_threads_death_still_reaches_the_hook_that_was_there(perfect, monkeypatch):
    cell, deaths = perfect(), []
    monkeypatch.setattr(threading, "excepthook", hook := lambda death: deaths.append(death.exc_type))
    with service.reporting_thread_deaths(cell.agent):
        (thread := threading.Thread(target=lambda: 1 / 0)).start()
        thread.join()
    assert deaths == [ZeroDivisionError] and threading.excepthook is hook and cell.status.trouble
