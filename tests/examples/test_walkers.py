"""Other people's walkers, run from the files in docs/examples."""

from pathlib import Path

import pytest

from twindeck.console.bench.walker_gate import walking
from twindeck.twin.policy.registry import find_version
from twindeck.twin.task.checking import checked_model


@pytest.fixture(params=["go1", "g1"])
def walker(request, example, twindeck):
    example(request.param)
    assert twindeck("policy", "add", "policy.onnx", "--manifest", "policy.toml", "--name", "theirs").status == 0
    return request.param


def test_it_walks_as_far_as_in_its_authors_loop(walker):
    distance, _ = walking(checked_model("cell.toml"), find_version("theirs"), Path(), walker, walks=2)
    assert not distance.missed, distance


@pytest.mark.slow
def test_its_fall_under_latency_reproduces_and_is_kept(walker, twindeck):
    options = "--cell", "cell.toml", "--policy", "theirs", "--fault", "latency=70@5", "--seconds", 12
    assert twindeck("sim", *options, "--record", "fall.mcap").status == 0
    found = twindeck("reproduce", "fall.mcap", "--add", "--json", "--trials", 8).json
    assert found["verdict"] == "reproduced" and found["failures_without_cause"] == 0
    assert found["scenario"]["changes"]["latency"] == pytest.approx(70, abs=15)


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_gate_passes_a_copy_and_finds_the_published_delay(walker, twindeck):
    assert twindeck("policy", "add", "policy.onnx", "--manifest", "policy.toml", "--name", "copy").status == 0
    found = twindeck("gate", "copy", "--against", "theirs", "--robot", "cell.toml", "--json").json
    stands, falls = {"go1": (20, 40), "g1": (40, 60)}[walker]
    assert found["verdict"] == "pass" and stands < found["delay_margin"]["candidate"]["falls_from_ms"] <= falls
