"""A chunk policy that gives no spread, on a cell whose robot is put at its start for each episode."""

import pytest
from msgspec.structs import replace
from reaching_cell import write_cell

from twindeck.comms.messages import Decision, Description
from twindeck.twin.history.store import Store
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.pipeline.summary import report
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions


@pytest.fixture
def recorded(twindeck, tmp_path):
    cell, path = write_cell(tmp_path), tmp_path / "run.mcap"
    described = ("--manifest", tmp_path / "policy.toml", "--name", "reach")
    assert twindeck("policy", "add", tmp_path / "policy.onnx", *described).status == 0
    assert twindeck("sim", "--cell", cell, "--policy", "reach", "--record", path, "--seconds", 6).status == 0
    return path


def checked(messages):
    pipeline, store = Pipeline(), Store()
    for message in messages:
        pipeline.feed(message)
    pipeline.finish()
    for update in pipeline.drain():
        store.apply(update)
    return report(store)


def test_it_is_measured_then_judged_by_the_limits_that_calibrate_learns(twindeck, recorded, tmp_path):
    layer = twindeck("check", recorded, "--json").json["layers"]["behavioural"]
    assert layer["verdict"] == "uncalibrated"
    assert layer["metrics"]["action_distance"]["mean"] > 0 and layer["metrics"]["chunk_disagreement"]["mean"] > 0
    assert layer["metrics"]["kl"] == {"not_measurable": "needs a policy that gives a spread"}

    limits = twindeck("calibrate", recorded, "--out", tmp_path / "fit.json", "--json").json["limits"]
    assert limits["chunk_disagreement"] > layer["metrics"]["chunk_disagreement"]["max"]
    messages = list(LogSource(recorded, SourceOptions(calibration=tmp_path / "fit.json")))
    healthy = checked(messages)
    assert (healthy["layers"]["behavioural"]["verdict"], healthy["alarms"]) == ("ok", [])

    def moved(values):
        return [each + 2 * limits["action_distance"] for each in values]

    strayed = (
        replace(each, mean=moved(each.mean), chunk=list(map(moved, each.chunk))) if isinstance(each, Decision) else each
        for each in messages
    )
    assert checked(strayed)["layers"]["behavioural"]["verdict"] == "alarm"


def test_what_is_missing_is_named(recorded):
    messages = list(LogSource(recorded, SourceOptions()))
    undecided = checked(each for each in messages if not isinstance(each, Decision))
    assert undecided["layers"]["behavioural"]["metrics"]["kl"] == {"not_measurable": "needs policy decisions"}
    begun = checked(messages[:300])["layers"]["behavioural"]["metrics"]
    assert begun["kl"] == {"not_measurable": "needs more of the policy's decisions"}
    spread = (replace(each, spread=[0.1, 0.1]) if isinstance(each, Decision) else each for each in messages)
    unknown = checked(replace(each, policies=()) if isinstance(each, Description) else each for each in spread)
    assert unknown["layers"]["behavioural"]["metrics"]["kl"] == {
        "not_measurable": "needs a policy that the twin can run"
    }
