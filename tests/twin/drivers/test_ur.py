import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from multiprocessing.managers import BaseManager
from pathlib import Path

import numpy as np
import pytest

from twindeck.comms.commander import Commander
from twindeck.comms.messages import Sample, Status, Temperatures
from twindeck.comms.requests import Jog, Reset, TakeOver
from twindeck.twin.drivers import conformance
from twindeck.twin.drivers.registry import opener
from twindeck.twin.plant.plant import Plant
from twindeck.twin.spec.cell import Connection
from twindeck.twin.spec.universal_robots import JOINTS, NM_PER_AMP
from twindeck.twin.storage import key_ring

POSE = np.array([0.1, -1.4, 1.3, -1.5, -1.6, 0.2])


@pytest.fixture
def controller(rig):
    """In another process, so that it goes on whatever a driver does to this one."""

    class Elsewhere(BaseManager):
        pass

    Elsewhere.register("Controller", rig("rtde")["Controller"])
    with Elsewhere() as process:
        controller = process.Controller()
        controller.place(POSE)
        yield controller


def ur(controller, motion=True, rate=10):
    """At the lowest rate the watchdog is at its most patient, which a busy machine needs."""
    return opener(Connection("ur", motion, rate, {"host": controller.where()}), JOINTS)


@pytest.fixture
def connect(controller):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(ur(controller, **options)()))


@pytest.fixture
def read(until):
    """Gives the first reading that is ``wanted``, and writes ``targets`` until then."""

    def first(driver, wanted=bool, targets=None):
        def attempt():
            reading = driver.read()
            if targets is not None:
                driver.write(targets)
            return reading and wanted(reading) and reading

        return until(attempt, 10)

    return first


@pytest.fixture
def take(read):
    def control(driver):
        driver.open_control()
        return read(driver, lambda each: each.writable or each.blocked)

    return control


@pytest.fixture
def moving(connect, take, read):
    """A driver whose targets have begun to flow."""
    driver = connect()
    assert take(driver).writable
    read(driver, lambda each: (each.position == POSE + 0.01).all(), POSE + 0.01)
    return driver


@pytest.mark.parametrize("motion", [False, True])
def test_the_ur_driver_conforms(controller, motion):
    kept = conformance.check(ur(controller, motion, 40), controller, motion=motion)
    assert "a protective stop is reported" in kept
    assert ("targets arrive again" in kept) == motion


def test_opening_starts_no_program_and_watch_only_never_does(controller, connect, read):
    watcher, driver = connect(motion=False, rate=125), connect()
    assert not controller.get("events")
    watcher.open_control()
    driver.write(POSE + 1)
    began = read(watcher).time
    assert not read(watcher, lambda each: each.time > began + 0.4).writable
    assert not controller.get("events") and not controller.get("executed")


def test_the_controller_sees_nothing_of_a_target_that_a_kick_follows(controller):
    from rtde_control import RTDEControlInterface

    control = RTDEControlInterface(controller.where(), 125)
    for step in range(20):
        assert control.servoJ(POSE + step / 1000, 0, 0, 0.008, 0.04, 600) and control.kickWatchdog()
        time.sleep(0.008)
    control.disconnect()
    assert len(controller.get("executed")) < 10


def test_each_target_is_executed(controller, moving, until):
    sent = [POSE + step / 50 for step in range(1, 20)]
    for targets in sent:
        moving.write(targets)
        until(lambda targets=targets: (controller.targets() == targets).all(), 5)
    moving.close()
    assert controller.get("events") == ["our program started", "watchdog armed", "our program ended"]


def test_the_watchdog_waits_for_the_first_target_and_its_stop_is_named(controller, connect, take, read):
    driver = connect()
    began = take(driver).time
    assert read(driver, lambda each: each.time > began + 0.5).writable
    assert controller.get("events") == ["our program started"]
    driver.write(POSE)
    lost = read(driver, lambda each: not each.writable)
    assert "watchdog" in lost.blocked and controller.get("events")[-1] == "our program stopped by the watchdog"
    assert not read(driver).blocked


@pytest.mark.parametrize("safeguard", [False, True])
def test_a_stop_is_named_keeps_the_connection_and_leaves_no_old_target(
    controller, moving, read, take, until, safeguard
):
    controller.stop(True, safeguard)
    stopped = read(moving, lambda each: each.blocked, POSE + 0.01)
    assert ("safeguard stop" if safeguard else "protective stop") in stopped.blocked and not stopped.writable
    assert take(moving).blocked == stopped.blocked
    controller.place(POSE + 1)
    until(lambda: controller.get("events")[-1] == "our program stopped from the dashboard", 5)
    count = len(controller.get("executed"))
    controller.stop(False)
    assert not read(moving, lambda each: not each.blocked, POSE).writable
    began = take(moving).time
    assert read(moving, lambda each: each.time > began).writable
    assert len(controller.get("executed")) == count and (controller.get("position") == POSE + 1).all()


