import threading
import time
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from twindeck.comms import groot
from twindeck.comms.address import Address
from twindeck.comms.messages import Decision, Sample
from twindeck.comms.requests import RollBack, Run
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.remote.server_manifest import declared_manifest
from twindeck.twin.errors import InputError
from twindeck.twin.policy.serving import serve
from twindeck.twin.spec.cell import Server

KEYS = {"video": ["front"], "state": ["arm"], "language": ["task"], "action": ["arm"]}


@pytest.fixture
def served(demo, bench, bundles):
    """The real controller, with a torch module behind a real socket."""
    import torch

    from twindeck.twin.training.serving import serve_module

    class Turner(torch.nn.Module):
        heard, step, delay = None, 0.01, 0.0

        def forward(self, given):
            self.heard = given["language"]["task"][0][0], tuple(given["video"]["front"].shape)
            time.sleep(self.delay)
            return {"arm": given["state"]["arm"] + self.step * torch.arange(1, 9)[None, :, None] * torch.eye(6)[5]}

    address, done, module = Address.unused(), threading.Event(), Turner()
    (
        thread := threading.Thread(target=serve_module, args=(module, KEYS, str(address)), kwargs={"done": done.is_set})
    ).start()
    server = Server("big", str(address), "turn it", {"arm": demo.stock.joints[:6]}, timeout=1.0)
    cell = bench(policies=[bundles[1], RemotePolicy(server, demo.stock, demo.cell.task)])

    def run(seconds, until=lambda: False, camera=True):
        def paced():
            if camera:
                cell.controller.runner.pictures = {"front": (cell.plant.time, Image.new("RGB", (32, 24)))}
            time.sleep(0.001)
            return until()

        paced()
        return cell.run(seconds, until=paced)

    yield cell, module, run
    cell.controller.close()
    done.set()
    thread.join()


@pytest.mark.unmutated
def test_chunks_move_the_arm_under_an_instruction_that_can_change_and_rollback_still_works(served, bundles):
    cell, module, run = served
    assert run(4, lambda: len(cell.of(Decision)) > 10)
    assert module.heard == ("turn it", (1, 1, 24, 32, 3)) and cell.commands[-1, 5] > cell.commands[0, 5] + 0.02
    assert cell.controller.status(0, {}).policy_hash == cell.of(Decision)[-1].policy_hash != ""
    cell.controller.instruct("leave it")
    assert run(2, lambda: module.heard[0] == "leave it")
    assert run(2, lambda: cell.of(Decision)[-1].policy_hash == ""), "the twin would ask under the old instruction"
    assert cell.ask(RollBack()) == "" and run(1, lambda: cell.of(Decision)[-1].policy_hash == bundles[1].hash)
    cell.assert_smooth()


@pytest.mark.unmutated
def test_a_late_a_wild_or_a_blind_policy_ends_in_hold(served):
    cell, module, run = served
    for change, camera, reason in (
        ({"step": np.nan}, True, "not a number"),
        ({"step": 1.0}, True, "far from"),
        ({"step": 0.0}, False, "no picture"),
        ({"delay": 2.0}, True, "no answer"),
    ):
        vars(module).update(change)
        assert run(4, lambda: cell.supervisor.mode == "hold", camera) and reason in str(cell.supervisor.reason)
        assert cell.ask(Run()) == ""
    cell.assert_smooth()


@pytest.mark.unmutated
def test_a_served_policy_that_asks_for_history_gets_it_over_the_socket(demo, bench, bundles):
    def act(observation):
        seen.append(observation["state"]["arm"][0, :, 5])
        return {"arm": observation["state"]["arm"][:, -1:] + 0.02 * np.eye(6)[5]}

    address, done, seen = Address.unused(), threading.Event(), []
    keys, options = {"state": ["arm"], "action": ["arm"]}, {"done": done.is_set, "delta_indices": {"state": [-4, 0]}}
    with pytest.raises(InputError, match="delta_indices names video"):
        serve(act, keys, address, delta_indices={"video": [0]})
    thread = threading.Thread(target=serve, args=(act, keys, address), kwargs=options)
    thread.start()
    server = Server("big", str(address), joints={"arm": demo.stock.joints[:6]}, timeout=5.0)
    cell = bench(policies=[bundles[1], RemotePolicy(server, demo.stock, demo.cell.task)])
    try:
        assert cell.run(5, until=lambda: time.sleep(0.001) or len(cell.of(Decision)) > 10)
    finally:
        cell.controller.close()
        done.set()
        thread.join()
    del seen[:4]  # the probes
    times, wrist = np.array([(each.time, each.position[5]) for each in cell.of(Sample)]).T
    sensed = cell.of(Decision)[10].sensed
    assert seen[10] == pytest.approx(np.interp([sensed - 0.2, sensed], times, wrist), abs=1e-3)
    assert seen[0][0] == seen[0][1] and seen[10][1] > seen[10][0] + 0.01


def test_arrays_are_as_msgpack_numpy_writes_them_and_never_objects():
    fields = {b"nd": True, b"type": "<f4", b"kind": b"", b"shape": [1, 2], b"data": np.float32([1, 2]).tobytes()}
    assert msgspec.msgpack.decode(groot.pack(np.float32([[1, 2]]))) == fields
    with pytest.raises(groot.PolicyError, match="not of numbers"):
        groot.unpack(msgspec.msgpack.encode(fields | {b"type": "|O", b"kind": b"O"}))


@given(st.integers(0, 70), st.binary(max_size=4))
def test_a_damaged_frame_is_read_or_refused(place, noise):
    frame = groot.pack([{"arm": np.ones((1, 2), np.float32)}, {}])
    try:
        found = groot.unpack(frame[:place] + noise + frame[place + len(noise) :])
    except groot.PolicyError as error:
        found = str(error)
    assert groot.pack(found)


def test_a_servers_manifest_may_not_say_how_its_pictures_are_prepared(tmp_path):
    path = tmp_path / "manifest.toml"
    path.write_text('rate = 10\n[pictures.image]\ncamera = "front"\n')
    with pytest.raises(InputError, match=r"line 2\b.*: a server gets the cameras that it asks for, at their own size"):
        declared_manifest(SimpleNamespace(manifest=str(path)), None, None)
