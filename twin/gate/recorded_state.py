"""The whole state at one moment of a log, as the start of a scenario."""

import math
from collections.abc import Mapping

import numpy as np

from twindeck.comms.messages import BaseMessage, Break, Decision, Description, EpisodeStarted, Percept, Sample, Status
from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.errors import InputError, listed
from twindeck.twin.fidelity.base_track import BaseTrack
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.meaning.map_file import ObjectColumns
from twindeck.twin.physics.base import heading_of
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState, geoms_of
from twindeck.twin.pipeline.joint_matching import joint_columns
from twindeck.twin.pipeline.object_tracks import ObjectTrack, perceived, tabled, usual_columns
from twindeck.twin.pipeline.twin_trials import action_in_force
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.spec.cell import Criterion
from twindeck.twin.task.criteria import Judge
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.world.conditions import calibrated_conditions
from twindeck.twin.world.delay import MAX_DELAY
from twindeck.twin.world.scenario import COMMAND_SPACING, Start

_AHEAD = 1.0  # s, by when what was captured at the moment has arrived
_STALE = 0.25  # s
_TOUCHING = 0.003  # m
_JUDGED_EVERY = 0.01  # s
_CHOICES = {"any": 1, "yaw": 2, "fixed": 3}
"""How many of the ``usual_columns`` tell enough about an object that starts turned in that way."""


