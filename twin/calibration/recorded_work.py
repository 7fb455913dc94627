"""What a recording tells of a policy at work, beside its samples."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from twindeck.comms.messages import (
    Asset,
    Decision,
    Description,
    EpisodeEnded,
    EpisodeStarted,
    Percept,
    Received,
    Sample,
)
from twindeck.twin.agent.remote.twin_policies import policy_for_scoring
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.manifest import Policy

LONGEST_SECONDS = 600.0
"""Of each log, that limits are learned from. More adds time, and nothing to a percentile."""
WorkMessage = Percept | Decision | EpisodeStarted | EpisodeEnded


class WorkEvent(NamedTuple):
    after: float  # the recording's time of the sample before it
    offset: float  # from the robot's clock to the recording's
    message: WorkMessage


class RecordedWork:
    """Each sample has a ``recorded`` time, and a ``fitted`` one in the log whose resets and pauses are equal gaps."""

    def __init__(self, recorded: Floats, fitted: Floats) -> None:
        self._recorded = recorded
        self._fitted = fitted
        self._end = max(LONGEST_SECONDS, recorded[fitted <= LONGEST_SECONDS].max())
        self.events: list[WorkEvent] = []
        self.policies: dict[str, Policy] = {}

    @property
    def outcomes(self) -> list[bool]:
        """Whether each episode that counts was a success."""
        return [each.success for *_, each in self.events if isinstance(each, EpisodeEnded) and each.counts]

    def lead_at(self, time: float) -> float:
        """Of the recording's clock over the fitted log's, at the sample that has this time in the latter."""
        return self._recorded.item(self._fitted.searchsorted(time)) - time

    def read(self, messages: Iterable[Received]) -> Iterator[WorkMessage]:
        """Gives all of the work, and keeps its first ``LONGEST_SECONDS``."""
        times = map(float, self._recorded)
        assets: dict[str, bytes] = {}
        after = 0.0
        offset = None
        for message in messages:
            if isinstance(message, Sample):
                after = next(times, after)
                offset = after - message.time
            elif isinstance(message, WorkMessage):
                if offset is not None and after <= self._end:
                    self.events.append(WorkEvent(after, offset, message))
                yield message
            elif isinstance(message, Asset):
                assets[message.hash] = message.data
            elif isinstance(message, Description) and after <= self._end:
                self._load_policies(message, assets)

    def _load_policies(self, description: Description, assets: dict[str, bytes]) -> None:
        model = partial(Model.described, description, assets)
        for info in description.policies:
            if not info.hash or info.hash in self.policies:
                continue
            if info.hash not in assets:
                raise InputError(f"the robot's policy {info.name} is missing or damaged")
            self.policies[info.hash] = policy_for_scoring(assets[info.hash], f"policy {info.name}", model)
