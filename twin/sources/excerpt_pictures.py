"""An imported log's pictures, as the JPEGs that a recording holds."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing

from twindeck.comms.messages import Picture, Sample
from twindeck.twin.history.recorded_stream import Entry
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.picture_index import BagCameras

RemarksAt = Callable[[float], list[ImportWarnings]]
"""Those of each excerpt that has that time. A picture that none has is left out."""


def with_pictures(entries: Iterable[Entry], pieces: Iterable[JointLog], remarks_at: RemarksAt) -> Iterator[Entry]:
    """Each comes after the first sample that is not earlier."""
    with closing(_pictures(pieces, remarks_at)) as pictures:
        coming = next(pictures, None)
        for entry in entries:
            yield entry
            while coming and isinstance(entry, Sample) and coming.time <= entry.time:
                yield coming
                coming = next(pictures, None)


def _pictures(pieces: Iterable[JointLog], remarks_at: RemarksAt) -> Generator[Picture, None, None]:
    from twindeck.twin.importers.bag_pictures import BagPictures  # the decoder is slow to load

    cameras = BagCameras()
    with closing(BagPictures(cameras)) as bag:
        for piece in pieces:
            yield from (each for each in piece.pictures if remarks_at(each.time))
            done = {camera: len(rows) for camera, rows in cameras.rows.items()}
            if piece.picture_index:
                cameras.add(piece.picture_index)
            new = (
                (time, camera, row)
                for camera, rows in cameras.rows.items()
                for row, time in enumerate(rows["time"][done.get(camera, 0) :].tolist(), done.get(camera, 0))
            )
            for time, camera, row in sorted(each for each in new if remarks_at(each[0])):
                found = ImportWarnings()
                try:
                    jpeg = bag.jpeg(camera, row, found)
                except ValueError:
                    jpeg = None
                for remarks in remarks_at(time):
                    remarks.count("{} pictures cannot be read, and were left out", int(jpeg is None))
                    for text in found.texts:
                        remarks.add(text)
                if jpeg is not None:
                    yield Picture(time, camera.strip("/")[:200], jpeg)
