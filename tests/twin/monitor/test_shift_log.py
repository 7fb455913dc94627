import threading

import pytest
from handed_monitor import HandedMonitor
from msgspec.structs import replace

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry, Description, EpisodeEnded, OpenAlarm, Sample, Status, StatusEvents
from twindeck.comms.phrases import verbatim
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_list import SHELF_SECONDS, rows_of
from twindeck.twin.errors import InputError
from twindeck.twin.history.counts import counts_of
from twindeck.twin.history.shift_records import WhatIf
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt, Frames, Review
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recording import Recording
from twindeck.twin.monitor import logbook
from twindeck.twin.monitor.incident_cutter import IncidentCutter
from twindeck.twin.monitor.protocol import AcknowledgeAlarms, AddNote, HandOver, KeepWhatIf, ReviewIncident, Shelve
from twindeck.twin.monitor.shift_log import LONGEST_SHIFT
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import results_of, work_through

EPOCH = 1.7e9
ARM = Description("first", "arm", ("a",), EPOCH)
BLOW = OpenAlarm("b10b", "collision", verbatim("Collision of about 60 N"), 60.0)
COLLISION = Code.COLLISION("60")


@pytest.fixture
def cell():
    monitor = HandedMonitor()
    yield monitor
    monitor.close()


def status(time, mode="policy", event=None, **fields):
    return Status(time, time, mode, str(event or ""), policy="v2", events=StatusEvents(reason=event), **fields)


def running(start, end, *state, **fields):
    samples = [Sample(index / 10 + 0.01, [0.0]) for index in range(round(10 * start), round(10 * end))]
    return [samples[0], status(samples[0].time, *state, **fields), *samples[1:]]


def entry(number, time, kind, mode, who="robot", epoch=EPOCH, **fields):
    return AuditEntry(
        number, time, epoch + time, who, kind, "", "", mode, mode, "v2", "", [], hash=str(number), **fields
    )


def part(time, good=True):
    return EpisodeEnded(time, round(time), "v2", 1.0, {"in_goal": good})


def seen(cell, number, time, cause, priority="medium", cleared=None):
    """By the twin."""
    cell.log.follow([Alarm(number, time, time, cause, priority, "physical", "tool_error", cleared=cleared)], 0.0)


def downtime(counts):
    return {str(each.reason): (each.times, round(each.seconds)) for each in counts.downtime}


def test_a_payload_that_lasts_through_a_restart_stays_one_alarm_with_one_onset_and_one_incident(cell, recording):
    messages = list(Recording(recording))
    timed = [each for each in messages if hasattr(each, "time") and not isinstance(each, AuditEntry)]
    cell.take(each for each in messages if getattr(each, "time", 0) < 13)
    (before,) = cell.alarms()
    cell.act(AcknowledgeAlarms((before.id,)))
    cell.restart().take(each for each in timed if each.time > 13.5)
    (after,) = cell.alarms()
    assert (after.id, after.time, after.acknowledged_by, after.cleared) == (before.id, before.time, "Ana", None)
    assert after.estimate != before.estimate and after.estimate == pytest.approx(1, abs=0.15)
    assert [len(each.triggers) for each in cell.store.incidents.values()] == [1]
    assert cell.log.counts.good == sum(each.success for each in messages if isinstance(each, EpisodeEnded))
    assert "the monitor stopped" in cell.alarms("console")[0].what


def test_an_encoder_offset_outlives_a_restart_and_clears_when_it_is_undone(cell, recording):
    def jumped(message):
        if isinstance(message, Sample) and 1 < message.time < 3:
            return replace(message, position=[message.position[0] + 0.03, *message.position[1:]])
        return message

    messages = [jumped(each) for each in Recording(recording) if not isinstance(each, AuditEntry)]
    cell.take(each for each in messages if getattr(each, "time", 0) < 1.5)
    cell.restart().take(each for each in messages if 2 < getattr(each, "time", 0) < 3.5)
    (alarm,) = cell.alarms("encoder_offset")
    assert (alarm.time, alarm.cleared) == pytest.approx((1, 3), abs=0.15)


def test_a_fault_that_has_gone_meanwhile_clears_only_once_the_policy_has_driven(cell):
    cell.take([ARM, *running(0, 1)])
    seen(cell, 1, 0.5, "friction")
    cell.restart(asked=True).take(running(2, 60, "hold"))
    assert cell.alarms()[0].cleared is None and not cell.alarms("console")
    cell.take(running(60, 100))
    assert cell.alarms()[0].cleared == pytest.approx(90, abs=10)


