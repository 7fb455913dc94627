"""How near a base gets to a keep-out zone on the plant, when an operator drives at it as fast as the cell allows."""

import dataclasses
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twindeck.comms.requests import BASE, Jog, TakeOver
from twindeck.console.bench.example_cells import WALKERS, example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import on_all_cores
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.faults import Fault
from twindeck.twin.physics.base import heading_of
from twindeck.twin.physics.base_clearance import BaseClearance
from twindeck.twin.physics.model import Model
from twindeck.twin.plant.plant import Plant
from twindeck.twin.spec.cell import Box

_CONSOLE = Console(b"1", "bench", "bench")
_SEED = 5_000_011
_ZONE = Box((-2.4, -0.6, 0.0), (-1.6, 0.6, 2.0), "zone")
_FAULTS = ("", "latency=250@0", "traction=0.05@0", "floor_friction=0.1@0")
_SECONDS = 12.0
_JOG_SECONDS = 0.02
_JOGS_PER_AIM = 75


def run(data: Path, trials: int = 10) -> Iterator[Figure]:
    work = [("station", "station", fault) for fault in _FAULTS]
    work += [(name, str(example_cell(data, name)), "") for name in WALKERS]
    yield from on_all_cores(partial(_measure, trials), work)


def _measure(trials: int, work: tuple[str, str, str]) -> Figure:
    name, cell, fault = work
    model = Model.load(cell)
    base = model.cell.safety.of_base
    safety = replace(model.cell.safety, keep_out=(_ZONE,), base=replace(base, teleop_speed=base.speed))
    model = dataclasses.replace(model, cell=replace(model.cell, safety=safety))
    faults = [Fault.parse(fault)] if fault else []
    gaps = [_nearest(model, faults, _SEED + trial) for trial in range(trials)]
    title = f"Nearest that the {name} gets to a zone" + (f", {fault.removesuffix('@0')}" if fault else "")
    note = f"in {trials} trials of {_SECONDS:g} s; the median is {1000 * np.median(gaps):.0f} mm"
    return Figure(title, 1000 * min(gaps), "mm", at_least=0, note=note)


def _nearest(model: Model, faults: list[Fault], seed: int) -> float:
    """By the plant's true state."""
    plant = Plant(model, seed, faults)
    agent = Agent(model, plant, Journal(), "bench", None)
    outline = BaseClearance(model.stock.mjcf, (_ZONE,))
    random = np.random.default_rng(seed)
    agent.tick(agent.time)
    for order in (TakeOver(), Jog()):
        agent.request(_CONSOLE, order, agent.time, agent.time)
    nearest = math.inf
    for count in range(round(_SECONDS / _JOG_SECONDS)):
        if count % _JOGS_PER_AIM == 0:
            aim = complex(*random.uniform(_ZONE.low, _ZONE.high)[:2])
            swerve = random.uniform(-1, 1)
        state = plant.simulation.scene.base.state() if plant.simulation.scene.base else np.zeros(13)
        way = (aim - complex(*state[:2])) * np.exp(-1j * heading_of(state))
        twist = 3 * way.real, way.imag * model.stock.walks, 0.0, 0.0, 0.0, 2 * np.angle(way) + swerve
        agent.request(_CONSOLE, Jog(velocity=tuple(map(float, twist)), group=BASE), agent.time, agent.time)
        for _ in range(round(_JOG_SECONDS / agent.period)):
            agent.tick(agent.time)
        outline.place(plant.simulation.position, state)
        nearest = min(nearest, outline.gaps(np.zeros((1, 3)))[0].item())
    return nearest
