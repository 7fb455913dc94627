"""How much of a trial's time is its physics."""

import copy
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import mujoco
import mujoco.batch
import numpy as np

from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.twin.arrays import Floats
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.policy.registry import Version
from twindeck.twin.world.scenario import Scenario


def run(data: Path) -> Iterator[Figure]:
    for name, cell, count in ("pick", "pick", 20), ("go1", str(example_cell(data, "go1")), 10):
        model, own = open_cell(cell)
        yield from _beside_bare_steps(name, PackedTwin.of(model), own[1], count)


def _beside_bare_steps(name: str, twin: PackedTwin, version: Version, count: int) -> Iterator[Figure]:
    """Trials, and then their physics alone: the same steps from the same states, with the recorded controls."""
    trials = Trials(twin, version.data(), Scenario("nominal", "nominal"), range(count))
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
    yield Figure(f"{name}: rate of rollouts, against bare mj_step", 100 * bare / whole, "%", at_least=50, note=note)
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
