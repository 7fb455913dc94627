from itertools import chain, repeat
from unittest.mock import Mock

import pytest
from perfect_cell import PerfectCell

from twindeck.comms.events import Code
from twindeck.comms.messages import MOST_OPEN_ALARMS, AuditEntry, OpenAlarm
from twindeck.comms.phrases import verbatim
from twindeck.comms.requests import Acknowledge, HandBack, ReportAlarm, Reset, RollBack, Run, Stop
from twindeck.twin.agent.journal import DiskJournal
from twindeck.twin.agent.state_file import RESERVED_BYTES


def alarm(name, text="Encoder off"):
    return ReportAlarm(OpenAlarm(name, "encoder_offset", verbatim(text)))


def open_ids(cell):
    return [each.id for each in cell.status.unacknowledged]


def hit(cell, event):
    detector = cell.agent.controller.collision_detector = Mock(force=32.2, joints=[0], way_out=0.0)
    detector.feel.side_effect = chain([event], repeat(None))
    cell.run(0.05)
    return cell


def test_run_and_hand_back_wait_until_every_high_alarm_is_acknowledged_and_nothing_else_does(perfect):
    cell = perfect().must(alarm("a"), alarm("b", "Sensor silent"))
    assert cell.ask(Run()) == "a high alarm must be acknowledged first (a: Encoder off)" and cell.mode == "hold"
    cell.must(Stop(), Reset(), RollBack(), Acknowledge(("a", "other"))).take_over()
    assert cell.ask(HandBack()).endswith("(b: Sensor silent)") and cell.mode == "teleop"
    assert cell.must(Acknowledge(("b",))).mode == "teleop"
    assert cell.must(HandBack()).mode == "policy"


def test_the_robots_own_collision_is_such_an_alarm_and_a_load_is_not(perfect):
    cell = hit(perfect().must(Run()), Code.UNEXPECTED_LOAD(4, 39))
    assert (cell.mode, open_ids(cell)) == ("hold", [])
    (first,) = hit(cell.must(Run()), Code.COLLISION(32)).status.unacknowledged
    assert (first.cause, str(first.what), first.estimate) == ("collision", "Collision of about 32 N", 32)
    hold, raised = cell.of(AuditEntry)[-2:]
    assert (hold.event, raised.kind, raised.who, raised.alarm) == (Code.COLLISION(32), "alarm", "robot", first)
    assert first.id in cell.ask(Run())
    assert len(set(open_ids(hit(cell.take_over(), Code.COLLISION(32))))) == 2


def test_an_acknowledgement_has_its_person_and_outlasts_a_report_that_was_on_its_way(perfect):
    cell = perfect().must(alarm("a"), alarm("a"), Acknowledge(("a", "b")), alarm("a"), alarm("b"), Acknowledge(("a",)))
    cell.run(0.01)
    assert [(each.who, each.kind, each.alarm.id) for each in cell.of(AuditEntry)[1:]] == [
        ("monitor", "alarm", "a"),
        ("ana", "acknowledgement", "a"),
    ]
    assert cell.must(Run()).mode == "policy"


@pytest.mark.parametrize("simulated", [False, True])
def test_a_restart_neither_forgets_an_alarm_nor_starts_the_robot(perfect, tmp_path, simulated):
    def start():
        return perfect(simulated=simulated, journal=DiskJournal(tmp_path, threaded=False))

    start().must(Run(), alarm("a")).agent.close()
    cell = start()
    assert cell.mode == "hold" and "acknowledged first" in cell.ask(Run())
    cell.must(Acknowledge(("a",))).agent.close()
    cell = start()
    assert cell.must(Run()).mode == "policy"
    cell.agent.close()


def test_no_stored_state_has_a_collisions_hold_without_its_alarm(perfect, monkeypatch):
    cell, stored = perfect().must(Run()), []
    monkeypatch.setattr(cell.agent.journal, "append", lambda entry, memory: stored.append(memory))
    hit(cell, Code.COLLISION(32))
    assert stored and all(each.alarms for each in stored)


def test_the_alarms_always_fit_into_the_room_that_the_state_has(tmp_path):
    cell = PerfectCell(journal=DiskJournal(tmp_path, threaded=False))
    assert cell.ask(alarm("long", "x" * 2000)) == "the alarm's text is too long"
    cell.must(*(alarm(str(number), "x" * 1900) for number in range(MOST_OPEN_ALARMS + 1))).agent.close()
    assert len(open_ids(cell)) == MOST_OPEN_ALARMS and (tmp_path / "state.0").stat().st_size == RESERVED_BYTES
