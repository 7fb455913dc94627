import json

import av
import numpy as np
import polars as pl
import pytest

from twindeck.console.model.video_decoder import VideoDecoder
from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
TICKS = np.cumsum(np.arange(60) % 5)[:, None] + np.array([100, 200, 300, 400, 500, 0])


def film(path, greys):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate=30, options={"crf": "0"}, width=64, height=48)
        for grey in greys:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), grey, np.uint8))))
        file.mux(stream.encode())


def dataset(root, state, version=3, action=None):
    """Two episodes of 30 frames, whose video gets brighter by four in each frame."""
    camera, vector = "observation.images.top", {"dtype": "float32", "names": [f"{name}.pos" for name in JOINTS]}
    features = {"observation.state": vector, "action": vector, camera: {"dtype": "video"}}
    frames = pl.DataFrame({
        "observation.state": state.astype("f4"),
        "action": (state if action is None else action).astype("f4"),
        "timestamp": (np.arange(60) % 30 / 30).astype("f4"),
        "episode_index": np.arange(60) // 30,
        "next.success": np.arange(60) == 29,
    })  # fmt: skip
    listing = [{"episode_index": index, "tasks": [f"task {index}"]} for index in (0, 1)]
    for folder in ("data/chunk-000", "meta/episodes/chunk-000"):
        (root / folder).mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps({"fps": 30, "features": features, "total_episodes": 2}))
    if version == 3:
        frames.write_parquet(root / "data/chunk-000/file-000.parquet")
        where = {f"videos/{camera}/chunk_index": 0, f"videos/{camera}/file_index": 0}
        rows = [each | where | {f"videos/{camera}/from_timestamp": float(each["episode_index"])} for each in listing]
        pl.DataFrame(rows).write_parquet(root / "meta/episodes/chunk-000/file-000.parquet")
        film(root / f"videos/{camera}/chunk-000/file-000.mp4", 4 * np.arange(60))
    else:
        (root / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, listing)))
        for index in (0, 1):
            frames[30 * index : 30 * index + 30].write_parquet(root / f"data/chunk-000/episode_{index:06d}.parquet")
            film(root / f"videos/chunk-000/{camera}/episode_{index:06d}.mp4", 4 * np.arange(30) + 120 * index)
    return root


@pytest.mark.parametrize("version", [2, 3])
def test_episodes_outcomes_and_videos_are_in_step(tmp_path, until, version):
    source = LogSource(dataset(tmp_path / "set", TICKS * 360 / 4095, version) / "meta/info.json", SourceOptions())
    log = source.table()
    assert log.time == pytest.approx(np.arange(60) / 30) and log.joints == tuple(JOINTS)
    assert [(each.task, each.success) for each in log.events if hasattr(each, "task")] == [
        ("task 0", True),
        ("task 1", False),
    ]
    decoder = VideoDecoder(source.clips)
    for frame in (45, 46, 3, 29, 30):
        before = decoder.pictures
        decoder.show(float(log.time[frame]))
        until(lambda: decoder.pictures is not before)  # noqa: B023
        assert decoder.pictures["top"].mean() == pytest.approx(4 * frame, abs=2)
    decoder.close()


def test_the_unit_comes_from_the_encoders_steps_or_is_asked_for(tmp_path, read_log):
    degrees = read_log(dataset(tmp_path / "degrees", TICKS * 360 / 4095))
    assert degrees.values["position"][0, :5] == pytest.approx(TICKS[0, :5] * 2 * np.pi / 4095)
    assert np.degrees(degrees.values["position"][0, 5]) == pytest.approx(-10, abs=0.1), "a gripper is 0 to 100"
    normalised = read_log(dataset(tmp_path / "normalised", TICKS * 200 / 2600))
    assert np.degrees(normalised.values["position"][0, 0]) == pytest.approx(110 * 200 / 2600, abs=0.1)
    smooth = dataset(tmp_path / "smooth", np.random.default_rng(0).uniform(-60, 60, (60, 6)))
    with pytest.raises(NeedsMap, match="degrees or normalised"):
        LogSource(smooth, SourceOptions()).model()
    (tmp_path / "map.toml").write_text('format = 1\nangles = "deg"')
    assert 0.9 < read_log(smooth, map=tmp_path / "map.toml").values["position"][:, :5].max() < np.pi / 3


def test_actions_that_are_not_positions_are_not_taken_for_commands(tmp_path, read_log):
    log = read_log(dataset(tmp_path / "set", TICKS * 360 / 4095, action=np.full((60, 6), 0.01)))
    assert "command" not in log.values and "action_0" in log.others[0].values


def test_the_jump_between_episodes_is_no_error_of_the_twin(shared, twindeck):
    found = twindeck("check", shared / "logs/lerobot/so101-v3", "--json").json
    assert found["robot"] == "SO-101" and found["alarms"] == []
    assert found["layers"]["task"]["verdict"] == "not measurable"


@pytest.mark.parametrize("name", ["so101-v3", "bimanual-v21"])
def test_real_datasets_agree_with_their_files(shared, read_log, name):
    root = shared / "logs/lerobot" / name
    frames, log = pl.concat(map(pl.read_parquet, sorted(root.glob("data/*/*.parquet")))), read_log(root)
    for quantity, feature in (("position", "observation.state"), ("command", "action")):
        raw = np.array(frames[feature].to_list())
        if name == "so101-v3":
            low, high = np.radians([[-110, -100, -96.83, -95, -157.21, -10], [110, 100, 96.83, 95, 162.79, 100]])
            expected = low + (high - low) * np.column_stack([(raw[:, :5] + 100) / 200, raw[:, 5] / 100])
        else:
            expected = (raw - 2048) * 2 * np.pi / 4096
        assert log.values[quantity] == pytest.approx(expected, abs=1e-3)
    assert sum(hasattr(each, "task") for each in log.events) == frames["episode_index"].n_unique()


def test_files_that_are_read_together_give_what_each_has_and_are_blamed_one_by_one(tmp_path, read_log):
    root = dataset(tmp_path / "set", TICKS * 360 / 4095, version=2)
    together = read_log(root)
    first, second = sorted((root / "data").rglob("*.parquet"))
    pl.read_parquet(second).with_columns(extra=1.0).write_parquet(second)
    apart = read_log(root)
    assert np.array_equal(apart.values["position"], together.values["position"]) and apart.events == together.events

    for path, stamp in ((first, "0"), (second, "soon")):
        pl.read_parquet(path).drop("extra", strict=False).with_columns(timestamp=pl.lit(stamp)).write_parquet(path)
    with pytest.raises(InputError, match=r"episode_000001\.parquet, row 1: timestamp is 'soon'"):
        read_log(root)
    data = second.read_bytes()
    second.write_bytes(data[:4] + bytes(200) + data[204:])
    with pytest.raises(InputError, match=r"episode_000001\.parquet cannot be read"):
        read_log(root)