def test_a_symptom_whose_cause_is_found_again_after_a_restart_is_no_second_alarm(cell):
    cell.take([ARM, *running(0, 1)])
    seen(cell, 1, 0.5, "latency")
    cell.restart().take(running(2, 5))
    seen(cell, 1, 4, "unknown")
    seen(cell, 1, 4, "latency")
    assert [(each.cause, each.time) for each in cell.alarms()] == [("latency", 0.5)]
    cell.restart().take(running(6, 8))
    seen(cell, 1, 7, "unknown")
    cell.take(running(8, 25))
    assert [each.cause for each in cell.alarms()] == ["latency", "unknown"]


@pytest.mark.parametrize("first", ["robot", "twin"])
def test_a_collision_that_both_see_is_one_alarm_and_the_next_is_another(cell, first):
    cell.take([ARM, *running(0, 5)])
    steps = [
        lambda: cell.take([status(5, "hold", COLLISION, unacknowledged=(BLOW,))]),
        lambda: seen(cell, 1, 5, "collision", "high"),
    ]
    for step in steps if first == "robot" else reversed(steps):
        step()
    cell.take([entry(1, 5, "alarm", "hold", alarm=BLOW)])
    (alarm,) = cell.alarms()
    assert BLOW.id == alarm.id in alarm.robot_ids and [each.cause for each in cell.store.incidents.values()] == [
        "collision"
    ]
    cell.take([entry(2, 5.5, "acknowledgement", "hold", "Bo", alarm=BLOW)])
    cell.take([entry(3, 6, "alarm", "hold", alarm=replace(BLOW, id="next"))])
    assert [each.acknowledged_by for each in cell.alarms()] == ["Bo", ""]


def test_what_happened_while_the_monitor_was_down_is_caught_up(cell):
    cell.take([ARM, entry(0, 0, "start", "policy"), *running(0, 10, good_parts=7), part(10)])
    missed = [
        entry(1, 20, "mode", "hold", event=COLLISION),
        entry(2, 20, "alarm", "hold", alarm=BLOW),
        entry(3, 22, "mode", "teleop", event=Code.TAKEN_OVER_BY("Bo")),
        entry(4, 23, "mode", "teleop", event=Code.TAKEN_FROM("Bo", "Cy")),
        entry(5, 25, "acknowledgement", "teleop", "Bo", alarm=BLOW),
        entry(6, 27, "mode", "policy", event=Code.HANDED_BACK_BY("Cy")),
        entry(7, 70, "mode", "stopped", event=Code.STOPPED_BY("Bo")),
        entry(8, 72, "mode", "hold", event=Code.RESET_BY("Bo")),
        entry(9, 76, "mode", "policy"),
    ]
    cell.restart().take([*missed, *running(100, 105, good_parts=20, bad_parts=1)])
    (alarm,) = cell.alarms()
    counts = cell.log.counts
    assert (alarm.id, alarm.time, alarm.cleared, alarm.acknowledged_by) == (BLOW.id, 20, 20, "Bo")
    assert [each.cause for each in cell.store.incidents.values()] == ["collision", "operator"]
    assert (counts.good, counts.bad, counts.takeovers) == (13, 1, 1)
    assert downtime(counts) == {"collision": (1, 2), "takeover": (1, 5), "stopped by an operator": (1, 6)}

    cell.restart(asked=True)
    recorded = Store()
    for update in results_of(LogSource(next(Catalogue().folder.parent.glob("recordings/*.mcap")), SourceOptions())):
        recorded.apply(update)
    assert replace(counts_of(recorded), start=0) == replace(counts, start=0), "the report counts the same"


@pytest.mark.parametrize("later", [100, -5000])
def test_the_timeline_goes_on_through_a_restart_of_the_robot_whatever_its_clock_says(cell, later):
    cell.take([ARM, entry(0, 0, "start", "policy"), *running(0, 10)])
    again = replace(ARM, session="second", epoch=EPOCH + later)
    cell.restart(again).take([entry(1, 0, "start", "policy", epoch=again.epoch), *running(0, 5)])
    assert cell.store.layout.epoch + cell.log.now == pytest.approx(again.epoch + 5, abs=0.2) and cell.log.now > 14
    if later > 0:
        assert downtime(cell.log.counts) == {"the agent was off, or had just started": (1, 90)}


def test_a_stop_after_the_cycle_is_downtime_and_no_incident_and_a_wait_for_the_next_part_is_neither(cell):
    cell.take([ARM, *running(0, 5), *running(5, 9, "hold", Code.AWAITING_RESET()), *running(9, 10)])
    cell.take(running(10, 13, "hold", Code.CYCLE_ENDED("Ana")))
    assert downtime(cell.log.counts) == {"stopped after the cycle": (1, 3)} and not cell.store.incidents


