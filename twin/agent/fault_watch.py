"""Whether the robot has a physical fault, which could spoil a policy's episodes."""

import math

from twindeck.comms.messages import Break, EpisodeEnded, EpisodeStarted, Percept, Sample, Streamed
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.diagnosis.diagnosis import Diagnosis
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model


class FaultWatch:
    """Runs the monitor's diagnosis on what the robot streams, cheaply enough for the control loop.

    No twin is simulated: each limb is held against its commands, less the lag that its model has too. The torques are
    those that the collision detector has judged already.
    """

    def __init__(self, model: Model) -> None:
        self._blocks = Blocks.of(model.arm)
        self._kinematics = Kinematics(model.arm)
        self._diagnosis = Diagnosis(model, no_twin=True)
        self._last_faulty = -math.inf

    def faulty_during(self, episode: EpisodeEnded) -> bool:
        camera_is_off = self._diagnosis.camera.moved is not None
        return camera_is_off or self._last_faulty >= episode.time - episode.duration

    def follow(self, message: Streamed, collision_detector: CollisionDetector | None) -> None:
        if isinstance(message, Sample):
            if self._blocks.add(message.time, message):
                for index, limb in enumerate(self._diagnosis.limbs):
                    limb.torque = collision_detector.watches[index] if collision_detector else None
                self._diagnose(*self._blocks.take())
        elif isinstance(message, Percept | EpisodeStarted | EpisodeEnded):
            self._diagnosis.note(message)
        elif isinstance(message, Break):
            self._blocks.restart()
            self._diagnosis.camera.resume(message.time)

    def _diagnose(self, block: BlockRun) -> None:
        now = block.time.item(-1)
        position = block.position[-1]
        command = block.command[-1]
        self._kinematics.move(position)
        tools = [self._kinematics.tool_of(each.limb.group) for each in self._diagnosis.limbs]
        self._diagnosis.begin(block)
        self._diagnosis.watch_motion(now, position, command, tools, expected=command)
        # A collision is no excuse: the policy may have caused it.
        if any(finding.cause != "collision" for finding in self._diagnosis.arm_findings()):
            self._last_faulty = now
