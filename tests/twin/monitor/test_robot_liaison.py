from contextlib import closing

import pytest
from handed_monitor import HandedMonitor
from msgspec.structs import replace

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander, Ticket
from twindeck.comms.messages import Description, MonitorAddress, OpenAlarm, Reply, Sample, Status
from twindeck.comms.phrases import NOTHING
from twindeck.comms.requests import Acknowledge, AnnounceMonitor, Ping, ReportAlarm, ReportWarning
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.forecasts import EarlyWarning
from twindeck.twin.monitor.protocol import AcknowledgeAlarms
from twindeck.twin.monitor.robot_liaison import MonitorRefused, RobotLiaison
from twindeck.twin.spec.cell import WarningSettings


@pytest.fixture
def cell():
    with closing(HandedMonitor()) as monitor:
        arm = Description("one", "arm", ("a",), watch_only=False)
        yield monitor.take([arm, *(Sample(1 + index / 50, [0.0]) for index in range(50)), Status(2, 2, "hold")])


@pytest.fixture
def exchange(cell, monkeypatch):
    """Gives what the monitor asks of a robot that lists those alarms, with the name that it asks under."""
    asked, robot = [], {}

    def poll(commander, **_):
        commander.heard, commander.status = robot["now"], Status(0, 0, "hold", unacknowledged=robot["listed"])
        commander.session = robot["session"]
        assert commander._ping == Ping(attended=False), "a monitor is no operator's console"

    def send(commander, body):
        if not isinstance(body, AnnounceMonitor):
            asked.append((body, commander.person))
        return Ticket(body, robot["now"], Reply("one", 0, 0, "operator", robot["refusal"]))

    monkeypatch.setattr(Commander, "poll", poll)
    monkeypatch.setattr(Commander, "send", send)

    def run(now, *listed, refusal="", session="one"):
        robot["session"] = session
        robot.update(now=now, listed=tuple(OpenAlarm(each, "", NOTHING) for each in listed), refusal=refusal)
        asked.clear()
        for _ in range(2):
            liaison.update(now)
        return list(asked)

    with closing(liaison := RobotLiaison(Address.unused(), MonitorAddress(1), cell.log)):
        yield run


def test_a_high_alarm_is_reported_until_it_is_listed_and_taken_off_only_in_a_persons_name(cell, exchange):
    for cause, priority in (("payload", "medium"), ("encoder_offset", "high")):
        cell.log.alarms.add(Alarm(0, 0, 0, cause, priority, "", "", estimate=float("nan"), id=cause))
    report = ReportAlarm(OpenAlarm("encoder_offset", "encoder_offset", NOTHING)), "monitor"
    assert [exchange(0), exchange(0.5), exchange(2), exchange(4, "encoder_offset")] == [[report], [], [report], []]
    cell.act(AcknowledgeAlarms(("encoder_offset",)), "Ana")
    assert exchange(6, "encoder_offset", "another") == [(Acknowledge(("encoder_offset",)), "Ana")]
    assert exchange(8) == []


def test_nothing_is_reported_before_the_robots_record_of_acknowledgements_has_been_read(cell, exchange):
    cell.log.alarms.add(Alarm(0, 0, 0, "encoder_offset", "high", "", ""))
    assert exchange(0, session="two") == [] != exchange(2)
    cell.log.caught_up_with = ""
    assert exchange(4) == []


def test_a_monitor_that_the_robot_refuses_ends(exchange):
    exchange(0)
    with pytest.raises(MonitorRefused, match="already has"):
        exchange(2, refusal="this cell already has a monitor")


@pytest.mark.parametrize(("hold", "age", "reported"), [(True, 0.0, 1), (False, 0.0, 0), (True, 2.0, 0)])
def test_a_fresh_warning_is_reported_once_to_a_robot_that_holds_on_it(cell, exchange, demo, hold, age, reported):
    cell.store.cell = replace(demo.cell, warning=WarningSettings(hold=hold))
    cell.log.keep(EarlyWarning(cell.log.now - age, 7.0, 3, "v2", 0.9, 0.5, NOTHING))
    assert exchange(0) + exchange(1) == [(ReportWarning(3, 7.0, NOTHING), "monitor")] * reported
