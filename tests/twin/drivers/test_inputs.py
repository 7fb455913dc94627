import json
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import zmq
from pretend_cell import PretendCell, robot_model

from twindeck.comms import plain
from twindeck.comms.address import Address


def test_a_streams_inputs_are_merged_bounded_and_unknown_once_they_stop_coming(until, monkeypatch):
    address, clock = Address.unused(), SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(plain, "time", clock)
    with (
        zmq.Context() as context,
        context.socket(zmq.PUB) as plc,
        closing(plain.PlainStream(address, alone=True)) as stream,
    ):
        plc.setsockopt(zmq.LINGER, 0)
        plc.bind(f"tcp://127.0.0.1:{address.port}")

        def tell(inputs):
            plc.send_multipart([b"inputs", json.dumps({"inputs": inputs}).encode()])
            stream.receive(0.02)
            return stream.inputs

        until(lambda: tell({"door closed": True}))
        until(lambda: tell(dict.fromkeys(map(str, range(32)), True)) and stream.malformed)
        until(lambda: tell({"bin full": False}) == {"door closed": True, "bin full": False})
        clock.monotonic = lambda: 4.0
        assert until(lambda: tell({"bin full": True})["bin full"]) and stream.inputs["door closed"] is None


def test_the_status_has_the_inputs_of_driver_and_plc_and_those_of_a_lost_driver_are_unknown(monkeypatch):
    with closing(PretendCell(robot_model("so101"))) as cell:
        driver, cell.vision.inputs = cell.hardware._link.driver, {"bin full": False}
        read = driver.read
        monkeypatch.setattr(driver, "read", lambda: (each := read()) and replace(each, inputs={"door closed": 1}))
        cell.run(0.1)
        assert cell.status.inputs == {"door closed": True, "bin full": False}
        cell.robot.unplug(True)
        cell.run(0.5)
        assert cell.status.inputs == {"door closed": None, "bin full": False}
