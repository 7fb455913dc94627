"""Whether the robot has a physical fault, which could spoil a policy's episodes."""

import math

import numpy as np

from twindeck.comms.messages import BasePose, Break, EpisodeEnded, EpisodeStarted, Percept, Sample, Streamed
from twindeck.twin.agent.collision_detector import CollisionDetector
from twindeck.twin.arrays import Floats, clipped
from twindeck.twin.diagnosis.diagnosis import Diagnosis
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.fidelity.parking import PinnedBase
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model


class FaultWatch:
    """Runs the monitor's diagnosis on what the robot streams, cheaply enough for the control loop.

    No twin is simulated: each limb is held against its commands, less the lag and the dead band that its model has too.
    The torques are those that the collision detector has judged already. A walker is never excused: its diagnosis is
    too slow for the loop that keeps its balance.
    """

    def __init__(self, model: Model) -> None:
        arm = model.arm
        self._walks = arm.walks
        self._blocks = Blocks.of(arm)
        self._kinematics = Kinematics(arm)
        self._dead_band = arm.model.dof_frictionloss[arm.dofs] / arm.stiffness + model.drive.backlash
        """A joint trails by that distance at any speed, so it would pass for a lag that grows as the arm slows."""
        self._expected = arm.rest
        self._diagnosis = Diagnosis(model, no_twin=True)
        self._last_faulty = -math.inf
        self._pinned = PinnedBase(arm)
        self._base: Floats | None = None

    def faulty_during(self, episode: EpisodeEnded) -> bool:
        camera_is_off = self._diagnosis.camera.moved is not None
        return camera_is_off or self._last_faulty >= episode.time - episode.duration

    def follow(self, message: Streamed, collision_detector: CollisionDetector | None) -> None:
        if self._walks:
            return
        if isinstance(message, Sample):
            if self._blocks.add(message.time, message):
                for index, limb in enumerate(self._diagnosis.limbs):
                    limb.torque = collision_detector.watches[index] if collision_detector else None
                self._diagnose(*self._blocks.take())
        elif isinstance(message, BasePose):
            self._base = np.array(message.state)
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
        if self._base is not None:  # objects are seen in the world
            tools = [self._pinned.in_the_world(self._base, *tool) for tool in tools]
        self._expected = clipped(self._expected, command - self._dead_band, command + self._dead_band)
        self._diagnosis.begin(block)
        self._diagnosis.watch_motion(now, position, command, tools, expected=self._expected)
        # A collision is no excuse: the policy may have caused it.
        if any(finding.cause != "collision" for finding in self._diagnosis.arm_findings()):
            self._last_faulty = now
