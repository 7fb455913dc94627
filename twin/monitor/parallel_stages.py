"""A long log through the pipeline, with its later stages in processes of their own. The results are the same."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from twindeck.comms.messages import Description, Picture, Received
from twindeck.twin.errors import InputError
from twindeck.twin.gate.workers import Workers, usable_cores
from twindeck.twin.history.updates import Health, Update
from twindeck.twin.pipeline.following import FollowingStage
from twindeck.twin.pipeline.stage_results import Followed, Judged

if TYPE_CHECKING:  # each process loads only what its own stage needs
    from twindeck.twin.pipeline.forecasting import ForecastingStage
    from twindeck.twin.pipeline.judging import JudgingStage
    from twindeck.twin.sources.opening import LogSource

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")
_WORTH_WORKERS = 20_000  # messages, of which a picture counts as one for each kilobyte
_MOST_AHEAD = 32  # batches


def work_through_in_parallel(source: "LogSource") -> Iterator[Update]:
    """As ``work_through``, which is quicker for a short log and on one core."""
    messages, is_long, has_policies = _glanced(source.with_pictures())
    if usable_cores() == 1 or not is_long:
        from twindeck.twin.sources.results import work_through

        yield from work_through(source, messages)
        return
    following = FollowingStage()
    with ExitStack() as stack:

        def in_worker(work: Callable[[_Batch], _Result], batches: Iterable[_Batch], module: str) -> Iterator[_Result]:
            worker = stack.enter_context(closing(Workers(cores=1, module=f"twindeck.twin.pipeline.{module}")))
            return worker.stream(work, batches, _MOST_AHEAD)

        judged = in_worker(_judge, _follow(following, messages), "judging")
        stack.callback(_forecasting.cache_clear)
        for updates in in_worker(_forecast, judged, "forecasting") if has_policies else map(_forecast, judged):
            yield from updates
            yield Health(samples=following.samples, progress=min(source.progress, 0.999))
    yield Health(samples=following.samples, warnings=source.warnings, phrases=source.warning_phrases)


def _glanced(messages: Iterator[Received]) -> tuple[Iterator[Received], bool, bool]:
    """The same messages, whether they are worth starting workers for, and whether the robot begins with policies."""
    opening = []
    size = 0
    while size < _WORTH_WORKERS and (message := next(messages, None)) is not None:
        opening.append(message)
        size += 1 + (len(message.jpeg) // 1000 if isinstance(message, Picture) else 0)
    has_policies = any(each.policies for each in opening if isinstance(each, Description))
    return itertools.chain(iter(opening), messages), size >= _WORTH_WORKERS, has_policies


def _follow(following: FollowingStage, messages: Iterable[Received]) -> Iterator[list[Followed] | None]:
    """None comes last."""
    for message in messages:
        following.feed(message)
        if following.ready:
            following.pictures.take_references()  # which nobody keeps
            yield following.take()
    following.process_waiting()
    yield following.take()
    yield None


def _judge(batch: list[Followed] | None) -> list[Judged]:
    stage = _judging()
    with _plain_errors():
        for followed in batch or ():
            stage.feed(followed)
    if batch is None:
        stage.finish()
    return stage.take()


def _forecast(batch: list[Judged]) -> list[Update]:
    stage = _forecasting()
    with _plain_errors():
        stage.feed(batch)
    return stage.drain()


@cache
def _judging() -> "JudgingStage":
    from twindeck.twin.pipeline.judging import JudgingStage

    return JudgingStage({})


@cache
def _forecasting() -> "ForecastingStage":
    from twindeck.twin.pipeline.forecasting import ForecastingStage

    return ForecastingStage({})


@contextmanager
def _plain_errors() -> Iterator[None]:
    """One with arguments of its own could not be sent to another process."""
    try:
        yield
    except InputError as error:
        raise InputError(error.args[0]) from error
