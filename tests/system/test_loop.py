import time

import pytest
from PySide6.QtGui import QAction

from twindeck.console.bench.loop import walk
from twindeck.console.dialogs.results import GateDialog, ReproductionDialog
from twindeck.twin.world.scenario_files import library


@pytest.mark.slow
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


@pytest.mark.slow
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
    assert dialog.isVisible() and "What if: v1 fails" in dialog.what_ifs.text()
    joints = ["shoulder_pan_joint.position", "elbow_joint.position"]
    assert replay.session.other.values(joints, moment) == pytest.approx(
        replay.session.store.values(joints, moment), abs=0.03
    )


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_loop_closes_on_push_from_the_window(console, sim, tmp_path):
    live = console(sim("--cell", "push")[0])
    window = live.window
    began = time.monotonic()

    def done(step):
        print(f"{step} after {time.monotonic() - began:.0f} s")
        window.screen().grabWindow(0, 0, 0, 1366, 768).save(str(tmp_path / f"{step}.png"))

    def showing(kind):
        live.until(lambda: any(each.isVisible() for each in window.findChildren(kind)), seconds=200)
        return live.dialog(kind)

    def choose(version):
        window.tabs.setCurrentWidget(window.policies)
        live.until(lambda: any(cells[0] == version for _, cells, _ in window.policies.table.rows), seconds=200)
        live.select(window.policies, [cells[0] for _, cells, _ in window.policies.table.rows].index(version))

    live.until(lambda: any(each.text() == "Command latency: 250 ms" for each in window.findChildren(QAction)))
    next(each for each in window.findChildren(QAction) if each.text() == "Command latency: 250 ms").trigger()
    live.until(lambda: any(each.episode.failed for each in live.session.store.episodes))
    live.select(window.incidents, 0)
    live.click(window.incidents.reproduce)
    found = showing(ReproductionDialog)
    done("reproduced")
    assert "latency" in found.summary.text() and "push-v2 fails" in found.summary.text()
    live.click(found.train)
    found.close()
    choose("push-v3")
    done("trained")
    live.click(window.policies.gate)
    result = showing(GateDialog)
    done("gated")
    assert "PASS" in result.verdict.text
    result.close()
    live.click(window.policies.deploy)
    live.until(lambda: live.session.status.policy == "push-v3")
    done("deployed")
