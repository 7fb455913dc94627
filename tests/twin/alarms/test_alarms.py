from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_list import SHELF_SECONDS, AlarmList
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.alarms.thresholds import Symptom
from twindeck.twin.diagnosis.finding import Finding

LOAD = Finding("torque", 1.0, "payload", estimate=0.48)
ERROR = {"physical": Symptom("physical", "tool_error", 1.0, 0.004, 0.002, None)}
FAILING = {"task": Symptom("task", "success_rate", 6.0, 0.5, 0.9, None)}
PAYLOAD = ("payload", None)


def alarms_after(*steps):
    alarms = {}
    states = AlarmStates(lambda alarm: alarms.update({alarm.number: alarm}))
    for step in steps:
        states.update(*step)
    return list(alarms.values())


def test_consequences_are_filed_under_their_cause_in_the_order_of_the_layers():
    regression = Finding("policy", 6.0, "policy_regression", estimate=50, subject="v2")
    (alarm,) = alarms_after((1.3, [LOAD], {}), (6.0, [LOAD, regression], FAILING), (9.0, [], {}))
    assert alarm.text("03:12") == "Payload is 0.48 kg heavier than expected since 03:12. Check the gripper."
    assert (alarm.layers(), len(alarm.consequences), alarm.cleared) == ([("physical", 1.0), ("task", 6.0)], 2, 9.0)


def test_a_symptom_without_a_cause_is_unknown_until_one_is_found():
    assert alarms_after((1.5, [], ERROR)) == []
    assert [each.cause for each in alarms_after((3.5, [], ERROR))] == ["unknown"]
    assert [(each.number, each.cause) for each in alarms_after((3.5, [], ERROR), (4.0, [LOAD], ERROR))] == [
        (1, "payload")
    ]


def test_causes_that_cannot_be_told_apart_are_both_named():
    (alarm,) = alarms_after((1.3, [Finding("torque", 1.0, "payload", estimate=2, rival="collision")], {}))
    assert alarm.what == "Payload is 2.00 kg heavier than expected (or a push)"


def occurrence(number, cleared=None, cause="payload", priority="medium"):
    return Alarm(number, number, number, cause, priority, "physical", "tool_error", "", "", cleared=cleared)


def test_repeats_share_a_row_that_stays_until_cleared_and_acknowledged():
    alarm_list = AlarmList()
    alarm_list.follow([occurrence(1, 1.5), occurrence(2, 2.5), occurrence(3)])
    assert [len(row.occurrences) for row in alarm_list.rows] == [3]
    assert [alarm_list.sound(now) for now in (0, 1, 16)] == ["medium", "", "medium"]
    alarm_list.acknowledge(PAYLOAD)
    assert len(alarm_list.rows) == 1 and alarm_list.sound(99) == ""
    alarm_list.follow([occurrence(3, 4.0)])
    assert alarm_list.rows == [] and len(alarm_list.history) == 3


def test_a_shelved_alarm_is_silent_and_returns_and_a_high_one_cannot_be_shelved():
    alarm_list = AlarmList()
    alarm_list.follow([occurrence(1, 1.5)])
    alarm_list.shelve(PAYLOAD, 0)
    alarm_list.follow([occurrence(2)])
    assert [alarm_list.sound(now) for now in (1, SHELF_SECONDS - 1, SHELF_SECONDS)] == ["", "", "medium"]
    alarm_list.follow([occurrence(3, 3.5, "collision", "high")])
    alarm_list.shelve(("collision", None), 0)
    assert (alarm_list.rows[0].key, alarm_list.sound(SHELF_SECONDS + 1)) == (("collision", None), "high")


@given(st.lists(st.tuples(st.sampled_from(["raise", "clear", "rename", "acknowledge", "restart"]), st.integers(0, 9))))
def test_no_sequence_drops_an_alarm_that_is_active_or_unseen(steps):
    alarm_list, alarms, unseen, raised = AlarmList(), {}, set(), 0
    for step, pick in steps:
        cause, known = ("payload", "friction")[pick % 2], alarms.get(pick % 3 + 1)
        if step == "raise":
            alarms[len(alarms) + 1] = replace(occurrence(len(alarms) + 1, cause=cause), time=(raised := raised + 1))
            unseen.add(raised)
        elif step == "restart":
            alarm_list.restart(0.0)
            alarms = {}
        elif step == "acknowledge" and alarm_list.rows:
            row = alarm_list.rows[pick % len(alarm_list.rows)]
            unseen -= {each.time for each in row.occurrences}
            alarm_list.acknowledge(row.key)
        elif known and known.cleared is None and step in ("clear", "rename"):
            alarms[known.number] = replace(known, **({"cleared": 1.0} if step == "clear" else {"cause": cause}))
        alarm_list.follow(alarms.values())
        listed = {each.time for row in alarm_list.rows for each in row.occurrences}
        assert unseen <= {each.time for row in alarm_list.rows if row.calling for each in row.occurrences}
        assert {each.time for each in alarms.values() if each.cleared is None} <= listed
        assert len(alarm_list.history) == raised
