import json
import math
from contextlib import closing

import pytest
import zmq

from twindeck.comms.address import Address
from twindeck.comms.plain import PlainStream


@pytest.fixture
def heard(until):
    """Sends a message until the stream has read it, or has found it malformed."""
    address = Address.unused()
    with (
        zmq.Context() as context,
        context.socket(zmq.PUB) as socket,
        closing(PlainStream(address, alone=True)) as stream,
    ):
        socket.setsockopt(zmq.LINGER, 0)
        socket.bind(f"tcp://127.0.0.1:{address.port}")

        def attempt(topic, content):
            socket.send_multipart([topic, json.dumps(content).encode()])
            return stream.receive(0.05) or (stream.malformed and [str(stream.problem)])

        yield lambda topic, content: until(lambda: attempt(topic, content))[0]


def test_named_objects_come_with_a_quaternion_or_a_yaw_and_perhaps_speeds(heard):
    cup = {"position": [1, 2, 3], "orientation": [0, 0, 0.6, 0.8], "velocity": [0.1, 0, 0]}
    percept = heard(b"objects", {"objects": {"cup": cup, "mark": {"position": [4, 5, 6], "yaw": math.pi}}, "age": 0.1})
    assert percept.objects["cup"] == (1, 2, 3, 0.8, 0, 0, 0.6, 0.1, 0, 0, 0, 0, 0)
    assert percept.objects["mark"] == pytest.approx((4, 5, 6, 0, 0, 0, 1))
    assert (*percept.position, percept.yaw) == pytest.approx((1, 2, 3, 2 * math.asin(0.6)))
    assert percept.time - percept.captured == pytest.approx(0.1)


def test_one_object_needs_no_name(heard):
    percept = heard(b"part", {"position": [1, 2, 3], "yaw": 0.5})
    assert (percept.position, percept.yaw, percept.objects) == ((1, 2, 3), 0.5, {})


def test_an_orientation_of_zeros_is_named_as_the_problem(heard):
    assert "the state of cup" in heard(b"objects", {"objects": {"cup": {"position": [0] * 3, "orientation": [0] * 4}}})
