"""Neither the first of several hits nor a good score may make things look better than they are."""

import pytest

from twindeck.comms.events import Code
from twindeck.comms.messages import Status, StatusEvents
from twindeck.twin.alarms.alarm_list import AlarmList
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.alarms.thresholds import Thresholds
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.score import is_held_by_a_fault
from twindeck.twin.incidents.catalogue import what_happened
from twindeck.twin.incidents.incident_detector import IncidentDetector


def test_hits_in_quick_succession_each_count_and_the_worst_is_shown():
    updates = []
    states = AlarmStates(updates.append)
    for index, force in enumerate((32, 79, 125, 92)):
        onset = 1 + 0.3 * index
        states.update(onset + 0.05, [Finding("torque", onset, "collision", estimate=force)], {})
        states.update(onset + 0.2, [], {})
    alarm_list, detector = AlarmList(), IncidentDetector()
    alarm_list.show(list({each.number: each for each in updates}.values()), {})
    incident = list(filter(None, map(detector.follow, updates)))[-1]
    (row,) = alarm_list.rows
    assert (len(row.occurrences), row.worst.estimate, row.newest.estimate) == (4, 125, 92)
    assert str(what_happened(incident)) == "Collision of 125 N on the tool (alarm ×4)"


@pytest.mark.parametrize(
    ("mode", "reason", "score"),
    [
        ("hold", Code.OBJECTS_NOT_SEEN(), 50),
        ("hold", Code.COLLISION(40), 50),
        ("stopped", Code.HARDWARE_STOP("protective stop"), 50),
        ("stopped", Code.STOPPED_BY("ana"), 100),
        ("hold", Code.AWAITING_RESET(), 100),
        ("hold", Code.CYCLE_ENDED("ana"), 100),
        ("policy", None, 100),
    ],
)
def test_a_robot_that_a_fault_holds_does_not_score_well(mode, reason, score):
    held = is_held_by_a_fault(Status(0.0, 0.0, mode, events=StatusEvents(reason=reason)))
    judged = Thresholds().judge(0, {"tool_error": 0.0}, {"tool_error": 0.01}, {}, faulty=False, troubled=held)
    assert judged["score"] == score


@pytest.mark.parametrize(
    ("sizes", "kept"), [([1.3, 1, 1, 1, 0.4, -0.15], 1), ([0.5, 0.5, 0.5, 2], 2), ([0.9, 0.7], 0.7)]
)
def test_a_load_that_has_gone_keeps_the_size_that_it_had_and_not_that_of_its_going(sizes, kept):
    updates = []
    states = AlarmStates(updates.append)
    for second, size in enumerate(sizes):
        states.update(second, [Finding("torque", 0.0, "payload", estimate=size)], {})
    states.update(len(sizes), [], {})
    assert updates[-1].estimate == kept and f"{kept:.2f} kg heavier" in updates[-1].what
