import pytest
from PySide6.QtGui import QAction

from twindeck.console.bench.loop import walk
from twindeck.console.dialogs.results import ReproductionDialog
from twindeck.twin.world.scenario_files import library


@pytest.mark.timeout(500)
def test_a_failure_on_the_line_becomes_a_test_a_fix_and_a_release(tmp_path):
    walked = walk(tmp_path, 40)
    assert walked.incident["verdict"] == "latency" and "failure" in [
        each["kind"] for each in walked.incident["triggers"]
    ]
    found = walked.reproduction
    assert (found["verdict"], found["failures_without_cause"]) == ("reproduced", 0)
    assert found["scenario"]["changes"] == {"latency": pytest.approx(250, abs=10)}
    assert "has not passed the gate" in walked.ungated["refusal"]
    assert walked.gate["verdict"] == "pass" and found["scenario"]["name"] in walked.gate["scenarios"]
    assert (walked.deployed["policy"], walked.deployed["probation"]) == ("v4", "0 of 0 succeeded")
    assert min(walked.success) >= 0.95


def test_the_window_reproduces_a_moment_adds_it_and_plays_another_version_as_a_ghost(console, recording):
    replay = console(recording, at=4.2)
    replay.until(lambda: replay.session.playback.wanted is None)
    moment = replay.session.playback.time
    next(each for each in replay.window.findChildren(QAction) if each.text() == "Reproduce this moment").trigger()
    dialog = replay.dialog(ReproductionDialog)
    assert "v2 fails 0 of 20" in dialog.summary.text()
    replay.click(dialog.add)
    assert library("Demo cell", replay.session.store.layout.description.model)[-1].start is not None
    dialog.version.setCurrentText("v1")
    replay.click(dialog.what_if)
    replay.until(lambda: replay.session.other and replay.session.other.covers(moment + 0.5))
    joints = ["shoulder_pan_joint.position", "elbow_joint.position"]
    assert replay.session.other.values(joints, moment) == pytest.approx(
        replay.session.store.values(joints, moment), abs=0.03
    )
