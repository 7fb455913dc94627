"""How often the demo's policies succeed: in the nominal model, and on the plant."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from twindeck.comms.messages import EpisodeEnded
from twindeck.console.bench.figure import Figure
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.trial import Trial
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.pick import World

_SEED = 1_000_003
_TARGETS: dict[str, dict[str, float]] = {"v2": {"at_least": 99.0}, "v3": {"at_most": 70.0}}


def on_plant(policy: str, episodes: int, seed: int = _SEED) -> list[EpisodeEnded]:
    """One unbroken shift, as ``twindeck sim`` runs it. It ends early if the robot holds."""
    agent, ended = build_agent("demo", policy, seed, [], paced=False), list[EpisodeEnded]()
    agent.emit = lambda message: ended.append(message) if isinstance(message, EpisodeEnded) else None
    while len(ended) < episodes and agent.controller.supervisor.mode == "policy":
        agent.tick(agent.time)
    return ended


def run(episodes: int = 300) -> Iterator[Figure]:
    model = Model.load("demo")
    assert model.cell.task is not None
    world = World(model.stock.mjcf, model.cell.task, Conditions(), 0)
    for bundle in (Bundle.read(Path(name)) for name in model.cell.policies.bundles):
        name, nominal = bundle.manifest.name, []
        for seed in range(max(1, episodes // 6)):
            world.restart(Conditions(), _SEED + seed, world.home)
            nominal.append(Trial(model.cell, model.stock, world, bundle).finish())
        yield _figure(f"{name} in the nominal model", nominal, len(nominal), {})
        yield _figure(f"{name} on the plant", on_plant(name, episodes), episodes, _TARGETS.get(name, {}))


def _figure(name: str, ended: list[EpisodeEnded], planned: int, target: dict[str, float]) -> Figure:
    good = [episode.duration for episode in ended if episode.success]
    note = f"{len(good)} of {planned}" + (f", {fmean(good):.2f} s a pick" if good else "")
    note += f", held after {len(ended)}" if len(ended) < planned else ""
    return Figure(
        f"Success of {name}", 100 * len(good) / planned, "%", target.get("at_most"), target.get("at_least"), note
    )
