"""Whether the robot has a physical fault, which could spoil a policy's episodes."""

import math

from twindeck.comms.messages import EpisodeEnded, EpisodeStarted, Percept, Sample, Streamed
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.diagnosis.camera import CameraWatch
from twindeck.twin.diagnosis.encoders import EncoderWatch
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model

_LEAST_LAG = 0.025


class FaultWatch:
    """Follows what the robot streams, with the same watches as a console's diagnosis."""

    def __init__(self, model: Model) -> None:
        arm, healthy, drive = model.arm, model.healthy, model.drive
        self._chain, self._faulty = arm.chain, -math.inf
        self._blocks = Blocks.of(arm)
        following = 0.0 if drive.lead is not None else float((arm.servo_damping / arm.stiffness)[: arm.chain].max())
        self._lag = LagWatch(drive.delay + following + _LEAST_LAG)
        self._encoders = EncoderWatch(arm.joints[: arm.chain], healthy.encoder_jump) if healthy.encoder_jump else None
        self._camera, self._kinematics = CameraWatch(arm, healthy.part_shift), Kinematics(arm)

    def faulty_during(self, episode: EpisodeEnded) -> bool:
        return self._camera.moved is not None or self._faulty >= episode.time - episode.duration

    def follow(self, message: Streamed, collision_detector: CollisionDetector | None) -> None:
        if isinstance(message, Sample):
            if self._blocks.add(message.time, message):
                self._watch(self._blocks.take()[0], collision_detector)
        elif isinstance(message, Percept):
            self._camera.see(message.time, message.captured, message)
        elif isinstance(message, EpisodeStarted):
            self._camera.begin_episode(message.time)
        elif isinstance(message, EpisodeEnded):
            self._camera.end_episode(message.time, struck=message.criteria.get("no_strike") is False)

    def _watch(self, block: BlockRun, collision_detector: CollisionDetector | None) -> None:
        now, position, command = float(block.time[-1]), block.position[-1], block.command[-1]
        self._lag.update(now, position[: self._chain], command[: self._chain])
        if self._encoders is not None:
            self._encoders.update(*self._encoders.clues(block))
        tool, torques = self._kinematics.move(position), collision_detector.watch if collision_detector else None
        self._camera.move(
            now, tool, self._kinematics.tool_rotation, position, command, bool(torques and torques.pressing)
        )
        loaded = torques is not None and any(each.kind != "collision" for each in torques.explanations)
        if loaded or self._lag.finding or (self._encoders and self._encoders.findings):
            self._faulty = now
