import base64
import io
import json
from contextlib import closing

import msgspec
import pytest
import zmq
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Picture
from twindeck.comms.plain import PlainStream
from twindeck.comms.plain_pictures import MOST_CAMERAS, PlainPicture, StreamedCameras
from twindeck.twin.cameras.camera_publisher import CameraPublisher
from twindeck.twin.cameras.jpeg import decoded
from twindeck.twin.spec.loading import load_cell

Image.new("RGB", (64, 48), (200, 90, 20)).save(FILE := io.BytesIO(), "JPEG")
JPEG = FILE.getvalue()
SIZE = JPEG.index(b"\xff\xc0") + 5
JOINTS = [b"joint_states", json.dumps({"time": 12.5, "name": ["a"], "position": [0]}).encode()]


def as_json(**fields):
    return json.dumps({"camera": "top", "jpeg": base64.b64encode(JPEG).decode()} | fields).encode()


def as_msgpack(**fields):
    return msgspec.msgpack.encode({"camera": "top", "jpeg": JPEG} | fields)


@pytest.mark.parametrize("encoded", [as_json, as_msgpack])
def test_a_watched_stream_has_its_pictures_on_the_clock_of_its_joints(until, encoded):
    address = Address.unused()
    with zmq.Context.instance().socket(zmq.PUB) as out, closing(PlainStream(address)) as stream:
        out.bind(address.endpoint)

        def pictures():
            for message in JOINTS, [b"picture", b"{"], [b"picture", encoded(age=0.5)]:
                out.send_multipart(message)
            return [each for each in stream.receive(0.05) if isinstance(each, Picture)]

        assert until(pictures)[0] == Picture(12.0, "top", JPEG)
        assert stream.malformed and "picture that cannot be read" in str(stream.problem)


def test_a_cells_camera_takes_its_pictures_from_the_drivers_stream(until, tmp_path):
    address = Address.unused()
    driver = f'[driver]\nkind = "zmq"\noptions.address = "{address}"\n'
    camera = '[[cameras]]\nname = "top"\nkind = "plain"\nsize = [32, 24]\n'
    (tmp_path / "cell.toml").write_text(f'format = 2\nname = "a"\nrobot.model = "so101"\n{driver}{camera}')
    cameras = load_cell(tmp_path / "cell.toml").cameras
    with (
        zmq.Context.instance().socket(zmq.PUB) as out,
        closing(
            CameraPublisher(cameras, Address.unused(), Description("s", "a", ("a",)), lambda: 7.0, None)
        ) as publisher,
    ):
        out.bind(address.endpoint)

        def newest():
            for frame in as_json(age=0.25), as_msgpack(camera="side"), as_msgpack(jpeg=b"no"):
                out.send_multipart([b"picture", frame])
            return publisher.pictures.get("top")

        taken, picture = until(newest)
    assert (taken, picture.size) == (6.75, (32, 24)) and picture.getpixel((9, 9)) == pytest.approx((200, 90, 20), abs=6)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"jpeg": b"\x89PNG"}, "not a JPEG"),
        ({"jpeg": JPEG[:SIZE] + b"\x13\x88" * 2 + JPEG[SIZE + 4 :]}, "4096 by 2160"),
        ({"jpeg": JPEG[:SIZE] + b"\xff\xf0" * 2 + JPEG[SIZE + 4 :]}, "not a JPEG"),
        ({"camera": "../top"}, "camera"),
        ({"age": -1}, "age"),
    ],
    ids=["png", "large", "huge", "name", "age"],
)
def test_what_is_no_picture_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        PlainPicture.read([as_msgpack(**fields)])


def test_a_picture_is_one_frame_and_a_stored_one_has_the_same_limit():
    with pytest.raises(ValueError, match="one more frame"):
        PlainPicture.read([as_msgpack(), b""])
    for side in (b"\x13\x88", b"\xff\xf0"):
        with pytest.raises(ValueError, match="too large"):
            decoded(JPEG[:SIZE] + side * 2 + JPEG[SIZE + 4 :])


@seed(1)
@settings(max_examples=100, deadline=None)
@given(st.integers(0, 700), st.binary(min_size=1, max_size=4), st.sampled_from([as_json(), as_msgpack()]))
def test_a_damaged_frame_is_read_or_refused(place, damage, frame):
    try:
        picture = PlainPicture.read([frame[:place] + damage + frame[place + len(damage) :]])
    except ValueError:
        return
    assert picture.jpeg.startswith(b"\xff\xd8")


def test_a_stream_is_held_to_its_cameras_and_their_rate():
    cameras = StreamedCameras()
    assert 100 <= sum(len(cameras.admit(PlainPicture("a", JPEG), tick / 1000)) for tick in range(1000)) <= 120
    for number in range(MOST_CAMERAS - 1):
        assert cameras.admit(PlainPicture(f"c{number}", JPEG), 0)
    with pytest.raises(ValueError, match="8 cameras"):
        cameras.admit(PlainPicture("more", JPEG), 0)


def test_pictures_that_are_not_read_fill_only_so_many_bytes(until, monkeypatch):
    monkeypatch.setattr("twindeck.comms.plain._MOST_QUEUED_BYTES", 2_000_000)
    picture = [b"picture", as_msgpack(jpeg=JPEG + bytes(200_000))]
    address = Address.unused()
    with zmq.Context.instance().socket(zmq.XPUB) as out, closing(PlainStream(address)) as stream:
        for option, value in (zmq.SNDHWM, 1), (zmq.XPUB_NODROP, 1), (zmq.SNDTIMEO, 300), (zmq.LINGER, 0):
            out.set(option, value)
        out.bind(address.endpoint)

        def pictured():
            out.send_multipart(JOINTS)
            out.send_multipart(picture)
            return any(isinstance(each, Picture) for each in stream.receive(0.05))

        until(pictured)
        with pytest.raises(zmq.Again):  # the kernel holds some too
            for _ in range(400):
                out.send_multipart(picture)
