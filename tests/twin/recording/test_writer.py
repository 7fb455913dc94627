import errno
import itertools
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from twindeck.comms.messages import Asset, Decision, Description, Note, Percept, PolicyInfo, Sample, Status
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.store import Store
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recording import Recording
from twindeck.twin.monitor.live import LiveMonitor
from twindeck.twin.recording import retention, writer
from twindeck.twin.recording.writer import RecordingWriter
from twindeck.twin.settings import Settings
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import results_of, work_through

ARM = Description("first", "<b>Cell & 1", ("a",), 1.7e9)


def stored(updates):
    store = Store()
    for update in updates:
        store.apply(update)
    return store


class Live:
    """A monitor that is handed its messages."""

    def __init__(self):
        self.monitor = LiveMonitor(
            SimpleNamespace(stream=SimpleNamespace(lost=0, malformed=0, problem=""), close=int, has_monitor_here=bool)
        )
        self.store, self.now = Store(), 0.0

    def take(self, messages, batch=50):
        for start in range(0, len(messages), batch):
            self.now += 0.25
            for update in self.monitor.take(messages[start : start + batch], self.now):
                self.store.apply(update)
        return self


def samples(start, end):
    return [Sample(index / 100, [float(np.sin(index))]) for index in range(round(100 * start), round(100 * end))]


def parts(home):
    return sorted(home.glob("recordings/*.mcap"))


def test_a_replay_across_parts_gives_what_was_shown_live_whether_recalled_or_worked_out_again(
    recording, home, monkeypatch
):
    monkeypatch.setattr(retention, "PART_SECONDS", 0.15)
    live = Live().take(list(Recording(recording)))
    live.monitor.close()
    source, columns = LogSource(parts(home)[1], SourceOptions()), live.store.frames.columns
    assert len(parts(home)) > 2 and source.recalls
    for again in (stored(results_of(source)), stored(work_through(source))):
        np.testing.assert_equal(again.frames.between(columns), live.store.frames.between(columns))
        assert (again.episodes, again.statuses, again.health.warnings) == (live.store.episodes, live.store.statuses, ())
        assert [(each.cause, each.raised) for each in again.alarms.values()] == [
            ("payload", live.store.alarms[1].raised)
        ]
    (incident,) = Catalogue().incidents()
    kept = list(Recording(Catalogue().recording(incident)))
    assert (incident.cause, incident.policy, incident.diagnosis.estimate) == (
        "payload",
        "v2",
        pytest.approx(1, abs=0.1),
    )
    assert any(isinstance(each, Percept) and each.confidence < 0.9 for each in kept)
    assert {each.phase for each in kept if isinstance(each, Status) and each.wanted} >= {"running", "going home"}
    assert any(isinstance(each, Decision) for each in kept)


def test_a_robot_that_stays_silent_is_written_about_ever_less_often(recording):
    live = Live().take(list(itertools.islice(Recording(recording), 500)))
    polls = (live.monitor.take([], live.now + second) for second in range(1, 601))
    told = [each.estimate for updates in polls for each in updates if isinstance(each, Alarm)]
    live.monitor.close()
    assert len(told) < 200 and told[:3] == [3, 4, 5] and told[-1] > 585


def test_a_part_opens_alone_at_the_same_times_also_after_the_robot_restarted(home, monkeypatch, tmp_path):
    monkeypatch.setattr(retention, "PART_BYTES", 0)
    restarted = Description("second", ARM.name, ARM.joints, 1.7e9 + 100)
    Live().take([ARM, *samples(0, 2), restarted, *samples(0, 2)]).monitor.close()
    source = LogSource(shutil.copy(parts(home)[-2], tmp_path / "alone.mcap"), SourceOptions())
    recalled, again = stored(results_of(source)), stored(work_through(source))
    assert 101 < recalled.start < 102 and again.start == pytest.approx(recalled.start, abs=0.03)
    assert next(source.pieces()).time[0] == again.start and "not in this folder" in source.warnings[0]


def test_a_policy_that_is_larger_than_a_part_does_not_begin_one_after_another(home, monkeypatch):
    monkeypatch.setattr(retention, "PART_BYTES", 50_000)
    described = Description("large", ARM.name, ARM.joints, policies=(PolicyInfo("large", "a"),))
    written = RecordingWriter("large")
    for entries in [Asset("a", bytes(100_000)), described], *([each] for each in samples(0, 0.2)):
        written.write(entries)
    written.close()
    assert len(parts(home)) == 1 and not written.lost


def test_copies_of_a_large_policy_take_no_more_of_the_budget_than_the_stream_does(home, monkeypatch):
    monkeypatch.setattr(retention, "PART_BYTES", 1000)
    monkeypatch.setattr(retention, "LARGE_ASSET_BYTES", 10_000)
    monkeypatch.setattr(retention, "PART_SECONDS", 0)
    monkeypatch.setattr(writer, "FLUSH_SECONDS", -1)
    monkeypatch.setattr(retention, "budget_bytes", lambda: 150_000)
    described = Description("large", ARM.name, ARM.joints, policies=(PolicyInfo("large", "a"),))
    written = RecordingWriter("large")
    written.write([Asset("a", bytes(20_000)), described])
    for start in range(60):
        written.write(samples(start, start + 1))
    written.close()
    sizes = [each.stat().st_size for each in parts(home)]
    assert len(sizes) > 1 and min(sizes[:-1]) > 40_000 and sum(sizes[:-1]) + 40_000 <= 150_000


