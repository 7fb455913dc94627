import math
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from made_up_cells import BALLS, ROLLING, made_up_cell

from twindeck.comms.messages import Decision, EpisodeEnded, Percept
from twindeck.twin.gate.recorded_state import RecordedMoment
from twindeck.twin.gate.reproducing import case_in
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.logs.recording import Recording
from twindeck.twin.plant.plant import Plant
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

MOMENT = "--at", 2.0, "--trials", 2, "--json"
MAP = 'format = 1\nobjects.part = { position = ["X", "Y", "Z"], unit = "mm", yaw = "Turn", yaw_unit = "deg" }'


@pytest.fixture(scope="module")
def table(recording):
    """The first seconds of the recording, as somebody else's logger might have written them."""
    columns = LogSource(recording, SourceOptions()).table().columns()
    seen = [each for each in Recording(recording).between(0, 4) if isinstance(each, Percept)]
    poses = np.array([(*each.position, each.yaw) for each in seen]).T
    for name, values in zip(("x", "y", "z", "yaw"), poses, strict=True):
        columns[f"part.{name}"] = np.interp(columns["time"], [each.captured for each in seen], values)
    return pl.DataFrame(columns).head(1500).gather_every(5)


def written(frame, folder):
    frame.write_csv(folder / "log.csv")
    return folder / "log.csv"


def test_any_moment_starts_as_it_was_and_can_be_tried_with_another_version(twindeck, recording, tmp_path):
    found = twindeck("reproduce", recording, *MOMENT, "--policy", "v1", "--record", tmp_path / "ghost.mcap").json
    start = found["scenario"]["start"]
    assert start["command"][6] == 0 and start["objects"]["part"][2] > 0.04, "the part is in the hand"
    assert math.hypot(*start["objects"]["part"][7:10]) > 0.1 and 1.5 < start["elapsed"] < 2
    decisions = [each for each in Recording(recording).between(1.9, 2.0) if isinstance(each, Decision)]
    assert start["last_action"] == pytest.approx(decisions[-1].mean, rel=1e-5)
    own = twindeck("reproduce", recording, *MOMENT, "--record", tmp_path / "own.mcap").json
    assert (found["verdict"], own["failures"]) == ("another policy", 0)
    real, twin = (LogSource(path, SourceOptions()).table() for path in (recording, tmp_path / "own.mcap"))
    moved = real.quantity("position")[np.searchsorted(real.time, [2.0, 2.2]), :6]
    assert np.abs(moved[1] - moved[0]).max() > 0.1
    assert twin.quantity("position")[[0, 20], :6] == pytest.approx(moved, abs=0.02), "it goes on as the robot did"
    assert twindeck("reproduce", "abcdef").failed_with("no incident's id begins")


def test_a_push_comes_when_and_from_where_it_did(twindeck, tmp_path):
    twindeck("sim", "--record", log := tmp_path / "a.mcap", "--seconds", 3, "--fault", "push=-40@1")
    found = twindeck("reproduce", log, "--at", 0.3, "--trials", 2, "--json").json
    changes = found["scenario"]["changes"]
    assert changes["push"]["direction"] == pytest.approx([0, -1, 0], abs=0.25)
    assert changes["push"]["at"] == pytest.approx(0.7, abs=0.1)
    assert (found["verdict"], found["failures"], found["failures_without_cause"]) == ("reproduced", 2, 0)


def test_a_camera_offset_has_its_direction_and_is_not_for_training(twindeck, tmp_path):
    twindeck("sim", "--record", log := tmp_path / "a.mcap", "--seconds", 8, "--fault", "part_offset=30@0.3")
    found = twindeck("reproduce", log, "--trials", 3, "--json").json
    assert found["scenario"]["changes"]["camera_offset"]["direction"] == pytest.approx([0, 1, 0], abs=0.25)
    assert (found["verdict"], found["failed"]) == ("reproduced", True) and "Recalibrate the camera" in found["advice"]
    assert twindeck("train", log).failed_with("Do not train", status=1)


@pytest.mark.slow
def test_missed_grasps_give_an_offset_the_line_along_which_the_fingers_closed(twindeck, tmp_path):
    twindeck("sim", "--record", log := tmp_path / "a.mcap", "--seconds", 20, "--fault", "part_offset=20@0")
    offset = twindeck("reproduce", log, "--trials", 1, "--json").json["scenario"]["changes"]["camera_offset"]
    assert offset["value"] == 25 and abs(offset["direction"][1]) > 0.9


