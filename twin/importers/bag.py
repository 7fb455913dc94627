"""ROS 1 and ROS 2 bags, and MCAP files that others wrote."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.containers import ROS1, SQLITE, ZSTD, BagFile
from twindeck.twin.importers.fields import Fields
from twindeck.twin.importers.merging import Merger
from twindeck.twin.logs import joint_states
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.mcap_file import MAGIC
from twindeck.twin.logs.track import Track, joined

_PIECE_MESSAGES = 30_000
_SPLIT = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3|bag)(?:\.zstd|\.active)?", re.IGNORECASE | re.DOTALL)


def is_bag_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SQLITE)).startswith((MAGIC[:5], ROS1, SQLITE, ZSTD))


def bag_files(folder: Path) -> list[Path]:
    """The files of the one bag in a folder, in order. Nothing if there is none."""
    bags: defaultdict[str, dict[int, Path]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if (match := _SPLIT.fullmatch(path.name)) and path.is_file() and not path.name.startswith("."):
            bags[match[1]].setdefault(int(match[2] or -1), path)
    logs = [*bags, *(each.name for each in sorted(folder.iterdir()) if each.is_dir() or each.suffix.lower() == ".csv")]
    if len(bags) > 1 or (bags and len(logs) > 1 and not (folder / "metadata.yaml").is_file()):
        raise InputError(f"{folder} holds more than one log, so open one of them: {listed(logs, 6)}")
    return [path for _, path in sorted(next(iter(bags.values()), {}).items())]


class Bag:
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self._path = path
        self._files = files
        self.progress = 0.0
        self._remarks = ImportWarnings()

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._remarks.texts

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        self._remarks = remarks = ImportWarnings()
        merger = Merger(remarks)
        fields = Fields() if others else None
        tracks: defaultdict[Topic, list[Track]] = defaultdict(list)
        is_joints: dict[Topic, bool] = {}
        topics: dict[str, None] = {}
        count = 0
        cut = False

        def piece(*, last: bool) -> Iterator[JointLog]:
            log = merger.merge({topic: joined(each) for topic, each in tracks.items()}, last=last)
            tracks.clear()
            if log is not None:
                yield replace(log, others=(*log.others, *(fields.drain(merger.place) if fields else ())))

        for file, batches in self._read():
            for batch in batches:
                if count >= _PIECE_MESSAGES:
                    count = 0
                    yield from piece(last=False)
                for topic, own in batch.by_topic():
                    if topic not in is_joints:
                        is_joints[topic] = joint_states.has_joints(topic, next(iter(own))[2])
                    if is_joints[topic]:
                        track = joint_states.decode(topic, own)
                        tracks[topic].append(track)
                        remarks.count("{} joint messages cannot be read, and were left out", len(own) - len(track))
                        count += len(own)
                    elif fields is not None:
                        fields.add(topic, own)
            topics |= {
                f"{each.name} ({each.type.rpartition('/')[2] or each.encoding})": None for each in file.topics.values()
            }
            if file.skipped:
                remarks.add(f"{file.skipped} damaged blocks of {file.path.name} were left out")
            if not file.whole:
                cut = True
                if file.path != self._files[-1]:
                    remarks.add(f"{file.path.name} was not closed, or is cut off: it is read as far as it is whole")
        yield from piece(last=True)
        if merger.began and not file.whole:
            remarks.add(f"{file.path.name} was not closed, or is cut off: it is whole up to {merger.end:.2f} s")
        if not merger.began:
            if cut and not topics:
                raise InputError(f"{self._path} is cut off or damaged before its first message")
            where = " before the place where it is cut off" if cut else ""
            raise InputError(f"{self._path} has no joint states{where}; its topics are {listed(topics, 30, 100)}")

    def _read(self) -> Iterator[tuple[BagFile, Iterator[Batch]]]:
        sizes = [path.stat().st_size for path in self._files]
        matches = (_SPLIT.fullmatch(path.name) for path in self._files)
        numbers = [int(match[2]) for match in matches if match and match[2]]
        if len(numbers) > 1 and (missing := max(numbers) - min(numbers) + 1 - len(numbers)):
            self._remarks.add(f"{missing} of the bag's files are not in its folder")
        if self._path.is_file() and (self._path.parent / "metadata.yaml").is_file():
            with suppress(InputError):
                if (count := len(bag_files(self._path.parent))) > 1:
                    self._remarks.add(f"this is one of a bag's {count} files: open its folder for all of them")

        def batches(index: int, file: BagFile) -> Iterator[Batch]:
            for batch in file:
                self.progress = (sum(sizes[:index]) + sizes[index] * file.progress) / max(sum(sizes), 1)
                yield batch

        for index, file in enumerate(map(BagFile, self._files)):
            yield file, batches(index, file)
