import itertools
import json
import os
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
import zmq

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander
from twindeck.comms.messages import EpisodeEnded, Sample, Status
from twindeck.comms.plain import PlainTargets
from twindeck.comms.requests import Jog, TakeOver
from twindeck.twin.drivers import conformance
from twindeck.twin.drivers.registry import opener
from twindeck.twin.spec.cell import Connection
from twindeck.twin.spec.universal_robots import JOINTS
from twindeck.twin.storage import key_ring


def run_in(environment, *arguments, folder):
    if not (python := Path(sys.prefix) / environment / "bin" / "python").exists():
        pytest.skip("make test-drivers installs ROS 2 and LeRobot")
    quiet = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    command = ["unshare", "--map-root-user", "--net", python, "-P", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, env=os.environ | quiet)


@pytest.mark.parametrize(
    ("environment", "script", "case"),
    [
        ("ros2", "ros2.py", "conforms"),
        ("ros2", "ros2.py", "in_the_agent"),
        ("ros2", "ros2.py", "given_effort_gains"),
        ("ros2", "ros2.py", "an_imu_and_odometry"),
        ("ros2", "ros2.py", "a_latched_stop"),
        ("ros2", "ros2.py", "an_input_is_shown_and_stops_nothing"),
        ("ros2", "ros2.py", "a_stop_that_is_told_once_and_briefly"),
        ("ros2", "ros2.py", "a_stop_topic_that_cannot_be_heard"),
        ("ros2", "ros2.py", "the_topics_of_a_ur"),
        ("ros2", "ros2.py", "an_absent_controller"),
        ("ros2", "ros2.py", "an_inactive_controller"),
        ("ros2", "ros2.py", "an_outage_withdraws_the_last_target"),
        ("lerobot", "feetech.py", "conforms"),
        ("lerobot", "feetech.py", "another_calibration"),
        ("lerobot", "feetech.py", "reconnecting_after_a_power_cut"),
        ("lerobot", "feetech.py", "a_power_cut_under_control"),
        ("lerobot", "feetech.py", "a_limp_servo_has_no_command"),
    ],
)
def test_a_driver_in_its_own_environment(environment, script, case, tmp_path):
    done = run_in(environment, Path(__file__).with_name("rigs") / script, case, folder=tmp_path)
    assert done.stdout.splitlines()[-1:] == ["passed"], done.stderr


def test_lerobot_loads_an_exported_dataset(twindeck, recording, tmp_path):
    twindeck("dataset", recording, "--out", tmp_path / "set")
    script = """
from lerobot.datasets.lerobot_dataset import LeRobotDataset
frames = LeRobotDataset("local/picks", root="set", video_backend="pyav")
assert frames[5]["observation.images.front"].shape == (3, 240, 320)
print(len(frames), frames[5]["task"], tuple(frames[5]["action"].shape), frames[5]["intervention"].item())
"""
    done = run_in("lerobot", "-c", script, folder=tmp_path)
    count = twindeck("info", tmp_path / "set", "--json").json["samples"]
    assert done.stdout == f"{count} Put the part in the goal (7,) False\n", done.stderr


class Pretender:
    """What the rigs below share."""

    position, sent, stopped, plugged = np.zeros(6), None, False, True

    def place(self, position):
        self.position = position

    def targets(self):
        return self.sent

    def stop(self, stopped):
        self.stopped = stopped
        return True

    def holding(self):
        return True

    def unplug(self):
        self.plugged = False


class Simulator(Pretender):
    def __init__(self):
        self.address, self.beside = Address.unused(), []
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self):
        self.unplug()
        self._thread.join()

    def _run(self):
        with zmq.Context() as context, context.socket(zmq.PUB) as out, context.socket(zmq.SUB) as into:
            out.bind(self.address.endpoint)
            into.bind(self.address.beside(1).endpoint)
            into.subscribe(b"joint_targets")
            while self.plugged:
                state = {
                    "time": time.time(),
                    "name": JOINTS[::-1],
                    "position": self.position[::-1].tolist(),
                    "blocked": "stop" * self.stopped,
                }
                for topic, content in [("joint_states", state), *(self.beside.pop(0) for _ in self.beside[:])]:
                    out.send_multipart([topic.encode(), json.dumps(content).encode()])
                time.sleep(0.004)
                while into.poll(0):
                    self.sent = np.array(json.loads(into.recv_multipart()[1])["position"])


@pytest.mark.parametrize("motion", [False, True])
def test_the_zmq_driver_conforms(motion):
    with closing(Simulator()) as simulator:
        connection = Connection("zmq", motion, options={"address": str(simulator.address)})
        kept = conformance.check(opener(connection, JOINTS), simulator, motion=motion)
    assert ("targets arrive in radians, in order" in kept) == motion


