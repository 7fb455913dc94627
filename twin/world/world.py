"""A cell as a driver: physics, imperfect sensors and actuators, and the judgement of an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError, listed, require
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.base import heading_of
from twindeck.twin.physics.learned_forces import LearnedForces
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.optics import stated_geometries
from twindeck.twin.physics.scene_state import geoms_of
from twindeck.twin.physics.simulation import Simulation
from twindeck.twin.physics.stance import Stance
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import Size
from twindeck.twin.spec.cell import Cell, ObjectStart, Task
from twindeck.twin.task.criteria import Judge
from twindeck.twin.task.quantities import Quantities, installed
from twindeck.twin.task.starts import drawn_joints, drawn_pose, home_pose
from twindeck.twin.world.base_sensor import BaseSensor, uphill_turn
from twindeck.twin.world.command_path import CommandPath
from twindeck.twin.world.conditions import Conditions, PerJoint, PerObject
from twindeck.twin.world.perception import Perception
from twindeck.twin.world.rendered_cameras import Exposure, RenderedCameras
from twindeck.twin.world.scenario import COMMAND_SPACING, Start

_NOISE_BLOCK = 250
_TRIAL_PERIOD = 0.01
_CONTACT_SECONDS = 0.01  # as often as they are streamed
_START_DOUBT = 0.1  # of the task's start noise, about a state that was measured
_NO_TASK = Task(600.0)
ENGINES = ("mujoco", "pybullet")


@dataclass(frozen=True)
class Pace:
    """How often the controller ticks, and in how many steps the physics covers a tick."""

    period: float = TIMESTEP
    substeps: int = 1

    @classmethod
    def of_trials(cls, task: Task) -> "Pace":
        """For trials by the thousand: the controller ticks only when it plans."""
        return cls(_TRIAL_PERIOD, int(np.ceil(_TRIAL_PERIOD / task.physics_step - 1e-9)))


class World:
    """Each ``write`` advances the simulation by one tick. The seed decides the starts and all noise."""

    simulated = True

    def __init__(
        self, mjcf: str, cell: Cell, conditions: Conditions, seed: int, pace: Pace | None = None, engine: str = "mujoco"
    ) -> None:
        pace = pace or Pace()
        self.cell = cell
        self._task = task = cell.task or _NO_TASK
        self.simulation = _engine(engine)(mjcf, tuple(task.objects), pace.period, pace.substeps)
        self.period = pace.period
        self.arm = arm = self.simulation.arm
        self.home = home_pose(cell.task, arm)
        self.cameras = stated_geometries(cell.cameras, mjcf)
        """Where each is meant to be. A twin may put its calibrated ones here."""
        self.starts = task.objects
        """Where each object may be when an episode begins. A scenario may narrow that."""
        self.quantities = Quantities(self.simulation.scene, task)
        """Of the true state."""
        self._judge = Judge(task, self.quantities)
        self._resting = {name: self.simulation.scene.object_state(name) for name in task.objects}
        self._path = CommandPath(arm, pace.period, pace.substeps)
        self._base = self.simulation.scene.base
        self._stance = Stance(arm, self.home) if arm.floating else None
        self._standing = self._stance.start(task.base.pose if task.base else ()) if self._stance else np.zeros(0)
        self.senses_contacts = True
        """Whether readings tell which bodies of a base that moves are on the ground. Only a stream needs that."""
        self._contact_ticks = max(round(_CONTACT_SECONDS / pace.period), 1)
        self._contacts: tuple[str, ...] | None = None
        self._feed_forward = cell.robot.feed_forward
        self._base_sensor: BaseSensor | None = None
        self._draws = np.zeros((_NOISE_BLOCK, 3, len(arm.joints)))
        self._takes_forces = engine == "mujoco"
        self._learned: LearnedForces | None = None
        self.restart(conditions, seed, self.home)

    def restart(
        self, conditions: Conditions, seed: int, position: Floats, seen: Mapping[str, Sequence[float]] | None = None
    ) -> None:
        """Begin again at time zero. The first episode's objects are where they were ``seen``, if that is given."""
        self._starts_random, self._noise, camera = np.random.default_rng(seed).spawn(3)
        self._perception = Perception(self.simulation, self._task, camera)
        self._rendered = RenderedCameras(self.simulation.scene, self.home, seed)
        self._seeds = np.random.default_rng([seed, 5])
        self._tick = 0
        self.time = 0.0
        self._seen = seen or {}
        self._struck = False
        self._warmth = 1.0
        self.conditions = conditions
        if np.array_equal(position, self.home):
            self._put_at_start()
        else:
            self._put_robot(position, position)
            self.apply(conditions)
        if self.arm.walks:  # its policy cannot wait for a late first report
            self._perception.catch_up(0.0, conditions)
        self._begin_episode()

    def pursue(self, task: Task) -> None:
        """Before ``restart``: judge by this one, which has the same objects."""
        if task != self._task:
            self._task = task
            self.quantities = Quantities(self.simulation.scene, task)
            self._judge = Judge(task, self.quantities)

    def resume(self, start: Start) -> None:
        """After ``restart``: go on from a state that was measured under the present conditions."""
        simulation = self.simulation
        commands = start.commands
        position = np.array(start.position) - self._offset
        position = drawn_joints(self._task, self.arm, position, self._starts_random, _START_DOUBT)
        self._put_robot(position, commands[0])
        if start.base:
            self._put_base(position, np.array(start.base))
        if start.draw is not None:
            self.quantities.draw = start.draw
        self.apply(self.conditions)
        measured = start.objects_among(list(self.starts))
        for name in self.starts:
            simulation.place_object(name, np.array(measured[name]) if name in measured else self._drawn(name))
        simulation.settle()
        for name in measured:
            simulation.place_object(name, self._truly(name))
        velocity = np.array(start.velocity) if start.velocity else np.zeros(len(start.position))
        simulation.set_moving(velocity, self._path.recall(commands, COMMAND_SPACING, velocity))
        self._perception.catch_up(0.0, self.conditions)
        self._judge.begin(-start.elapsed, start.met)

    def draw_noise_from(self, seed: Sequence[int]) -> None:
        """The starts stay those of the first seed."""
        self._noise, self._perception.random = np.random.default_rng(list(seed)).spawn(2)

    def apply(self, conditions: Conditions) -> None:
        arm = self.arm

        def spread(value: PerJoint, rest: float) -> Floats:
            values = np.full(len(arm.joints), rest)
            values[arm.moving[: len(value)] if isinstance(value, tuple) else arm.moving] = value
            return values

        def by_object(value: PerObject) -> dict[str, float]:
            return dict(zip(self._task.objects, np.resize(value, len(self._task.objects)).tolist(), strict=True))

        self.conditions = now = conditions
        warmth = spread(self._warmth, 1.0)
        self.simulation.vary(by_object(now.object_size), by_object(now.object_mass), now.gravity)
        self.simulation.vary_servos(*(spread(each, 1.0) for each in (now.strength, now.stiffness, now.servo_damping)))
        push = np.array(now.push)
        if self._base is not None:
            state = self._base.state()
            self._vary_base(state, spread(now.traction, 1.0))
            push = rotations.matrix_of(rotations.about_z(heading_of(state))).dot(push)
        viscous = spread(now.viscous_friction, 1.0) * warmth
        self.simulation.configure(spread(now.mass, 1.0), viscous, now.payload, now.group)
        self.simulation.push(push)
        self._dry = self.simulation.dry_friction * spread(now.dry_friction, 1.0) * warmth
        self._offset = spread(now.encoder_offset, 0.0)
        sizes = now.encoder_noise, now.velocity_noise, now.effort_noise
        self._noise_size = np.stack([spread(size, 0.0) for size in sizes])
        self._scale_noise()
        feed_forward = self._feed_forward if now.feed_forward is None else now.feed_forward
        self._path.vary(spread(now.backlash, 0.0), self._offset, feed_forward=feed_forward)
        if self._takes_forces and now.residual is not (self._learned and self._learned.residual):
            data = self.simulation.scene.data
            data.qfrc_applied[:] = 0
            self._learned = LearnedForces(now.residual, arm, data) if now.residual else None

    def _scale_noise(self) -> None:
        self._position_noise, self._velocity_noise, self._effort_noise = (self._draws * self._noise_size).swapaxes(0, 1)

    def _vary_base(self, state: Floats, traction: Floats) -> None:
        now = self.conditions
        tip = rotations.matrix_of(uphill_turn(now.slope))
        self.simulation.vary_base(now.base_mass, np.array(now.base_centre), now.floor_friction, traction, tip)
        before = self._base_sensor
        pivot = before.pivot if before and before.slope == now.slope else state[:3] * (1, 1, 0)
        self._base_sensor = BaseSensor(now, self.arm.walks, pivot)

    def warm(self, friction: float) -> None:
        """Scale the arm's friction, on top of the conditions."""
        self._warmth = friction
        self.apply(self.conditions)

    def read(self) -> Reading:
        simulation = self.simulation
        conditions = self.conditions
        row = self._tick % _NOISE_BLOCK
        if row == 0:
            self._draws = self._noise.standard_normal((_NOISE_BLOCK, 3, len(self.arm.joints)))
            self._scale_noise()
            self._jitter = self._noise.standard_normal(_NOISE_BLOCK).tolist()
        percept = self._perception.newest(self.time, conditions)
        position = simulation.position + self._offset + self._position_noise[row]
        if conditions.encoder_step:
            position = np.rint(position / conditions.encoder_step) * conditions.encoder_step
        velocity = simulation.velocity + self._velocity_noise[row]
        effort = simulation.effort + self._effort_noise[row]
        reading = Reading(self.time, position, velocity, effort, percept)
        reading.draw = self.quantities.draw
        if self._base is not None and self._base_sensor is not None:
            reading.base = self._base_sensor.measured(self._base.state(), self._noise)
            if self.senses_contacts:
                if self._contacts is None or self._tick % self._contact_ticks == 0:
                    self._contacts = self._base.contacts()
                reading.contacts = self._contacts
        return reading

    def write(self, command: Floats) -> None:
        if self.simulation.limp:
            self.simulation.go_limp(np.zeros(len(command), bool))
        self._step(command)

    def damp(self, command: Floats, limp: Mask) -> None:
        self.simulation.go_limp(limp)
        self._step(command)

    def _step(self, command: Floats) -> None:
        simulation = self.simulation
        conditions = self.conditions
        jitter = self._jitter[self._tick % _NOISE_BLOCK]
        targets = self._path.targets(command, conditions.command_delay, conditions.command_jitter, jitter)
        friction = self._dry_friction()
        if self._learned:
            self._learned.advance(self.period)
            friction = self._learned.added_to(friction)
        simulation.step(targets, friction)
        self._struck = self._struck or simulation.wrist_force > (self._task.strike_force or np.inf)
        self.quantities.command = command
        self._tick += 1
        self.time = round(self._tick * self.period, 9)

    def picture(self, camera: str, size: Size | None = None) -> Pixels:
        """RGB, of the true state under the present conditions."""
        return self.expose(camera).picture(size)

    def expose(self, camera: str) -> Exposure:
        return self._rendered.expose(self.cameras, camera, self._look())

    @property
    def shown_time(self) -> float:
        """Of the state in a picture. MuJoCo's frames are those from before its last step."""
        return max(round(self.time - self.arm.model.opt.timestep, 9), 0.0)

    def open_control(self) -> None:
        """A simulated world always takes commands."""
        if self.simulation.collapsed:
            self._put_at_start()
            self.prepare_episode()

    def may_begin(self) -> bool:
        return True

    def prepare_episode(self) -> bool:
        task = self._task
        moves_robot = task.reset not in ("home", "none")
        if moves_robot:
            self._put_at_start()
        for name in self.starts:
            self.simulation.place_object(name, self._as_seen(name, self._drawn(name)))
        if task.custom_start:
            installed()[task.custom_start].load()(self.simulation.scene, self._starts_random)
        if moves_robot:
            self.simulation.settle()
        self._seen = {}
        self._struck = False
        self._begin_episode()
        return moves_robot

    def finished(self) -> bool:
        self._update_quantities()
        return self._judge.finished(self.time) or self._struck

    def criteria(self) -> dict[str, bool]:
        self._update_quantities()
        return self._judge.results() | ({} if self._task.strike_force is None else {"no_strike": not self._struck})

    def inject(self, fault: str, value: float, joint: str) -> None:
        raise InputError("this simulation has no faults")

    def _look(self) -> Look:
        return self.conditions.look

    def _dry_friction(self) -> Floats:
        """For the next tick."""
        conditions = self.conditions
        if not conditions.breakaway:
            return self._dry
        sticking = np.exp(-np.square(self.simulation.velocity / conditions.breakaway_speed))
        return np.asarray(self._dry * (1 + conditions.breakaway * sticking))

    def _update_quantities(self) -> None:
        quantities, simulation = self.quantities, self.simulation
        quantities.position = simulation.position
        quantities.velocity = simulation.velocity
        quantities.effort = simulation.effort

    def _begin_episode(self) -> None:
        self.quantities.draw = int(self._seeds.integers(2**32)) if self.arm.floating else 0
        self._judge.begin(self.time)

    def _put_at_start(self) -> None:
        self._put_robot(drawn_joints(self._task, self.arm, self.home, self._starts_random), self.home)
        self.apply(self.conditions)

    def _put_robot(self, position: Floats, command: Floats) -> None:
        self._path.begin(command, self.conditions.command_delay)
        self._contacts = None
        self.quantities.command = command
        self.simulation.reset(position)
        if self._learned:
            self._learned.reset()
        self._base_sensor = None
        if self._base is not None:
            self._put_base(position, drawn_pose(self._task.base or ObjectStart(), self._standing, self._starts_random))

    def _put_base(self, position: Floats, state: Floats) -> None:
        if self._base is not None and self._stance is not None:
            self._base.place(self._stance.on_ground(position, state))
            self.simulation.settle()

    def _drawn(self, name: str) -> Floats:
        if (travel := self.starts[name].joint) is not None:
            return self.simulation.scene.fixtures[name].state_at(self._starts_random.uniform(min(travel), max(travel)))
        pose = drawn_pose(self.starts[name], self._resting[name], self._starts_random)
        pose[2] += self.simulation.rise.get(name, 0.0)
        return pose

    def _truly(self, name: str) -> Floats:
        """Where an object may really be that was seen where it now is. One that the robot touches is where it is."""
        scene = self.simulation.scene
        state = scene.object_state(name)
        if not scene.touching(geoms_of(self.arm, "robot"), geoms_of(self.arm, name)):
            state[:3] -= self.conditions.perception_offset
            state[:2] += self._starts_random.normal(0, self.conditions.perception_noise, 2)
            state[2] += self.simulation.rise.get(name, 0.0)
        return state

    def _as_seen(self, name: str, drawn: Floats) -> Floats:
        """A camera is too noisy to tell the height and tilt of an object that lies upright, so those are as drawn."""
        if name not in self._seen:
            return drawn
        seen = np.array(self._seen[name])
        may_tilt = self.starts[name].rotation == "any" or name in self.simulation.scene.fixtures
        if may_tilt or not self._task.camera_period:
            return seen
        yaw = rotations.yaw_of(rotations.matrix_of(seen[3:7]))
        return np.concatenate([seen[:2], drawn[2:3], rotations.about_z(yaw)])


def _engine(name: str) -> type[Simulation]:
    if name not in ENGINES:
        raise InputError(f"there is no engine {name!r}; the engines are {listed(ENGINES)}")
    if name == "mujoco":
        return Simulation
    require("pybullet")
    from twindeck.twin.physics.bullet import BulletSimulation

    return BulletSimulation
