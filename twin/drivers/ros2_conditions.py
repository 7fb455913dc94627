"""What forbids motion on a ROS 2 robot: its stop topics, and the state of its controller."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

_QUIET_SECONDS = 1.0  # in which a latched message would have come
_OVERTAKEN_NANOSECONDS = 10**9
_ANSWER_SECONDS = 2.0


class Blocker(NamedTuple):
    cause: str = ""
    certain: bool = True  # false where discovery may just not have got there yet


class Condition(Protocol):
    def look(self, now: float) -> None:
        """Asks the graph, which is too slow for every tick."""

    def finding(self) -> Blocker: ...


class StopTopic:
    """``meaning`` gives the cause that a message tells of, if any.

    A topic without a publisher forbids motion. So does one that has said nothing, unless it ``may_be_quiet``.
    """

    def __init__(
        self, node: Any, topic: str, kind: type, meaning: Callable[[Any], str], *, may_be_quiet: bool = False
    ) -> None:
        self._node = node
        self._topic = node.resolve_topic_name(topic)
        self._type = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._meaning = meaning
        self._may_be_quiet = may_be_quiet
        self._said: str | None = None
        self._unreported = ""
        self._stamp = 0
        self._types: set[str] = set()
        self._absent_at = math.inf
        self._settled = False
        # No one subscription both matches every publisher and gets all that each can give.
        for reliability, durability, depth in (
            (ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL, 1),
            (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE, 5),
            (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE, 5),
        ):
            profile = QoSProfile(reliability=reliability, durability=durability, depth=depth)
            node.create_subscription(kind, topic, partial(self._hear, durability), profile)

    def look(self, now: float) -> None:
        before = self._types
        self._types = {each.topic_type for each in self._node.get_publishers_info_by_topic(self._topic)}
        if self._type not in self._types or self._absent_at > now:
            self._absent_at = now
        if self._type in before - self._types:
            self._said = self._said or None  # a stop outlasts its publisher, and an all-clear does not
        self._settled = now - self._absent_at > _QUIET_SECONDS

    @property
    def clear(self) -> bool | None:
        """Whether its last message told of no cause. None if it has no publisher, or has said nothing."""
        return None if self._said is None or self._type not in self._types else not self._said

    def finding(self) -> Blocker:
        stop, self._unreported = self._said or self._unreported, ""
        if stop:
            return Blocker(stop)
        if not self._types:
            return Blocker(f"nothing publishes {self._topic}, so a stop would go unnoticed", certain=False)
        if self._type not in self._types:
            return Blocker(f"{self._topic} carries {min(self._types)}, and not {self._type}")
        if self._said is None and not (self._may_be_quiet and self._settled):
            return Blocker(f"{self._topic} has not yet said whether the robot may move", certain=False)
        return Blocker()

    def _hear(self, durability: Any, message: Any, info: dict[str, Any]) -> None:
        cause = self._meaning(message)
        if durability == DurabilityPolicy.VOLATILE:  # a stop counts even if it is over by the next reading
            self._unreported = cause or self._unreported
        if not 0 < self._stamp - info["source_timestamp"] < _OVERTAKEN_NANOSECONDS:
            self._stamp = info["source_timestamp"]
            self._said = cause


class ControllerActivity:
    """An inactive controller still subscribes, and has no lifecycle services, so only its manager can tell.

    A subscriber that no manager lists is taken to be a node of the user's own, which is always active.
    """

    def __init__(self, node: Any, publisher: Any, manager: str | None) -> None:
        self._node = node
        self._publisher = publisher
        namespace, _, self._name = publisher.topic_name.rpartition("/")[0].rpartition("/")
        manager = f"{namespace}/controller_manager" if manager is None else manager
        self._service = node.resolve_service_name(f"{manager}/list_controllers") if manager else ""
        self._client: Any = None
        self._question: Any = None
        self._asked_at = -math.inf
        self._listed = Blocker()
        self._managed = self._subscribed = False
        if manager:
            with suppress(ImportError):  # which matters only once a manager is seen
                from controller_manager_msgs.srv import ListControllers

                self._client = node.create_client(ListControllers, self._service)

    def look(self, now: float) -> None:
        self._subscribed = self._publisher.get_subscription_count() > 0
        if not self._managed and self._service and self._node.count_services(self._service):
            self._managed = True
            self._listed = self._unknown(f"{self._service} does not answer", certain=False)
        if not self._managed:
            return
        if self._client is None:
            self._listed = self._unknown("install controller_manager_msgs where the agent runs", certain=True)
            return
        if self._question is not None and self._question.done():
            states = {each.name: each.state for each in self._question.result().controller}
            state = states.get(self._name, "active")
            self._listed = Blocker("" if state == "active" else f"the controller {self._name} is {state}")
        elif now - self._asked_at < _ANSWER_SECONDS:
            return
        elif self._question is not None:
            self._client.remove_pending_request(self._question)
            self._listed = self._unknown(f"{self._service} does not answer", certain=False)
        self._question = self._client.call_async(self._client.srv_type.Request())
        self._asked_at = now

    def finding(self) -> Blocker:
        if self._subscribed or (self._listed.cause and self._listed.certain):
            return self._listed
        absent = f"the controller {self._name} is not there: nothing listens on {self._publisher.topic_name}"
        return Blocker(absent, certain=False)

    def _unknown(self, why: str, *, certain: bool) -> Blocker:
        return Blocker(f"it is not known whether the controller {self._name} is active: {why}", certain)
