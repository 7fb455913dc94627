"""Real processes, a disk that is really full, and a simulator that really goes away."""

import json
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import zmq

from twindeck.comms.address import Address
from twindeck.twin.spec.universal_robots import JOINTS


@pytest.fixture
def small_disk(tmp_path):
    """Two megabytes, mounted where only this test looks."""
    (folder := tmp_path / "disk").mkdir()
    script = f"mount -t tmpfs -o size=2m none '{folder}' && echo mounted && read line"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let a user mount a file system")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def test_a_stop_and_a_rollback_on_a_full_disk_survive_a_kill(small_disk, home, sim, twindeck, until):
    home.mkdir()
    (home / "cells").symlink_to(small_disk)
    address, process = sim()
    log = home / "cells" / "demo-cell" / "audit.jsonl"
    until(lambda: log.stat().st_size)
    with suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(3 << 20))
    for command in ("stop", "reset") * 8:  # to use up what is left of the log's last block
        assert twindeck(command, address).status == 0
    assert twindeck("stop", address).status == twindeck("rollback", address).status == 0
    time.sleep(0.3)
    told = twindeck("status", address).out
    process.kill()
    process.wait()
    (small_disk / "filler").unlink()
    status = twindeck("status", sim()[0], "--json").json
    assert (status["mode"], status["policy"]) == ("stopped", "v1")
    assert "No space left" in told and twindeck("audit", log).failed_with("are missing", status=1)


def test_an_arm_that_was_moved_while_its_simulator_was_away_is_not_sent_back(twindeck, spawn, tmp_path):
    simulator, address, cell = Address.unused(), Address.unused(), tmp_path / "cell.toml"
    twindeck("init", "ur5e", cell, "--driver", "zmq")
    cell.write_text(cell.read_text().replace("motion = false", "motion = true").replace(":5555", f":{simulator.port}"))
    spawn("agent", cell, "--port", address.port, "--no-monitor")
    for position in (np.full(6, -1.0), np.full(6, -0.5)):
        targets, deadline = [], time.monotonic() + 30
        with zmq.Context() as context, context.socket(zmq.PUB) as out, context.socket(zmq.SUB) as into:
            out.bind(simulator.endpoint)
            into.bind(simulator.beside(1).endpoint)
            into.subscribe(b"joint_targets")
            while len(targets) < 30:
                assert time.monotonic() < deadline
                state = {"time": time.time(), "name": JOINTS, "position": position.tolist()}
                out.send_multipart([b"joint_states", json.dumps(state).encode()])
                if into.poll(4):
                    targets.append(json.loads(into.recv_multipart()[1])["position"])
        assert (targets == position).all()
        time.sleep(0.4)
