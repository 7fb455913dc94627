"""An imported log's pictures, as the JPEGs that a recording holds."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing

from twindeck.comms.messages import Picture, Sample
from twindeck.twin.history.recorded_stream import Entry
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.picture_index import BagCameras


def with_pictures(
    entries: Iterable[Entry], pieces: Iterable[JointLog], is_wanted: Callable[[float], bool], remarks: ImportWarnings
) -> Iterator[Entry]:
    """Each comes after the first sample that is not earlier."""
    with closing(_pictures(pieces, is_wanted, remarks)) as pictures:
        coming = next(pictures, None)
        for entry in entries:
            yield entry
            while coming and isinstance(entry, Sample) and coming.time <= entry.time:
                yield coming
                coming = next(pictures, None)


def _pictures(
    pieces: Iterable[JointLog], is_wanted: Callable[[float], bool], remarks: ImportWarnings
) -> Generator[Picture, None, None]:
    from twindeck.twin.importers.bag_pictures import BagPictures  # the decoder is slow to load

    cameras = BagCameras()
    with closing(BagPictures(cameras)) as bag:
        for piece in pieces:
            yield from (each for each in piece.pictures if is_wanted(each.time))
            done = {camera: len(rows) for camera, rows in cameras.rows.items()}
            if piece.picture_index:
                cameras.add(piece.picture_index)
            new = (
                (time, camera, row)
                for camera, rows in cameras.rows.items()
                for row, time in enumerate(rows["time"][done.get(camera, 0) :].tolist(), done.get(camera, 0))
            )
            for time, camera, row in sorted(each for each in new if is_wanted(each[0])):
                try:
                    jpeg = bag.jpeg(camera, row, remarks)
                except ValueError:
                    jpeg = None
                if jpeg is None:
                    remarks.count("{} pictures cannot be read, and were left out", 1)
                else:
                    yield Picture(time, camera.strip("/")[:200], jpeg)
