"""Seeded faults in the pictures of both built-in cells, the cause that is named for each, and a healthy hour."""

import copy
import copyreg
import dataclasses
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
from PIL import Image

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.filming import Film, filmed
from twindeck.twin.cameras.jpeg import jpeg_of
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.props import free_spot
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.sight_lines import SightLines
from twindeck.twin.pipeline.picture_feed import PictureFeed
from twindeck.twin.task.perturbations import Perturbation
from twindeck.twin.world.rendered_cameras import Exposure
from twindeck.twin.world.visual_changes import changed_look

FIRST_SEED = 840_000
_CELLS = {"pick": "demo", "push": "push"}
_PATIENCE = 5.0
_AFTERWARDS = 2.0
_FIRST_ONSET = 20.0
_BETWEEN_ONSETS = 2.3
_LAP_SECONDS = 360.0
_BETWEEN_LAPS = 2.0
_QUALITY = 80
copyreg.pickle(SightLines, lambda shared: (lambda: shared, ()))  # a copy would lose its views of MuJoCo's arrays


@dataclass(frozen=True)
class VisualFault:
    target: str
    cause: str
    ranges: tuple[tuple[float, float], ...]
    size: Callable[[Finding], float | None] = lambda finding: finding.estimate


FAULTS = {
    "moved 5 mm": VisualFault("camera_moved", "camera_moved", ((5, 5),)),
    "turned 0.5°": VisualFault("camera_turned", "camera_moved", ((0.5, 0.5),), lambda finding: finding.degrees),
    "turned 2° to 10°": VisualFault("camera_turned", "camera_moved", ((2, 10),), lambda finding: finding.degrees),
    "light level": VisualFault(
        "light_level", "light_changed", ((0.3, 0.75), (1.35, 2)), lambda finding: 1 + finding.light[0] / 100
    ),
    "light colour": VisualFault("light_colour", "light_changed", ((-35, -12), (12, 35)), lambda each: each.light[1]),
    "blur": VisualFault("picture_blur", "picture_blurred", ((2, 6),)),
    "blocked": VisualFault("picture_blocked", "picture_blocked", ((15, 100),)),
    "frozen": VisualFault("picture_frozen", "picture_frozen", ((60, 60),), lambda _: None),
    "new object": VisualFault("new_object", "new_object", ((40, 80),)),
}


class Screening:
    """One camera of a film, as the monitor's watch gets it. A copy goes on from the same moment."""

    def __init__(self, film: Film, model: Model, camera: str) -> None:
        self.feed = PictureFeed()
        self.feed.describe(model, len(model.arm.joints), film.columns)
        self.camera = camera
        self.now = 0.0
        self.rendering = 0.0
        self.raised: dict[tuple[str, float], tuple[float, Finding]] = {}
        """When each finding first stood, and how it stands now."""

    def run(self, film: Film, end: float, change: Callable[[Exposure], Exposure] = lambda each: each) -> None:
        own = ((when, each) for when, each in film.shots if self.now <= when < end)
        shots = [(when, each) for when, each in own if each.geometry.name == self.camera][::-1]
        for row in film.frames[slice(*np.searchsorted(film.frames[:, 0], (self.now, end)))].tolist():
            while shots and shots[-1][0] <= row[0]:
                when, exposure = shots.pop()
                self.feed.add(self.camera, when, partial(self._jpeg, change(exposure)))
            self.feed.advance(row)
            for each in self.feed.findings:
                key = each.source, each.onset
                self.raised[key] = self.raised.get(key, (row[0],))[0], each
        self.now = end

    def _jpeg(self, exposure: Exposure) -> bytes:
        began = time.process_time()
        jpeg = jpeg_of(Image.fromarray(exposure.picture()), _QUALITY)
        self.rendering += time.process_time() - began
        return jpeg


def with_fault(model: Model, camera: str, change: Perturbation, seed: int) -> Callable[[Exposure], Exposure]:
    """As the plant gives it."""
    first: list[Exposure] = []

    def changed(look: Look) -> Look:
        return changed_look(look, change, model.stock, (), np.random.default_rng(seed))

    if (new := changed(Look()).new_object) is not None:
        scene = SceneState.of(model.stock.mjcf)
        scene.place(model.arm.rest, 0 * model.arm.rest, {}, {})
        spot = free_spot(scene, [model.cameras[camera]], new.size, np.random.default_rng(seed))
        new = dataclasses.replace(new, position=spot)

    def faulty(exposure: Exposure) -> Exposure:
        first.append(exposure)
        if change.target == "picture_frozen":
            return first[0]
        return dataclasses.replace(exposure, look=dataclasses.replace(changed(exposure.look), new_object=new))

    return faulty


