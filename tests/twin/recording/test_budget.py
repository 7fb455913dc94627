import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from twindeck.comms.messages import Description, EpisodeEnded, Picture, Sample
from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.timeseries import CHUNK
from twindeck.twin.history.updates import EpisodeAt, Frames, Layout, PictureAt
from twindeck.twin.recording import retention, writer
from twindeck.twin.recording.writer import RecordingWriter
from twindeck.twin.settings import Settings
from twindeck.twin.storage import scratch_folder

ARM = Description("run", "Arm", ("a",))
HOUR = 3600


def watching(store, start, end, rate=50, picture=b""):
    if store.layout is None:
        store.apply(Layout(ARM, "", ("a",), ("time", "a.position"), None))
    for first in np.arange(start, end, CHUNK / rate):
        times = first + np.arange(CHUNK) / rate
        store.apply(Frames.of(times, times[None]))
        store.apply(EpisodeAt(first, EpisodeEnded(first, 1, "v1", 1.0, {"done": True}), {}))
        if picture:
            store.apply(PictureAt(first, Picture(first, "front", picture)))
    return store


def temporary_bytes():
    """Also of files without a name."""
    links = (f"/proc/self/fd/{number}" for number in range(psutil.Process().num_fds() + 100))
    own = (path for path in map(Path, links) if path.resolve().parent == scratch_folder())
    return sum(path.stat().st_size for path in own)


def recording(parts, size):
    kept = retention.Retention("Arm")
    for _ in range(parts):
        path, recorder = kept.next_part({})
        recorder.close()
        with path.open("rb+") as file:
            file.truncate(size)
    kept.release()
    return kept


def recorded_bytes():
    return sum(each.stat().st_size for each in retention.recorded())


def test_live_views_keep_to_a_fifth_of_the_budget_together_and_the_recordings_leave_them_that():
    Settings(budget=0.005).write()
    stores = [CellStore(), CellStore()]
    for hour in range(3):
        for store in stores:
            watching(store, store.end + 0.02 if hour else 0, (hour + 1) * HOUR, picture=bytes(5000))
    assert 0.8e6 < temporary_bytes() <= 1e6
    for store in stores:
        times, (values,) = store.frames.between(["a.position"])
        assert len(times) == len(store.frames) and np.array_equal(times.astype("f4"), values), "what is left is whole"
        assert store.episodes[0].time == 0 < store.frames.start, "the timeline still has the shift"
    recording(40, 200_000)
    assert recorded_bytes() + 1.25e6 + temporary_bytes() < 5e6

    Settings(budget=0.001).write()
    for store in stores:
        watching(store, store.end + 0.02, store.end + HOUR, picture=bytes(5000))
    assert temporary_bytes() <= 0.2e6


def test_a_slow_stream_is_kept_for_thirteen_hours_like_any_other():
    store = watching(CellStore(), 0, 40 * HOUR, rate=5)
    assert store.end - store.frames.start == pytest.approx(13.25 * HOUR, abs=0.25 * HOUR)
    assert store.end - store.episodes[0].time == pytest.approx(13.25 * HOUR, abs=0.25 * HOUR)


def test_the_files_of_a_window_that_was_killed_are_cleared_away():
    code = "from twindeck.twin.history.spill import *; (file := spill_file(live=True)).write(b'rows'); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(list(scratch_folder().iterdir())) == 1
    retention.keep_to_budget()
    assert not list(scratch_folder().iterdir())


@pytest.mark.parametrize(("incidents", "counted"), [(4e6, 4e6), (30e6, 5e6)])
def test_recordings_make_room_for_incidents_up_to_half_of_the_budget(home, incidents, counted):
    Settings(budget=0.01).write()
    (home / "incidents").mkdir()
    (incident := home / "incidents" / "0123456789ab.mcap").write_bytes(b"")
    with incident.open("rb+") as file:
        file.truncate(int(incidents))
    kept = recording(30, 300_000)
    assert 6.5e6 < recorded_bytes() + counted < 7.5e6, "a quarter is for the part that is being written"
    assert incident.exists() and ("move incidents out" in str(kept.warning)) == (incidents > counted)


def test_room_is_made_while_a_part_grows(home, monkeypatch, until):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", -1)
    Settings(budget=0.01).write()
    recording(20, 300_000)
    written = RecordingWriter("Arm")
    written.write([ARM, Sample(0.0, [0.0])])
    until(lambda: written.samples)
    (home / "incidents").mkdir()
    (home / "incidents" / "0123456789ab.mcap").write_bytes(bytes(4_000_000))
    written.write([Picture(0.1, "front", np.random.default_rng(0).bytes(200_000)), Sample(0.1, [0.0])])
    written.close()
    assert recorded_bytes() < 3.5e6


def test_a_part_lasts_ten_minutes_of_the_stream_and_the_writer_tells_how_far_it_has_come(home, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", -1)
    written = RecordingWriter("Arm")
    written.write([ARM])
    for moment in range(0, 2000, 250):
        written.write([Sample(moment, [0.0]), Frames.of(np.array([moment]), np.zeros((1, 1)))])
    written.close()
    assert len(retention.recorded()) == 3 and written.reached == 1750
