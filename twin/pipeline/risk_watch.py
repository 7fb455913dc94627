"""Follows each episode, weighs the twin's forecasts with what the robot shows, and warns before a failure."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept, RiskReference, Status
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import SLOWEST_SHARE
from twindeck.twin.fidelity import risk
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.history.forecasts import EarlyWarning, Forecast, is_endless
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.lookahead import Attempt, Lookahead
from twindeck.twin.pipeline.risk_signs import BESIDE_THE_TWIN, RiskSigns, signals_in
from twindeck.twin.pipeline.stage_results import RobotNow
from twindeck.twin.policy.manifest import Policy

_CALM_SECONDS = 1.0  # under the limit, after which a warning no longer stands
_MOMENT = 0.1  # s, in which the rest of what happened at one tick has been told


@dataclass
class _FollowedEpisode:
    """From the end of the one before."""

    number: int | None  # not known until one has begun or ended
    since: float | None = None  # when the policy's present attempt at it began
    peaks: dict[str, float] = field(default_factory=dict)
    warned: bool = False
    acted_on: bool = False


class RiskWatch:
    """``references`` has what is known of each policy's successes. It emits each one that it changes."""

    def __init__(
        self,
        model: Model,
        policies: Mapping[str, Policy],
        references: dict[str, RiskReference],
        emit: Callable[[Forecast | EarlyWarning | RiskReference], None],
    ) -> None:
        self._task = task = model.cell.task
        self._rate = model.cell.of_warning.false_alarm_rate
        self._references = references
        self._emit = emit
        self._model = model
        self._policies = policies
        self._lookahead = self._new_lookahead()
        self._signs = RiskSigns(task)
        self._history = risk.SuccessHistory(RiskReference(""), self._rate)
        self._episode = _FollowedEpisode(None)
        self._policy = self._digest = ""
        self._driving = True
        self._speed = 1.0
        self._offset = 0.0
        """Of the robot's data clock on the timeline."""
        self._over_at = self._failed_at = -math.inf
        self._announced = False
        self._lucky: dict[float, float] = {}
        """The peak of each success that was warned of under the faults that are known now, and the limit then."""

    def note(
        self, message: Percept | Decision | EpisodeStarted | EpisodeEnded | Status, place: Callable[[float], float]
    ) -> None:
        time = place(message.time)
        self._offset = time - message.time
        match message:
            case Percept() if self._lookahead is not None:
                self._lookahead.present.perceived(time, place(message.captured), message)
            case Decision() if self._lookahead is not None:
                self._lookahead.present.decided(place(message.sensed), message)
            case Status():
                self._take_status(time, message)
            case EpisodeStarted():
                self._begin(time, message)
            case EpisodeEnded():
                self._end(time, message)

    def advance(self, seen: RobotNow) -> list[float]:
        """The ``RISK_COLUMNS`` at a block's end."""
        now = seen.time
        if not seen.span and self._episode.since is not None and now - self._episode.since > _MOMENT:
            self._episode = _FollowedEpisode(None)  # episodes may have ended and begun in the gap
            self._start_afresh()
        episode = self._episode
        if self._lookahead is not None:
            self._look_ahead(self._lookahead, seen)
        history = self._successes()
        if not self._driving or episode.number is None:
            return [math.nan, history.limit, history.needs, Verdict.NOT_MEASURABLE]
        shares = self._shares(now, seen.behaviour, history)
        figure = risk.combined(shares.values())
        episode.peaks[risk.PEAK] = max(figure, episode.peaks.get(risk.PEAK, 0.0))
        if history.needs:
            return [math.nan, math.nan, history.needs, Verdict.COLLECTING]
        if figure > history.limit and now - self._failed_at > _MOMENT:
            self._over_at = now
            if not self._announced:
                self._announced = episode.warned = True
                why = max(shares, key=shares.__getitem__)
                sensed = now - self._offset
                self._emit(EarlyWarning(now, sensed, episode.number, self._policy, figure, history.limit, why))
        stands = now - self._over_at < _CALM_SECONDS
        self._announced &= stands
        return [figure, history.limit, 0, Verdict.ALARM if stands else Verdict.OK]

    def _new_lookahead(self) -> Lookahead | None:
        """A cell may get its first policy later."""
        return Lookahead(self._model, self._task, self._policies) if self._task and self._policies else None

    def _look_ahead(self, lookahead: Lookahead, seen: RobotNow) -> None:
        episode = self._episode
        lookahead.present.follow(seen, judged=episode.since is not None)
        if lookahead.take_faults(seen.diagnosed):
            self._signs.begin_attempt()
            if not lookahead.faults:
                self._signs.clear_verdict()
                self._lucky.clear()
        followed = self._driving and episode.number is not None
        attempt = Attempt(self._digest, self._speed, episode.since) if followed else None
        if (forecast := lookahead.advance(seen, attempt)) is None:
            return
        if forecast.paths:
            self._emit(forecast)
        seconds = self._elapsed(forecast.end) if forecast.paths else None
        self._signs.take_forecast(forecast, seconds, faulty=lookahead.feels_faults(self._digest))

    def _shares(self, now: float, metrics: Mapping[str, float], history: risk.SuccessHistory) -> dict[Phrase, float]:
        """Behaviour says nothing more once the twin has been given the faults that changed it."""
        episode = self._episode
        lookahead = self._lookahead
        margins = lookahead.present.margins if lookahead else {}
        signals = {} if episode.since is None else signals_in(metrics, margins)
        for name, value in signals.items():
            episode.peaks[name] = max(value, episode.peaks.get(name, value))
        behaviour = 1.0
        if lookahead is not None and lookahead.present.is_known() and lookahead.policy(self._digest) is not None:
            behaviour = 0.0 if lookahead.feels_faults(self._digest) else BESIDE_THE_TWIN
        return self._signs.shares(self._elapsed(now), signals, history.usual, behaviour)

    def _elapsed(self, time: float) -> float:
        """As it would be at full speed."""
        since = self._episode.since
        return 0.0 if since is None else self._speed * (time - since)

    def _successes(self) -> risk.SuccessHistory:
        key = self._digest or self._policy
        if key not in self._references:
            self._references[key] = RiskReference(key)
        if self._references[key] is not self._history.reference:
            self._history = risk.SuccessHistory(self._references[key], self._rate)
        return self._history

    def _learn(self, reference: RiskReference) -> None:
        self._references[reference.policy] = reference
        self._emit(reference)

    def _take_status(self, time: float, status: Status) -> None:
        """Any change of mode or speed begins a new attempt, with the whole time budget."""
        self._run_policy(status.policy, status.policy_hash)
        driving = status.mode == "policy"
        speed = min(max(status.speed, SLOWEST_SHARE), 1.0)
        if (driving, speed) == (self._driving, self._speed):
            return
        self._driving = driving
        self._speed = speed
        episode = self._episode
        episode.since = None if episode.since is None else time
        self._note_action()
        self._start_afresh()

    def _note_action(self) -> None:
        """After a warning, the episode does not go on as it would have."""
        episode = self._episode
        if episode.warned and not episode.acted_on:
            episode.acted_on = True
            self._learn(self._successes().with_warning_acted_on())

    def _run_policy(self, name: str, digest: str) -> None:
        if (name, digest) == (self._policy, self._digest):
            return
        self._note_action()
        self._policy = name
        self._digest = digest
        self._signs = RiskSigns(self._task)
        self._lucky.clear()
        self._episode = _FollowedEpisode(self._episode.number if self._episode.since is None else None)
        self._start_afresh()

    def _begin(self, time: float, started: EpisodeStarted) -> None:
        self._run_policy(started.policy, started.policy_hash)
        if self._episode.number != started.number or self._episode.since is not None:
            self._episode = _FollowedEpisode(started.number)
            self._start_afresh()
        self._episode.since = time
        self._lookahead = self._lookahead or self._new_lookahead()
        if self._lookahead is not None:
            self._lookahead.present.begin(time, started)
            if not is_endless(self._task):
                self._lookahead.restart()

    def _end(self, time: float, ended: EpisodeEnded) -> None:
        if ended.counts:
            self._learn_from(ended)
        self._signs.end_episode(ended)
        self._episode = _FollowedEpisode(ended.number + 1)
        self._announced = False
        if ended.failed:
            self._failed_at = time
            self._forget_forecasts()
        if not is_endless(self._task):  # where the policy drives straight on, a warning goes on standing
            self._start_afresh()

    def _learn_from(self, ended: EpisodeEnded) -> None:
        """A fault that makes episodes fail must not silence its own warnings with the few that get through."""
        episode = self._episode
        history = self._successes()
        is_whole = episode.number == ended.number and episode.since is not None and not episode.acted_on
        if ended.failed and self._lucky:
            self._learn(history.with_peaks_lowered(self._lucky))
            self._lucky.clear()
        elif ended.success and is_whole and risk.PEAK in episode.peaks:
            if episode.warned and self._lookahead is not None and self._lookahead.faults:
                self._lucky[episode.peaks[risk.PEAK]] = history.limit
            self._learn(history.with_success(episode.peaks | {risk.DURATION: ended.duration}))

    def _start_afresh(self) -> None:
        self._over_at = -math.inf
        self._announced = False
        self._forget_forecasts()

    def _forget_forecasts(self) -> None:
        self._signs.begin_attempt()
        if self._lookahead is not None:
            self._lookahead.present.forget_decisions()
            self._lookahead.restart()