def test_a_stop_between_two_readings_is_reported(controller, connect):
    driver = connect(rate=125)
    for stopped in (True, False):
        controller.stop(stopped)
        time.sleep(0.15)
    assert "protective stop" in driver.read().blocked


@pytest.mark.parametrize("paused", [False, True])
def test_another_program_is_left_alone(controller, connect, take, read, paused):
    controller.run_other_program(paused)
    driver = connect()
    assert not read(driver).blocked
    refused = take(driver)
    assert f"another program is {'paused' if paused else 'running'}" in refused.blocked and not refused.writable
    assert not read(driver).blocked and not controller.get("events")
    controller.end_program()
    assert take(driver).writable


def test_a_stop_on_the_pendant_is_named(controller, moving, read):
    controller.end_program()
    assert "was stopped" in read(moving, lambda each: not each.writable, POSE).blocked


def test_a_program_that_follows_ours_is_left_alone(controller, idle):
    driver, child = idle
    os.kill(child, signal.SIGSTOP)
    controller.run_other_program(paused=True)
    os.kill(child, signal.SIGCONT)
    driver.close()
    assert controller.holding()


def test_local_mode_is_named(controller, connect, take):
    controller.set_remote(False)
    assert "enable remote control" in take(connect()).blocked


def test_targets_held_up_in_an_outage_are_never_executed(controller, moving, connect, take, read, until):
    controller.unplug(True)
    with pytest.raises(OSError, match="silent"):
        read(moving, lambda _: False, POSE + 0.02)
    moving.close()
    controller.place(POSE + 1)
    count = len(controller.get("executed"))
    controller.plug()
    driver = connect()
    began = take(driver).time
    assert read(driver, lambda each: each.time > began).writable
    assert len(controller.get("executed")) == count


def python(controller, script):
    start = f"""
import time
from twindeck.twin.drivers.registry import opener
from twindeck.twin.spec.cell import Connection
connect = opener(Connection("ur", True, options=dict(host={controller.where()!r})), ())
"""
    return subprocess.Popen([sys.executable, "-P", "-c", start + script], stdout=subprocess.PIPE, text=True)


def test_a_controller_that_accepts_and_says_nothing_freezes_nothing(controller):
    controller.unplug(True)
    script = """
from concurrent.futures import ThreadPoolExecutor
opening, ticks = ThreadPoolExecutor().submit(connect), 0
while not opening.done():
    ticks += 1
    time.sleep(0.01)
print(ticks > 10, opening.exception())
"""
    with python(controller, script) as process:
        try:
            assert (
                process.communicate(timeout=15)[0] == "True the controller accepts a connection, but does not answer\n"
            )
        finally:
            process.kill()


def test_control_ends_with_a_killed_agent(controller, until):
    script = """
driver = connect()
driver.open_control()
while not ((reading := driver.read()) and reading.writable):
    time.sleep(0.01)
print(flush=True)
time.sleep(60)
"""
    with python(controller, script) as process:
        assert process.stdout.readline()
        child = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
        process.kill()
    until(lambda: controller.get("events")[-1] == "our program ended", 5)
    until(lambda: not Path(f"/proc/{child}/fd/0").exists(), 5)


