import json

import numpy as np
import pytest
from made_up_cells import BALLS, ROLLING, SteadyPolicy, made_up_cell

from twindeck.console.bench.rewards import add_variant, cell_with
from twindeck.resources import DEMO_CELL
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.result_files import gate_results, gate_texts
from twindeck.twin.gate.reward_check import FALSE_ALARM, mean_returns, reward_gaming
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.gate.trial_returns import TrialReturns
from twindeck.twin.world.scenario import Scenario


def trials(success, seconds=2.0, failing=6.0, count=100, seed=0, **rates):
    """Each term pays its rate a second, give or take."""
    random = np.random.default_rng(seed)
    outcomes = []
    for number in range(count):
        good = random.random() < success
        took = (seconds if good else failing) * random.uniform(0.9, 1.1)
        returns = {name: rate * took * random.lognormal(0, 0.2) for name, rate in rates.items()}
        outcomes.append(Outcome(number, took, () if good else ("done",), returns=returns))
    return outcomes


@pytest.mark.parametrize(
    ("candidate", "incumbent", "how"),
    [
        ({"success": 0, "bad": 1}, {"success": 0.95, "bad": 0.2}, "failing"),
        ({"success": 0.5, "bad": 1}, {"success": 0.5, "bad": 0.2}, "failing"),
        ({"success": 0.1, "failing": 0.3, "bad": -1}, {"success": 0.95, "bad": -1}, "ending early"),
        ({"success": 1, "seconds": 4, "bad": 1}, {"success": 1, "bad": 1}, "dawdling"),
    ],
)
def test_a_gamed_term_is_named_beside_a_sound_one(candidate, incumbent, how):
    found = reward_gaming(trials(sound=-0.05, **candidate), trials(seed=1, sound=-0.05, **incumbent))
    assert (found.term, found.how) == ("bad", how)
    assert found.returns[0] > found.returns[1]
    assert str(found.text).startswith("Reward rose while success did not") and "the term bad" in str(found.text)


@pytest.mark.parametrize(
    ("candidate", "incumbent"),
    [
        ({"success": 1, "seconds": 1, "term": -1}, {"success": 1, "term": -1}),
        ({"success": 1, "seconds": 3, "term": -0.2}, {"success": 1, "term": -1}),
        ({"success": 0.97, "term": -0.5}, {"success": 0.97, "term": -1}),
        ({"success": 0.97, "term": 1}, {"success": 0.97, "term": 0.6}),
        ({"success": 1, "term": -1}, {"success": 0.98, "term": -1}),
        ({"success": 0.7, "term": 1}, {"success": 0.3, "term": 0.1}),
        ({"success": 0.2, "term": -1}, {"success": 0.9, "term": -1}),
    ],
    ids=["quicker", "slower and smoother", "smoother", "more bonus", "a little better", "better", "worse"],
)
def test_an_honest_candidate_is_not_accused(candidate, incumbent):
    for seed in range(10):
        assert reward_gaming(trials(seed=seed, **candidate), trials(seed=seed + 100, **incumbent)) is None


def test_a_sure_but_tiny_rise_is_not_worth_a_word():
    incumbent = trials(0, term=1)
    more = [
        Outcome(each.seed, each.seconds, each.missed, returns={"term": each.returns["term"] + 0.1})
        for each in incumbent
    ]
    assert reward_gaming(more, incumbent) is None


@pytest.mark.parametrize(("success", "count"), [(0.0, 20), (0.5, 20), (0.5, 128), (0.95, 128)])
def test_an_equal_candidate_is_accused_no_more_often_than_is_stated(success, count):
    pool = trials(success, count=4000, bonus=1, cost=-0.3)
    draws = np.random.default_rng(0).integers(len(pool), size=(400, 2, count))
    accused = sum(reward_gaming(*([pool[index] for index in side] for side in each)) is not None for each in draws)
    assert accused <= FALSE_ALARM * len(draws)


def test_trials_without_terms_or_with_other_terms_can_be_compared():
    assert reward_gaming([], []) is None and reward_gaming(trials(0), trials(1)) is None
    mixed = [Outcome(0, 1, returns={"a": 2.0}), Outcome(1, 1, returns={"b": 4.0})]
    assert mean_returns(mixed, mixed) == {"a": (1, 1), "b": (2, 2)}


def test_a_return_is_the_integral_over_the_trial_and_always_a_number(tmp_path):
    terms = {"one": "[0.25, 0.75]", "clock": "time", "even": "mean(time, 9)", "act": "sum(last_action)", "bad": "1 / 0"}
    task = ROLLING.replace(
        "[task]", "[task]\n" + "".join(f'rewards.{name} = "{text}"\n' for name, text in terms.items())
    )
    runner = RolloutRunner(PackedTwin.of(made_up_cell(tmp_path, task=task, scene=BALLS)), "mujoco")
    outcome = runner.run(SteadyPolicy(5, 0.01), Scenario("a", "nominal"), 0)
    expected = {"one": 1, "clock": 0.5, "even": 0.28, "act": 0.05, "bad": 0}
    assert outcome.seconds == 1 and outcome.returns == pytest.approx(expected, rel=0.08)

    trial = runner.begin(SteadyPolicy(5, 0.0), Scenario("a", "nominal"), 0, None, (stream := []).append)
    returns = TrialReturns(runner.task, runner.task.rewards, runner.world, stream, 0.0)
    for _ in range(10):
        trial.advance(5)
        returns.sample()
    assert returns.until(0.32)["one"] == pytest.approx(0.32)


@pytest.mark.slow
def test_the_gate_tells_of_a_policy_that_stands_still_to_save_motion(twindeck, home):
    open_cell("pick")
    add_variant("still", 0.0)
    cell = cell_with({"reach": "-norm(part_offset)", "calm": "-sum(joint_velocity ** 2)"}, DEMO_CELL, "gamed")
    found = twindeck("gate", "still", "--against", "v2", "--robot", cell, "--json").json
    assert found["reward_gaming"]["term"] == "calm" and "the term calm" in found["reward_gaming"]["text"]
    assert found["rewards"]["reach"]["candidate"] < found["rewards"]["reach"]["incumbent"]
    (stored,) = gate_results()
    assert stored.reward_gaming.text in stored.summary()
    assert "more calm without more success" in str(gate_texts()[stored.candidate.hash])
    assert json.loads(next(home.rglob(f"{stored.id}.json")).read_text())["reward_gaming"]["term"] == "calm"
