"""Both protocols, against mocks of their upstream servers."""

import itertools
import socket
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from policy_servers import GrootServer, OpenpiServer
from reaching_cell import inference, write_cell

from twindeck.comms import openpi
from twindeck.comms.address import Address, LinkError
from twindeck.comms.policy_frames import NoAnswer, PolicyError
from twindeck.twin.agent.remote.connection import ServerConnection, ServerSetup
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Camera, Server
from twindeck.twin.spec.validation import converted

STATE = {"state": np.array([0, 0, 0.2, 0.4])}
NOTHING = np.zeros(0)


@pytest.fixture
def connect(tmp_path):
    model, made = Model.load(write_cell(tmp_path)), []

    def opened(address, probed=True, **entry):
        entry = {"name": "far", "address": address, "timeout": 5} | entry
        if "joints" not in entry:
            entry["manifest"] = str(tmp_path / "policy.toml")
        cameras = [Camera("front", "usb", size=(32, 16))]
        setup = ServerSetup.of(converted(entry, Server), model.stock, model.cell.task, cameras)
        made.append(ServerConnection(setup, setup.server.instruction))
        made[-1].open(probed=probed)
        return made[-1]

    yield opened
    for each in made:
        each.interrupt()


def test_it_gets_normalised_quantities_and_gives_its_chunk(connect, server):
    actions = connect(server.address).act(STATE, NOTHING).actions
    assert actions == pytest.approx(np.outer([0.25, 0.5, 0.75, 1], [0.2, 0.4]))


def test_its_identity_is_its_answers_and_its_metadata_and_not_its_address(connect, server, start_server, kind):
    first = connect(server.address)
    assert first.hash and connect(start_server(kind).address, timeout=4).hash == first.hash
    assert str(server.port).encode() not in first.data
    server.metadata = {"step": 1, "pose": [0.5]}
    described = connect(server.address).hash
    server.metadata = {"pose": [0.5], "step": 1}
    assert connect(server.address).hash == described
    server.infer = inference(1.0001)
    assert len({first.hash, described, connect(server.address).hash, ""}) == 4


@pytest.mark.parametrize("flaw", ["chance", "memory", "refusal"])
def test_a_server_whose_probes_cannot_be_relied_on_is_unverified_and_still_runs(connect, server, flaw):
    sound, random, calls = server.infer, np.random.default_rng(0), itertools.count()

    def flawed(observation):
        assert flaw != "refusal" or not observation["state"][0]
        return sound(observation) + {"chance": random.normal(0, 1e-4), "memory": next(calls) / 1e4}.get(flaw, 0)

    server.infer = flawed
    connection = connect(server.address)
    assert (connection.hash, connection.manifest.note[:10]) == ("", "Unverified")
    assert connection.act(STATE, NOTHING).actions[-1] == pytest.approx([0.2, 0.4], abs=0.01)


def test_an_error_is_told_in_one_line_and_a_wrong_size_by_its_numbers(connect, server):
    connection = connect(server.address)
    server.infer = lambda observation: np.zeros((4, 3))
    with pytest.raises(PolicyError, match=r"gives 3 numbers a step in \w+, and the manifest's actions take 2"):
        connection.act(STATE, NOTHING)
    server.infer = lambda observation: 1 / 0
    with pytest.raises(PolicyError, match=r"\A[^\n]*division by zero\Z"):
        connection.act(STATE, NOTHING)


def test_the_token_comes_from_its_variable(connect, start_server, kind, monkeypatch):
    server = start_server(kind, token="word")
    with pytest.raises((PolicyError, LinkError), match=r"Unauthorized|401"):
        connect(server.address)
    monkeypatch.setenv("FAR_TOKEN", "word\n")
    with pytest.raises((PolicyError, LinkError)) as refused:
        connect(server.address, token_variable="FAR_TOKEN")
    assert "word" not in str(refused.value)
    monkeypatch.setenv("FAR_TOKEN", "word")
    assert connect(server.address, token_variable="FAR_TOKEN").hash


