import dataclasses

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from twindeck.twin.alarms.alarm import Alarm, Shelf
from twindeck.twin.alarms.alarm_list import AlarmList, rows_of
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.alarms.thresholds import Symptom
from twindeck.twin.diagnosis.finding import Finding

LOAD = Finding("torque", 1.0, "payload", estimate=0.48)
ERROR = {"physical": Symptom("physical", "tool_error", 1.0, 0.004, 0.002, None)}
FAILING = {"task": Symptom("task", "success_rate", 6.0, 0.5, 0.9, None)}
PAYLOAD = ("payload", None)
DRIFT = Finding("reward effort", 5.0, "reward_drift", estimate=-0.5, subject="effort", expected=-2.0, last_shown=9.0)
OTHER = dataclasses.replace(DRIFT, source="reward pace", subject="pace")
BLOW = Finding("torque", 11.0, "collision", estimate=30)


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


def seen(alarm):
    return replace(alarm, acknowledged_by="Ana")


def test_repeats_share_a_row_that_stays_until_cleared_and_acknowledged():
    alarm_list, alarms = AlarmList(), [occurrence(1, 1.5), occurrence(2, 2.5), occurrence(3)]
    alarm_list.show(alarms, {})
    assert [len(row.occurrences) for row in alarm_list.rows] == [3]
    assert [alarm_list.sound(now) for now in (0, 1, 16)] == ["medium", "", "medium"]
    alarm_list.show([*map(seen, alarms)], {})
    assert len(alarm_list.rows) == 1 and alarm_list.sound(99) == ""
    alarm_list.show([*map(seen, alarms[:2]), seen(occurrence(3, 4.0))], {})
    assert alarm_list.rows == [] and len(alarm_list.history) == 3


def test_a_shelved_alarm_is_silent_and_sounds_at_once_when_it_returns():
    alarm_list, alarms = AlarmList(), [occurrence(1, 1.5), occurrence(2)]
    for now, until, sound in ((0, None, "medium"), (1, 9.0, ""), (2, None, "medium")):
        alarm_list.show(alarms, {PAYLOAD: Shelf(PAYLOAD, "Ana", 0, until)})
        assert alarm_list.sound(now) == sound


STATES = st.tuples(
    st.sampled_from(["payload", "friction", "collision"]),
    st.sampled_from(["high", "medium", "low"]),
    st.booleans(),
    st.booleans(),
)


@given(st.lists(STATES), st.booleans())
def test_no_alarm_that_is_active_or_unseen_is_dropped_and_an_unseen_high_one_comes_first(states, shelved):
    alarms = [
        replace(occurrence(number, 9.0 if over else None, cause, priority), acknowledged_by="Ana" if known else "")
        for number, (cause, priority, over, known) in enumerate(states)
    ]
    rows = rows_of(alarms, {PAYLOAD: Shelf(PAYLOAD, "Ana", 0, 9.0)} if shelved else {})
    listed = [each for row in rows for each in row.occurrences]
    assert all(each in listed for each in alarms if each.cleared is None or not each.acknowledged_by)
    if any(each.priority == "high" and not each.acknowledged_by for each in alarms):
        assert rows[0].calling and (rows[0].newest.priority, rows[0].newest.acknowledged_by) == ("high", "")


def told(*steps):
    return [(each.cause, each.term, [one.term for one in each.consequences]) for each in alarms_after(*steps)]


def test_a_drift_alone_names_its_term_and_others_are_told_with_it():
    (alarm,) = alarms_after((12.0, [DRIFT, OTHER], {}))
    assert alarm.what == "The reward term effort has drifted to -2.5 a step (twin -2)"
    assert (alarm.key, [each.term for each in alarm.consequences]) == (("reward_drift", "effort"), ["pace"])


def test_it_is_told_with_a_lasting_cause_whichever_is_found_first():
    expected = [("payload", "", ["effort"])]
    assert told((2.0, [LOAD], {}), (12.0, [LOAD, DRIFT], {}), (13.0, [LOAD, DRIFT], {})) == expected
    assert told((12.0, [DRIFT], {}), (20.0, [LOAD, DRIFT], {}), (21.0, [LOAD, DRIFT], {})) == expected
    assert len(told((12.0, [DRIFT], {}), (20.0, [dataclasses.replace(LOAD, onset=19.0), DRIFT], {}))) == 2
    for found, count in ((20.0, 1), (900.0, 2)):
        moved = Finding("camera", found, "part_moved", variant="missed")
        assert len(told((12.0, [DRIFT], {}), (found, [moved, DRIFT], {}))) == count


def test_a_term_is_named_however_much_else_has_followed_from_the_cause():
    flapping = [(time, [LOAD], {"physical": dataclasses.replace(ERROR["physical"], onset=time)}) for time in range(30)]
    assert told(*flapping, (40.0, [LOAD, DRIFT], {})) == [("payload", "", [""] * 20 + ["effort"])]


def test_a_blow_explains_no_drift_and_a_drift_explains_nothing():
    both = {("collision", "", ()), ("reward_drift", "effort", ())}
    for first in (BLOW, DRIFT):
        found = told((11.5, [first], {}), (12.0, [BLOW, DRIFT], {}))
        assert {(cause, term, tuple(rest)) for cause, term, rest in found} == both
    assert [each[0] for each in told((12.0, [DRIFT], {}), (13.0, [DRIFT], ERROR))] == ["reward_drift", "unknown"]


def test_a_drift_that_shows_again_after_its_cause_has_gone_is_raised_by_itself():
    steps = (12.0, [LOAD, DRIFT], {}), (15.0, [DRIFT], {})
    assert len(told(*steps, (19.0, [DRIFT], {}))) == 1
    assert told(*steps, (19.0, [dataclasses.replace(DRIFT, last_shown=16.0)], {}))[1] == ("reward_drift", "effort", [])


def test_it_does_not_keep_an_unknown_alarm_open():
    (alarm,) = alarms_after((4.0, [], ERROR), (12.0, [DRIFT], ERROR), (13.0, [DRIFT], {}))
    assert (alarm.cause, alarm.cleared, alarm.consequences[0].term) == ("unknown", 13.0, "effort")