@pytest.mark.parametrize(
    ("stop", "cause"), [(Code.STOPPED_BY("Ana"), "operator"), (Code.HARDWARE_STOP("a door"), "other")]
)
def test_a_stop_is_not_put_down_to_an_alarm_that_has_stood_for_a_while(cell, stop, cause):
    cell.take([ARM, *running(0, 1)])
    seen(cell, 1, 0.5, "payload")
    cell.take([*running(1, 30), *running(30, 31, "stopped", stop)])
    assert [each.cause for each in cell.store.incidents.values()] == ["payload", cause]


def test_a_shelf_ends_by_itself_outlives_a_restart_and_never_takes_a_high_alarm(cell):
    def rows():
        return [(row.key[0], row.calling) for row in rows_of(cell.alarms(), cell.store.shelves)]

    cell.take([ARM, *running(0, 1)])
    seen(cell, 1, 0.5, "payload", cleared=0.6)
    seen(cell, 2, 0.5, "friction")
    seen(cell, 3, 0.5, "encoder_offset", "high")
    for cause in ("payload", "friction"):
        cell.act(Shelve((cause, None)))
    with pytest.raises(InputError, match="high priority"):
        cell.act(Shelve(("encoder_offset", None)))
    cell.restart().log.tick(SHELF_SECONDS - 1)
    assert rows() == [("encoder_offset", True), ("payload", False), ("friction", False)]
    cell.log.tick(SHELF_SECONDS + 1)
    assert rows() == [("encoder_offset", True), ("friction", True)]


def test_an_acknowledged_alarm_whose_cause_turns_out_worse_calls_again_under_a_name_that_the_robot_takes(cell):
    cell.take([ARM, *running(0, 1)])
    seen(cell, 1, 0.5, "collision", "high")
    seen(cell, 1, 0.5, "payload")
    (first,) = cell.alarms()
    assert first.bars_running, "the robot may have it on its list"
    cell.act(AcknowledgeAlarms((first.id,)))
    seen(cell, 1, 0.5, "encoder_offset", "high")
    (again,) = cell.alarms()
    assert again.id == first.id and again.bars_running and not set(again.robot_ids) & set(first.robot_ids)


def test_a_handover_lists_what_is_open_begins_a_shift_and_is_made_once(cell, home, until):
    cell.take([ARM, *running(0, 70), part(69), *running(70, 71, "stopped", Code.STOPPED_BY("Ana"), good_parts=1)])
    cell.log.alarms.from_robot(BLOW, 70)
    for _ in range(2):
        cell.act(HandOver("Bo", "Mind the cable", None))
    with pytest.raises(InputError, match="Ana has just handed over to Bo"):
        cell.act(HandOver("Cy", "", None), "Di")
    cell.take(running(71, 75, "stopped", Code.STOPPED_BY("Ana"), good_parts=1), batch=10).restart()
    (handover,) = cell.store.people
    assert (handover.who, handover.to, handover.note) == ("Ana", "Bo", "Mind the cable")
    assert (handover.counts.good, round(handover.counts.rate)) == (1, 51)
    assert [str(each).split(":")[0] for each in handover.open_items] == [
        "Not acknowledged",
        "Not running (stopped)",
        "Incidents that nobody has reviewed",
    ]
    assert (cell.log.counts.good, downtime(cell.log.counts)) == (0, {"stopped by an operator": (1, 4)})
    assert len({Recording(each).parts[0] for each in home.glob("recordings/*.mcap")}) == 2


def test_a_part_that_ends_as_the_shift_does_is_counted_in_one_shift(cell):
    cell.take([ARM, *running(0, 2), part(1.95)]).log.tick(0.2)
    cell.act(HandOver("Bo", "", None))
    cell.take([part(2), *running(2, 3)])
    assert (cell.store.handover.counts.good, cell.log.counts.good) == (1, 1)


def test_a_shift_that_nobody_hands_over_ends_by_itself(cell):
    cell.take([ARM, *running(0, 2), part(1)])
    cell.restart(replace(ARM, session="second", epoch=EPOCH + LONGEST_SHIFT)).take(running(1, 2))
    assert (cell.log.counts.good, round(cell.log.counts.start)) == (0, LONGEST_SHIFT + 1)