def test_an_incident_holds_the_half_minute_before_and_the_ten_seconds_after(twindeck, tmp_path, monkeypatch):
    modes = [
        Status(time, 0, mode, f"by {mode}", policy="v7")
        for time, mode in ((0, "policy"), (50, "teleop"), (55, "stopped"))
    ]
    messages = [ARM, modes[0], *samples(0, 50), modes[1], *samples(50, 55), modes[2], *samples(55, 120)]
    Live().take([*messages, Note(119.9, "", True), *samples(120, 125)]).monitor.close()
    marked, takeover = twindeck("incidents", "--json").json["incidents"]
    assert [each["kind"] for each in (*takeover["triggers"], *marked["triggers"])] == ["takeover", "stop", "marked"]
    times = [each.time for each in Recording(Catalogue().folder / f"{takeover['id']}.mcap") if isinstance(each, Sample)]
    assert 16 < times[0] <= 20 and 65 <= times[-1] < 66 and len(times) == round(100 * (times[-1] - times[0])) + 1
    assert takeover["automatic"] and takeover["verdict"] == "unknown"

    assert twindeck("incidents", "review", takeover["id"][:6], "--cause", "gremlins").failed_with("collision")
    assert (
        twindeck("incidents", "review", takeover["id"][:6], "--cause", "Part moved", "--note", "<script>x").status == 0
    )
    assert twindeck("incidents", "--cause", "part_moved", "--policy", "v7", "--json").json["causes"] == {
        "part_moved": 1
    }
    assert twindeck("incidents", "--policy", "v1", "--json").json["incidents"] == []
    assert twindeck("incidents", "export", takeover["id"], tmp_path / "one.mcap").status == 0
    assert twindeck("incidents", "export", takeover["id"], tmp_path / "one.mcap").failed_with("already exists")

    monkeypatch.setenv("TWINDECK_HOME", str(tmp_path / "another computer"))
    there = stored(results_of(LogSource(tmp_path / "one.mcap", SourceOptions())))
    assert there.incidents[takeover["id"]].review.note == "<script>x" and there.status_at(49).mode == "policy"
    assert twindeck("report", tmp_path / "one.mcap", tmp_path / "shift.html").status == 0
    page = (tmp_path / "shift.html").read_text()
    assert (
        "&lt;script&gt;x" in page and "&lt;b&gt;Cell &amp; 1" in page and "part moved (corrected from unknown)" in page
    )
    assert not any(word in page for word in ("<script", "src=", "href=", "http:", "https:"))


def test_a_log_gives_up_its_incidents_and_a_report_offline(twindeck, recording, tmp_path):
    (found,) = twindeck("incidents", "save", recording, "--json").json["incidents"]
    (marked,) = twindeck("incidents", "save", recording, "--at", 1, "--json").json["incidents"]
    assert (found["verdict"], marked["verdict"]) == ("payload", "unknown")
    assert twindeck("info", marked["path"], "--json").json["duration"] == pytest.approx(11, abs=0.002)
    assert [each["cause"] for each in twindeck("check", found["path"], "--json").json["alarms"]] == ["payload"]
    assert twindeck("incidents", "save", recording, "--at", 99).failed_with("lasts only 16.0 s")
    assert twindeck("report", recording, tmp_path / "shift.html").status == 0
    page = (tmp_path / "shift.html").read_text()
    assert "4 of 4 (100%)" in page and "payload (automatic)" in page and "<polyline" in page


def test_the_budget_takes_the_oldest_parts_and_nothing_else(home, monkeypatch, twindeck):
    monkeypatch.setattr(retention, "PART_BYTES", 0)
    first = Live().take([ARM, *samples(0, 2), Note(1.0, "", True), *samples(2, 3)])
    first.monitor.close()
    old = parts(home)
    theirs = [old[0].with_name("0000 my own.mcap"), old[1], old[2].with_name("renamed.mcap")]
    shutil.copy(old[0], theirs[0])
    old[1].write_bytes(b"someone saved this over it")
    old[2].rename(theirs[2])
    other, writing = (another := retention.Retention("other")).next_part({})
    writing.flush()
    os.utime(other, (0, 0))
    budget = (15_000 + sum(each.stat().st_size for each in home.glob("incidents/*"))) / 0.95  # the rest is spare
    assert twindeck("storage", "--budget", budget / 1e9, "--json").json["budget"] == Settings.read().budget
    Live().take([ARM, *samples(0, 10)]).monitor.close()
    left = parts(home)
    assert {*theirs, other} <= set(left) and not {old[0], *old[3:]} & set(left)
    assert 5000 < sum(each.stat().st_size for each in retention.recorded()) < 2.2e4
    assert len(list(home.glob("incidents/*.mcap"))) == 1
    writing.close()
    another.release()


def test_a_full_disk_is_an_alarm_and_recording_resumes_with_the_incident(home, monkeypatch, until):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.05)
    live, clock = Live().take([ARM, *samples(0, 1)]), iter(np.arange(1, 1000, 0.02))

    def after_more():
        live.take(samples(now := next(clock), now + 0.02))
        return live.store.alarms.get(-1)

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", refuse)
        assert "No space left" in until(after_more).what and live.store.alarms[-1].cause == "storage"
        live.take([Note(live.store.end, "", True)])
    until(lambda: after_more().cleared)
    live.monitor.close()
    assert LogSource(parts(home)[0], SourceOptions()).table().time[-1] == pytest.approx(live.store.end, abs=0.03)
    assert Catalogue().recording(Catalogue().incidents()[0]).exists()
