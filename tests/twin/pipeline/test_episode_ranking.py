import shutil
from pathlib import Path

import pytest
from made_up_dataset import write_dataset
from walks import streamed, watched

from twindeck.comms.messages import EpisodeEnded
from twindeck.console.model.episode_review import EpisodeColumn, EpisodeReview
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.monitor.replay import for_viewer
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.episode_ranking import EpisodeRanking
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.replay_notes import marks_on, set_mark


@pytest.mark.parametrize(("joint", "spoiled"), [("elbow_flex", 2), ("wrist_roll", 0), ("gripper", 3)])
def test_a_spoiled_episode_of_an_uncalibrated_dataset_ranks_first_with_its_moment(twindeck, tmp_path, joint, spoiled):
    found = twindeck("check", write_dataset(tmp_path / "set", spoiled=spoiled, joint=joint), "--json").json
    first, *others = found["episodes"]
    assert (first["episode"], first["rank"], [each["rank"] for each in others]) == (spoiled, 1, [2, 3, 4])
    assert first["worst"]["time_in_episode"] == pytest.approx(2.5, abs=0.15)
    assert first["worst"]["time"] == pytest.approx(4 * spoiled + 2.5, abs=0.15)


def test_in_a_recording_the_episode_with_the_payload_ranks_first(twindeck, recording):
    first = twindeck("check", recording, "--json").json["episodes"][0]
    assert first["worst"]["time"] > 12 and first["worst"]["measure"] == "torque_residual" and first["strays"] > 1.5


def test_without_commands_no_episode_is_ranked(twindeck, tmp_path):
    dataset = write_dataset(tmp_path / "set", actions=False)
    assert "4 not measurable: needs commanded positions" in twindeck("check", dataset).out
    assert {each["rank"] for each in twindeck("check", dataset, "--json").json["episodes"]} == {None}


def test_the_window_ranks_as_the_log_loads_and_check_counts_its_marks(twindeck, tmp_path):
    dataset, store = write_dataset(tmp_path / "set", spoiled=1), Store()
    before = {path: path.read_bytes() for path in dataset.rglob("*.*")}
    review, arm = EpisodeReview(store), None
    for update in for_viewer(LogSource(dataset, SourceOptions())):
        store.apply(update)
        arm = arm or (Arm(store.layout.mjcf) if store.layout else None)
        review.rank(store, arm)
    for number, success in ((0, True), (1, False), (2, False), (2, None)):
        review.mark(store, store.episodes[number], success)
    found = twindeck("check", dataset, "--json").json
    assert found["outcomes"] == {"success": 1, "failure": 1, "unknown": 2, "marked": 2}
    assert [each.ratio for each in review.ranking.strayings.values()] == [each["strays"] for each in found["episodes"]]
    assert "1 succeeded, 1 failed, 2 without an outcome" in twindeck("check", dataset).out
    assert store.episodes[1].start in store.failures()
    assert before == {path: path.read_bytes() for path in dataset.rglob("*.*")}
    ranked = review.listed(store, 0, failures_only=False)
    review.sort_by(EpisodeColumn.STRAYS)
    assert ranked[0] is store.episodes[1] and review.listed(store, 0, failures_only=False) == ranked[::-1]
    assert review.listed(store, 0, failures_only=True) == [store.episodes[1]]


def test_stored_marks_open_and_a_damaged_file_loses_none_that_is_whole(home):
    notes = shutil.copytree(Path(__file__).parents[2] / "formats/outcomes-1", home / "notes")
    assert marks_on("abc") == ({"0@12.40": True, "1@24.87": False}, "")
    (notes / "abc.outcomes.json").write_bytes((notes / "abc.outcomes.json").read_bytes()[:-20])
    assert "only 1 of the outcomes" in marks_on("abc")[1]
    assert set_mark("abc", "2@30.00", True) == {"0@12.40": True, "2@30.00": True}
    assert (notes / "abc.outcomes.json.damaged").exists()


def test_the_episode_in_which_a_base_slid_ranks_first():
    model = Model.load("station")
    store = watched(streamed(model, 5, "traction=0.05@2.5"))
    for number, end in enumerate((2.4, 4.8)):
        store.apply(EpisodeAt(end, EpisodeEnded(end, number, "", 2.4, {}), {}))
    ranking = EpisodeRanking(store, model.arm)
    ranking.advance()
    slid = ranking.strayings[store.episodes[1].key]
    assert (slid.rank, slid.measure) == (1, "base_error")
