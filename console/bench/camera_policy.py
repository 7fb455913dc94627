"""The push's camera policy: its gate, how much it owes to its camera, and what adaptation recovers on the plant."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from twindeck.comms.messages import EpisodeEnded
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import command
from twindeck.console.bench.shift import collecting_episodes
from twindeck.console.cli.sim import build_agent
from twindeck.twin.faults import Fault
from twindeck.twin.policy.adaptation import ADAPTATION
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import find_version, register
from twindeck.twin.world.world import World

POLICY = "push-cam"
CHANGES = {
    "red": (8, {"light_level": 0.8, "light_colour": 60, "light_tint": -45, "texture": 60}),
    "mottled": (4, {"light_level": 1.2, "light_colour": 60, "light_tint": -45, "texture": 100}),
    "deep-red": (5, {"light_level": 1.2, "light_colour": 85, "light_tint": -50, "texture": 80}),
    "glaring": (21, {"light_level": 1.5, "light_colour": 60, "light_tint": -60, "texture": 70}),
}
"""Each with the plant's seed, which decides the surfaces. The method was tuned on the first two only."""
_RECORDED_SECONDS = 120
_STARTS = 5_000_000


def run(episodes: int = 40) -> Iterator[Figure]:
    began = time.monotonic()
    verdict = command("gate", POLICY, "--against", "push-v2", "--robot", "push")["verdict"]
    yield Figure(f"Gate of {POLICY} against push-v2", time.monotonic() - began, "s", at_most=180, note=verdict)
    usual = success(POLICY, episodes, 1, {})
    yield Figure(f"Success of {POLICY} on the plant", usual, "%", at_least=90, note=f"of {episodes}")
    yield Figure("  with its camera covered", success(POLICY, episodes, 1, {"picture_blocked": 100}), "%")
    with tempfile.TemporaryDirectory() as folder:
        for name in CHANGES:
            yield from recovery(name, Path(folder) / f"{name}.mcap", episodes, usual)


def recovery(change: str, recording: Path, episodes: int, usual: float) -> Iterator[Figure]:
    seed, faults = CHANGES[change]
    options = [f"--policy={POLICY}", f"--seed={seed}", f"--record={recording}", f"--seconds={_RECORDED_SECONDS}"]
    options += [f"--fault={name}={value}@0" for name, value in faults.items()]
    child_processes.start(["sim", "--cell=push", *options]).communicate()
    found = command("adapt", POLICY, str(recording), "--name", change)
    changed = success(POLICY, episodes, seed, faults)
    yield Figure(f"Success in {change} light", changed, "%", note=f"{found['parent_success']:.0%} in the twin")
    yield Figure("  with colour normalisation", success(_normalising(change), episodes, seed, faults), "%")
    adapted = success(change, episodes, seed, faults)
    yield Figure("  adapted", adapted, "%", note=f"{found['success']:.0%} in the twin")
    if changed < usual:
        yield Figure(
            "  share of the loss that is recovered", 100 * (adapted - changed) / (usual - changed), "%", at_least=66.7
        )


def success(policy: str, episodes: int, seed: int, faults: Mapping[str, float]) -> float:
    """In %, from starts that no recording has. An episode in which the robot holds has failed."""
    ended: list[EpisodeEnded] = []
    held = 0
    while len(ended) + held < episodes:
        agent = build_agent("push", policy, seed, [Fault(*each) for each in faults.items()], paced=False)
        plant = agent.controller.workcell
        assert isinstance(plant, World)
        plant.restart(plant.conditions, _STARTS + len(ended) + held, plant.home)
        agent.emit = collecting_episodes(ended)
        while len(ended) + held < episodes and agent.controller.supervisor.mode == "policy":
            agent.tick(agent.time)
        held += len(ended) + held < episodes
    return 100 * sum(each.success for each in ended) / episodes


def _normalising(name: str) -> str:
    """A version whose adapters are those of this one, without what was trained."""
    bundle = Bundle(find_version(name).data())
    plain = {camera: replace(each, layers=[]) for camera, each in bundle.adaptation.adapters.items()}
    adaptation = msgspec.msgpack.encode(replace(bundle.adaptation, adapters=plain))
    return register(bundle.repacked(replace(bundle.manifest, name=f"{name}-plain"), {ADAPTATION: adaptation})).name
