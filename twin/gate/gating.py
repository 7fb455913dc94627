"""Candidate and incumbent on the same seeds of every scenario."""

import dataclasses
import hashlib
import secrets
import time
from collections.abc import Sequence

import msgspec

from twindeck.comms.messages import PolicyInfo
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.results import GateResult, ScenarioResult, keep_result
from twindeck.twin.gate.scenario import Scenario, library
from twindeck.twin.gate.stage import Trials, run_trials
from twindeck.twin.gate.twin_file import PackedTwin
from twindeck.twin.gate.verdict import judge
from twindeck.twin.gate.workers import Progress, Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.registry import Version
from twindeck.twin.world.pick import ENGINES

FEWEST_TRIALS = 20
_TOGETHER = 5


def seeds_for(scenario: Scenario, seed: int, count: int) -> list[int]:
    """They depend on its name alone, so adding a scenario leaves the others as they were."""
    first = int.from_bytes(hashlib.sha256(f"{seed} {scenario.name}".encode()).digest()[:3]) * 10_000
    return list(range(first, first + count))


def outcomes(work: Sequence[Trials], workers: Workers, progress: Progress = float) -> list[tuple[Outcome, ...]]:
    """In small pieces, so that no core waits long for the last."""
    pieces = [
        (index, dataclasses.replace(each, seeds=each.seeds[start : start + _TOGETHER]))
        for index, each in enumerate(work)
        for start in range(0, len(each.seeds), _TOGETHER)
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
    trials: int = FEWEST_TRIALS,
    seed: int = 0,
    crosscheck: bool = False,
    progress: Progress = float,
) -> GateResult:
    """Runs it, and keeps the result."""
    twin, bundles = PackedTwin.of(model), (candidate.data(), incumbent.data())
    scenarios = library(twin.hash)
    work = [
        Trials(twin, bundle, scenario, seeds_for(scenario, seed, trials), engine)
        for engine in ENGINES[: 1 + crosscheck]
        for scenario in scenarios
        for bundle in bundles
    ]
    done = outcomes(work, workers, progress)
    results = tuple(
        ScenarioResult(each.scenario, *done[2 * index : 2 * index + 2]) for index, each in enumerate(work[::2])
    )
    ours, theirs = results[: len(scenarios)], results[len(scenarios) :]
    judgement = judge(
        {each.scenario.name: each.pairs for each in ours}, {each.name: each.required for each in scenarios}
    )
    if (
        theirs
        and judgement.verdict == "pass"
        and (other := judge({each.scenario.name: each.pairs for each in theirs}, {})).verdict == "fail"
    ):
        judgement = msgspec.structs.replace(judgement, verdict="inconclusive", reason=f"on PyBullet {other.reason}")
    infos = (PolicyInfo(each.name, each.hash) for each in (candidate, incumbent))
    calibration = model.calibration.hash if model.calibration else ""
    result = GateResult(
        secrets.token_hex(6), time.time(), next(infos), next(infos), twin.hash, calibration, judgement, ours, theirs
    )
    keep_result(result, msgspec.json.encode(twin))
    return result
