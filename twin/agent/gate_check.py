"""The robot's own check that a gate's pass holds for this candidate, and for the cell as it is now."""

import hashlib
import threading
import time
import weakref
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import msgspec

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.requests import GatePass
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.spec.cell import Camera, Cell
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import scenarios_folder, stored

FEWEST_TRIALS = 20
USUAL_LIMIT = 0.9
_READ_EVERY, _STALE_AFTER = 0.25, 10.0
_ANY_SOURCE = {"kind": "", "source": ""}


def success_floor(model: Model) -> float:
    return model.limits.get("success_rate", USUAL_LIMIT)


def settings_of(cell: Cell, calibration: str) -> dict[str, str]:
    """A hash of each thing beside the model that decides a trial, under the name by which a refusal calls it."""
    settings = {
        phrase("task"): cell.task,
        phrase("set of safety limits"): cell.safety,
        phrase("calibration"): calibration,
        phrase("command delay or feed-forward"): (cell.robot.delay, cell.robot.feed_forward),
    }
    return _hashed(settings)


def camera_settings(cameras: Sequence[Camera], manifest: Manifest) -> dict[str, str]:
    """The same, for the cameras that a candidate takes, but for where their pictures come from."""
    taken = {each.name: msgspec.to_builtins(each) | _ANY_SOURCE for each in cameras if each.name in manifest.cameras}
    return _hashed({phrase("camera setup"): dict(sorted(taken.items()))}) if manifest.cameras else {}


def _hashed(settings: Mapping[Phrase, object]) -> dict[str, str]:
    return {str(name): hashlib.sha256(msgspec.json.encode(value)).hexdigest() for name, value in settings.items()}


@dataclass(frozen=True)
class PassTerms:
    """What a pass must have been made with. ``scenarios`` are names with hashes."""

    candidate: PolicyInfo
    incumbent: PolicyInfo
    model: str
    settings: Mapping[str, str]
    floor: float
    scenarios: Collection[tuple[str, str]]

    def objection(self, gate: GatePass | None) -> Event | None:
        """Why it does not hold, if it does not."""
        name = self.candidate.name
        if gate is None or not self.incumbent.hash or gate.against != self.incumbent.hash:
            return Code.NOT_GATED(name, self.incumbent.name)
        if not self.candidate.hash or gate.candidate != self.candidate.hash:
            return Code.PASS_OF_ANOTHER(name)
        differing = [Phrase(what) for what, digest in self.settings.items() if gate.settings.get(what) != digest]
        if gate.model != self.model:
            differing.insert(0, phrase("model"))
        if differing:
            return Code.PASS_OTHER_SETTINGS(name, reduce(_and_another, differing))
        if lacking := {scenario for scenario, digest in self.scenarios if gate.scenarios.get(scenario) != digest}:
            return Code.PASS_OLD_SCENARIOS(name, listed(sorted(lacking), 6))
        if gate.trials < FEWEST_TRIALS or not self.floor <= gate.successes / gate.trials <= 1:
            return Code.PASS_UNDER_FLOOR(name, gate.successes, gate.trials, f"{100 * self.floor:.4g}", FEWEST_TRIALS)
        return None


def _and_another(first: Phrase, second: Phrase) -> Phrase:
    return phrase("%1 and another %2", first, second)


class RobotScenarios:
    """Those in the data folder of the robot's computer. A thread rereads them, so that control waits for no disk."""

    def __init__(self, *, threaded: bool) -> None:
        self._folder, self._threaded = scenarios_folder(), threaded
        self._read()
        if threaded:
            threading.Thread(target=self._follow, args=(weakref.ref(self),), name="scenarios", daemon=True).start()

    def current(self) -> list[Scenario]:
        if not self._threaded:
            self._read()
        if time.monotonic() - self._read_at > _STALE_AFTER:
            raise InputError(f"the robot's disk does not answer, so its scenarios in {self._folder} are unknown")
        if isinstance(found := self._found, str):
            raise InputError(f"on the robot, {found}")
        return found

    def _read(self) -> None:
        try:
            self._found: list[Scenario] | str = stored(self._folder)
        except InputError as error:
            self._found = str(error)
        self._read_at = time.monotonic()

    @staticmethod
    def _follow(reference: "weakref.ref[RobotScenarios]") -> None:
        """For as long as anything else holds them."""
        while (scenarios := reference()) is not None:
            scenarios._read()
            del scenarios
            time.sleep(_READ_EVERY)
