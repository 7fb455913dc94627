"""The numbers in a bag's other topics, as signals to plot."""

import dataclasses
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.importers.message_types import UNREADABLE, reader_for
from twindeck.twin.logs.batch import Batch, Integers, Topic
from twindeck.twin.logs.joint_log import Signals

MAX_SIGNALS = 2000
_LARGEST_MESSAGE = 8192
_LONGEST_LIST = 32
_DEEPEST = 8
_OF_ROS_ITSELF = ("rosout", "rosout_agg", "parameter_events")


class Fields:
    """A topic whose type is unknown, or whose messages are as large as pictures, gives none."""

    def __init__(self) -> None:
        self._rows: defaultdict[tuple[str, tuple[str, ...]], tuple[list[int], array[float]]]
        self._rows = defaultdict(lambda: ([], array("d")))
        self._known: set[tuple[str, tuple[str, ...]]] = set()
        self._count = 0

    def add(self, topic: Topic, batch: Batch) -> None:
        read = None if topic.name.strip("/") in _OF_ROS_ITSELF else reader_for(topic)
        if read is None:
            return
        for _, time, data in batch.take(batch.ends - batch.starts <= _LARGEST_MESSAGE):
            try:
                numbers = dict(_leaves(read(data), "", _DEEPEST))
            except UNREADABLE:
                continue
            key = topic.name, tuple(numbers)
            if key not in self._known and numbers and self._count + len(numbers) <= MAX_SIGNALS:
                self._known.add(key)
                self._count += len(numbers)
            if key in self._known:
                self._rows[key][0].append(time)
                self._rows[key][1].extend(numbers.values())

    def drain(self, place: Callable[[Integers], Floats]) -> list[Signals]:
        found = []
        for (topic, names), (times, numbers) in self._rows.items():
            columns = np.array(numbers).reshape(len(times), -1).T
            values = {topic + name: column for name, column in zip(names, columns, strict=True)}
            found.append(Signals(np.maximum.accumulate(place(np.array(times))), values))
        self._rows.clear()
        return found


def _leaves(value: object, path: str, depth: int) -> Iterator[tuple[str, float]]:
    if isinstance(value, int | float):
        yield path, float(value)
    elif depth and isinstance(value, list | np.ndarray):
        if len(value) > _LONGEST_LIST:
            return
        items = value if isinstance(value, list) else value.tolist()
        for index, item in enumerate(items):
            yield from _leaves(item, f"{path}/{getattr(item, 'child_frame_id', index)}", depth - 1)
    elif depth and (isinstance(value, dict) or dataclasses.is_dataclass(value)):
        for name, item in (value if isinstance(value, dict) else vars(value)).items():
            if name != "header" and not name.isupper():
                yield from _leaves(item, f"{path}/{name}", depth - 1)