def test_reviews_and_what_ifs_stay_with_an_incident_that_goes_on(cell, twindeck):
    cell.take([ARM, *running(0, 2)])
    for _ in range(2):
        cell.act(AddNote(1.9, "It rattles", keep=True))
    (name,) = cell.store.incidents
    cell.act(ReviewIncident(name, Review("friction", "a cable")))
    cell.act(KeepWhatIf(name, WhatIf("v1", verbatim("it succeeds"))), "Bo")
    cell.restart().take(running(3, 4, "stopped"))
    (incident,) = cell.store.incidents.values()
    assert (incident.review, incident.what_ifs[0].who) == (Review("friction", "a cable", who="Ana"), "Bo")
    assert [each.kind for each in incident.triggers] == ["marked", "stop"] and len(cell.store.notes) == 1
    assert twindeck("incidents", "review", name, "--cause", "other").status == 0
    cell.actions.take_reviews()
    assert cell.store.incidents[name].verdict == "other"


def test_a_moment_that_is_marked_later_is_cut_from_the_recording(cell, until):
    cell.take([ARM, *running(0, 50)])
    until(lambda: cell.take(running(now := cell.log.now + 0.1, now + 0.1)).store.parts)
    cell.take(running(cell.log.now + 0.1, 150)).restart(asked=True).take(running(151, 152))
    cell.act(AddNote(40.0, "", keep=True))
    (cut,) = IncidentCutter(cell.store).update(cell.store, cell.log.now)
    cut.result()
    (incident,) = cell.store.incidents.values()
    kept = Recording(Catalogue().recording(incident))
    times = [each.time for each in kept if isinstance(each, Sample)]
    assert (round(times[0]), round(times[-1]), kept.warnings) == (10, 50, ())


@pytest.mark.parametrize("moment", [45.0, 55.0])
def test_a_moment_that_is_marked_a_little_later_has_its_whole_span_also_across_a_handover(cell, until, moment):
    cell.take([ARM, *running(0, 40)])
    until(lambda: cell.take(running(now := cell.log.now + 0.1, now + 0.1)).store.parts)
    cell.take(running(cell.log.now + 0.1, 50)).act(HandOver("Bo", "", None))
    until(lambda: len(cell.take(running(now := cell.log.now + 0.1, now + 0.1)).store.parts) == 2)
    cell.take(running(cell.log.now + 0.1, 70)).act(AddNote(moment, "", keep=True))
    writer = cell.take(running(70, 71)).live.writer
    until(lambda: writer.reached > 70)
    (cut,) = IncidentCutter(cell.store).update(cell.store, writer.reached)
    cut.result()
    (incident,) = cell.store.incidents.values()
    kept = Recording(Catalogue().recording(incident))
    times = [each.time for each in kept if isinstance(each, Sample)]
    assert (round(times[0]), round(times[-1]), len(times), kept.warnings) == (moment - 30, moment + 10, 400, ())


@pytest.mark.parametrize("described_apart", [False, True])
def test_an_incident_just_after_a_long_restart_of_the_robot_is_at_its_own_time(cell, described_apart):
    again = replace(ARM, session="second", epoch=EPOCH + 100)
    cell.take([ARM, *running(0, 5)])
    cell.take([again] * described_apart).take([*[again] * (not described_apart), *running(0, 5)])
    cell.take(running(5, 20, "stopped")).restart(asked=True)
    (incident,) = cell.store.incidents.values()
    source = LogSource(Catalogue().recording(incident), SourceOptions())
    frames = [each.end for each in work_through(source) if isinstance(each, Frames)]
    assert (round(next(source.pieces()).time[0]), round(incident.time)) == (100, 105) and frames[-1] > 115


def test_a_part_begins_in_the_logbook_where_it_does_on_a_disk_that_is_behind(cell, until, monkeypatch):
    cell.take([ARM, *running(0, 10)])
    until(lambda: cell.take(running(now := cell.log.now + 0.1, now + 0.1)).store.parts)
    stalled = threading.Event()
    monkeypatch.setattr(cell.live.writer._retention, "release", stalled.wait)
    cell.take(running(cell.log.now + 0.1, 50)).act(HandOver("Bo", "", None))
    cell.take(running(50, 51)).take(running(51, 100))
    stalled.set()
    until(lambda: len(cell.take([ARM]).store.parts) == 2)
    first, second = cell.store.parts.values()
    assert first.end == second.start == pytest.approx(50, abs=1)


def test_episodes_go_once_no_console_shows_them_and_no_monitor_recalls_them(cell, monkeypatch):
    monkeypatch.setattr(logbook, "FEWEST_EPISODES", 3)
    for hour in (*range(20), 100):
        cell.log.keep(EpisodeAt(3600.0 * hour, part(hour), {}))
        if hour == 19:
            assert [each.episode.number for each in cell.store.episodes] == list(range(6, 20))
    assert not cell.log.logbook.prunings
    cell.take([ARM]).restart(asked=True)
    assert [each.episode.number for each in cell.store.episodes] == [18, 19, 100]
