"""A client that knows only what release 0.1.0's protocol page says, and uses none of twindeck's code."""

import hashlib
import itertools
import json

import msgspec
import zmq


def test_it_watches_and_stops_the_robot(sim, twindeck, tmp_path):
    twindeck("keys", "invite", "plc", tmp_path / "invitation.json", "--role", "operator")
    invitation = json.loads((tmp_path / "invitation.json").read_text())
    address, _ = sim("--fresh")
    numbers, streamed = itertools.count(1), []

    def receive():
        version, number, body = msgspec.msgpack.decode(socket.recv())
        assert version == 1
        if body["type"] != "Reply":
            streamed.append((number, body))
        return number, body

    def ask(kind, session="", **fields):
        sent = next(numbers)
        socket.send(
            msgspec.msgpack.encode([1, sent, {"sender": "a1b2", "session": session, "body": {"type": kind, **fields}}])
        )
        return next(body for number, body in iter(receive, None) if (number, body["type"]) == (sent, "Reply"))

    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo = 0, 20_000
        socket.curve_serverkey = invitation["robot"].encode()
        socket.curve_publickey = invitation["identity"]["public"].encode()
        socket.curve_secretkey = invitation["identity"]["secret"].encode()
        socket.connect(f"tcp://127.0.0.1:{address.port}")
        description = ask("Describe")["description"]
        model = b""
        while piece := ask("Fetch", hash=description["model"], offset=len(model))["data"]:
            model += piece
        assert hashlib.sha256(model).hexdigest() == description["model"]
        assert not ask("Subscribe", description["session"])["refusal"]
        while not any(body["type"] == "Sample" for _, body in streamed):
            receive()
        stopped = ask("Stop")
        while not any(body["type"] == "AuditEntry" and body["mode"] == "stopped" for _, body in streamed):
            receive()

    assert (stopped["refusal"], stopped["status"]["mode"], stopped["status"]["reason"]) == (
        "",
        "stopped",
        "stopped by plc",
    )
    assert [number for number, _ in streamed] == list(range(streamed[0][0], streamed[-1][0] + 1))
    known = {"Sample", "Temperatures", "Percept", "Decision", "EpisodeStarted", "EpisodeEnded", "BasePose", "Break"}
    assert {body["type"] for _, body in streamed} <= known | {"Status", "AuditEntry"}