@pytest.fixture
def idle(connect, take):
    """A driver that has control and has sent nothing, and the id of its child process."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    driver, before = connect(), set(children.read_text().split())
    assert take(driver).writable
    (child,) = set(children.read_text().split()) - before
    return driver, int(child)


def test_a_control_process_that_dies_is_not_a_lost_connection(idle, read):
    driver, child = idle
    os.kill(child, signal.SIGKILL)
    assert "has ended" in read(driver, lambda each: not each.writable).blocked


def test_a_stalled_control_process_drops_its_old_target(controller, idle, until):
    driver, child = idle
    os.kill(child, signal.SIGSTOP)
    driver.write(POSE + 0.01)
    time.sleep(0.4)
    os.kill(child, signal.SIGCONT)
    until(lambda: controller.get("events")[-1] == "our program stopped by the watchdog", 5)
    assert not controller.get("executed")


def test_a_target_written_while_control_opens_is_dropped(controller, connect, read):
    driver = connect()
    driver.open_control()
    read(driver)
    driver.write(POSE + 1)
    began = read(driver, lambda each: each.writable).time
    read(driver, lambda each: each.time > began)
    assert controller.get("events") == ["our program started"]


def test_an_agent_takes_control_on_request_only_and_jogs(controller, cell_for, agent, hear, until):
    changes = {
        "host": ('host = "127.0.0.1"', f'host = "{controller.where()}"'),
        "motion": ("motion = false", "motion = true"),
        "rate": ("rate = 125", "rate = 20"),
    }
    address = agent(cell_for("ur5e", "ur", **changes))
    assert not controller.get("events")
    with closing(Commander(address, key_ring().credentials(address))) as commander:

        def jog():
            if not commander.ask(Jog("joint", (0.3, 0, 0, 0, 0, 0))).status.armed:
                commander.ask(Jog())
            return controller.get("position")[0]

        assert not commander.ask(TakeOver(), 5).refusal
        until(lambda: jog() > POSE[0] + 0.03, 10)
        controller.stop(True)
        hear(address, Status, lambda status: status.mode == "stopped" and "protective stop" in status.reason)
        controller.place(POSE + 0.5)
        controller.stop(False)
        until(lambda: not commander.ask(Reset(), 5).refusal)
        assert controller.get("events").count("our program started") == 1
        assert not commander.ask(TakeOver(), 5).refusal
        until(lambda: jog() > POSE[0] + 0.53, 10)
    assert max(np.abs(target - before).max() for target, before in controller.get("executed")) < 0.1


def test_a_ur_serving_the_plant_is_watched_through_stops_and_lost_connections(
    rig, demo, twindeck, cell_for, agent, hear
):
    plant = Plant(demo, 1)
    motion = plant.follow(
        np.array([0.0, 100.0]), np.array([[*demo.cell.task.home, 0, 0][: len(demo.stock.joints)]] * 2)
    )
    frames = [
        {"actual_q": each.position[:6], "actual_current": np.divide(each.effort[:6], NM_PER_AMP["ur5e"])}
        for each in itertools.islice(motion, 200)
    ]
    with rig("rtde")["Controller"](itertools.cycle(frames[100:])) as controller:
        address = agent(cell_for("ur5e", "ur", host=('host = "127.0.0.1"', f'host = "{controller.host}"')))
        sample = hear(address, Sample, bool)[-1]
        sent = next(each for each in frames if each["actual_q"] == sample.position)
        assert sample.effort == pytest.approx(sent["actual_current"] * NM_PER_AMP["ur5e"]) and abs(sample.effort[1]) > 5
        assert twindeck("stop", address).failed_with("watch-only", status=1)
        controller.stop(True)
        hear(address, Status, lambda status: "protective stop" in status.reason)
        controller.stop(False)
        controller.unplug()
        hear(address, Status, lambda status: "connection to the robot is lost" in status.reason)
        controller.plug()
        hear(address, Status, lambda status: status.mode == "policy")
        assert not controller.events


@pytest.mark.parametrize("name", ["ur5e_actual", "mapping_urinterface_with_rmqfmu"])
def test_a_real_ur_log_arrives_as_it_was_recorded(rig, shared, cell_for, agent, hear, name):
    table = np.genfromtxt(shared / "logs" / "ur5e" / f"{name}.csv", names=True, max_rows=400)
    fields = ("actual_q", "actual_qd", "target_q", "joint_temperatures")
    frames = [{field: [row[f"{field}_{joint}"] for joint in range(6)] for field in fields} for row in table]
    with rig("rtde")["Controller"](itertools.cycle(frames)) as controller:
        address = agent(cell_for("ur5e", "ur", host=('host = "127.0.0.1"', f'host = "{controller.host}"')))
        count = itertools.count()
        heard = hear(address, Sample | Temperatures, lambda each: next(count) > 50 and isinstance(each, Temperatures))
    rows = [[frame[field] for field in fields[:3]] for frame in frames]
    assert all([each.position, each.velocity, each.command] in rows for each in heard if isinstance(each, Sample))
    assert all(
        each.values in [frame[fields[3]] for frame in frames] for each in heard if isinstance(each, Temperatures)
    )


def test_the_digital_inputs_that_are_named_are_read(controller, read):
    controller.set_inputs(1 << 16 | 1 << 2)
    options = {"host": controller.where(), "inputs": {"door closed": 2, "bin full": 3, "vacuum": 16}}
    with closing(opener(Connection("ur", False, 10, options), JOINTS)()) as driver:
        assert read(driver).inputs == {"door closed": True, "bin full": False, "vacuum": True}