def test_zmq_targets_written_while_nothing_listens_never_arrive(until):
    address = Address.unused()
    with closing(PlainTargets(address.beside(1))) as targets:
        for _ in range(2):  # before the first connection, and between two
            for _ in range(50):
                targets.send(0.0, JOINTS, [0] * 6)
                time.sleep(0.002)
            with zmq.Context() as context, context.socket(zmq.SUB) as into:
                into.bind(address.beside(1).endpoint)
                into.subscribe(b"")
                until(lambda: into.poll(1) or targets.unbroken())
                targets.send(0.0, JOINTS, [1] * 6)
                assert json.loads(into.recv_multipart()[1])["position"] == [1] * 6


def test_episodes_come_from_outside(cell_for, agent, hear):
    with closing(Simulator()) as simulator:
        address = agent(cell_for("ur5e", "zmq", port=('1:5555"   # it', f'1:{simulator.address.port}"   # it')))

        def tell(message):
            if isinstance(message, Status):
                simulator.beside += [
                    ("episode", {"event": "start", "policy": "mine"}),
                    ("episode", {"event": "end", "criteria": {"seated": False}}),
                ]
            return isinstance(message, EpisodeEnded)

        ended = next(each for each in hear(address, Status | EpisodeEnded, tell) if isinstance(each, EpisodeEnded))
    assert (ended.policy, ended.criteria, ended.failed) == ("mine", {"seated": False}, True)


def test_the_pybullet_example_is_taken_over_and_jogged(shared, example, twindeck, cell_for, agent, hear, until):
    urdf, port = shared / "models" / "so101" / "so101_new_calib.urdf", Address.unused().port
    changes = {"port": ('1:5555"   # it', f'1:{port}"   # it'), "motion": ("motion = false", "motion = true")}
    with subprocess.Popen(
        [sys.executable, example("pybullet_arm.py"), urdf, str(port)], stdout=subprocess.DEVNULL
    ) as simulator:
        try:
            address = agent(cell_for(urdf, "zmq", **changes))
            assert twindeck("status", address, "--json").json["mode"] == "hold"
            with closing(Commander(address, key_ring().credentials(address))) as commander:
                assert not commander.ask(TakeOver(), 5).refusal

                before = hear(address, Sample, bool)[0].position[0]
                for _ in range(50):
                    reply = commander.ask(Jog("joint", (0.3, 0, 0, 0, 0)))
                    if not reply.status.armed:
                        reply = commander.ask(Jog())
                    time.sleep(0.02)
                assert hear(address, Sample, bool)[0].position[0] > before + 0.03, repr(reply.status)
        finally:
            simulator.kill()
    until(lambda: twindeck("status", address, "--json").json["mode"] == "stopped")


class TextServer(Pretender, socketserver.ThreadingTCPServer):
    daemon_threads = True

    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            robot = self.server
            with suppress(OSError):
                for line in itertools.takewhile(lambda _: robot.plugged, self.rfile):
                    verb, *values = line.split()
                    if verb == b"set":
                        robot.sent = np.radians(np.array(values, float))
                    else:
                        words = "stopped" if robot.stopped else "ok", *map(str, robot.unit * robot.position)
                        self.wfile.write(" ".join(words).encode() + b"\n")


@pytest.mark.parametrize(("unit", "broken"), [(180 / np.pi, ""), (1, "positions are radians")])
def test_the_worked_example_is_found_by_its_entry_point_and_judged(example, tmp_path, monkeypatch, unit, broken):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[twindeck.drivers]\ntext = text_driver:TextRobot\n")
    for folder in (tmp_path, example("")):
        monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(conformance, "_PATIENCE", 2.0 if broken else 15.0)
    with TextServer(("127.0.0.1", 0), TextServer.Session) as robot:
        robot.unit, options = unit, dict(zip(("host", "port"), robot.server_address, strict=True))
        threading.Thread(target=robot.serve_forever, args=(0.05,), daemon=True).start()
        try:
            found = conformance.check(opener(Connection("text", True, options=options), JOINTS), robot, motion=True)
        except conformance.Nonconforming as error:
            found = str(error)
        robot.shutdown()
    assert broken in found if broken else len(found) == 13


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('kind = "ur"', 'kind = "kuka"', "the drivers are"),
        ("joint_speed", "jiont_speed", "joint_speed, joint_acceleration"),
        ("rate = 125", 'rate = "fast"', "expected `float`"),
        ('arm = "ur5e"', 'arm = "ur3"', "'ur10e', 'ur5e'"),
        ("motion = false", "motion = no", "Invalid value"),
    ],
)
def test_a_mistake_in_a_cell_file_names_its_line(twindeck, cell_for, old, new, told):
    cell = cell_for("ur5e", "ur", mistake=(old, new))
    number = next(number for number, line in enumerate(cell.read_text().splitlines(), 1) if line.startswith(new))
    result = twindeck("agent", cell)
    assert result.failed_with(told) and f"line {number}," in result.err


def test_init_overwrites_nothing_and_an_absent_library_is_named(twindeck, tmp_path):
    assert twindeck("init", "so101", cell := tmp_path / "cell.toml").status == 0
    assert twindeck("init", "ur5e", cell).failed_with("--overwrite")
    assert twindeck("agent", cell).failed_with("install the agent where LeRobot is")
