"""The runs of the plant on which the early warning is measured. The lists were fixed before it was designed."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from twindeck.comms.messages import Asset, EpisodeEnded, Streamed
from twindeck.comms.requests import Acknowledge, Reset, Run
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.faults import Fault
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.storage import replacing

Group = Literal["learning", "healthy", "known faults", "new faults"]
HELD_BACK_SEED = 1_220_000
_SIZES = 4  # runs of each fault, one from each part of its range
_HEALTHY_RUNS = 4
_LONGEST_EPISODE = 20.0  # s, with the way home and any holds
_OPERATOR_SECONDS = 1.0
_OPERATOR = Console(b"", "bench", "bench")


@dataclass(frozen=True)
class CellPlan:
    """Each fault has the range of its size. Only the ``known`` kinds were looked at during the design."""

    known: dict[str, tuple[float, float]]
    new: dict[str, tuple[float, float]]
    learning: int = 40  # episodes from which the limit is learned
    episodes: int = 6  # of any other run
    onset: tuple[float, float] = (2.0, 6.0)


PLANS = {
    "pick": CellPlan(
        {"latency": (150, 500), "part_offset": (8, 30), "payload": (0.5, 2.5)},
        {
            "encoder_offset:shoulder_pan": (0.01, 0.06),
            "camera_delay": (100, 600),
            "camera_noise": (4, 20),
            "object_mass": (5, 20),
            "weak_motor": (0.15, 0.6),
        },
    ),
    "push": CellPlan(
        {"latency": (150, 600), "part_offset": (8, 40), "payload": (0.1, 0.5)},
        {
            "encoder_offset:shoulder_pan": (0.03, 0.2),
            "camera_delay": (100, 800),
            "camera_noise": (4, 25),
            "object_mass": (5, 20),
            "weak_motor": (0.05, 0.4),
        },
    ),
    "go1": CellPlan(
        {"latency": (20, 60), "floor_friction": (0.03, 0.3), "payload": (3, 12)},
        {
            "weak_motor:FR_calf_joint": (0.05, 0.5),
            "slope": (5, 30),
            "base_mass": (1.5, 3.5),
            "base_centre": (50, 200),
            "sensor_noise": (10, 100),
        },
        learning=20,
        episodes=4,
        onset=(11.0, 17.0),
    ),
}


@dataclass(frozen=True)
class PlantRun:
    cell: str  # as ``sim`` takes it
    group: Group
    seed: int
    episodes: int
    fault: Fault | None = None

    def recorded(self, folder: Path) -> Path:
        """It is made if it is not there yet. After a hold or a fall, an operator starts the policy again."""
        path = folder / f"{self.seed}.mcap"
        if not path.exists():
            with replacing(path) as draft:
                recorder = Recorder(draft)
                self._play(recorder)
                recorder.close()
        return path

    def _play(self, recorder: Recorder) -> None:
        agent = build_agent(self.cell, None, self.seed, [self.fault] if self.fault else [], paced=False)
        onset = self.fault.at if self.fault else 0.0
        ended = []

        def emit(message: Streamed) -> None:
            recorder.write(message)
            if isinstance(message, EpisodeEnded) and message.time > onset:
                ended.append(message)

        for asset in agent.assets.items():
            recorder.write(Asset(*asset))
        recorder.write(agent.description)
        agent.emit = emit
        driven = 0.0
        while len(ended) < self.episodes and agent.time < onset + _LONGEST_EPISODE * self.episodes:
            now = agent.time
            if agent.controller.supervisor.mode == "policy":
                driven = now
            elif now - driven > _OPERATOR_SECONDS:
                driven = now
                alarms = tuple(each.id for each in agent.status(now).unacknowledged)
                for order in (Acknowledge(alarms), Reset(), Run()):
                    agent.request(_OPERATOR, order, now, now)
            agent.tick(now)


def plant_runs(name: str, cell: str, first_seed: int) -> list[PlantRun]:
    """The one to learn from comes first."""
    plan = PLANS[name]
    seed = first_seed + 1000 * list(PLANS).index(name)
    runs = [PlantRun(cell, "learning", seed, plan.learning)]
    runs += [PlantRun(cell, "healthy", seed + 1 + each, plan.episodes) for each in range(_HEALTHY_RUNS)]
    groups: dict[Group, dict[str, tuple[float, float]]] = {"known faults": plan.known, "new faults": plan.new}
    for group, faults in groups.items():
        for fault, (low, high) in faults.items():
            for part in range(_SIZES):
                rng = random.Random(seed + len(runs))
                size = low * (high / low) ** ((part + rng.random()) / _SIZES)
                drawn = Fault.parse(f"{fault}={size:.3g}@{rng.uniform(*plan.onset):.2f}")
                runs.append(PlantRun(cell, group, seed + len(runs), plan.episodes, drawn))
    return runs
