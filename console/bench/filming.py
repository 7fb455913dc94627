"""One run of a simulated cell, kept so that its pictures can be rendered again with any visual fault."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from twindeck.comms.messages import Asset
from twindeck.console.cli.sim import build_agent
from twindeck.twin.arrays import Floats
from twindeck.twin.history.updates import Frames, Layout
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.world.rendered_cameras import Exposure

if TYPE_CHECKING:
    from twindeck.twin.plant.plant import Plant


@dataclass(frozen=True)
class Film:
    columns: tuple[str, ...]
    frames: Floats  # the pipeline's, a row for each block
    shots: list[tuple[float, Exposure]]

    def later(self, seconds: float) -> "Film":
        """The same motion, with other noise in its pictures."""
        frames = self.frames.copy()
        frames[:, 0] += seconds
        shots = [
            (time + seconds, replace(each, noise_seed=(*each.noise_seed, round(seconds)))) for time, each in self.shots
        ]
        return replace(self, frames=frames, shots=shots)


def filmed(cell: str, seed: int, seconds: float) -> Film:
    """The monitor hears only the stream, and the exposures are of the plant's true state, with its flaws."""
    agent = build_agent(cell, None, seed, [], paced=False)
    plant = cast("Plant", agent.controller.workcell)
    pipeline = Pipeline()
    for asset in agent.assets.items():
        pipeline.feed(Asset(*asset))
    pipeline.feed(agent.description)
    agent.emit = pipeline.feed
    due = {each.name: 0.0 for each in agent.cell.cameras}
    shots = []
    while agent.time < seconds:
        agent.tick(agent.time)
        for camera in agent.cell.cameras:
            if plant.time >= due[camera.name]:
                due[camera.name] += 1 / camera.rate
                shots.append((plant.shown_time, plant.expose(camera.name)))
    updates = pipeline.drain()
    layout = next(each for each in updates if isinstance(each, Layout))
    frames = [np.vstack(each.arrays()).T for each in updates if isinstance(each, Frames)]
    return Film(layout.columns, np.concatenate(frames), shots)
