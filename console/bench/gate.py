"""The gate's verdicts and speed, and how often it fails a policy that is just as good."""

import copy
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from statistics import fmean
from typing import Any
from unittest import mock

import mujoco
import mujoco.batch
import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import command
from twindeck.twin.agent.gate_check import FEWEST_TRIALS
from twindeck.twin.arrays import Floats
from twindeck.twin.gate.gating import outcomes, seeds_for
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.results import ScenarioResult
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.gate.verdict import Paired, judge, trials_wanted
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.registry import Version
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.world import ENGINES

_RESAMPLES = 2000
_LOW_FLOOR = 0.5


def run(pool: int = 40) -> Iterator[Figure]:
    for candidate, incumbent, wanted in (("v3", "v2", "fail"), ("v2", "v1", "pass")):
        began = time.monotonic()
        found = command("gate", candidate, "--against", incumbent)
        yield Figure(f"Gate of {candidate} against {incumbent}", time.monotonic() - began, "s", at_most=30)
        yield Figure(
            f"  its verdict is {wanted}",
            float(found["verdict"] == wanted),
            at_least=1,
            note=f"{found['difference']:+.1%}",
        )
    model, own = open_cell("demo")
    twin = PackedTwin.of(model)
    yield from _beside_bare_steps(twin, own[1])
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


def _beside_bare_steps(twin: PackedTwin, version: Version) -> Iterator[Figure]:
    """Twenty trials, and then their physics alone: the same steps from the same states, with the recorded controls."""
    trials = Trials(twin, version.data(), Scenario("nominal", "nominal"), range(FEWEST_TRIALS))
    runs: list[tuple[Any, Any, list[Any]]] = []
    step = mujoco.mj_step

    def noting(model: Any, data: Any) -> None:
        if not data.time:
            runs.append((model, copy.copy(data), []))
        runs[-1][2].append(data.ctrl.copy())
        step(model, data)

    with mock.patch("mujoco.mj_step", noting):
        run_trials(trials)
    starts = [(data.qpos.copy(), data.qvel.copy()) for _, data, _ in runs]
    began = time.process_time()
    run_trials(trials)
    whole = time.process_time() - began
    began = time.process_time()
    for model, data, controls in runs:
        for control in controls:
            data.ctrl[:] = control
            step(model, data)
    bare = time.process_time() - began
    steps = sum(len(controls) for *_, controls in runs)
    note = f"{1e6 * whole / steps:.0f} µs a step against {1e6 * bare / steps:.0f}"
    yield Figure("Rate of rollouts, against bare mj_step", 100 * bare / whole, "%", at_least=60, note=note)
    yield Figure("  a step of the same trials in mujoco.batch", 1e6 * _batched_step(starts, runs), "µs")


def _batched_step(starts: Sequence[tuple[Floats, Floats]], runs: Sequence[tuple[Any, Any, list[Any]]]) -> float:
    """CPU seconds, with all the trials in step for as long as the shortest lasts."""
    batch = mujoco.batch.Batch(runs[0][0], nsim=len(runs), nthread=1)
    batch.bind("qpos")[:], batch.bind("qvel")[:] = zip(*starts, strict=True)
    ticks = np.array(list(zip(*(each for *_, each in runs), strict=False)))
    controls = batch.bind("ctrl")
    began = time.process_time()
    for tick in ticks:
        controls[:] = tick
        batch.step()
    return (time.process_time() - began) / (len(ticks) * len(runs))


def _equally_good(model: Model, version: Version, pool: int, workers: Workers) -> Figure:
    """A policy against itself on the same parts with other noise. Each repeat draws its pairs from a pool.

    Which of a pair is the candidate's is drawn too, so that the two are equally good exactly, and not just nearly.
    Only the comparison is judged: the floor is set low enough for either.
    """
    twin = PackedTwin.of(model)
    rng = random.Random(0)
    scenarios = default_scenarios(model)
    work = [
        Trials(twin, version.data(), each, seeds_for(each, 1, pool), noise=noise)
        for each in scenarios
        for noise in (0, 1)
    ]
    done = outcomes(work, workers)
    pools = {
        each.name: ScenarioResult(each, *done[2 * index : 2 * index + 2]).pairs for index, each in enumerate(scenarios)
    }

    def verdict() -> str:
        drawn: dict[str, list[tuple[bool, bool]]] = {name: [] for name in pools}
        paired = [Paired(each.name, drawn[each.name], each.kind == "nominal") for each in scenarios]
        wanted = dict.fromkeys(pools, FEWEST_TRIALS)
        while wanted:
            for name, count in wanted.items():
                more = rng.choices(pools[name], k=count - len(drawn[name]))
                drawn[name] += [(b, a) if rng.random() < 0.5 else (a, b) for a, b in more]
            wanted, _ = trials_wanted(paired, _LOW_FLOOR)
        return judge(paired, _LOW_FLOOR).verdict

    verdicts = Counter(verdict() for _ in range(_RESAMPLES))
    note = f"of {_RESAMPLES} resampled gates; {verdicts['inconclusive'] / _RESAMPLES:.0%} inconclusive"
    return Figure(
        f"Gates that fail {version.name} against itself", 100 * verdicts["fail"] / _RESAMPLES, "%", at_most=5, note=note
    )
