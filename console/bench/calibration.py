"""Calibrations of four real robots, each judged on logs that it has not seen."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.real_logs import RealRobot, ur10e
from twindeck.resources import ROOT
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.motion_table import MOVING_SPEED
from twindeck.twin.fidelity.prediction import expected_efforts, predicted
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.options import SourceOptions

_SO101_FITTED = ("multisine", "random_waypoints")
_SO101_JUDGED = ("fast_transitions", "hold_under_gravity", "pick_place", "step_response")
_SO101_HARDER = ("prbs_excitation", "static_holding")
_DESIRED_CURRENTS = range(19, 25)


def torque_error(log: JointLog, efforts: Floats) -> float:
    """RMSE over all joints, against the unfiltered measurement, while any joint moves."""
    moving = (np.abs(log.quantity("velocity")) > MOVING_SPEED).any(axis=1)
    return float(np.sqrt(np.nanmean((efforts - log.quantity("effort"))[moving] ** 2)))


def twin_torque_error(model: Model, log: JointLog) -> float:
    return torque_error(log, expected_efforts(model.arm, model.efforts, log, None, model.residual))


def tool_error(model: Model, log: JointLog, positions: Floats) -> float:
    """The mean over the whole log, in mm."""
    kinematics = Kinematics(model.stock)
    pairs = zip(positions, log.quantity("position"), strict=True)
    return 1000 * fmean(np.linalg.norm(kinematics.move(guess) - kinematics.move(real)) for guess, real in pairs)


def twin_tool_error(model: Model, log: JointLog) -> float:
    return tool_error(model, log, predicted(model, log).quantity("position"))


def run(data: Path) -> Iterator[Figure]:
    for suite in (_ur10e, _so101, _ur5e, _gen3):
        yield from suite(data)


def _ur10e(data: Path) -> Iterator[Figure]:
    robot = ur10e(data)
    model, seconds = robot.fit("30sec_12harm")
    yield Figure("UR10e: time to calibrate", seconds, "s", 5)
    learned, _ = robot.fit("30sec_12harm", learn_residual=True)
    for name in ("ptp_10_points", "20sec_8harm"):
        log = robot.log(name, model)
        table = np.loadtxt(robot.path(name), delimiter=",")
        gains = np.nanmedian(log.quantity("effort") / np.where(table[:, 13:19], table[:, 13:19], np.nan), axis=0)
        others = torque_error(log, gains * table[:, _DESIRED_CURRENTS]), twin_torque_error(model.using(None), log)
        note = "the controller's own {:.2f}, model as given {:.1f}".format(*others)
        physics = twin_torque_error(model, log)
        yield Figure(f"UR10e: torque RMSE, {name}", physics, "Nm", 2.0, note=note)
        yield Figure("UR10e: the same with a residual", twin_torque_error(learned, log), "Nm", round(physics - 0.01, 2))


def _so101(data: Path) -> Iterator[Figure]:
    for title, source in (("built-in", "so101"), ("maker's", str(data / "models/so101/scene.xml"))):
        robot = RealRobot(data / "logs/so101", SourceOptions(source))
        model, seconds = robot.fit(*_SO101_FITTED)
        logs = [robot.log(name, model) for name in _SO101_JUDGED]
        told = fmean(tool_error(model, log, log.quantity("command")) for log in logs)
        stock = fmean(twin_tool_error(model.using(None), log) for log in logs)
        note = f"the command itself {told:.1f}, model as given {stock:.1f}"
        ours = fmean(twin_tool_error(model, log) for log in logs)
        yield Figure(f"SO-101, {title} model: time to calibrate", seconds, "s", 15)
        yield Figure(f"SO-101, {title} model: mean open-loop tool error", ours, "mm", 7, note=note)
        yield from _so101_residual(f"SO-101, {title} model", robot, model, ours)
    if find_spec("plotly") is None:
        yield Figure("SO-101, mujoco.sysid", np.nan, note="not run: install the bench extra")
        return
    from twindeck.console.bench import sysid

    peer, seconds = sysid.fit(model.using(None), [robot.log(name, model) for name in _SO101_FITTED])
    theirs = fmean(twin_tool_error(peer, log) for log in logs)
    yield Figure("SO-101, maker's model, mujoco.sysid: the same error", theirs, "mm", note=f"in {seconds:.1f} s")


def _so101_residual(title: str, robot: RealRobot, physics: Model, physics_error: float) -> Iterator[Figure]:
    def error(model: Model, names: tuple[str, ...]) -> float:
        return fmean(twin_tool_error(model, robot.log(name, model)) for name in names)

    learned, seconds = robot.fit(*_SO101_FITTED, learn_residual=True)
    yield Figure(f"{title}: time with a residual", seconds, "s")
    ours = error(learned, _SO101_JUDGED)
    cut = 100 * (1 - ours / physics_error)
    yield Figure(f"{title}: error that the residual cuts", cut, "%", at_least=30, note=f"to {ours:.2f} mm")
    note = f"physics alone {error(physics, _SO101_HARDER):.2f}"
    yield Figure(f"{title}: harder motion, with a residual", error(learned, _SO101_HARDER), "mm", 6, note=note)


def _ur5e(data: Path) -> Iterator[Figure]:
    robot = RealRobot(data / "logs/ur5e", SourceOptions("ur5e"))
    model, _ = robot.fit("mapping_urinterface_with_rmqfmu")
    log = robot.log("ur5e_actual", model)
    stock = model.using(None)
    gravity = model.arm.model.opt.gravity
    yield Figure("UR5e: mounting tilt", np.degrees(np.arccos(-gravity[2] / np.linalg.norm(gravity))), "°", 48, 42)
    note = f"model as given {twin_torque_error(stock, log):.1f}"
    yield Figure("UR5e: torque RMSE", twin_torque_error(model, log), "Nm", 1.4, note=note)
    others = tool_error(model, log, log.quantity("command")), twin_tool_error(stock, log)
    note = "the command itself {:.3f}, model as given {:.3f}".format(*others)
    yield Figure("UR5e: mean open-loop tool error", twin_tool_error(model, log), "mm", 0.3, note=note)


def _gen3(data: Path) -> Iterator[Figure]:
    robot = RealRobot(
        data / "logs/gen3", SourceOptions(str(data / "models/gen3/gen3.xml"), map=ROOT / "maps/gen3.toml")
    )
    model, _ = robot.fit("opti_traj_testing1")
    log = robot.log("opti_traj_testing2", model)
    stock = round(twin_torque_error(model.using(None), log), 2)
    yield Figure("Gen3: torque RMSE", twin_torque_error(model, log), "Nm", stock, note="which is the model as given")
