import math
from contextlib import closing

import pytest

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander
from twindeck.comms.keys import KeyRing
from twindeck.comms.requests import AskForControl, Deploy, Inject, Jog, Ping, Reset, RollBack, Run, Stop, TakeOver
from twindeck.console.bench.link import FAILURES, trials
from twindeck.console.bench.recorder import losses
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions


def test_the_commands_and_a_restart(sim, twindeck, tmp_path):
    address, process = sim()

    def answer(command, *arguments):
        result = twindeck(command, address, *arguments, "--json")
        return result.status, result.json["mode"], result.json["policy"]

    assert answer("status") == (0, "policy", "v2")
    assert answer("deploy", "v3") == (1, "policy", "v2"), "it has not passed the gate"
    assert answer("deploy", "v3", "--override", "a trial") == (0, "policy", "v3")
    assert answer("deploy", "v9") == (1, "policy", "v3")
    assert answer("rollback") == (0, "policy", "v2")
    assert answer("stop") == (0, "stopped", "v2")
    assert twindeck("run", address).failed_with("Reset first", status=1)
    assert twindeck("sim", "--port", address.port, "--fresh").failed_with("in use")
    assert twindeck("record", address, tmp_path / "a.mcap", "--seconds", 1, "--json").json["lost"] == 0
    process.kill()
    process.wait()
    sim(address=address)
    assert answer("status") == (0, "stopped", "v2")
    assert answer("rollback") == (0, "stopped", "v1")
    assert answer("rollback") == (1, "stopped", "v1")
    assert answer("reset") == (0, "hold", "v1")
    assert answer("run") == (0, "policy", "v1")
    fetched, recorded = (twindeck("audit", source, "--json").json for source in (address, tmp_path / "a.mcap"))
    assert fetched["verified"] and recorded["entries"] == fetched["entries"][: len(recorded["entries"])]


def test_the_robot_enforces_roles_by_key(sim, twindeck, tmp_path):
    address, _ = sim()

    def joined(role):
        assert twindeck("keys", "invite", f"the-{role}", tmp_path / role, "--role", role).status == 0
        keys = KeyRing(tmp_path / f"{role}-home")
        keys.join(tmp_path / role, address)
        return closing(Commander(address, keys.credentials(address)))

    with joined("viewer") as viewer, joined("operator") as operator, joined("engineer") as engineer:
        for order in (TakeOver(), Jog(velocity=(0.1,) * 6), Stop(), Reset(), Run(), RollBack(), AskForControl()):
            assert "needs the operator role" in viewer.ask(order).refusal
        for order in (Deploy("v3"), Inject("payload", 1), TakeOver("mine")):
            assert "needs the engineer role" in operator.ask(order).refusal
        assert (viewer.status.mode, viewer.status.policy) == ("policy", "v2")
        engineer.ask(Ping())
        assert operator.ask(TakeOver()).refusal == ""
        assert viewer.ask(Ping()).status.holder.endswith("(the-operator)")
        assert engineer.ask(TakeOver("to free the part")).status.holder.endswith("(the-engineer)")
        assert operator.ask(Stop()).status.mode == "stopped"
    assert "to free the part" in twindeck("audit", address).out


@pytest.mark.parametrize("log", [pytest.param("so101/pick_place", marks=pytest.mark.slow), "ur5e/ur5e_actual.csv"])
def test_a_log_played_to_a_console_gives_the_same_numbers_as_its_replay(shared, spawn, console, twindeck, log):
    import numpy as np

    address = Address.unused()
    player = spawn("play", shared / "logs" / log, "--port", address.port, "--speed", 15)
    player.stdout.readline()
    assert twindeck("stop", address).failed_with("watch-only", status=1)
    replay = console(shared / "logs" / log, at=0.0)
    replay.until(lambda: replay.session.store.health.progress == 1)
    live, expected = console(address), replay.session.store
    live.until(lambda: len(live.session.store.frames) == len(expected.frames))
    assert not live.window.banner.stop.isVisible() and player.wait(10) == 0
    columns = expected.layout.columns[1:]
    np.testing.assert_equal(live.session.store.frames.between(columns), expected.frames.between(columns))
    assert np.isfinite(expected.series("tool_error")).all()


def test_a_plain_stream_is_watched_recorded_and_given_a_twin(spawn, twindeck, tmp_path):
    import json
    import time

    import zmq

    address, publisher = Address.unused(), zmq.Context.instance().socket(zmq.XPUB)
    publisher.bind(address.endpoint)
    recorder = spawn("record", f"plain+{address}", tmp_path / "plain.mcap", "--seconds", 1.5)
    publisher.recv()
    names = ["gripper", "wrist_roll", "wrist_flex", "elbow_flex", "shoulder_lift", "shoulder_pan"]
    for index in range(100):
        state = {"time": 1.8e9 + index / 100, "name": names, "position": [0.1] * 6, "command": [0.1] * 6}
        publisher.send_multipart([b"joint_states", json.dumps(state).encode()])
        time.sleep(0.002)
    assert recorder.wait(20) == 0
    publisher.close(0)
    found = twindeck("check", tmp_path / "plain.mcap", "--json").json
    assert found["robot"] == "SO-101" and found["layers"]["physical"]["metrics"]["tool_error"]["max"] > 0
    assert twindeck("info", tmp_path / "plain.mcap", "--json").json["samples"] == 100


def test_a_recorder_that_is_killed_leaves_a_file_that_opens(tmp_path):
    """How little it loses is for the benchmark to say."""
    assert all(0 <= lost < math.inf for lost in losses(2, 1, tmp_path))
    assert "was not closed" in LogSource(tmp_path / "1.mcap", SourceOptions()).table().warnings[0]


def test_every_kind_of_failure_brakes_the_arm_for_good_and_leaves_the_log_whole():
    """The delay is on the robot's own simulated clock, so a busy machine cannot stretch it."""
    for outcome in trials(len(FAILURES), seed=1):
        assert (outcome.moved_again, outcome.hole) == (False, ""), outcome
        assert outcome.braking_delay is None if outcome.failure == "kill agent" else outcome.braking_delay <= 0.2
