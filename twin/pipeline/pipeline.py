"""Messages in, updates out. Live robots and logs go through the same three stages, which have no clock of their own."""

from collections.abc import Iterable

from twindeck.comms.messages import EpisodeEnded, Received, Reference
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.updates import Update
from twindeck.twin.pipeline.following import FollowingStage
from twindeck.twin.pipeline.forecasting import ForecastingStage
from twindeck.twin.pipeline.judging import JudgingStage
from twindeck.twin.policy.manifest import Policy


class Pipeline:
    def __init__(self) -> None:
        self._following = FollowingStage()
        policies: dict[str, Policy] = {}
        self._judging = JudgingStage(policies)
        self._forecasting = ForecastingStage(policies)

    @property
    def samples(self) -> int:
        return self._following.samples

    @property
    def time(self) -> float:
        """Of the newest sample, on the timeline."""
        return self._following.time

    @property
    def offset(self) -> float:
        """Of the robot's data clock on the timeline."""
        return self._following.timeline.state[1]

    def feed(self, message: Received) -> None:
        self._following.feed(message)
        if self._following.ready:
            self._pass_on()

    def take_references(self) -> list[Reference]:
        """What has been learned of the cameras and the policies. Fed to another pipeline, it goes on from there."""
        return [*self._following.pictures.take_references(), *self._forecasting.take_references()]

    def silence(self, seconds: float) -> None:
        """A live robot has sent no sample for this long. A log shows the same gap when its samples go on."""
        self._process_waiting()
        self._judging.silence(seconds)

    def recall(self, episodes: Iterable[EpisodeEnded], active: Iterable[Alarm]) -> None:
        """What an earlier pipeline saw, and this one could not find again: the success rates and encoder offsets."""
        self._judging.recall(episodes, active)

    def finish(self) -> None:
        self._process_waiting()
        self._judging.finish()

    def drain(self) -> list[Update]:
        self._process_waiting()
        self._forecasting.feed(self._judging.take())
        return self._forecasting.drain()

    def _process_waiting(self) -> None:
        self._following.process_waiting()
        self._pass_on()

    def _pass_on(self) -> None:
        for followed in self._following.take():
            self._judging.feed(followed)
            self._forecasting.feed(self._judging.take())
