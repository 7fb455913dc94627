import base64
import io
import json
from contextlib import closing

import numpy as np
import pytest
import zmq
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Picture
from twindeck.comms.subscription import Subscription
from twindeck.twin.cameras.painter import painted
from twindeck.twin.cameras.sources import decoded
from twindeck.twin.cameras.studio import Studio
from twindeck.twin.history.album import Album
from twindeck.twin.physics.optics import projected
from twindeck.twin.plant.plant import Plant
from twindeck.twin.spec.cell import Camera
from twindeck.twin.storage import key_ring


def test_a_point_is_projected_as_by_a_pinhole():
    camera = Camera("a", "usb", size=(200, 100), position=(0, 0, 0), look_at=(1, 0, 0), field_of_view=90)
    shares = projected(camera, np.array([[2, 0, 0], [2, 0, 2], [2, -2, 0], [-1, 0, 0]]))
    assert shares[:3] == pytest.approx(np.array([[0.5, 0.5], [0.5, 0], [0.75, 0.5]])) and np.isnan(shares[3]).all()


def test_the_simulated_camera_shows_the_part_where_it_is(demo):
    plant, camera = Plant(demo.stock.mjcf, demo.cell.task, 1), demo.cell.cameras[0]
    solids = plant.simulation.solids()
    part = next(each for each in solids if np.allclose(each.size, 0.02) and each.position[2] < 0.03)
    pixel = np.array(
        painted(solids, camera).getpixel(tuple((projected(camera, part.position[None])[0] * camera.size).astype(int)))
    )
    assert pixel / pixel.max() == pytest.approx(part.colour / part.colour.max(), abs=0.05)


def test_lerobots_pictures_are_passed_on_beside_a_usb_camera_that_is_not_there(until, tmp_path):
    server, address = Address.unused(), Address.unused()
    cameras = Camera("wrist", "lerobot", str(server), (64, 48)), Camera("top", "usb", str(tmp_path / "video0"))
    Image.new("RGB", (128, 96), (200, 20, 20)).save(jpeg := io.BytesIO(), "JPEG")
    with (
        zmq.Context.instance().socket(zmq.PUB) as out,
        closing(Studio(cameras, address, Description("s", "cell", ("a",)), lambda: 7.0, None)),
        closing(Subscription(address.beside(1), key_ring().credentials(address))) as stream,
    ):
        out.bind(server.endpoint)

        def pictures():
            out.send(b"[[[")
            out.send_string(
                json.dumps(
                    {"timestamps": {"wrist": 1.0}, "images": {"wrist": base64.b64encode(jpeg.getvalue()).decode()}}
                )
            )
            return [each for each in stream.receive(0.05) if isinstance(each, Picture)]

        first = until(pictures)[0]
    assert (first.camera, first.time, decoded(first.jpeg).size) == ("wrist", 7.0, (64, 48))
    assert decoded(first.jpeg).getpixel((9, 9)) == pytest.approx((200, 20, 20), abs=6)


def test_an_album_gives_the_picture_of_any_moment_and_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr("twindeck.twin.history.album._FILE_BYTES", 20)
    album = Album(files=2)
    for second in range(100):
        album.append(second, b"%04d" % second)
    assert [album.at(time)[1] for time in (5, 92.5, 97, 200)] == [b"", b"0092", b"0097", b"0099"]
