"""The real UR10e's loads, stiff days and contacts, judged with a calibration from one healthy log."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from twindeck.comms.messages import Sample
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.real_logs import RealRobot, alarms_in, ur10e
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.residual import Residuals
from twindeck.twin.fidelity.rest_watch import RestWatch
from twindeck.twin.fidelity.torque_watch import TorqueWatch
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model

CALIBRATIONS = ("30sec_12harm", "20sec_8harm", "ptp_10_points", "collision_free", "11_32_02", "14_04_13")
"""The healthy logs in which every joint moves."""
_LOADS = {"19_12_23_load": 1.069, "load_2600": 2.602}  # kg, by the scripts of the logs' author
_STIFF = ("11_32_02", "14_04_13")
_HEALTHY = ("30sec_12harm", "20sec_8harm", "ptp_10_points", "collision_free", "joint_2", "-p1")
_CONTACTS = (4.88, 7.04, 11.28, 13.73, 16.14, 19.97, 24.49, 28.34, 38.98, 47.33, 54.14)
"""In ``collision_3link``. Model-labelled, as when the torque leaves the cycle's median by 15 Nm."""
_TOUCHED_LINK = 2
_NEAR_SECONDS = 0.5


def touched_links(model: Model, log: JointLog) -> list[int | None]:
    """That each collision ends up naming."""
    found = (each for watch in _watching(model, log) for each in watch.explanations)
    return list({each.onset: each.place for each in found if each.kind == "collision"}.values())


def nearest_to_a_blow(model: Model, log: JointLog) -> float:
    """As a share of the threshold."""
    return max(watch.nearness for watch in _watching(model, log))


def _watching(model: Model, log: JointLog) -> Iterator[TorqueWatch | RestWatch]:
    """The watch on the torques, after each block."""
    blocks = Blocks.of(model.arm)
    for message in log.messages():
        if isinstance(message, Sample):
            blocks.add(message.time, message)
    residuals = Residuals(model)
    if watch := TorqueWatch.for_model(model):
        for residual in (each for run in blocks.take() for each in residuals.of(run) if each):
            watch.update(residual)
            yield watch


class RealFaults:
    def __init__(self, data: Path, *, learn_residual: bool = False) -> None:
        self._learn_residual = learn_residual
        self._robots = ur10e(data), ur10e(data, "ur10e_faults")
        self._stock = Model.load("ur10e")
        self._logs: dict[str, JointLog] = {}

    def log(self, name: str) -> JointLog:
        if name not in self._logs:
            self._logs[name] = self._holder(name).log(name, self._stock)
        return self._logs[name]

    def calibrated(self, name: str) -> Model:
        return self._holder(name).fit(name, learn_residual=self._learn_residual)[0]

    def figures(self, name: str, model: Model) -> Iterator[Figure]:
        """``model`` is calibrated on the log with this name, which is not judged."""
        loaded = {mass: alarms_in(model, self.log(each)) for each, mass in _LOADS.items()}
        wrong = sum(_count(alarms, "payload", "friction") for alarms in loaded.values())
        yield Figure(f"{name}: collisions or unknown under load", wrong, at_most=0)
        error = max(_mass_error(alarms, mass) for mass, alarms in loaded.items())
        yield Figure(f"{name}: worst error of the mass", error, "kg", 0.1)
        for title, names in (("on stiff days", _STIFF), ("in healthy logs", _HEALTHY)):
            alarms = [alarm for each in names if each != name for alarm in alarms_in(model, self.log(each))]
            note = f"and {len(alarms) - _count(alarms, 'friction')} of friction"
            yield Figure(f"{name}: alarms but friction {title}", _count(alarms, "friction"), at_most=0, note=note)
        nearest = max(nearest_to_a_blow(model, self.log(each)) for each in (*_LOADS, *_STIFF, *_HEALTHY))
        yield Figure(f"{name}: nearest that those come to a blow", 100 * nearest, "%")
        yield from self._contacts(name, model)

    def false_alarms_after_rest(self, model: Model) -> Figure:
        logs = [self.log(each) for each in (*_LOADS, *_STIFF, *_HEALTHY)]
        alarms = sum(len(alarms_in(model, each)) for each in logs)
        note = f"in {sum(each.time[-1] for each in logs):.0f} s"
        return Figure("-p1, at rest: alarms in logs without a contact", alarms, at_most=0, note=note)

    def _contacts(self, name: str, model: Model) -> Iterator[Figure]:
        alarms = alarms_in(model, self.log("collision_3link"))
        hits = {
            time: alarm
            for alarm in reversed(alarms)
            for time in _CONTACTS
            if alarm.cause == "collision" and abs(alarm.raised - time) < _NEAR_SECONDS
        }
        yield Figure(f"{name}: contacts found", len(hits), at_least=len(_CONTACTS), note=f"in {len(alarms)} alarms")
        delays = [round(1000 * (hits[time].raised - time)) if time in hits else math.inf for time in _CONTACTS]
        yield Figure(f"{name}: their median delay", median(delays), "ms", 20)
        yield Figure(f"{name}: their worst delay", max(delays), "ms", 100)
        links = touched_links(model, self.log("collision_3link"))
        near = sum(link is not None and abs(link - _TOUCHED_LINK) <= 1 for link in links)
        note = f"{links.count(_TOUCHED_LINK)} on the very link, and {links.count(None)} on none"
        yield Figure(
            f"{name}: right link or its neighbour",
            100 * near / max(len(links), len(_CONTACTS)),
            "%",
            at_least=85,
            note=note,
        )

    def _holder(self, name: str) -> RealRobot:
        return next((robot for robot in self._robots if robot.path(name).exists()), self._robots[0])


def _count(alarms: list[Alarm], *but: str) -> int:
    return sum(each.cause not in but for each in alarms)


def _mass_error(alarms: list[Alarm], mass: float) -> float:
    return max((abs((each.estimate or 0) - mass) for each in alarms if each.cause == "payload"), default=mass)
