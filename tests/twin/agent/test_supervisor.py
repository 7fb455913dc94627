import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twindeck.comms.events import Code, Effect
from twindeck.comms.requests import AskForControl, HandBack, Jog, Release, Reset, Run, Stop, TakeOver
from twindeck.twin.agent.supervisor import WATCHDOG_SECONDS, Console, Supervisor

ANA, BO, ANA_AGAIN = Console(b"1", "a", "ana"), Console(b"2", "b", "bo"), Console(b"3", "a", "ana")
DOOR = Code.HARDWARE_STOP("the door is open")
MOVE = Jog(velocity=(0.1, 0, 0, 0, 0, 0))


def in_mode(mode):
    supervisor = Supervisor("hold" if mode == "teleop" else mode, None, 0.3, 1.0)
    if mode == "teleop":
        supervisor.request(ANA, TakeOver(), 0, 0)
        supervisor.request(ANA, Jog(), 0, 0)
    return supervisor


ORDERS = (Stop(), Reset(), Run(), TakeOver(), HandBack(), Release())
# fmt: off
TABLE = {
    #           Stop       Reset   Run       TakeOver  HandBack  Release      (None: refused)
    "policy":  ("stopped", None,   "policy", "teleop", None,     None),
    "teleop":  ("stopped", None,   None,     "teleop", "policy", "hold"),
    "hold":    ("stopped", "hold", "policy", "teleop", None,     None),
    "stopped": ("stopped", "hold", None,     None,     None,     None),
}
# fmt: on


@pytest.mark.parametrize(
    ("mode", "order", "after"), [(mode, *pair) for mode, row in TABLE.items() for pair in zip(ORDERS, row, strict=True)]
)
def test_the_table_of_modes(mode, order, after):
    supervisor = in_mode(mode)
    refusal = supervisor.request(ANA, order, 0.01, 0.02)
    assert (supervisor.mode, bool(refusal)) == (after or mode, after is None)


@pytest.mark.parametrize(
    ("mode", "after"), [("policy", "hold"), ("teleop", "hold"), ("hold", "hold"), ("stopped",) * 2]
)
def test_a_fault_holds_but_never_clears_a_stop(mode, after):
    supervisor = in_mode(mode)
    supervisor.fault(Code.POLICY_HUNG(300))
    assert (supervisor.mode, supervisor.holder) == (after, None)


def test_no_request_overrides_the_hardware():
    supervisor = in_mode("policy")
    supervisor.hardware(DOOR, 1.0)
    assert supervisor.request(ANA, Reset(), 1.1, 1.1) == DOOR
    supervisor.hardware(None, 2.0)
    assert supervisor.mode == "stopped"
    assert supervisor.request(ANA, Reset(), 2.1, 2.1) is None
    assert supervisor.mode == "hold"


def test_anyone_can_stop_however_late_and_a_reset_on_its_way_does_not_undo_it():
    supervisor = in_mode("teleop")
    assert supervisor.request(BO, Stop(), -500, 0.1) is None
    assert supervisor.request(ANA, Reset(), 0.05, 0.12) == Code.SENT_BEFORE_STOP()
    assert supervisor.mode == "stopped"


def test_others_may_ask_for_control_and_take_it_only_with_a_reason():
    supervisor = in_mode("teleop")
    for order in (TakeOver(), TakeOver("  "), MOVE, HandBack(), Release(), Run()):
        assert supervisor.request(BO, order, 0, 0) == Code.ANOTHER_HAS_CONTROL("ana")
    assert supervisor.request(ANA, AskForControl(), 0, 0) == Code.NOBODY_TO_ASK()
    supervisor.request(BO, AskForControl(), 0, 0)
    supervisor.request(ANA, MOVE, 0, 0)
    assert supervisor.asking == "bo"
    assert supervisor.request(BO, TakeOver("ana is away"), 0, 0) is None
    assert (supervisor.holder, supervisor.jog(0), supervisor.asking) == (BO, None, "")


def test_a_key_that_is_down_at_takeover_or_through_a_silence_needs_a_new_press():
    supervisor = in_mode("hold")
    supervisor.request(ANA, TakeOver(), 0, 0)
    for start in (0.0, 0.5):
        supervisor.request(ANA, MOVE, start, start)
        assert supervisor.jog(start) is None
        supervisor.request(ANA, Jog(), start, start)
        supervisor.request(ANA, MOVE, start, start)
        assert supervisor.jog(start + 0.149) == MOVE
        assert supervisor.jog(start + 0.151) is None


def test_commands_queued_in_a_stall_expire_and_a_reconnect_ends_the_takeover():
    supervisor = in_mode("teleop")
    assert supervisor.request(ANA, MOVE, 0.0, 0.4) == Code.EXPIRED_MS(300)
    assert supervisor.request(ANA, MOVE, 9.0, 0.4), "a stamp from the future"
    assert supervisor.request(ANA_AGAIN, MOVE, 0.5, 0.5)
    assert (supervisor.mode, supervisor.jog(0.5)) == ("hold", None)


def test_a_lost_link_ends_in_hold_but_a_policy_needs_no_console():
    driven, alone = in_mode("teleop"), in_mode("policy")
    for supervisor in (driven, alone):
        supervisor.advance(1.01)
    assert (driven.mode, alone.mode) == ("hold", "policy")