def test_a_connection_is_never_made_again_unnoticed(connect, server, start_server, kind):
    connection = connect(server.address)
    server.close()
    start_server(kind, inference(0.5), port=server.port)
    with pytest.raises(LinkError):
        connection.act(STATE, NOTHING)


def test_a_call_ends_at_its_timeout_or_when_it_is_interrupted(connect, server):
    patient, hasty = connect(server.address), connect(server.address, probed=False, timeout=0.3)
    released = threading.Event()
    server.infer = lambda observation: np.zeros((4, 2)) * released.wait(20)
    with pytest.raises(NoAnswer, match="300 ms"):
        hasty.act(STATE, NOTHING)
    began = time.monotonic()
    threading.Timer(0.05, patient.interrupt).start()
    with pytest.raises((PolicyError, LinkError)):
        patient.act(STATE, NOTHING)
    released.set()
    assert time.monotonic() - began < 4


def test_a_message_past_the_limit_is_refused(connect, server, monkeypatch):
    for module in ("groot", "openpi"):
        monkeypatch.setattr(f"twindeck.comms.{module}.MAX_FRAME_BYTES", 2000)
    connection = connect(server.address)
    server.infer = lambda observation: np.zeros((500, 2))
    with pytest.raises(LinkError):
        connection.act(STATE, NOTHING)


def test_openpi_gets_joints_in_their_units_pictures_under_their_keys_and_the_prompt(connect, start_server):
    server = start_server(OpenpiServer, lambda observation: np.zeros((3, 2), np.float32))
    server.metadata = {"reset_pose": np.zeros(2), "gain": np.float32(2)}
    entry = {"joints": {"observation/state": ["y"], "actions": ["x", "y"]}, "units": {"y": "mm"}, "instruction": "go"}
    inputs = {"observation/state": np.array([0.25]), "camera front": np.zeros((1, 16, 32, 3), np.uint8)}
    connection = connect(server.address, **entry, cameras={"observation/image": "front"})
    connection.act(inputs, NOTHING)
    probe, *_, asked = server.requests
    assert connection.hash and asked.keys() == {"observation/state", "observation/image", "prompt"}
    assert (asked["observation/state"].tolist(), asked["prompt"]) == ([250], "go")
    assert {(each["observation/image"].shape, each["observation/image"].dtype.name) for each in (probe, asked)} == {
        ((16, 32, 3), "uint8")
    }
    connect(server.address, **entry, cameras={"images": {"top": "front"}}, channels_first=True).act(inputs, NOTHING)
    assert server.requests[-1]["images"]["top"].shape == (3, 16, 32)


def test_openpi_follows_no_redirect(connect, start_server):
    other = start_server(OpenpiServer)

    class Redirecting(OpenpiServer):
        def _admit(self, connection, request):
            response = connection.respond(302, "")
            response.headers["Location"] = other.address
            return response

    with pytest.raises(LinkError):
        connect(start_server(Redirecting).address)
    assert not other.requests


def test_something_that_is_no_server_is_named(connect):
    with pytest.raises(LinkError, match="refused"):
        connect(f"ws://127.0.0.1:{Address.unused().port}")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NoAnswer):
        connect(f"ws://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
    with pytest.raises(LinkError, match="ws://HOST:PORT for openpi"):
        connect("http://127.0.0.1:1")


def test_an_entry_that_says_two_things_is_refused(start_server):
    entry = {"name": "far", "address": start_server(GrootServer).address}
    for more, cause in (({"manifest": "a", "angles": "deg"}, "do not go"), ({"cameras": {"a": "b"}}, "for openpi")):
        with pytest.raises(InputError, match=cause):
            converted(entry | more, Server)


@given(st.integers(0, 70), st.binary(max_size=4))
def test_a_damaged_openpi_frame_is_read_or_refused_and_never_holds_objects(place, noise):
    frame = openpi.pack({"actions": np.ones((1, 2), np.float32)})
    with pytest.raises(PolicyError, match="not of numbers"):
        openpi.unpack(frame.replace(b"<f4", b"|O8"))
    try:
        found = openpi.unpack(frame[:place] + noise + frame[place + len(noise) :])
    except PolicyError as error:
        found = str(error)
    assert openpi.pack(found)
