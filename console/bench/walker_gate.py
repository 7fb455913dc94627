"""The example walkers against their authors' loop, and what the gate and ``reproduce`` make of them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
import numpy as np
import onnx
from onnx import numpy_helper

from twindeck.console.bench.authors_loop import plain_walk
from twindeck.console.bench.example_cells import WALKERS, example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.cli.sim import sim
from twindeck.twin.gate.gating import gate
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.progress import Progress, ignore_progress
from twindeck.twin.gate.reproducing import case_in, reproduce
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.manifest import Action, Input
from twindeck.twin.policy.registry import Version, register
from twindeck.twin.world.scenario import Scenario

_SEED = 1_000_003
_WALKS = 5
_PUBLISHED_DELAYS = {"go1": (20, 40), "g1": (40, 60)}
"""The longest (ms) at which it never fell in a plain loop, and the next that was tried."""
_KNEES = {"go1": 2, "g1": 3}  # the place of one among the joints


class _RememberingWorkers(Workers):
    """The incumbent's trials are the same in every gate, so each is run once."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[bytes, Any] = {}

    def map(self, work: Callable[[Any], Any], jobs: Sequence[Any], progress: Progress = ignore_progress) -> list[Any]:
        keys = [msgspec.msgpack.encode((hash(job.bundle), job.scenario, list(job.seeds))) for job in jobs]
        new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in self._known}
        self._known |= zip(new, super().map(work, list(new.values()), progress), strict=True)
        return [self._known[key] for key in keys]


def run(data: Path, walkers: Sequence[str] = WALKERS) -> Iterator[Figure]:
    for name in walkers:
        cell = example_cell(data, name)
        model, (original, _) = open_cell(str(cell))
        yield from walking(model, original, cell.parent, name)
        with closing(_RememberingWorkers()) as workers:
            yield from gating(model, original, cell.parent, name, workers)
            yield reproducing(cell, name, workers)


def walking(model: Model, version: Version, folder: Path, name: str, walks: int = _WALKS) -> Iterator[Figure]:
    theirs = [plain_walk(folder, name, _SEED + walk) for walk in range(walks)]
    runner = RolloutRunner(PackedTwin.of(model), "mujoco")
    policy = Bundle(version.data())
    ours = []
    seconds = []
    for walk in range(walks):
        began = time.thread_time()
        trial = runner.begin(policy, Scenario("nominal", "nominal"), _SEED + walk)
        trial.controller.sampled = False
        start = trial.controller.reading.base
        trial.finish()
        seconds.append(time.thread_time() - began)
        end = trial.controller.reading.base
        ours.append(math.nan if start is None or end is None else math.dist(start[:2], end[:2]))
    reference = fmean(each.distance for each in theirs)
    note = f"{fmean(ours):.2f} m against {reference:.2f} m"
    yield Figure(f"{name}: distance off its authors' loop", abs(100 * fmean(ours) / reference - 100), "%", 5, note=note)
    ratio = min(seconds) / min(each.stepping_seconds for each in theirs)
    yield Figure(f"{name}: a trial over their mj_step alone", ratio, "×", note=f"{min(seconds):.2f} s for 10 s")


def gating(model: Model, original: Version, folder: Path, name: str, workers: Workers) -> Iterator[Figure]:
    graph = folder / "policy.onnx"
    manifest = original.manifest

    def version(label: str, noise: float = 0.0, **changes: Any) -> Version:
        return register(pack(msgspec.structs.replace(manifest, name=label, **changes), _noisy(graph, noise)))

    began = time.monotonic()
    sound = gate(model, version("sound", 0.002), original, workers, seed=_SEED)
    trials = sum(len(each.candidate) for each in sound.scenarios)
    note = f"{sound.judgement.verdict} after {trials} trials each, in {time.monotonic() - began:.0f} s"
    yield Figure(f"{name}: passes of a sound copy", sound.judgement.verdict == "pass", at_least=1, note=note)
    stands, falls = _PUBLISHED_DELAYS[name]
    for side, margin in zip(("the copy", "the original"), sound.delay_margins or (), strict=True):
        found = math.inf if margin.falls_from is None else margin.falls_from
        yield Figure(f"{name}: {side} falls from", found, "ms", falls, stands + 1, f"falls of 10: {margin.falls}")
    scale = np.full(len(model.arm.joints), 0.5)
    scale[_KNEES[name]] = 0
    observed = manifest.inputs["obs"].quantities
    told_nothing = tuple(text.replace("velocity_command", "0 * velocity_command") for text in observed)
    for damaged in (
        version("noisy-weights", 0.5),
        version("dead-knee", actions=(Action("position_offset", scale=tuple(scale.tolist())),)),
        version("half-scale", actions=(Action("position_offset", scale=0.25),)),
        version("only-stands", inputs={"obs": Input(told_nothing)}),
    ):
        found_for = gate(model, damaged, original, workers, seed=_SEED).judgement
        yield Figure(f"{name}: fails of {damaged.name}", found_for.verdict == "fail", at_least=1, note=found_for.reason)


def reproducing(cell: Path, name: str, workers: Workers) -> Figure:
    """On the plant, with 10 ms more than is published to topple it."""
    recording = cell.with_name("fall.mcap")
    fault = f"latency={_PUBLISHED_DELAYS[name][1] + 10}@5"
    with redirect_stdout(StringIO()):
        sim(seed=_SEED, fault=[fault], cell=str(cell), record=recording, seconds=20, overwrite=True)
    case = case_in(recording)
    found = reproduce(case, next(each for each in case.own if each.hash == case.policy_hash), workers, 20, _SEED)
    note = f"{fault}; with {found.scenario.changes}, and {found.failures_without_cause} without"
    return Figure(f"{name}: falls in 20 trials of reproduce", found.failures, at_least=5, note=note)


def _noisy(path: Path, share: float) -> bytes:
    """Each matrix of weights gets noise of that share of its own spread."""
    model = onnx.load(path)
    random = np.random.default_rng(_SEED)
    for tensor in model.graph.initializer:
        weights = numpy_helper.to_array(tensor)
        if weights.ndim == 2 and min(weights.shape) > 1:
            noisy = weights + share * weights.std() * random.standard_normal(weights.shape)
            tensor.CopyFrom(numpy_helper.from_array(noisy.astype(weights.dtype), tensor.name))
    return bytes(model.SerializeToString())