@dataclass(frozen=True)
class VisualOutcome:
    truth: float
    delay: float
    findings: list[Finding]

    def is_right(self, fault: VisualFault) -> bool:
        """In time, and with no other cause until two seconds later."""
        return self.delay <= _PATIENCE and {each.cause for each in self.findings} == {fault.cause}


def trial(film: Film, model: Model, healthy: Screening, fault: VisualFault, seed: int) -> VisualOutcome:
    random = np.random.default_rng(seed)
    size = float(random.uniform(*fault.ranges[random.integers(len(fault.ranges))]))
    screening = copy.deepcopy(healthy, {id(model): model})
    screening.raised = {}
    change = with_fault(model, healthy.camera, Perturbation(fault.target, size), seed)
    while not screening.raised and screening.now < healthy.now + _PATIENCE:
        screening.run(film, screening.now + 0.5, change)
    if screening.raised:
        screening.run(film, screening.now + _AFTERWARDS, change)
    raised = screening.raised.values()
    delay = min((when for when, _ in raised), default=math.inf) - healthy.now
    return VisualOutcome(size, delay, [each for _, each in raised])


def _faults_of(name: str, film: Film, model: Model, camera: str, count: int) -> Iterator[Figure]:
    healthy = Screening(film, model, camera)
    faults = {each: fault for each, fault in FAULTS.items() if not (model.cameras[camera].on and each == "new object")}
    outcomes: dict[str, list[VisualOutcome]] = {each: [] for each in faults}
    for index in range(count):
        healthy.run(film, _FIRST_ONSET + _BETWEEN_ONSETS * index)
        for number, (each, fault) in enumerate(faults.items()):
            outcomes[each].append(trial(film, model, healthy, fault, FIRST_SEED + 100 * index + number))
    for each, fault in faults.items():
        right = [one for one in outcomes[each] if one.is_right(fault)]
        wrong = Counter(
            "+".join(found.cause for found in one.findings) or "nothing" for one in outcomes[each] if one not in right
        )
        sizes = [size / one.truth for one in right if (size := fault.size(one.findings[0])) is not None]
        notes = [f"after {median(one.delay for one in right):.1f} s"] if right else []
        if sizes:
            notes.append("sized {:.2f} ({:.2f} to {:.2f}) times the truth".format(*np.quantile(sizes, (0.5, 0.1, 0.9))))
        notes += [f"{times} named {cause}" for cause, times in wrong.items()]
        yield Figure(f"{name}, {camera}: {each}", 100 * len(right) / count, "%", at_least=90, note="; ".join(notes))


def run(count: int = 20, laps: int = 5) -> Iterator[Figure]:
    """Each cell's motion is simulated once. The faults branch off from it, and it is shown healthy for some laps."""
    false = 0
    seconds = max(_LAP_SECONDS, _FIRST_ONSET + _BETWEEN_ONSETS * count + _PATIENCE + _AFTERWARDS)
    for index, (name, cell) in enumerate(_CELLS.items()):
        film = filmed(cell, FIRST_SEED + index, seconds)
        model = Model.load(cell)
        for camera in model.cameras:
            yield from _faults_of(name, film, model, camera, count)
            healthy = Screening(film, model, camera)
            spent = 0.0
            for start in (lap * (seconds + _BETWEEN_LAPS) for lap in range(laps)):
                again = film.later(start)
                began = time.process_time()
                healthy.run(again, start + seconds)
                spent += time.process_time() - began
            cost = (spent - healthy.rendering) / (laps * seconds)
            false += len(healthy.raised)
            alarms = "; ".join(f"{each.cause} at {when:.0f} s" for when, each in healthy.raised.values())
            yield Figure(f"{name}, {camera}: alarms while healthy", len(healthy.raised), note=alarms)
            yield Figure(f"{name}, {camera}: share of a core", 100 * cost, "%", at_most=5)
    minutes = len(_CELLS) * laps * seconds / 60
    yield Figure(f"Alarms in {minutes:g} healthy minutes", false, at_most=1)
