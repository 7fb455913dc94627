"""What is damaged is named, rebuilt where it can be, and never written over unkept."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms.messages import Description, Note, Sample
from twindeck.twin.history.updates import Frames, Incident, Trigger
from twindeck.twin.logs.recording import Recording
from twindeck.twin.recording import retention
from twindeck.twin.recording.writer import RecordingWriter
from twindeck.twin.settings import Recent, Settings
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.replay_notes import add_note

ID = "0123456789ab"
INCIDENT = Incident(ID, "arm", 1.7e9, 0.0, 15.0, (Trigger(5.0, "marked", "marked"),))


def record(seconds=16, incident=True):

    writer = RecordingWriter("arm")
    writer.write([Description("first", "arm", ("a",), 1.7e9)])
    for second in range(seconds):
        samples = [Sample(second + index / 20, [float(index)]) for index in range(20)]
        frames = Frames.of(np.array([second + 0.95]), np.zeros((1, 1)))
        writer.write([*samples, frames, *[INCIDENT] * (incident and second == 5)])
    writer.close()
    return writer


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def test_an_incident_that_ends_early_says_so_also_in_its_export(twindeck, tmp_path):
    record(seconds=8)
    assert "cut short: its last 7 s" in twindeck("incidents", "export", ID, tmp_path / "a.mcap").out
    assert "cut short" in twindeck("info", tmp_path / "a.mcap", "--json").json["warnings"][0]
    assert twindeck("incidents", "export", ID, tmp_path / "a.mcap", "--overwrite").out.count("Warning") == 1


@pytest.mark.parametrize("share", [0.0, 0.6])
def test_a_damaged_incident_is_named_and_only_a_better_copy_replaces_it(twindeck, home, tmp_path, share):
    record()
    kept, good = home / "incidents" / f"{ID}.mcap", tmp_path / "good.mcap"
    assert twindeck("incidents", "export", ID, good).out == f"Wrote {good}\n"
    assert twindeck("incidents", "export", ID, kept, "--overwrite").failed_with("would replace an incident")
    cut(kept, share)
    assert f"incident {ID} is cut short or damaged" in twindeck("incidents").out
    exported = twindeck("incidents", "export", ID, tmp_path / "bad.mcap")
    assert "was not closed" in exported.out if share else exported.failed_with("is damaged")
    assert "was replaced from" in twindeck("incidents", "save", good).out
    assert "Warning" not in twindeck("incidents").out + twindeck("incidents", "export", ID, tmp_path / "b.mcap").out
    if share:
        cut(kept, 0.99)
        before = kept.read_bytes()
        assert "was replaced" not in twindeck("incidents", "save", tmp_path / "bad.mcap").out
        assert kept.read_bytes() == before


def test_a_damaged_summary_is_rebuilt_from_the_recording_or_named(twindeck, home):
    record()
    (before,) = twindeck("incidents", "--json").json["incidents"]
    cut(summary := home / "incidents" / f"{ID}.json", 0.5)
    damaged, listed = summary.read_bytes(), twindeck("incidents", "--json").json
    assert listed["incidents"] == [before] and "was rebuilt" in listed["warnings"][0]
    assert twindeck("incidents", "--json").json["warnings"] == []
    assert Path(f"{summary}.damaged").read_bytes() == damaged
    for path in (summary, summary.with_suffix(".mcap")):
        cut(path, 0.01)
    assert f"incident {ID} is damaged, and cannot be rebuilt" in twindeck("incidents").out
    assert twindeck("incidents", "review", ID[:4], "--note", "x").failed_with("is damaged")


def test_a_damaged_review_is_named_and_a_good_copy_mends_it(twindeck, home, tmp_path):
    record()
    twindeck("incidents", "review", ID, "--cause", "friction", "--note", "the cable snags")
    twindeck("incidents", "export", ID, tmp_path / "good.mcap")
    cut(home / "incidents" / f"{ID}.review.json", 0.6)
    listed = twindeck("incidents", "--json").json
    assert listed["incidents"][0]["verdict"] == "friction" and "review of incident" in listed["warnings"][0]
    assert "is damaged" in twindeck("incidents", "export", ID, tmp_path / "bad.mcap").out
    assert "was replaced by the review" in twindeck("incidents", "save", tmp_path / "good.mcap").out
    listed = twindeck("incidents", "--json").json
    assert (listed["incidents"][0]["review"]["note"], listed["warnings"]) == ("the cable snags", [])


def test_a_note_that_is_too_long_is_refused_and_the_old_one_stays(twindeck):
    record()
    assert twindeck("incidents", "review", ID, "--note", "é" * 1000).status == 0
    assert twindeck("incidents", "review", ID, "--note", "x" * 1001).failed_with("1,001 characters")
    assert twindeck("incidents", "--json").json["incidents"][0]["review"]["note"] == "é" * 1000


def test_damaged_notes_stop_nothing_and_the_whole_ones_are_kept(twindeck, home, tmp_path):
    log = record(2).path
    identity, notes = LogSource(log, SourceOptions()).identity, [Note(1.0, text) for text in ("one", "two", "three")]
    for note in notes[:2]:
        add_note(identity, note)
    cut(path := next(home.glob("notes/*.json")), 0.7)
    assert "only 1 of the notes" in twindeck("export", log, tmp_path / "a.mcap").out
    add_note(identity, notes[2])
    assert twindeck("export", log, tmp_path / "b.mcap", "--json").json["warnings"] == []
    assert [each for each in Recording(tmp_path / "b.mcap") if isinstance(each, Note)] == notes[::2]
    assert Path(f"{path}.damaged").exists()


@pytest.mark.parametrize("text", ["", "\0\0\0", '{"format": 1, "budget": 5', '{"budgte": 500}', '{"format": 2}'])
def test_damaged_settings_stop_no_recording_and_cost_none(twindeck, home, text):
    old = record(2, incident=False).path
    with old.open("rb+") as file:
        file.truncate(30 * 10**9)  # sparse, and past the default budget
    (home / "settings.json").write_text(text)
    writer = record(2, incident=False)
    assert not writer.problem and old.exists() and "no recording is deleted" in str(writer.warning)
    Settings.read().with_recent(Recent("a.csv")).write()
    assert (home / "settings.json.damaged").read_text() == text
    retention.keep_to_budget()
    assert old.exists() and "no recording is deleted" in twindeck("storage").out
    assert "Warning" not in twindeck("storage", "--budget", 20).out
    retention.keep_to_budget()
    assert not old.exists()


@given(st.integers(0, 200))
def test_settings_that_are_cut_anywhere_give_the_users_budget_or_none(home, size):
    shutil.rmtree(home, ignore_errors=True)
    Settings(budget=512.5, theme="light").write()
    whole = (path := home / "settings.json").read_bytes()
    path.write_bytes(whole[:size])
    assert Settings.read().budget == (json.loads(whole)["budget"] if b"512.5," in whole[:size] else None)
    assert Settings.read().theme == ("light" if b'"light"' in whole[:size] else "dark")
