"""Candidate and incumbent on the same seeds of every scenario."""

import dataclasses
import hashlib
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from twindeck.comms.messages import PolicyInfo
from twindeck.twin.agent.gate_check import camera_settings, settings_of, success_floor
from twindeck.twin.errors import InputError, require
from twindeck.twin.gate.delay_margin import DelayMargin
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.progress import Progress, ignore_progress, part_of
from twindeck.twin.gate.results import GateResult, ScenarioResult, gaming_in
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.gate.scenario_check import check_runnable
from twindeck.twin.gate.verdict import FIRST_TRIALS, judge, trials_wanted
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.simulation import FIXED_BASE_ONLY
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.policy.observer import observer_for
from twindeck.twin.policy.registry import Version
from twindeck.twin.task.stages import stages_of
from twindeck.twin.world.base_scenarios import late_scenario
from twindeck.twin.world.default_scenarios import gate_scenarios
from twindeck.twin.world.policy_views import located
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import library
from twindeck.twin.world.world import ENGINES

_USUAL_TRIALS = 12  # of each scenario, by which the progress bar goes
_USUAL_SHARE = 0.9  # of that bar
_TRIALS_PER_JOB = 5


def seeds_for(scenario: Scenario, seed: int, count: int) -> list[int]:
    """They depend on its name alone, so adding a scenario leaves the others as they were."""
    first = int.from_bytes(hashlib.sha256(f"{seed} {scenario.name}".encode()).digest()[:3]) * 10_000
    return list(range(first, first + count))


def outcomes(
    work: Sequence[Trials], workers: Workers, progress: Progress = ignore_progress
) -> list[tuple[Outcome, ...]]:
    """In small pieces, so that no core waits long for the last."""
    pieces = [
        (index, dataclasses.replace(each, seeds=each.seeds[start : start + _TRIALS_PER_JOB]))
        for index, each in enumerate(work)
        for start in range(0, len(each.seeds), _TRIALS_PER_JOB)
    ]
    found: list[tuple[Outcome, ...]] = [()] * len(work)
    for (index, _), done in zip(pieces, workers.map(run_trials, [each for _, each in pieces], progress), strict=True):
        found[index] += tuple(done)
    return found


def gate(
    model: Model,
    candidate: Version,
    incumbent: Version,
    workers: Workers,
    *,
    trials: int = FIRST_TRIALS,
    seed: int = 0,
    crosscheck: bool = False,
    progress: Progress = ignore_progress,
) -> GateResult:
    """``trials`` of each scenario, then more of those that the verdict asks for."""
    twin = PackedTwin.of(model)
    floor = success_floor(model)
    if crosscheck and model.arm.floating:
        raise InputError(FIXED_BASE_ONLY)
    if crosscheck:
        require("pybullet")
    steered = model.arm.walks and any(reads_command(each.manifest, model) for each in (candidate, incumbent))
    visual = bool(candidate.manifest.cameras)
    scenarios = gate_scenarios(model, library(model.cell.name, twin.hash), steered, visual=visual)
    check_runnable(scenarios, model)
    for camera in (*candidate.manifest.cameras, *incumbent.manifest.cameras):
        located(model, camera)
    bundles = candidate.data(), incumbent.data()
    # An adapted version knows how the cell looked when it was made, and a candidate is the later of the two.
    adapted = next((each for each in (candidate, incumbent) if each.adaptation), None)
    adaptation = adapted.adaptation if adapted else b""
    margins = None
    if model.arm.walks:
        late = partial(late_scenario, model, steered=steered)
        margins = _delay_margins(twin, bundles, late, seed, workers)
        falls_from, stands_to = margins[0].falls_from, margins[1].stands_to
        if falls_from is not None and stands_to is not None and falls_from <= stands_to:
            scenarios.append(late(stands_to))
    ours = [ScenarioResult(each, (), ()) for each in scenarios]
    results = ours, list(ours) if crosscheck else []
    wanted = tuple({each.scenario.name: trials for each in on_engine} for on_engine in results)
    usual = 2 * max(trials, _USUAL_TRIALS) * sum(map(len, results))
    count_run = 0
    while any(wanted):
        places = []
        work = []
        for engine, on_engine, counts in zip(ENGINES, results, wanted, strict=True):
            for index, each in enumerate(on_engine):
                count = counts.get(each.scenario.name, 0)
                seeds = seeds_for(each.scenario, seed, count)[len(each.candidate) :]
                if seeds:
                    places.append((on_engine, index))
                    work += [
                        Trials(twin, data, each.scenario, seeds, engine, adaptation=adaptation) for data in bundles
                    ]
        done = _share_done(count_run / usual)
        count_run += sum(len(each.seeds) for each in work)
        ran = outcomes(work, workers, part_of(progress, done, _share_done(count_run / usual) - done))
        for (on_engine, index), of_candidate, of_incumbent in zip(places, ran[::2], ran[1::2], strict=True):
            each = on_engine[index]
            on_engine[index] = ScenarioResult(
                each.scenario, each.candidate + of_candidate, each.incumbent + of_incumbent
            )
        mujoco, pybullet = ([each.paired for each in on_engine] for on_engine in results)
        wanted = trials_wanted(mujoco, floor, pybullet)
    calibration = model.calibration.hash if model.calibration else ""
    return GateResult(
        secrets.token_hex(6),
        time.time(),
        PolicyInfo(candidate.name, candidate.hash),
        PolicyInfo(incumbent.name, incumbent.hash),
        twin.hash,
        calibration,
        judge(mujoco, floor, pybullet),
        tuple(results[0]),
        tuple(results[1]),
        settings=settings_of(model.cell, calibration) | camera_settings(model.cell.cameras, candidate.manifest),
        geometry_only=bool(model.calibration and model.calibration.is_geometry_only),
        look_of=PolicyInfo(adapted.name, adapted.hash) if adapted else None,
        delay_margins=margins,
        stages=stages_of(model.cell.task),
        reward_gaming=gaming_in(results[0]),
    )


def _share_done(of_usual: float) -> float:
    """A gate that takes longer than usual comes ever nearer to its end."""
    return _USUAL_SHARE * of_usual if of_usual <= 1 else 1 - (1 - _USUAL_SHARE) / of_usual


def reads_command(manifest: Manifest, model: Model) -> bool:
    with suppress(InputError):  # its trials say why it does not fit
        size = action_size(action_layout(manifest.actions, model.arm))
        return observer_for(model.arm.mjcf, model.cell.task, manifest.inputs, size).quantities.reads_velocity_command
    return False


def _delay_margins(
    twin: PackedTwin, bundles: Sequence[bytes], late: Callable[[int], Scenario], seed: int, workers: Workers
) -> tuple[DelayMargin, DelayMargin]:
    """Every delay has the same seeds, and no scenario has those, so that one which follows from this is a fair test."""
    seeds = seeds_for(Scenario("the delay margin", "degraded"), seed, DelayMargin().trials)
    margins = [DelayMargin(), DelayMargin()]
    while delays := {side: each.next_delay for side, each in enumerate(margins) if each.next_delay is not None}:
        ran = outcomes([Trials(twin, bundles[side], late(delay), seeds) for side, delay in delays.items()], workers)
        for (side, delay), trials in zip(delays.items(), ran, strict=True):
            margins[side] = margins[side].after(delay, sum(not each.success for each in trials))
    return margins[0], margins[1]
