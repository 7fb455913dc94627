"""Many excerpts from one pass over a log are those that each would be alone."""

import numpy as np
import pytest

from twindeck.comms.messages import Asset, Description, Note, Picture, Sample
from twindeck.twin.errors import InputError
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.updates import Incident, Trigger
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.logs.recording import Recording
from twindeck.twin.sources.excerpts import Excerpt, drafts_of
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

SPANS = [(0.0, 4.0), (2.0, 7.03), (2.0, 3.0), (7.03, 9.0), (8.5, 16.0), (13.0, 14.0), (17.0, 99.0)]
POSE = FrameLink("/tf", "camera", "base").columns


def incident(number, start, end):
    return Incident(f"{number:012x}", "arm", 1.7e9, start, end, (Trigger(start, "marked", "marked"),))


@pytest.fixture
def shift(tmp_path):
    """The robot restarts after 10 s, and its second run is at 13 s of the timeline."""
    recorder = Recorder(path := tmp_path / "shift.mcap", {"results": ""})
    for first in (0.5, 1.5, 11.0):
        recorder.attach(Signals(np.array([first, first + 0.2]), dict.fromkeys(POSE, np.array([first, -first]))))
    for session, epoch in ("first", 1.7e9), ("second", 1.7e9 + 13):
        recorded_stream.write(recorder, [Description(session, "arm", ("a",), epoch)])
        for index in range(100):
            time = index / 10
            entries = [Sample(time, [time], command=[-time]), Picture(time, "front", bytes([index]))]
            if index % 30 == 0:
                entries += [Note(time, f"at {index}"), incident(99, time, time + 1), Asset(f"{index:064x}", b"x")]
            recorded_stream.write(recorder, entries)
    recorder.close()
    return path


def cut(log, folder, spans):
    folder.mkdir(exist_ok=True)
    excerpts = [Excerpt(folder / f"{start}-{end}.mcap", start, end, incident(1, start, end)) for start, end in spans]
    for draft in drafts_of(LogSource(log, SourceOptions()), excerpts):
        draft.keep()
    return [each.path for each in excerpts]


def contents(path):
    recording = Recording(path)
    entries = [each for each in recorded_stream.unpacked(recording.between(0, 99)) if not isinstance(each, Asset)]
    times = np.concatenate([each.time for each in recording.pieces()]).round(6).tolist()
    others = {}
    for signals in recording.attached():
        for name, values in signals.values.items():
            others |= {(name, time): value for time, value in zip(signals.time.tolist(), values.tolist(), strict=True)}
    return times, entries, others, recording.warnings


def test_copied_or_decoded_and_together_or_alone_the_excerpts_are_the_same(shift, tmp_path, monkeypatch):
    copied = [contents(each) for each in cut(shift, tmp_path / "copied", SPANS)]
    for (start, end), (times, entries, others, _) in zip(SPANS, copied, strict=True):
        assert times == [each / 10 for each in (*range(100), *range(130, 230)) if start <= each / 10 <= end]
        assert [each.id for each in entries if isinstance(each, Incident)] == [incident(1, start, end).id]
        assert not start or others[POSE[0], start] == (-1.5 if start < 11 else -11.0)
    monkeypatch.setattr(LogSource, "as_stored", None)
    assert [contents(each) for each in cut(shift, tmp_path / "decoded", SPANS)] == copied
    assert [contents(*cut(shift, tmp_path / "alone", [span])) for span in SPANS] == copied


def test_the_excerpts_of_a_table_have_its_other_columns(tmp_path):
    rows = "".join(f"{index / 10},{index / 1000},{index}\n" for index in range(200))
    (table := tmp_path / "log.csv").write_text(f"time,elbow_position,pressure\n{rows}")
    together = [contents(each) for each in cut(table, tmp_path / "together", SPANS)]
    assert together == [contents(*cut(table, tmp_path / "alone", [span])) for span in SPANS]
    assert list(together[2][2].values()) == list(range(20, 31))


def test_the_log_is_read_no_more_often_for_many_than_for_one(shift, tmp_path, monkeypatch):
    passes = []
    batches = Recording.batches
    monkeypatch.setattr(Recording, "batches", lambda recording: passes.append(1) or batches(recording))
    cut(shift, tmp_path / "one", SPANS[:1])
    for_one = len(passes)
    cut(shift, tmp_path / "many", SPANS)
    assert len(passes) == 2 * for_one


def test_one_without_samples_is_refused_once_the_others_are_kept_and_no_draft_is_left(shift, tmp_path):
    with pytest.raises(InputError, match="has no samples at that time"):
        cut(shift, tmp_path / "out", [(1.0, 2.0), (10.5, 11.0), (14.0, 15.0), (50.0, 60.0)])
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["1.0-2.0.mcap", "14.0-15.0.mcap"]
