import pytest

from twindeck.console.bench.rewards import cell_with
from twindeck.resources import CELLS

TERMS = {"near_mark": "-norm(to_mark)", "effort": "-sum(joint_effort ** 2)", "gentle": "-norm(velocity(block))"}


def recorded(twindeck, *options):
    cell = cell_with(TERMS, CELLS["push"], "push")
    log = cell.with_name("run.mcap")
    twindeck("sim", "--cell", cell, "--record", log, "--no-pictures", *options)
    return log


def named(found):
    return [one["term"] for alarm in found["alarms"] for one in (alarm, *alarm["consequences"]) if "term" in one]


def test_a_load_is_named_with_the_one_term_that_it_changes(twindeck):
    log = recorded(twindeck, "--seconds", 12, "--fault", "payload=0.3@0")
    found = twindeck("check", log, "--json").json
    assert (found["alarms"][0]["cause"], named(found)) == ("payload", ["effort"])
    near_mark, effort, gentle = found["rewards"].values()
    assert near_mark["verdict"] == "ok" and near_mark["robot"] == pytest.approx(near_mark["twin"], rel=0.1)
    assert effort["verdict"] == "alarm" and effort["robot"] < 1.3 * effort["twin"]
    assert (gentle["robot"], gentle["not_measurable"]) == (None, "needs object velocities")
    text = twindeck("check", log).out
    assert "The reward term effort has drifted" in text and "not measurable: needs object velocities" in text


@pytest.mark.slow
def test_a_fault_that_comes_while_the_twin_runs_few_episodes_is_found_soon(twindeck):
    found = twindeck("check", recorded(twindeck, "--seconds", 40, "--fault", "payload=0.2@20"), "--json").json
    assert named(found) == ["effort"] and min(each["time"] for each in found["alarms"]) > 19.9