def test_a_failure_that_the_twin_cannot_explain(twindeck, tmp_path, monkeypatch):
    """The parts are oily, which no sensor tells."""
    prepare = Plant.prepare_episode
    monkeypatch.setattr(
        Plant, "prepare_episode", lambda plant: plant.arm.model.geom_friction.fill(0.003) or prepare(plant)
    )
    twindeck("sim", "--record", log := tmp_path / "a.mcap", "--seconds", 8)
    found = twindeck("reproduce", log, "--trials", 3, "--json").json
    assert found["failed"] and "The twin lacks a factor" in found["advice"]


def test_a_table_gives_the_recordings_start_with_or_without_a_map(twindeck, recording, table, tmp_path):
    recorded = case_in(recording, 2.0).scenario.start
    theirs = table.select(pl.exclude(r"^part\..*$", r"^.*\.velocity$")).with_columns(
        Turn=table["part.yaw"].degrees(), **{axis.upper(): 1000 * table[f"part.{axis}"] for axis in "xyz"}
    )
    (tmp_path / "map.toml").write_text(MAP)
    for frame, options in ((table, ()), (theirs, ("--map", tmp_path / "map.toml"))):
        found = twindeck("reproduce", written(frame, tmp_path), *MOMENT, "--robot", "demo", "--policy", "v2", *options)
        start = found.json["scenario"]["start"]
        assert (found.json["verdict"], found.json["failures"]) == ("no failure", 0)
        assert start["position"] == pytest.approx(recorded.position, abs=1e-4)
        assert start["velocity"] == pytest.approx(recorded.velocity, abs=0.05)
        assert start["objects"]["part"][:7] == pytest.approx(recorded.objects["part"][:7], abs=0.02)


@pytest.mark.parametrize(
    ("without", "options", "told"),
    [
        ("", "--at 2 --policy v2", "name its cell file with --robot"),
        ("", "--at 2 --robot demo", "does not say which policy drove: name it with --policy"),
        ("", "--robot demo --policy v2", "choose a moment with --at"),
        ("", "--at 2 --robot ur5e --policy v2", "has no task"),
        ("part.yaw", "--at 2 --robot demo --policy v2", "lacks the pose of part at that moment: it needs the columns"),
        (r"^gripper.*$", "--at 2 --robot demo --policy v2", "lacks the position of gripper_joint"),
        ("gripper_joint.command", "--at 2 --robot demo --policy v2", "commands of gripper_joint, and so how hard part"),
        ("", "--at 2 --robot demo --policy v2 --map map.toml", "lacks one of the columns that the map gives for part"),
    ],
)
def test_what_a_log_lacks_is_one_line(twindeck, table, tmp_path, monkeypatch, without, options, told):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("twindeck.twin.gate.workers.Workers", lambda ray: SimpleNamespace(close=lambda: None))
    (tmp_path / "map.toml").write_text(MAP)
    log = written(table.select(pl.exclude(without)), tmp_path)
    assert twindeck("reproduce", log, *options.split()).failed_with(told)


def test_tracked_objects_keep_their_speeds_and_the_episode_its_progress(tmp_path):
    model = made_up_cell(tmp_path, task=ROLLING, scene=BALLS)
    time = np.arange(100) / 100
    columns = {"time": time} | {f"j/{index}.position": 0.1 * time for index in range(5)}
    columns |= {"ball.x": 1 + 0 * time, "ball.y": 0.5 - time, "ball.z": 0.05 + 0 * time, "ball.yaw": 2 * time}
    columns |= {f"Big Box.{axis}": value + 0 * time for axis, value in zip("xyz", (1, 1, 0.1), strict=True)}
    source = LogSource(written(pl.DataFrame(columns), tmp_path), SourceOptions(str(tmp_path / "cell.toml")))

    def start(began):
        episode = EpisodeAt(1.0, EpisodeEnded(1.0, 1, "v", 1.0 - began, {"right": False}), {})
        return RecordedMoment(source, model, 0.505, episode).start(0.0, {}, {})

    assert (start(0.1).met, start(0.3).met) == (("left",), ())
    ball = 1, -0.005, 0.05, math.cos(0.505), 0, 0, math.sin(0.505), 0, -1, 0, 0, 0, 2
    assert start(0.1).objects["ball"] == pytest.approx(ball, abs=1e-3) and "mark" not in start(0.1).objects
    assert start(0.1).velocity == pytest.approx([0.1] * 5) and start(0.1).elapsed == 0.405
