"""Wald's sequential test on a new policy's episodes. Those that a physical fault could have spoilt are left out."""

import math
from collections.abc import Sequence
from typing import Literal

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept, Sample, Streamed
from twindeck.twin.agent.guard import Guard
from twindeck.twin.diagnosis.camera import CameraWatch
from twindeck.twin.diagnosis.encoders import EncoderWatch
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.fidelity.blocks import Blocks, Run
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model

USUAL_LIMIT = 0.9
WORSE_BY = 0.3
"""The test tells a success rate at the cell's limit from one that is this share lower."""
_FALSE_ROLLBACK, _MISS = 0.005, 0.05
FEWEST, MOST = 20, 200
_FOUND_LATE = 15.0
_LEAST_LAG = 0.025


def sequential_verdict(outcomes: Sequence[bool], limit: float) -> Literal["", "passed", "failed"]:
    worse, successes = limit * (1 - WORSE_BY), sum(outcomes)
    evidence = successes * math.log(worse / limit) + (len(outcomes) - successes) * math.log((1 - worse) / (1 - limit))
    if evidence >= math.log((1 - _MISS) / _FALSE_ROLLBACK):
        return "failed"
    sound = len(outcomes) >= FEWEST and evidence <= math.log(_MISS / (1 - _FALSE_ROLLBACK))
    return "passed" if sound or len(outcomes) >= MOST else ""


class Probation:
    """Follows what the robot streams, with the same watches as a console's diagnosis."""

    def __init__(self, model: Model) -> None:
        arm, healthy, drive = model.arm, model.healthy, model.drive
        self.verdict: Literal["", "passed", "failed"] = ""
        self.has_driven = False
        self._limit, self._chain = model.limits.get("success_rate", USUAL_LIMIT), arm.chain
        self._episodes: list[tuple[float, bool]] = []
        self._faulty, self._excused = -math.inf, 0
        self._blocks = Blocks.of(arm)
        following = 0.0 if drive.lead is not None else float((arm.servo_damping / arm.stiffness)[: arm.chain].max())
        self._lag = LagWatch(drive.delay + following + _LEAST_LAG)
        self._encoders = EncoderWatch(arm.joints[: arm.chain], healthy.encoder_jump) if healthy.encoder_jump else None
        self._camera, self._kinematics = CameraWatch(arm, healthy.part_shift), Kinematics(arm)

    @property
    def standing(self) -> str:
        counted = f"{sum(success for _, success in self._episodes)} of {len(self._episodes)} succeeded"
        return counted + f", {self._excused} excused" * bool(self._excused)

    def follow(self, message: Streamed, guard: Guard | None) -> None:
        if isinstance(message, Sample):
            if self._blocks.add(message.time, message):
                self._watch(self._blocks.take()[0], guard)
        elif isinstance(message, Percept):
            self._camera.see(message.time, message.captured, message)
        elif isinstance(message, EpisodeStarted):
            self.has_driven = True
            self._camera.begin_episode(message.time)
        elif isinstance(message, EpisodeEnded):
            self._camera.end_episode(message.time, struck=message.criteria.get("no_strike") is False)
            if message.counts:
                self._episodes.append((message.time, message.success))
                if self._camera.moved or self._faulty >= message.time - message.duration:
                    self._excuse(message.time)
                self.verdict = sequential_verdict([success for _, success in self._episodes], self._limit)

    def _watch(self, block: Run, guard: Guard | None) -> None:
        now, position, command = float(block.time[-1]), block.position[-1], block.command[-1]
        self._lag.update(now, position[: self._chain], command[: self._chain])
        if self._encoders is not None:
            self._encoders.update(*self._encoders.clues(block))
        tool, torques = self._kinematics.move(position), guard.watch if guard else None
        self._camera.move(
            now, tool, self._kinematics.tool_rotation, position, command, bool(torques and torques.pressing)
        )
        loaded = torques is not None and any(each.kind != "collision" for each in torques.explanations)
        if loaded or self._lag.finding or (self._encoders and self._encoders.findings):
            self._faulty = now

    def _excuse(self, now: float) -> None:
        """Also the failures just before, since a fault takes a while to show."""
        kept = [(time, success) for time, success in self._episodes if success or time < now - _FOUND_LATE]
        self._episodes, self._excused = kept, self._excused + len(self._episodes) - len(kept)
