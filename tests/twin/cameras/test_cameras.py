import base64
import io
import json
import queue
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest
import zmq
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Picture
from twindeck.comms.subscription import Subscription
from twindeck.twin.cameras import sources
from twindeck.twin.cameras.camera_publisher import CameraPublisher
from twindeck.twin.cameras.jpeg import decoded
from twindeck.twin.errors import InputError
from twindeck.twin.history.image_store import ImageStore
from twindeck.twin.spec.cell import Camera
from twindeck.twin.storage import key_ring

BARE = Description("s", "cell", ("a",))


def as_lerobot_encodes(rgb):
    """Its server gives an RGB array to cv2.imencode, which writes the first channel as blue."""
    Image.fromarray(np.full((96, 128, 3), rgb, np.uint8)[..., ::-1]).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def lerobot_frame(jpeg, stamp=1.0):
    return json.dumps({"timestamps": {"wrist": stamp}, "images": {"wrist": base64.b64encode(jpeg).decode()}}).encode()


def read_by_camera(monkeypatch, frames):
    monkeypatch.setattr(sources, "newest_frames", lambda address: frames)
    return list(sources.from_lerobot(Camera("wrist", "lerobot", "tcp://127.0.0.1:1")))


def test_lerobots_pictures_are_passed_on_beside_a_usb_camera_that_is_not_there(until, tmp_path):
    server, address = Address.unused(), Address.unused()
    cameras = Camera("wrist", "lerobot", str(server), (64, 48)), Camera("top", "usb", str(tmp_path / "video0"))
    with (
        zmq.Context.instance().socket(zmq.PUB) as out,
        closing(CameraPublisher(cameras, address, BARE, lambda: 7.0, None)),
        closing(Subscription(address.beside(1), key_ring().credentials(address))) as stream,
    ):
        out.bind(server.endpoint)

        def pictures():
            out.send(b"[[[")
            out.send(lerobot_frame(as_lerobot_encodes((200, 90, 20))))
            return [each for each in stream.receive(0.05) if isinstance(each, Picture)]

        first = until(pictures)[0]
    assert (first.camera, first.time, decoded(first.jpeg).size) == ("wrist", 7.0, (64, 48))
    assert decoded(first.jpeg).getpixel((9, 9)) == pytest.approx((200, 90, 20), abs=6)


def test_a_picture_that_lerobots_server_only_repeats_is_not_a_new_one(monkeypatch):
    jpeg, now = as_lerobot_encodes((1, 2, 3)), time.time()
    frames = [lerobot_frame(jpeg, stamp) for stamp in (now, now, now + 0.03, now + 0.03, now - 3600, 0, 0)]
    new = [picture is not None for picture in read_by_camera(monkeypatch, frames)]
    assert new == [True, False, True, False, True, True, True]


def test_no_frame_however_bad_ends_a_camera(monkeypatch):
    jpeg = as_lerobot_encodes((1, 2, 3))
    size = jpeg.index(b"\xff\xc0") + 5
    huge = jpeg[:size] + b"\xff\xf0" * 2 + jpeg[size + 4 :]
    bad = [b"", b"\xff", b"[" * 100_000, b"[]", b'{"images": {}}', b'{"images": {"wrist": 1}}']
    bad += [b'{"images": {"wrist": "\xc3\xa9"}}', *map(lerobot_frame, (huge, jpeg[:300], jpeg[:-40], b"GIF89a"))]
    *dropped, good = read_by_camera(monkeypatch, [*bad, lerobot_frame(jpeg)])
    assert dropped == [None] * len(bad) and good.picture.size == (128, 96)


def test_a_camera_is_tried_again_after_an_os_error_and_any_other_error_is_told(monkeypatch):
    def source(camera):
        yield sources.CameraFrame(Image.new("RGB", (16, 16)))
        raise errors.pop()

    errors, deaths = [ZeroDivisionError(), OSError("unplugged")], queue.Queue()
    monkeypatch.setattr(sources, "from_usb", source)
    monkeypatch.setattr("twindeck.twin.cameras.camera_publisher._RETRY_SECONDS", 0.01)
    monkeypatch.setattr(threading, "excepthook", deaths.put)
    with closing(CameraPublisher([Camera("top", "usb")], Address.unused(), BARE, time.monotonic, None)):
        death = deaths.get(timeout=10)
    assert (death.exc_type, death.thread.name, errors) == (ZeroDivisionError, "camera top", [])


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [
        ([Camera("a", "lerobot", "127.0.0.1:5555")], "is not an address"),
        ([Camera("a", "plain")], "is not an address"),
        ([Camera("a", "usb"), Camera("a", "usb")], "two cameras are named 'a'"),
        ([Camera("a", "usb")], "needs the av package"),
    ],
)
def test_a_camera_that_could_never_work_is_refused_at_the_start(monkeypatch, cameras, cause):
    if "av " in cause:
        monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=cause):
        CameraPublisher(cameras, Address.unused(), BARE, time.monotonic, None).close()


def test_an_album_gives_the_picture_of_any_moment_and_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr("twindeck.twin.history.image_store._FILE_BYTES", 20)
    images = ImageStore(files=2)
    for second in range(100):
        images.append(second, b"%04d" % second)
    assert [images.at(time)[1] for time in (5, 92.5, 97, 200)] == [b"", b"0092", b"0097", b"0099"]