requests = st.tuples(
    st.sampled_from([ANA, ANA, ANA, BO, ANA_AGAIN]),
    st.sampled_from([*ORDERS, Reset(), TakeOver(), TakeOver("why"), AskForControl(), Jog(), Jog(), MOVE, MOVE, MOVE]),
    st.sampled_from([0.0, 0.0, 0.0, 0.1, 0.29, 0.31, 2.0, -1.0]),
)
steps = st.tuples(
    st.sampled_from([0.0, 0.002, 0.02, 0.02, 0.1, 0.2, 1.1]),
    st.one_of(requests, requests, requests, st.sampled_from(["door", "shut", "shut", "fault"])),
)


@settings(max_examples=400)
@given(st.sampled_from(list(TABLE)), st.lists(steps, min_size=10, max_size=60))
@pytest.mark.unmutated
def test_no_sequence_of_events_breaks_the_rules(mode, events):
    supervisor, now, door, accepted = in_mode(mode), 0.0, None, (ANA, 0.0, 0.0)
    for wait, event in events:
        now, before, holder, order, fresh = now + wait, supervisor.mode, supervisor.holder, None, False
        door = {"door": DOOR, "shut": None}.get(event, door)
        supervisor.hardware(door, now)
        if event == "fault":
            supervisor.fault(Code.NOT_FOLLOWING())
        elif isinstance(event, tuple):
            console, order, age = event
            supervisor.advance(now)
            holder, fresh = supervisor.holder, 0 <= age <= 0.3
            if not supervisor.request(console, order, now - age, now):
                assert fresh or order == Stop()
                if isinstance(order, Jog):
                    accepted = console, now - age, now
            if holder and supervisor.holder not in (None, holder):
                assert order == TakeOver("why") or (holder, console) in ((ANA, ANA_AGAIN), (ANA_AGAIN, ANA))
        assert (supervisor.holder is not None) == (supervisor.mode == "teleop")
        if door or order == Stop() or (before == "stopped" and not (order == Reset() and fresh)):
            assert supervisor.mode == "stopped"
        if supervisor.mode == "policy" and before != "policy":
            assert fresh and order in (Run(), HandBack())
        if supervisor.jog(now) is not None:
            assert supervisor.holder == accepted[0]
            assert now - accepted[1] <= 0.3 + 1e-9 and now - accepted[2] <= WATCHDOG_SECONDS


# As the table of modes in docs/safety.md has them.
STOPS = "STOPPED_BY HARDWARE_STOP THREAD_DIED STATE_NOT_STORED COMPUTER_WENT_DOWN FALLEN NO_BASE_READING"
FAILURES_OF_THE_POLICY = """POLICY_RAISED POLICY_HUNG POLICY_NOT_A_NUMBER POLICY_TOO_SLOW POLICY_DOES_NOT_FIT
    POLICY_TARGET_FAR POLICY_TARGET_OUT_OF_RANGE SERVER_HUNG SERVER_FAILED"""


@pytest.mark.parametrize("mode", TABLE)
def test_which_events_stop_and_which_are_the_policys_failure_and_that_every_other_fault_holds(mode):
    assert {code.name for code in Code if code.effect is Effect.ROLL_BACK} == set(FAILURES_OF_THE_POLICY.split())
    for code in Code:
        (supervisor := in_mode(mode)).fault(code())
        assert supervisor.mode == ("stopped" if code.name in STOPS.split() or mode == "stopped" else "hold")


@pytest.mark.parametrize(("age", "refused"), [(-0.006, True), (-0.004, False), (0.299, False), (0.301, True)])
def test_a_request_is_good_for_300_ms_and_hardly_at_all_before_its_stamp(age, refused):
    assert bool(in_mode("hold").request(ANA, Run(), 10 - age, 10)) == refused


def test_a_holder_whose_link_was_lost_cannot_hand_back():
    supervisor = in_mode("teleop")
    assert supervisor.request(ANA, HandBack(), 1.1, 1.1) == Code.NOT_IN_CONTROL() and supervisor.mode == "hold"


def test_asking_for_control_lapses_after_fifteen_seconds():
    supervisor = Supervisor("hold", None, 0.3, 100.0)
    assert (supervisor.asking, supervisor.armed) == ("", False)
    supervisor.request(ANA, TakeOver(), 20, 20)
    supervisor.request(BO, AskForControl(), 20, 20)
    assert [supervisor.advance(now) or supervisor.asking for now in (34.9, 35.1)] == ["bo", ""]


def test_only_a_policy_or_an_operator_drives():
    assert [mode for mode in ("policy", "teleop", "hold", "stopped") if in_mode(mode).driven] == ["policy", "teleop"]


def test_while_it_is_barred_the_policy_does_not_start_and_an_operator_may_still_drive():
    supervisor = Supervisor("hold", None, 0.3, 1.0)
    supervisor.barred = barred = Code.ALARM_UNACKNOWLEDGED("a", "Collision")
    answers = [(supervisor.request(ANA, order, 0.0, 0.0), supervisor.mode) for order in (Run(), TakeOver(), HandBack())]
    assert answers == [(barred, "hold"), (None, "teleop"), (barred, "teleop")]


@pytest.mark.parametrize(("mode", "after"), [("policy", "hold"), ("hold", "hold"), ("stopped", "stopped")])
def test_a_fault_in_any_mode_becomes_the_reason_and_clears_no_stop(mode, after):
    supervisor = in_mode(mode)
    supervisor.fault_in_any_mode(Code.NO_JOINT_READING())
    assert (supervisor.mode, supervisor.reason) == (after, Code.NO_JOINT_READING())