class RecordedMoment:
    """What a log has around ``time`` on its timeline, in that ``episode`` if it has any.

    Where the base moves, its states and the policy's decisions are read on ``until`` a later time.
    """

    def __init__(
        self, source: LogSource, model: Model, time: float, episode: EpisodeAt | None, until: float = -math.inf
    ) -> None:
        if (task := model.cell.task) is None:
            raise InputError(f"{model.cell.name} has no task")
        self._source = source
        self._model = model
        self._task = task
        self._time = time
        self._elapsed = max(time - episode.start, 0.0) if episode and episode.episode.counts else 0.0
        self._began = episode.start if episode else -math.inf
        self._scene = SceneState.of(model.stock.mjcf)
        self._once = [name for name, rule in task.criteria.items() if isinstance(rule, Criterion) and rule.once]
        self._samples: dict[float, Floats] = {}
        self._percepts: dict[float, Percept] = {}
        self._decision: tuple[float, Decision] | None = None
        self.decisions: list[tuple[float, Decision]] = []
        self._bases: dict[float, Floats] = {}
        self._draw: int | None = None
        self._until = max(until, time + _AHEAD) if model.arm.floating else time + _AHEAD
        self.policy_hash = ""
        """Of the one that was active. Empty if the log does not say."""
        from_its_start = bool(self._once) or model.arm.floating
        self._read(time - max(MAX_DELAY, self._elapsed + _STALE if from_its_start else 0.0))

    def start(
        self,
        latency: float,
        rates: Mapping[str, float],
        mapped: Mapping[str, ObjectColumns],
        *,
        unperceived: bool = False,
    ) -> Start:
        """Commands were ``latency`` seconds later than usual. ``rates`` are the policies', by their hashes.

        Where an episode begins, objects may be ``unperceived``, and then start as usual.
        """
        position = self._joints(0, np.array(self._time))
        if unknown := self._unknown(position):
            raise self._lacks(f"the position of {unknown}")
        base = self._base_at(self._time)
        if self._model.arm.floating and base is None:
            raise self._lacks("the pose and the velocity of the base")
        tracks = self._tracks(mapped, needed=not unperceived or self._time > self._began + _JUDGED_EVERY)
        noise = calibrated_conditions(self._model).perception_noise if self._task.camera_period else None
        objects = {name: rounded(track.at(self._time, noise)) for name, track in tracks.items()}
        count = math.ceil(min(self._model.drive.delay + latency, MAX_DELAY) / COMMAND_SPACING)
        times = self._time - COMMAND_SPACING * np.arange(max(count, 1) + 1)
        commands = self._joints(2, times)
        if (unknown := self._unknown(commands[0])) and (held := self._touched(position, objects, base)):
            raise self._lacks(f"the commands of {unknown}, and so how hard {held} is pressed,")
        command, *earlier = map(rounded, np.where(np.isnan(commands), self._joints(0, times), commands))
        return Start(
            rounded(position),
            rounded(self._velocity()),
            command,
            tuple(earlier) if any(each != command for each in earlier) else (),
            objects,
            self._last_action(rates),
            round(min(self._elapsed, 600), 3),
            self._met(tracks),
            () if base is None else rounded(base),
            None if base is None else self._clock(),
            self._draw,
            round(self._decision[1].turns, 4) if self._decision else 0.0,
        )

    def heading_at(self, time: float) -> float:
        base = self._base_at(time)
        return 0.0 if base is None else heading_of(base)

    def _read(self, since: float) -> None:
        timeline = Timeline()
        columns: list[int] = []
        track: BaseTrack | None = None
        for entry in self._source.between(since, self._until):
            if isinstance(entry, Description):
                timeline.describe(entry)
                columns = joint_columns(self._model.arm, entry.joints)
                track = BaseTrack(self._model.arm, columns) if self._model.arm.floating else None
            elif isinstance(entry, BaseMessage) and track is not None:
                track.hear(entry)
            elif isinstance(entry, Sample) and columns:
                given = entry.position, entry.velocity, entry.command
                rows = [[row[each] if row and each >= 0 else math.nan for each in columns] for row in given]
                time = timeline.advance(entry.time)
                if track is not None:
                    track.add(time, entry)
                    self._bases[time] = track.along(np.array([time])).state[0]
                if time <= self._time + _AHEAD:
                    self._samples[time] = np.array(rows)
            elif isinstance(entry, Percept):
                self._percepts[timeline.place(entry.captured)] = entry
            elif isinstance(entry, Decision) and self._began <= timeline.place(entry.time):
                self.decisions.append((timeline.place(entry.sensed), entry))
                if timeline.place(entry.time) <= self._time:
                    self._decision = self.decisions[-1]
            elif isinstance(entry, EpisodeStarted) and timeline.place(entry.time) <= self._time + 1e-6:
                self._draw = entry.draw or None
            elif isinstance(entry, Status) and not self.policy_hash and timeline.place(entry.time) >= self._time:
                self.policy_hash = entry.policy_hash
            elif isinstance(entry, Break):
                if timeline.place(entry.time) > self._time + 1e-6:
                    return
                self._samples.clear()
                self._bases.clear()
                if track is not None:
                    track.restart()
                self._began = max(self._began, timeline.place(entry.time))

    def _base_at(self, time: float) -> Floats | None:
        """The nearest that is known."""
        times = np.array(list(self._bases))
        near = np.flatnonzero(np.abs(times - time) <= _STALE)
        states = (self._bases[each] for each in times[near[np.argsort(np.abs(times[near] - time))]].tolist())
        return next((each for each in states if np.isfinite(each).all()), None)

    def _clock(self) -> float | None:
        """By which a gait keeps its phase. It does not begin anew with an episode."""
        if self._decision is None:
            return None
        sensed, decision = self._decision
        return round(min(max(decision.driven_for + self._time - sensed, 0.0), 1e6), 4)

    def _joints(self, quantity: int, times: Floats) -> Floats:
        """Positions, velocities or commands at those times. NaN for a joint that has none near the moment."""
        known = np.array(sorted(self._samples))
        found = np.full((*times.shape, len(self._model.arm.joints)), np.nan)
        values = np.array([self._samples[time][quantity] for time in known.tolist()])
        for joint, column in enumerate(values.T):
            measured = np.abs(column) < 1e6
            if (np.abs(known[measured] - self._time) <= _STALE).any():
                found[..., joint] = np.interp(times, known[measured], column[measured])
        return found

    def _velocity(self) -> Floats:
        """From the positions, where it was not measured."""
        measured = self._joints(1, np.array(self._time))
        ends = np.clip(self._time + COMMAND_SPACING * np.array([-0.5, 0.5]), min(self._samples), max(self._samples))
        before, after = self._joints(0, ends)
        worked_out = self._model.arm.difference(after, before) / max(ends[1] - ends[0], 1e-6)
        return np.where(np.isnan(measured), worked_out, measured)

    def _tracks(self, mapped: Mapping[str, ObjectColumns], *, needed: bool) -> dict[str, ObjectTrack]:
        """Of every object but those that can only be where the task puts them."""
        starts = self._task.objects
        if strangers := [name for name in mapped if name not in starts]:
            raise InputError(f"the map names the object {strangers[0]!r}; the task's are {listed(starts)}")
        found = perceived(self._percepts, self._task)
        others = [name for name in starts if name in mapped or name not in found]
        signals = list(self._source.other_signals(self._time + _AHEAD)) if others else []
        as_modelled = SceneState.of(self._model.stock.mjcf)
        for name in others:
            upright = np.array(starts[name].pose or as_modelled.object_state(name))[3:7]
            choices = [mapped[name]] if name in mapped else usual_columns(name)
            enough = 1 if name in self._scene.fixtures else _CHOICES[starts[name].rotation]
            if track := next(filter(None, (tabled(signals, each, upright) for each in choices[:enough])), None):
                found[name] = track
            elif name in mapped:
                raise self._lacks(f"one of the columns that the map gives for {name}")
        found = {name: track.since(self._began) for name, track in found.items()}
        found = {name: track for name, track in found.items() if track.covers(self._time)}
        for name, start in starts.items():
            moves = name in self._model.stock.loose or name in self._scene.fixtures
            if (moves or start.low != start.high or start.rotation != "fixed") and name not in found and needed:
                columns = f"{name}.x, .y, .z, .qw, .qx, .qy and .qz"
                raise self._lacks(f"the pose of {name}", f": it needs the columns {columns}, or a --map to its own")
        return found

    def _touched(self, position: Floats, objects: Mapping[str, tuple[float, ...]], base: Floats | None) -> str:
        scene = self._scene
        scene.place(position, np.zeros_like(position), objects, {}, base)
        arm = scene.arm
        robot = geoms_of(arm, "robot") & (arm.model.geom_contype | arm.model.geom_conaffinity).astype(bool)
        loose = (name for name in objects if name in arm.loose)
        return next((name for name in loose if scene.distance(robot, geoms_of(arm, name)) < _TOUCHING), "")

    def _last_action(self, rates: Mapping[str, float]) -> tuple[float, ...]:
        if self._decision is None:
            return ()
        sensed, decision = self._decision
        return action_in_force(decision, self._time - sensed, rates.get(decision.policy_hash, 0.0))

    def _met(self, tracks: Mapping[str, ObjectTrack]) -> tuple[str, ...]:
        """The criteria that had to hold once, and had by then."""
        if not self._once or not self._elapsed:
            return ()
        quantities = Quantities(self._scene, self._task)
        judge = Judge(self._task, quantities)
        times = np.arange(self._time - self._elapsed, self._time, _JUDGED_EVERY)
        captures = np.array(list(self._percepts))
        quantities.draw = self._draw or 0
        judge.begin(times[0])
        for time, position, velocity, command in zip(
            times, *(self._joints(each, times) for each in range(3)), strict=True
        ):
            objects = {name: tuple(track.nearest(time).tolist()) for name, track in tracks.items()}
            sensors = self._percepts[captures[np.abs(captures - time).argmin()]].sensors if self._percepts else {}
            percept = Percept(time, time, (0, 0, 0), 0, objects=objects, sensors=sensors)
            quantities.set(position, np.nan_to_num(velocity), command, percept, self._base_at(time))
            judge.finished(time)
        return tuple(name for name in self._once if judge.results().get(name))

    def _unknown(self, values: Floats) -> str:
        names = [name for name, value in zip(self._model.arm.joints, values.tolist(), strict=True) if math.isnan(value)]
        return listed(names, 6) if names else ""

    def _lacks(self, what: str, advice: str = "") -> InputError:
        return InputError(f"{self._source.path} lacks {what} at that moment{advice}")
