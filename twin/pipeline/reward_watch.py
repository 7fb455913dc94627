"""The task's reward terms on each of the robot's episodes and on the twin's run of it, and whether they drift apart."""

from collections import deque
from collections.abc import Callable
from functools import cached_property

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept, Streamed
from twindeck.twin.agent.trial import Trial
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.reward_drift import TermDrift
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.reward_meter import RewardMeter, RobotState, TermSamples, TermValues
from twindeck.twin.history.reward_columns import reward_columns
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.rewards import reward_terms

_LONG_PAUSE = 300.0
_MOST_AWAITING = 8  # episodes whose runs in the twin are not over


class RewardWatch:
    """Without terms it does nothing, and makes no meter."""

    def __init__(self, model: Model) -> None:
        self._mjcf = model.arm.mjcf
        self._task = model.cell.task or Task(1.0)
        self._terms = list(reward_terms(self._task))
        self._calibrated = model.calibration is not None and not model.calibration.is_geometry_only
        self._policy = ""
        self._episode: EpisodeStarted | None = None
        self._began = self._ended = 0.0
        self._awaiting: deque[tuple[EpisodeEnded, float, dict[str, TermSamples]]] = deque(maxlen=_MOST_AWAITING)
        self._drifts: dict[str, TermDrift] = {}
        self.columns = [column for name in self._terms for column in reward_columns(name)]
        self.values: list[float] = []
        """Of the ``columns``."""
        self.findings: list[Finding] = []
        self._forget()

    @cached_property
    def _robot(self) -> RewardMeter:
        return RewardMeter(self._mjcf, self._task)

    @cached_property
    def _twin(self) -> RewardMeter:
        return RewardMeter(self._mjcf, self._task, finds_resolution=True)

    @property
    def wants_twin(self) -> bool:
        """Whether the twin should run the next episode. That never depends on the episode itself, which is fair."""
        return any(each.is_suspect for each in self._drifts.values())

    def note(self, message: Streamed, place: Callable[[float], float]) -> None:
        """``place`` puts one of the robot's times on the timeline."""
        if isinstance(message, EpisodeStarted) and self._terms:
            self._begin(message, place(message.time))
        if self._episode is None:
            return
        match message:
            case Percept():
                self._robot.see(place(message.captured), message)
            case Decision():
                self._robot.decided(message)
            case EpisodeEnded():
                self._end(self._episode, message)

    def measure(self, run: BlockRun, start: int, end: int) -> None:
        """With a block of the robot's, between those rows."""
        if self._episode is not None and run.time.item(end) >= self._robot.due:
            row = start + int(run.time[start:end].searchsorted(self._robot.due))
            joints = run.position[row], run.velocity[row], run.effort[row], run.command[row]
            base = None if run.base is None else run.base.state[row]
            self._robot.add(RobotState(run.time.item(row), *joints, base, self._episode.draw))

    def note_twin(self, message: Streamed) -> None:
        """What the twin's own trial emits."""
        if not self._terms:
            return
        match message:
            case Percept():
                self._twin.see(message.captured, message)
            case Decision():
                self._twin.decided(message)
            case EpisodeStarted():
                self._twin.begin(message.time)

    def measure_twin(self, trial: Trial) -> None:
        """After each of its ticks."""
        reading = trial.controller.reading
        if self._terms and reading.time >= self._twin.due - 1e-6:
            joints = reading.position, reading.velocity, reading.effort, trial.controller.motion.command.copy()
            self._twin.add(RobotState(reading.time, *joints, reading.base, reading.draw))

    def compare(self, ended: EpisodeEnded) -> None:
        """The twin's run of that episode is over too."""
        of_twin = self._twin.end() if self._terms else {}
        for episode, began, of_robot in self._awaiting:
            if episode is ended:
                for name, drift in self._drifts.items():
                    ours = of_robot[name].summary(of_twin[name])
                    theirs = of_twin[name].summary(of_robot[name])
                    if isinstance(ours, TermValues) and isinstance(theirs, TermValues):
                        drift.compare(began, ours, theirs)
        self._refresh()

    def _begin(self, started: EpisodeStarted, time: float) -> None:
        if started.policy_hash != self._policy:
            self._policy = started.policy_hash
            self._forget()
        elif time - self._ended > _LONG_PAUSE:
            for drift in self._drifts.values():
                drift.pause()
        self._episode = started
        self._began = time
        self._robot.begin(time)

    def _end(self, started: EpisodeStarted, ended: EpisodeEnded) -> None:
        samples = self._robot.end()
        self._episode = None
        if started.number != ended.number or ended.interrupted:
            return
        self._ended = self._began + ended.duration
        self._awaiting.append((ended, self._began, samples))
        for name, drift in self._drifts.items():
            drift.screen(samples[name].summary())
        self._refresh()

    def _forget(self) -> None:
        self._awaiting.clear()
        self._drifts = {name: TermDrift(name, calibrated=self._calibrated) for name in self._terms}
        self._refresh()

    def _refresh(self) -> None:
        drifts = self._drifts.values()
        self.values = [value for each in drifts for value in (*each.levels, float(each.verdict), float(each.need or 0))]
        self.findings = [each.finding for each in drifts if each.finding]
