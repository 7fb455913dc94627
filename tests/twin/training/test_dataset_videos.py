import json

import av
import numpy as np
import polars as pl
import pytest
from PIL import Image

from twindeck.comms.messages import Description, EpisodeEnded, EpisodeStarted, Picture, Sample, Status
from twindeck.twin.cameras.jpeg import jpeg_of
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.training import dataset_videos

KEY = "observation.images.top"


def record(log, episodes=2, blind=(), camera="top", plain=False, damaged=False, lost=None):
    """Episodes of 2 s. The first joint and a picture's red tell the time, and each picture comes 60 ms late."""
    recorder = Recorder(log)
    recorder.write(Description("one", "Gantry", ("x",)))
    if not plain:
        recorder.write(Status(0, 0, "policy"))
    for step in range(100 * episodes + 10):
        time = step / 50
        if step % 100 == 0 and step:
            recorder.write(EpisodeEnded(time, step // 100, "a", 2.0, {"done": True}))
        if step % 100 == 0:
            recorder.write(EpisodeStarted(time, step // 100 + 1, "a", ""))
        recorder.write(Sample(time, [time], [] if plain else [0.0], [0.0], [np.nan if step == lost else time]))
        if camera and step % 5 == 3 and not (step // 100 in blind and step % 100 > 30):
            picture = Image.new("RGB", (65, 49), (40 + 8 * (step // 5 % 24), 100, 30))
            recorder.write(Picture((step - 3) / 50, camera, jpeg_of(picture, 95)[: 200 if damaged else None]))
    recorder.close()
    return log


def reds(path):
    with av.open(str(path)) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24")[..., 0].mean()) for frame in video.decode(video=0)]


@pytest.mark.parametrize("seconds_in_a_file", [600, 3])
def test_each_row_has_the_newest_picture_that_was_taken_by_then(twindeck, tmp_path, monkeypatch, seconds_in_a_file):
    monkeypatch.setattr(dataset_videos, "_FILE_SECONDS", seconds_in_a_file)
    out = tmp_path / "set"
    assert "Wrote 2 episodes" in twindeck("dataset", record(tmp_path / "a.mcap"), "--out", out).out
    info, statistics = (json.loads((out / f"meta/{name}.json").read_text()) for name in ("info", "stats"))
    rows = pl.read_parquet(out / "data/chunk-000/file-000.parquet")
    shown = []
    for episode in pl.read_parquet(out / "meta/episodes/chunk-000/file-000.parquet").iter_rows(named=True):
        chunk, file, start, end = (value for name, value in episode.items() if KEY in name)
        frames = reds(out / info["video_path"].format(video_key=KEY, chunk_index=chunk, file_index=file))
        own = [(time - start, red) for time, red in frames if start <= time < end]
        assert [time for time, _ in own] == pytest.approx(np.arange(100) / 50, abs=1e-6)
        shown += [red for _, red in own]
    expected = 40 + 8 * (np.floor(10 * rows["observation.state"].arr.get(0).to_numpy() + 1e-3) % 24)
    assert shown == pytest.approx(expected, abs=3.5) and file == (seconds_in_a_file == 3)
    assert (info["features"][KEY]["dtype"], info["features"][KEY]["shape"]) == ("video", [48, 64, 3])
    assert np.array(statistics[KEY]["mean"]) * 255 == pytest.approx(
        np.reshape([expected.mean(), 100, 30], (3, 1, 1)), abs=1.5
    )
    for name, value in ("std", expected.std()), ("min", 40), ("max", 224), ("q50", np.median(expected)):
        assert statistics[KEY][name][0][0][0] * 255 == pytest.approx(value, abs=4)
    assert twindeck("info", out, "--json").json["warnings"] == []


def test_an_episode_in_which_a_camera_stops_is_left_out_and_told(twindeck, tmp_path):
    log = record(tmp_path / "a.mcap", 3, blind=[1])
    told = twindeck("dataset", log, "--out", tmp_path / "set", "--fps", 10, "--size", "32 X 16").out
    assert "Wrote 2 episodes" in told and "Left out 1" in told
    assert json.loads((tmp_path / "set/meta/info.json").read_text())["features"][KEY]["shape"] == [16, 32, 3]
    assert len(reds(tmp_path / f"set/videos/{KEY}/chunk-000/file-000.mp4")) == 40
    assert "Wrote 3 episodes" in twindeck("dataset", log, "--out", tmp_path / "all", "--no-videos").out
    assert not (tmp_path / "all/videos").exists()


def test_a_plain_stream_needs_neither_a_status_nor_velocities(twindeck, tmp_path):
    log = record(tmp_path / "a.mcap", plain=True)
    assert "Wrote 2 episodes" in twindeck("dataset", log, "--out", tmp_path / "set").out
    assert not pl.read_parquet(tmp_path / "set/data/chunk-000/file-000.parquet")["intervention"].any()
    assert twindeck("dataset", log, "--out", tmp_path / "fast", "--fps", 100).failed_with("100 samples a second")


def test_an_episode_with_a_command_that_was_not_measured_is_left_out(twindeck, tmp_path):
    assert "Wrote 1 episode" in twindeck("dataset", record(tmp_path / "a.mcap", lost=50), "--out", tmp_path / "set").out


def test_what_cannot_become_a_video_is_refused_and_leaves_nothing(twindeck, tmp_path):
    seen, unseen = record(tmp_path / "a.mcap", 1), record(tmp_path / "b.mcap", 1, camera="")
    for arguments, cause in [
        ([seen, unseen], "are top, and those of"),
        ([seen, "--size", "33x16"], "two even numbers"),
        ([record(tmp_path / "c.mcap", 1, blind=[0])], "has no pictures of a part of each episode"),
        ([record(tmp_path / "d.mcap", 1, camera="../up")], "cannot name a folder"),
        ([record(tmp_path / "e.mcap", 1, damaged=True)], "the picture of top at 0.00 s is damaged"),
    ]:
        assert twindeck("dataset", *arguments, "--out", tmp_path / "set").failed_with(cause)
    assert not list(tmp_path.glob("*set*"))
