import re

from two_arm_cell import monitored

from twindeck.comms.events import Code
from twindeck.comms.messages import EpisodeEnded, Sample, Status, StatusEvents
from twindeck.comms.phrases import Phrase
from twindeck.twin.history.shift_records import Counts, Handover
from twindeck.twin.history.updates import Trigger
from twindeck.twin.incidents.incident_detector import new_incident
from twindeck.twin.incidents.report import shift_report
from twindeck.twin.storage import mark_recorded


def test_the_report_has_parts_rate_downtime_and_the_handover(demo):
    stop = Code.STOPPED_BY("Ana")
    rest = demo.arm.rest.tolist()
    messages = [Status(0, 0, "policy"), Sample(0.0, rest), Sample(0.03, rest)]
    messages += [EpisodeEnded(at, at, "v2", 1.0, {"in_goal": at != 3}) for at in range(1, 8)]
    messages += [
        Status(90, 90, "stopped", str(stop), events=StatusEvents(stop)),
        Sample(119.97, rest),
        Sample(120.0, rest),
    ]
    store = monitored(demo, messages)
    store.apply(Handover(0.0, "Bo", "Ana", "<b>mind</b> the bin", (Phrase("Speed is low"),), Counts(0, 0)))
    earlier = new_incident(store.layout, None, Trigger.of(-60.0, "marked", Phrase("Last shift's trouble")))
    page = shift_report(store, [earlier])
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert "Good parts 6 Bad parts 1 Good parts an hour 180 Target 900 · 20% reached" in text
    assert "stopped by an operator 1, 30 s in all" in text
    assert "Bo handed over to Ana" in text and "Speed is low" in text and "&lt;b&gt;mind" in page
    assert "trouble" not in text


def test_a_recording_is_called_unclosed_only_once_nobody_is_writing_it(recording, twindeck, tmp_path):
    growing = tmp_path / "shift.mcap"
    growing.write_bytes(recording.read_bytes()[: recording.stat().st_size * 3 // 4])
    with growing.open("ab") as file:
        mark_recorded(file)
        assert "not closed" not in twindeck("report", growing, tmp_path / "during.html").out
    assert "not closed" in twindeck("report", growing, tmp_path / "after.html").out
    assert "not closed" not in (tmp_path / "during.html").read_text(encoding="utf-8")
