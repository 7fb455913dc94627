"""The texts here are as release 0.1.0 wrote them."""

from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms.events import Code
from twindeck.comms.messages import Description, Sample, Status, StatusEvents
from twindeck.comms.phrases import Phrase
from twindeck.twin.alarms.alarm import Alarm, Consequence
from twindeck.twin.history.migration import typed_alarm, typed_incident, typed_status
from twindeck.twin.history.updates import Incident, Trigger
from twindeck.twin.incidents.catalogue import Catalogue, what_happened
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import work_through

RELEASED = Path(__file__).parents[2] / "formats/1/home"


def incidents_after(tmp_path, status):
    recorder = Recorder(tmp_path / "a.mcap", {})
    for message in (
        Description("s", "arm", ("a",)),
        Sample(0.0, [0.0]),
        Status(0.0, 0.0, "teleop"),
        status,
        Sample(2.0, [0.0]),
    ):
        recorder.write(message)
    recorder.close()
    return [
        each for each in work_through(LogSource(tmp_path / "a.mcap", SourceOptions())) if isinstance(each, Incident)
    ]


@pytest.mark.parametrize(
    ("reason", "event", "count"),
    [
        ("ana gave up control", None, 0),
        ("the link to the operator was lost", None, 1),
        ("ana let go", Code.GAVE_UP_CONTROL("ana"), 0),
        ("the policy raised OSError: it gave up control", Code.POLICY_RAISED("OSError", "it gave up control"), 1),
    ],
)
def test_giving_up_control_is_no_incident_by_its_code_or_else_by_its_old_english(tmp_path, reason, event, count):
    assert len(incidents_after(tmp_path, Status(1.0, 1.0, "hold", reason, events=StatusEvents(event)))) == count


@pytest.mark.parametrize(
    ("release", "code"),
    [
        ("v3 has passed its probation: 10 of 10 succeeded", Code.PROBATION_PASSED),
        ("v3 failed its probation (0 of 3 succeeded), so the robot went back to v2", Code.PROBATION_ROLLED_BACK),
    ],
)
def test_an_old_status_gets_the_codes_that_the_window_decides_on(release, code):
    limiting = (
        "slowed near a singularity",
        "held back by the keep-out zone door",
        "held back by the edge of the workspace",
    )
    events = typed_status(Status(0.0, 0.0, "policy", limiting=limiting, release=release)).events
    assert (events.release.code, str(events.release)) == (code, release)
    assert events.limiting[1:] == (Code.NEAR_KEEP_OUT_ZONE("door"), Code.NEAR_WORKSPACE_EDGE())


@pytest.mark.parametrize(
    ("cause", "joint", "size", "what", "arguments"),
    [
        ("payload", None, 0.98, "Payload is 0.98 kg heavier than expected", ("0.98",)),
        ("friction", "j2", 1.3, "Friction in j2 has crept to 30% higher than calibrated", ("j2", "30%")),
        ("policy_regression", None, 40.0, "Policy v3 succeeds in only 40% of picks", ("v3", "40%")),
        (
            "unknown",
            "j2",
            4.0,
            "Joint error at j2 is 4.00 °, past its limit of 1.00 °,",
            (Phrase("Joint error"), "j2", "4.00 °", "1.00 °"),
        ),
        ("payload", None, 5.0, "Words that its size does not give", ()),
    ],
)
def test_an_old_alarm_gets_its_phrase_and_keeps_its_english(cause, joint, size, what, arguments):
    later = Consequence(2.0, "task", "Success rate is 50 %, past its limit of 90 %")
    old = Alarm(1, 0.0, 0.0, cause, "high", "physical", "lag", what, "Roll back.", joint, size, consequences=(later,))
    alarm = typed_alarm(old, "v3")
    assert (alarm.what, alarm.headline.arguments) == (what, arguments)
    assert alarm.text("03:12") == f"{what} since 03:12. Roll back.".replace("picks", "episodes")
    assert alarm.consequences[0].words.arguments == (Phrase("Success rate"), "50 %", "90 %")


@given(
    st.sampled_from(["failure", "stop", "hold", "marked"]),
    st.lists(st.sampled_from(["episode 3 missed: ", "in goal", ", ", "stopped by ", "%1", "ana", " gave up control"])),
)
def test_an_old_incident_reads_as_it_did(kind, pieces):
    text = "".join(pieces).strip()
    incident = typed_incident(Incident("0" * 12, "arm", None, 0.0, 1.0, (Trigger(0.0, kind, text),)))
    assert str(what_happened(incident)) == f"{text[:1].upper()}{text[1:]} ({kind})"


def test_the_released_incident_is_typed_from_its_summary_and_from_its_recording(monkeypatch):
    monkeypatch.setenv("TWINDECK_HOME", str(RELEASED))
    stored = msgspec.json.decode((RELEASED / "incidents/8aea0f7ad9bd.json").read_bytes(), type=Incident)
    (listed,) = Catalogue().incidents()
    results = LogSource(RELEASED / "incidents/8aea0f7ad9bd.mcap", SourceOptions()).results()
    recorded = [each for each in results if isinstance(each, Incident)][-1]
    assert stored.diagnosis.phrases is None
    for incident in (listed, recorded):
        assert incident.diagnosis.headline.arguments and str(incident.diagnosis.headline) == stored.diagnosis.what
