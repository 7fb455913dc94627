"""Checks that a driver keeps to the ``Driver`` protocol. ``check`` raises at the first rule that it breaks."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Protocol

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.driver import ControlOnRequest, Driver, Reading
from twindeck.twin.drivers.registry import Opener
from twindeck.twin.errors import InputError

_PATIENCE, _READINGS, _TOLERANCE = 15.0, 20, 0.004


class Rig(Protocol):
    """The far end of the driver: a simulated robot, or a server that pretends to be one."""

    def place(self, position: Floats) -> None:
        """Put the joints there, in radians."""

    def targets(self) -> Floats | None:
        """The last that it was sent."""

    def stop(self, stopped: bool) -> bool:
        """Begin or end a protective stop. False if the robot has no such thing."""

    def holding(self) -> bool:
        """Whether its torque has stayed on all along."""

    def unplug(self) -> None: ...


class Nonconforming(InputError):
    pass


def check(open_driver: Opener, rig: Rig | None = None, *, motion: bool = False) -> list[str]:
    """The rules that it kept. Without a ``rig`` it only reads, which is safe on a real robot."""
    kept: list[str] = []

    def rule(text: str, holds: object) -> None:
        if not holds:
            raise Nonconforming(f"the driver breaks the rule that {text}")
        kept.append(text)

    with closing(open_driver()) as driver:
        count, pose = len(driver.joints), np.linspace(-0.5, 0.7, len(driver.joints))
        rule("its joints have names of their own", count == len(set(driver.joints)) > 0)
        readings = list(itertools.islice(_readings(driver), _READINGS))
        rule("it keeps giving readings", len(readings) == _READINGS)
        arrays = [
            array
            for each in readings
            for array in (each.position, each.velocity, each.effort, each.command)
            if array is not None
        ]
        rule("each array has a value for each joint", all(array.shape == (count,) for array in arrays))
        rule("each reading is newer than the last", (np.diff([each.time for each in readings]) > 0).all())
        rule("positions are not in degrees", not (np.abs(readings[-1].position) > 4 * math.tau).any())
        if isinstance(driver, ControlOnRequest):
            rule("it has no control until it is asked", not any(each.writable for each in readings))
        if rig is None:
            return kept
        rig.place(pose)
        rule(
            "positions are radians, in order",
            any(np.allclose(each.position, pose, atol=_TOLERANCE) for each in _readings(driver)),
        )
        may_have_control = motion and not isinstance(driver, ControlOnRequest)
        rule("reading commands nothing", may_have_control or rig.targets() is None)
        if rig.stop(True):
            rule("a protective stop is reported", any(each.blocked for each in _readings(driver)))
            rig.stop(False)
            rule("its end is reported", any(not each.blocked for each in _readings(driver)))
        if motion and isinstance(driver, ControlOnRequest):
            rule("control opens on request", _takes_control(driver))
        if motion:
            rule(
                "targets arrive in radians, in order",
                any(_arrives(driver, rig, pose + 0.05) for _ in _readings(driver)),
            )
        if motion and isinstance(driver, ControlOnRequest) and rig.stop(True):
            rule("a protective stop is reported while it has control", any(each.blocked for each in _readings(driver)))
            rig.stop(False)
            rule("the cause clears by itself", any(not each.blocked for each in _readings(driver)))
            rule("control opens again", _takes_control(driver))
            rule("targets arrive again", any(_arrives(driver, rig, pose) for _ in _readings(driver)))
    rule("closing leaves the torque on", rig.holding())
    with closing(open_driver()) as driver:
        rule("it can be opened again", next(_readings(driver), None))
        rig.unplug()
        rule("a lost robot gives an OSError or no readings, and never old ones", _falls_silent(driver))
    return kept


def _readings(driver: Driver) -> Iterator[Reading]:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if (reading := driver.read()) is not None:
            yield reading
        time.sleep(0.002)


def _takes_control(driver: Driver) -> bool:
    if isinstance(driver, ControlOnRequest):
        driver.open_control()
    return any(each.writable for each in _readings(driver))


def _arrives(driver: Driver, rig: Rig, targets: Floats) -> bool:
    driver.write(targets)
    return (arrived := rig.targets()) is not None and np.allclose(arrived, targets, atol=_TOLERANCE)


def _falls_silent(driver: Driver) -> bool:
    began = heard = time.monotonic()
    try:
        while (now := time.monotonic()) - heard < 0.5:
            heard = heard if driver.read() is None else now
            if now - began > _PATIENCE:
                return False
            time.sleep(0.002)
    except OSError:
        pass
    return True
