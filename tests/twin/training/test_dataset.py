import json

import polars as pl
import pyarrow.parquet
import pytest
from slider_cell import write_cell

from twindeck.comms.messages import Asset, Description, EpisodeEnded, EpisodeStarted, Percept, Sample, Status
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.task.checking import checked_model

FRAMES = "data/chunk-000/file-000.parquet"


def test_a_takeover_is_flagged_in_a_dataset_that_opens_again(twindeck, tmp_path, takeover):
    assert "Wrote 2 episodes" in twindeck("dataset", takeover, "--out", tmp_path / "set").out
    frames = pl.read_parquet(tmp_path / "set" / FRAMES)
    flagged = frames.group_by("episode_index", maintain_order=True).agg(pl.sum("intervention"))
    assert flagged["intervention"].to_list() == [60, 0]
    assert len(frames["observation.environment_state"][0]) == 4
    assert pyarrow.parquet.read_schema(tmp_path / "set/meta/tasks.parquet").pandas_metadata["index_columns"] == ["task"]
    statistics = json.loads((tmp_path / "set/meta/stats.json").read_text())
    assert all({"q01", "q10", "q50", "q90", "q99"} <= set(each) for each in statistics.values())
    for percent in (1, 10, 50, 90, 99):
        pan = frames["action"].arr.get(0).quantile(percent / 100, "linear")
        assert statistics["action"][f"q{percent:02d}"][0] == pytest.approx(pan, abs=1e-6)
    ours, again = (twindeck("info", each, "--json").json for each in (takeover, tmp_path / "set"))
    assert (again["joints"], again["episodes"], again["warnings"]) == (ours["joints"], 2, [])
    assert twindeck("dataset", takeover, "--out", tmp_path / "set").failed_with("already exists")


@pytest.mark.parametrize("objects", [[], ["ball", "marker"]])
def test_a_dataset_has_the_pose_of_each_object_that_its_task_has(twindeck, tmp_path, objects):
    task = "\ntime_budget = 3.0\n" + "".join(f"objects.{name} = {{}}\n" for name in objects)
    model, recorder = checked_model(write_cell(tmp_path, task)), Recorder(log := tmp_path / "a.mcap")
    poses = {name: (index, 0, 0, 1, 0, 0, 0) for index, name in enumerate(objects)}
    messages = [
        *(Asset(*each) for each in model.assets.items()),
        model.describe(Description("one", "Gantry", model.arm.joints)),
        Status(0, 0, "policy"),
        *([Percept(0, 0, (0, 0, 0), 0, objects=poses)] if objects else []),
        EpisodeStarted(0, 1, "a", ""),
        *(Sample(step / 50, *[[0.0] * 3] * 4) for step in range(5)),
        EpisodeEnded(0.1, 1, "a", 0.1, {"done": True}),
    ]
    for message in messages:
        recorder.write(message)
    recorder.close()
    assert "Wrote 1 episodes" in twindeck("dataset", log, "--out", tmp_path / "set").out
    features = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]
    row = pl.read_parquet(tmp_path / "set" / FRAMES).row(0, named=True)
    names = features.get("observation.environment_state", {"names": []})["names"]
    found = dict(zip(names, row.get("observation.environment_state", []), strict=True))
    assert len(found) == 7 * len(objects) and found.get("marker.x") == (1 if objects else None)
