"""The gate's verdicts and speed, and how often it fails a policy that is just as good."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from statistics import fmean

import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.gate_errors import verdict_of
from twindeck.console.bench.loop import command
from twindeck.twin.gate.gating import outcomes, seeds_for
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.results import ScenarioResult
from twindeck.twin.gate.rollout import Trials
from twindeck.twin.gate.verdict import MOST_TRIALS
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.registry import Version
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.world import ENGINES

_RESAMPLES = 2000
_LOW_FLOOR = 0.5


def run(pool: int = 40) -> Iterator[Figure]:
    for candidate, incumbent, wanted, most in ("v3", "v2", "fail", 4), ("v2", "v1", "pass", 10):
        began = time.monotonic()
        found = command("gate", candidate, "--against", incumbent)
        yield Figure(f"Gate of {candidate} against {incumbent}", time.monotonic() - began, "s", at_most=most)
        yield Figure(
            f"  its verdict is {wanted}",
            float(found["verdict"] == wanted),
            at_least=1,
            note=f"{found['difference']:+.1%}",
        )
    model, own = open_cell("demo")
    twin = PackedTwin.of(model)
    with closing(Workers()) as workers:
        for version in own[:2]:
            yield _equally_good(model, version, pool, workers)
        others = [
            Trials(twin, each.data(), Scenario("nominal", "nominal"), range(60), engine)
            for each in own
            for engine in ENGINES
        ]
        rates = [fmean(each.success for each in ran) for ran in outcomes(others, workers)]
    for version, usual, bullet in zip(own, rates[::2], rates[1::2], strict=True):
        yield Figure(f"Success of {version.name} on PyBullet", 100 * bullet, "%", note=f"of 60; {usual:.0%} on MuJoCo")


def _equally_good(model: Model, version: Version, pool: int, workers: Workers) -> Figure:
    """A policy against itself on the same parts with other noise. Each repeat draws its pairs from a pool.

    Which of a pair is the candidate's is drawn too, so that the two are equally good exactly, and not just nearly.
    Only the comparison is judged: the floor is set low enough for either.
    """
    twin = PackedTwin.of(model)
    random = np.random.default_rng(0)
    scenarios = default_scenarios(model)
    work = [
        Trials(twin, version.data(), each, seeds_for(each, 1, pool), noise=noise)
        for each in scenarios
        for noise in (0, 1)
    ]
    done = outcomes(work, workers)
    pools = {
        each.name: np.array(ScenarioResult(each, *done[2 * index : 2 * index + 2]).pairs)
        for index, each in enumerate(scenarios)
    }

    def verdict() -> str:
        draws = {name: random.permuted(random.choice(pairs, MOST_TRIALS), axis=1) for name, pairs in pools.items()}
        return verdict_of(draws, [each.name for each in scenarios if each.kind == "nominal"], _LOW_FLOOR)

    verdicts = Counter(verdict() for _ in range(_RESAMPLES))
    note = f"of {_RESAMPLES} resampled gates; {verdicts['inconclusive'] / _RESAMPLES:.0%} inconclusive"
    return Figure(
        f"Gates that fail {version.name} against itself", 100 * verdicts["fail"] / _RESAMPLES, "%", at_most=5, note=note
    )
