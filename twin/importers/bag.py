"""ROS 1 and ROS 2 bags, and MCAP files that others wrote."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.bag_base import ODOMETRY, BagBase
from twindeck.twin.importers.bag_pieces import BagPieces
from twindeck.twin.importers.chunked_bag import ROS1
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.containers import ZSTD, BagFile, Outline, open_bag_file, outline_of
from twindeck.twin.importers.message_types import decoded
from twindeck.twin.importers.picture_messages import has_pictures
from twindeck.twin.importers.sqlite_bag import SQLITE
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.mcap_file import MAGIC
from twindeck.twin.logs.ros_messages import IMU, STRING
from twindeck.twin.physics.arm import Arm

_BAG_FILE = re.compile(r"(.*)\.(?:mcap|db3|bag)(?:\.zstd|\.active)?", re.IGNORECASE | re.DOTALL)
_PART_NAMES = (
    re.compile(r"(?P<number>\d+)_(?P<bag>.*)_(?P<begun>\d{4}(?:_\d\d){2}-\d\d(?:_\d\d){2})", re.DOTALL),  # rosbag2's
    re.compile(r"(?P<bag>.*?)(?P<begun>\d{4}(?:-\d\d){5})_(?P<number>\d+)", re.DOTALL),  # ROS 1's
    re.compile(r"(?P<bag>.*)_(?P<number>\d+)(?P<begun>)", re.DOTALL),  # rosbag2's older ones
)
_OVERLAP_NANOSECONDS = 10**9
_EARLY_BATCHES = 16
_EARLY_NANOSECONDS = 2 * 10**9


class _PartName(NamedTuple):
    bag: str
    number: int | None = None
    begun: str = ""


class _StringMessage(Struct):
    data: str


def is_bag_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SQLITE)).startswith((MAGIC[:5], ROS1, SQLITE, ZSTD))


def bag_files(folder: Path) -> list[Path]:
    """The files of the one bag in a folder, in the order of their numbers. Nothing if there is none."""
    members = sorted(folder.iterdir())
    parts: dict[_PartName, Path] = {}
    for path in members:
        if _BAG_FILE.fullmatch(path.name) and path.is_file() and not path.name.startswith("."):
            parts.setdefault(_part_name(path), path)
    files = [parts[name] for name in sorted(parts, key=lambda each: -1 if each.number is None else each.number)]
    metadata = folder / "metadata.yaml"
    if metadata.is_file() and _names_all(metadata, files):
        return files
    logs = _logs_among(parts)
    if logs and not metadata.is_file():
        logs += [each.name for each in members if each.is_dir() or each.suffix.lower() == ".csv"]
    if len(logs) > 1:
        raise InputError(f"{folder} holds more than one log, so open one of them: {listed(logs, 6, 60)}")
    return files


def _part_name(path: Path) -> _PartName:
    stem = match[1] if (match := _BAG_FILE.fullmatch(path.name)) else path.name
    for pattern in _PART_NAMES:
        if match := pattern.fullmatch(stem):
            return _PartName(match["bag"], int(match["number"]), match["begun"])
    return _PartName(stem)


def _names_all(metadata: Path, files: Sequence[Path]) -> bool:
    with metadata.open(errors="replace") as file:
        text = file.read(16 * 1024 * 1024)
    return all(re.search(rf"""[\s"'/\[]{re.escape(path.name)}""", text) for path in files)


