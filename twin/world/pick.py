"""The pick task as a driver: physics, imperfect sensors and actuators, and the judgement of an episode."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from operator import le

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError, listed, require
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.simulation import Simulation
from twindeck.twin.spec.cell import Task
from twindeck.twin.world.conditions import Conditions, PerJoint
from twindeck.twin.world.delay import DelayLine

_IMAGE_SECONDS = 0.032
_NOISE_BLOCK = 250
_OCCLUSION_RADIUS = 0.06  # m
ENGINES = ("mujoco", "pybullet")


@dataclass(frozen=True)
class Pace:
    """How often the controller ticks, and in how many steps the physics covers a tick."""

    period: float = TIMESTEP
    substeps: int = 1


ROLLOUT = Pace(0.01, 2)
"""For trials by the thousand: the controller ticks only when it plans."""


class World:
    """Each ``write`` advances the simulation by one tick. The seed decides the parts and all noise."""

    simulated = True

    def __init__(
        self, mjcf: str, task: Task, conditions: Conditions, seed: int, pace: Pace | None = None, engine: str = "mujoco"
    ) -> None:
        pace = pace or Pace()
        simulation_class = _engine(engine)
        self.simulation = simulation_class(mjcf, task.part, pace.period, pace.substeps)
        self.period = pace.period
        # Within a tick the command moves on, so each substep aims at where it is by then.
        self._earlier = [pace.period * (1 - (index + 1) / pace.substeps) for index in range(pace.substeps)]
        # A command that is for the end of a longer tick would otherwise act that much sooner than on the robot.
        self._head_start = pace.period / pace.substeps - TIMESTEP
        self.arm = arm = self.simulation.arm
        if len(task.home) != arm.chain or arm.gripper is None:
            raise InputError(f"the task needs a gripper, and a home pose of {arm.chain} joint positions")
        self._task = task
        self.parts_from = task.parts_from
        self.home = np.concatenate([task.home, arm.high[arm.chain :]])
        self._lead = arm.servo_damping / arm.stiffness
        self._draws = np.zeros((_NOISE_BLOCK, 3, len(arm.joints)))
        self.restart(conditions, seed, self.home)

    def restart(
        self,
        conditions: Conditions,
        seed: int,
        position: Floats,
        part: Percept | None = None,
        grip: float | None = None,
    ) -> None:
        """Begin again at time zero. The first part lies at ``part``, and the gripper is told ``grip``, if given."""
        command = position.copy()
        if grip is not None:
            command[self.arm.gripper] = grip
        self._parts, self._noise, self._camera = np.random.default_rng(seed).spawn(3)
        self._tick = 0
        self.time = 0.0
        self._next_image = 0.0
        self._first_part = part
        self._images: deque[Percept] = deque()
        self._percept: Percept | None = None
        self._struck = False
        self._warm_up_factor = 1.0
        self._motor = command
        self._play = np.zeros_like(position)
        self._commands = DelayLine(self.period, command, conditions.command_delay + self._head_start)
        self.simulation.reset(position)
        self.apply(conditions)

    def draw_noise_from(self, seed: Sequence[int]) -> None:
        """The parts stay those of the first seed."""
        self._noise, self._camera = np.random.default_rng(list(seed)).spawn(2)

    def apply(self, conditions: Conditions) -> None:
        def spread(value: PerJoint, rest: float) -> Floats:
            values = np.full(len(self.arm.joints), rest)
            values[: self.arm.chain] = value
            return values

        self.conditions = now = conditions
        warm_up = spread(self._warm_up_factor, 1.0)
        self.simulation.vary(now.part_size, now.part_mass, now.gravity)
        self.simulation.configure(spread(now.mass, 1.0), spread(now.viscous_friction, 1.0) * warm_up, now.payload)
        self.simulation.push(np.array(now.push))
        self._dry = self.simulation.dry_friction * spread(now.dry_friction, 1.0) * warm_up
        self._backlash = spread(now.backlash, 0.0)
        self._offset = spread(now.encoder_offset, 0.0)
        self._noise_size = np.stack(
            [spread(size, 0.0) for size in (now.encoder_noise, now.velocity_noise, now.effort_noise)]
        )
        self._errors = self._draws * self._noise_size
        self._least_play = -self._backlash

    def warm(self, friction: float) -> None:
        """Scale the arm's friction, on top of the conditions."""
        self._warm_up_factor = friction
        self.apply(self.conditions)

    def read(self) -> Reading:
        simulation = self.simulation
        conditions = self.conditions
        time = self.time
        if self._tick % _NOISE_BLOCK == 0:
            self._draws = self._noise.standard_normal((_NOISE_BLOCK, 3, len(self.arm.joints)))
            self._errors = self._draws * self._noise_size
            self._jitter = self._noise.standard_normal(_NOISE_BLOCK).tolist()
        if time >= self._next_image - 1e-6:
            self._next_image += _IMAGE_SECONDS
            if not conditions.perception_down:
                self._images.append(self._perceive())
        while self._images and self._images[0].time <= time:
            self._percept = self._images.popleft()
        noise = self._errors[self._tick % _NOISE_BLOCK]
        position = simulation.position + self._offset + noise[0]
        if conditions.encoder_step:
            position = np.rint(position / conditions.encoder_step) * conditions.encoder_step
        return Reading(time, position, simulation.velocity + noise[1], simulation.effort + noise[2], self._percept)

    def write(self, command: Floats) -> None:
        simulation = self.simulation
        conditions = self.conditions
        jitter = self._jitter[self._tick % _NOISE_BLOCK]
        motor, speed = self._commands.pass_through(
            command, conditions.command_delay + self._head_start, conditions.command_jitter, jitter
        )
        # The motor crosses the gear's gap before the link follows, and the servo believes its encoder.
        self._play = np.minimum(np.maximum(self._play + motor - self._motor, self._least_play), self._backlash)
        self._motor = motor
        friction = self._dry
        if conditions.breakaway:
            sticking = np.exp(-np.square(simulation.velocity / conditions.breakaway_speed))
            friction = friction * (1 + conditions.breakaway * sticking)
        target = motor + self._lead * speed - self._play - self._offset
        simulation.step([target - earlier * speed if earlier else target for earlier in self._earlier], friction)
        self._struck = self._struck or simulation.wrist_force > self._task.strike_force
        self._tick += 1
        self.time = round(self._tick * self.period, 9)

    def open_control(self) -> None:
        """A simulated world always takes commands."""

    def present_part(self) -> None:
        area = self.parts_from
        position = self._parts.uniform(area.low, area.high)
        yaw = self._parts.uniform(-math.pi, math.pi)
        if self._first_part is not None:
            position[:2] = self._first_part.position[:2]
            yaw = self._first_part.yaw
            self._first_part = None
        position[2] *= self.conditions.part_size
        self.simulation.place_part(position, yaw)
        self._struck = False

    def criteria(self) -> dict[str, bool]:
        placed = self._in_goal(self.simulation.part_position.tolist())
        return {"in_goal": placed, "released": not self.simulation.touching_part, "no_strike": not self._struck}

    def finished(self) -> bool:
        part = self.simulation.part_position.tolist()
        spoilt = self._struck or part[2] < self._task.parts_from.low[2] - 0.1
        return spoilt or (self._in_goal(part) and not self.simulation.touching_part)

    def _in_goal(self, part: list[float]) -> bool:
        return all(map(le, self._task.goal.low, part)) and all(map(le, part, self._task.goal.high))

    def inject(self, fault: str, value: float, joint: str) -> None:
        raise InputError("this simulation has no faults")

    def _perceive(self) -> Percept:
        conditions = self.conditions
        noise = conditions.perception_noise
        part = self.simulation.part_position.tolist()
        tool = self.simulation.tool_position
        *errors, turn = self._camera.standard_normal(4).tolist()
        x, y, z = (
            place + offset + noise * error
            for place, offset, error in zip(part, conditions.perception_offset, errors, strict=True)
        )
        # The camera looks down, so its confidence falls as the gripper comes over the part.
        covered = max(0.0, 1 - math.hypot(tool.item(0) - part[0], tool.item(1) - part[1]) / _OCCLUSION_RADIUS)
        ready = round(self.time + conditions.perception_delay, 9)
        yaw = self.simulation.part_yaw + noise * turn / 0.1
        return Percept(ready, self.time, (x, y, z), yaw, 1 - covered / 2)


def _engine(name: str) -> type[Simulation]:
    if name not in ENGINES:
        raise InputError(f"there is no engine {name!r}; the engines are {listed(ENGINES)}")
    if name == "mujoco":
        return Simulation
    require("pybullet")
    from twindeck.twin.physics.bullet import BulletSimulation

    return BulletSimulation
