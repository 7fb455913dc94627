"""How often the built-in cells' policies succeed: in the nominal model, and on the plant."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from twindeck.comms.messages import EpisodeEnded
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.shift import collecting_episodes, on_all_cores
from twindeck.console.cli.sim import build_agent
from twindeck.resources import CELLS
from twindeck.twin.agent.trial import Trial
from twindeck.twin.faults import Fault
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.spec.loading import load_cell
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.policy_views import PolicyViews, TrialCameras
from twindeck.twin.world.world import World

_SEED = 1_000_003
_TARGETS: dict[str, dict[str, float]] = {
    "v2": {"at_least": 99.0},
    "v3": {"at_most": 70.0},
    "push-v2": {"at_least": 95.0},
    "station-v2": {"at_least": 90.0},
    "push-cam": {"at_least": 90.0},
}


def on_plant(
    policy: str, episodes: int, seed: int = _SEED, faults: Sequence[Fault] = (), cell: str = "pick"
) -> list[EpisodeEnded]:
    """As ``twindeck sim`` runs it. If the robot holds, that episode has failed, and another shift begins."""
    ended: list[EpisodeEnded] = []
    while len(ended) < episodes:
        agent = build_agent(cell, policy, seed + len(ended), list(faults), paced=False)
        agent.emit = collecting_episodes(ended)
        while len(ended) < episodes and agent.controller.supervisor.mode == "policy":
            agent.tick(agent.time)
        if len(ended) < episodes:
            ended.append(EpisodeEnded(agent.time, len(ended), policy, 0.0, {"in_time": False}, interrupted=True))
    return ended


def run(episodes: int = 300) -> Iterator[Figure]:
    bundles = [(cell, path) for cell in CELLS for path in load_cell(cell).policies.bundles]
    for figures in on_all_cores(partial(_measure, episodes), bundles):
        yield from figures


def _measure(episodes: int, source: tuple[str, str]) -> list[Figure]:
    cell, path = source
    model = Model.load(cell)
    bundle = Bundle.read(Path(path))
    world = World(model.stock.mjcf, model.cell, Conditions(), 0)
    name = bundle.manifest.name
    nominal = []
    for seed in range(max(1, episodes // 6)):
        world.restart(Conditions(), _SEED + seed, world.home)
        cameras = TrialCameras(PolicyViews.of(model.using(None), bundle), world)
        nominal.append(Trial(model.cell, model.stock, world, bundle, cameras=cameras).finish())
    return [
        _figure(f"{name} in the nominal model", nominal, {}),
        _figure(f"{name} on the plant", on_plant(name, episodes, cell=cell), _TARGETS.get(name, {})),
    ]


def _figure(name: str, ended: list[EpisodeEnded], target: dict[str, float]) -> Figure:
    good = [each.duration for each in ended if each.success]
    held = sum(each.interrupted for each in ended)
    note = f"{len(good)} of {len(ended)}"
    if good:
        note += f", {fmean(good):.2f} s each"
    if held:
        note += f", {held} ended in hold"
    rate = 100 * len(good) / len(ended)
    return Figure(f"Success of {name}", rate, "%", target.get("at_most"), target.get("at_least"), note)
