"""How well the twin foretells a policy's success on the plant, from a short recording alone."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.policies import on_plant
from twindeck.console.bench.shift import Shift, on_all_cores
from twindeck.twin.faults import Fault
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.diagnosed_changes import changes_from
from twindeck.twin.world.scenario import Scenario

PAIRS = (
    ("v1", ""),
    ("v3", ""),
    ("v1", "latency=50"),
    ("v2", "latency=160"),
    ("v2", "latency=250"),
    ("v2", "payload=1.5"),
    ("v2", "part_offset=20"),
    ("v3", "friction=2"),
)
_SEED = 3_000_017
_RECORDED_SECONDS = 40.0
_ONSET = 3.0


def _measure(episodes: int, pair: tuple[str, str]) -> tuple[float, float, float, str]:
    """On the plant, in the calibrated twin with what the diagnosis found, and in the model as it came."""
    name, fault = pair
    model, own = open_cell("demo")
    faults = [Fault.parse(fault)] if fault else []
    shift = Shift(_SEED, [dataclasses.replace(each, at=_ONSET) for each in faults], name)
    shift.run(_RECORDED_SECONDS)
    changes = changes_from(each for each in shift.alarms.values() if each.cause != "collision")  # which does not last
    bundle = next(each.data() for each in own if each.name == name)

    def in_twin(twin: Model, given: dict[str, object]) -> float:
        trials = Trials(PackedTwin.of(twin), bundle, Scenario("a", "nominal", given), range(episodes))
        return fmean(each.success for each in run_trials(trials))

    calibrated = in_twin(model, changes)
    nominal = in_twin(model.using(None), {})
    plant = fmean(each.success for each in on_plant(name, episodes, _SEED + 1, faults))
    return plant, calibrated, nominal, str(changes)


def run(episodes: int = 300) -> Iterator[Figure]:
    found = on_all_cores(partial(_measure, episodes), PAIRS)
    for (name, fault), (plant, calibrated, nominal, given) in zip(PAIRS, found, strict=True):
        note = f"twin {calibrated:.1%}, given {given}; uncalibrated {nominal:.1%}"
        yield Figure(f"{name} on the plant, {fault or 'healthy'}", 100 * plant, "%", note=note)
    real, *predictions = np.array([each[:3] for each in found]).T
    for title, predicted, targets in zip(
        ("twin", "uncalibrated twin"), predictions, ((0.95, 5.0), (None, None)), strict=True
    ):
        yield Figure(f"Pearson r of the {title}", float(np.corrcoef(real, predicted)[0, 1]), at_least=targets[0])
        yield Figure(
            f"Mean error of the {title}", 100 * float(np.abs(real - predicted).mean()), "points", at_most=targets[1]
        )