def _logs_among(parts: dict[_PartName, Path]) -> list[str]:
    """A file of each. Two parts with one number were begun at different times, by different recordings."""
    bags: defaultdict[str, defaultdict[int | None, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, path in parts.items():
        bags[name.bag][name.number].append(path.name)
    return [name for numbered in bags.values() for name in max(numbered.values(), key=len)]


class Bag:
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self._path = path
        self._outlines: dict[Path, Outline] = {}
        self._files = self._in_time_order(files) if len(files) > 1 else files
        self.progress = 0.0
        self.arm: Arm | None = None
        """The robot that it is read for. If its base moves, the pieces tell of that."""
        self._remarks = ImportWarnings()

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._remarks.texts

    @property
    def senses_base(self) -> bool:
        """Whether its index lists an IMU or odometry."""
        return any(topic.type in (IMU, ODOMETRY) for topic in self._outline(self._files[0]).topics)

    def cameras(self) -> tuple[str, ...]:
        """The topics of pictures that its index lists."""
        return tuple(sorted({topic.name for topic in self._outline(self._files[0]).topics if has_pictures(topic)}))

    @cached_property
    def robot_description(self) -> str:
        """The URDF that it holds, if any. In a file without an index, that must be near the beginning."""
        for path in self._files:
            outline = self._outline(path)
            topics = sorted(filter(_is_description, outline.topics), key=lambda each: (len(each.name), each.name))
            if topics or (outline.span is None and path == self._files[0]):
                with open_bag_file(path, just_head=not topics) as file:
                    if found := _description_in(file, _where_described(file, outline, topics)):
                        return found
        return ""

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        self._remarks = remarks = ImportWarnings()
        self._check_parts(remarks)
        base = BagBase(self.arm) if self.arm is not None and self.arm.floating else None
        pieces = BagPieces(self._files, lambda: list(map(self._outline, self._files)), remarks, base, others=others)
        sizes = [path.stat().st_size for path in self._files]
        topics: dict[Topic, None] = {}
        cut_off = []
        for number, path in enumerate(self._files):
            with open_bag_file(path) as file:
                container = file.container
                for batch in file:
                    self.progress = (sum(sizes[:number]) + sizes[number] * container.progress) / sum(sizes)
                    if piece := pieces.add(batch, number):
                        yield piece
            topics |= dict.fromkeys(container.topics.values())
            if container.skipped:
                remarks.add(f"{container.skipped} damaged blocks of {path.name} were left out")
            if not container.whole:
                cut_off.append(path)
        if piece := pieces.take(last=True):
            yield piece
        self._remarks = remarks  # another reading may have begun meanwhile
        if not pieces.merger.began:
            raise InputError(self._why_empty(list(topics), bool(cut_off)))
        for path in cut_off:
            is_last = path == self._files[-1]
            extent = f"is whole up to {pieces.merger.end:.2f} s" if is_last else "is read as far as it is whole"
            remarks.add(f"{path.name} was not closed, or is cut off: it {extent}")

    def _outline(self, path: Path) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = outline_of(path)
        return self._outlines[path]

    def _in_time_order(self, files: Sequence[Path]) -> Sequence[Path]:
        """Where parts overlap, the recorder's clock went back, and their numbers tell more than their times."""
        outlines = {path: self._outline(path) for path in files}
        firsts = {path: each.first for path, each in outlines.items() if each.first is not None}
        timed = sorted(firsts, key=firsts.__getitem__)
        for earlier, later in itertools.pairwise(timed):
            if (span := outlines[earlier].span) and span[1] > firsts[later] + _OVERLAP_NANOSECONDS:
                return files
        return [*timed, *(path for path in files if path not in firsts)]

    def _check_parts(self, remarks: ImportWarnings) -> None:
        numbers = {name.number for name in map(_part_name, self._files) if name.number is not None}
        if len(numbers) > 1 and (missing := max(numbers) - min(numbers) + 1 - len(numbers)):
            remarks.add(f"{missing} of the bag's files are not in its folder")
        if self._path.is_file() and (self._path.parent / "metadata.yaml").is_file():
            with suppress(InputError):
                if (count := len(bag_files(self._path.parent))) > 1:
                    remarks.add(f"this is one of a bag's {count} files: open its folder for all of them")

    def _why_empty(self, topics: Sequence[Topic], cut_off: bool) -> str:
        if cut_off and not topics:
            return f"{self._path} is cut off or damaged before its first message"
        where = " before the place where it is cut off" if cut_off else ""
        names = dict.fromkeys(f"{each.name} ({each.type.rpartition('/')[2] or each.encoding})" for each in topics)
        return f"{self._path} has no joint states{where}; its topics are {listed(names, 30, 100)}"


def _is_description(topic: Topic) -> bool:
    return topic.type == STRING and topic.name.rpartition("/")[2] == "robot_description"


def _where_described(file: BagFile, outline: Outline, topics: Sequence[Topic]) -> Iterator[Batch]:
    """The first seconds come first, since a database looks through all the rows that it is asked about."""
    if outline.span is None:
        yield from list(itertools.islice(file, _EARLY_BATCHES))
        return
    first, last = outline.span
    for topic, end in itertools.product(topics, (first + _EARLY_NANOSECONDS, last)):
        yield from file.between(topic, first, end)


def _description_in(file: BagFile, batches: Iterable[Batch]) -> str:
    for batch in batches:
        for topic, own in batch.by_topic():
            for block, offset in own.locators().tolist() if _is_description(topic) else ():
                with suppress(ValueError):
                    if text := decoded(topic, file.payload(block, offset), _StringMessage).data.strip():
                        return text
    return ""
