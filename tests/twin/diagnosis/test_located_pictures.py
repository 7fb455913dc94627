"""The built-in cells' cameras, rendered again from one run with a fault in them."""

import dataclasses
from functools import reduce

import numpy as np
import pytest
from scipy.optimize import nnls

from twindeck.console.bench.filming import Film, filmed
from twindeck.console.bench.visual_faults import Screening, with_fault
from twindeck.twin.alarms.causes import wording
from twindeck.twin.alarms.picture_causes import changes_of
from twindeck.twin.diagnosis.pictures.background import Background
from twindeck.twin.diagnosis.pictures.scatter import Scatter
from twindeck.twin.task.perturbations import Perturbation, parsed


@pytest.fixture(scope="module")
def film():
    return filmed("demo", 4, 10)


def found(film, model, change, camera="front", onset=5.0, end=10.0):
    screening = Screening(film, model, camera)
    screening.run(film, onset)
    assert not screening.raised
    screening.run(film, end, with_fault(model, camera, change, 1))
    return [each for _, each in screening.raised.values()]


@pytest.mark.parametrize(
    "change",
    [
        Perturbation("camera_moved", 5.0, "front", (-0.8, 0.36, -0.48)),  # along its line of sight
        Perturbation("camera_turned", 0.5, "front", (0.0, 0.0, 1.0)),
        Perturbation("picture_blocked", 30.0, "front"),
        Perturbation("new_object", 60.0),
    ],
    ids=lambda each: each.target,
)
def test_a_fault_is_named_as_the_perturbation_that_made_it(film, demo, change):
    (finding,) = found(film, demo, change)
    (named,) = parsed(changes_of(finding))
    assert (named.target, named.on, named.value) == (change.target, change.on, pytest.approx(change.value, rel=0.25))
    assert change.direction is None or np.dot(named.direction, change.direction) > 0.95


def test_a_picture_without_noise_is_frozen_once_the_robot_has_moved_in_it(film, demo):
    shots = [
        (time, dataclasses.replace(each, look=dataclasses.replace(each.look, noise=0))) for time, each in film.shots
    ]
    clean = dataclasses.replace(film, shots=shots)
    (finding,) = found(clean, demo, Perturbation("picture_frozen", 9.0), onset=0.9, end=4.0)
    assert "has been frozen" in str(wording(finding)[0])


def test_a_camera_that_falls_silent_is_an_alarm(film, demo):
    screening = Screening(film, demo, "front")
    screening.run(dataclasses.replace(film, shots=[each for each in film.shots if each[0] < 2]), 8.0)
    assert [str(wording(each)[0]) for each in screening.feed.findings] == ["Camera front has sent no picture for 6 s"]


def test_a_shadow_that_the_robot_leaves_is_nothing_new_and_one_that_comes_by_itself_is():
    def new_after(poses):
        background = Background((20, 20), sparse=False)
        healthy = np.full((20, 20, 3), 120, np.float32)
        shaded = healthy.copy()
        shaded[5:12, 5:12] *= 0.55
        for look, pose in enumerate(poses):
            visible = np.ones((20, 20), bool)
            difference = background.difference(shaded if look >= 10 else healthy, healthy, np.ones(3), visible)
            background.follow(0.4 * look, difference, visible, np.array([pose]), moving=pose != poses[look - 1])
        return background.new.sum()

    assert new_after([*np.linspace(0, 1, 11), *[1.0] * 10]) == 0
    assert new_after([0.0] * 20) == 49


@pytest.mark.slow
def test_a_wrist_camera_with_late_stamps_learns_them_and_then_tells_a_move(demo):
    run = filmed("demo", 4, 36)
    late = Film(run.columns, run.frames, [(time + 0.05, each) for time, each in run.shots])
    (finding,) = found(late, demo, Perturbation("camera_moved", 5.0, "wrist"), "wrist", 30.0, 36.0)
    assert (finding.cause, finding.estimate) == ("camera_moved", pytest.approx(5, rel=0.3))


def in_changed_look(film, model, seed=1, **sizes):
    screening = Screening(film, model, "front")
    screening.run(film, 5.0)
    faults = [with_fault(model, "front", Perturbation(*each), seed) for each in sizes.items()]
    screening.run(film, 8.0, lambda exposure: reduce(lambda changed, fault: fault(changed), faults, exposure))
    ((_, finding),) = screening.raised.values()
    return str(wording(finding)[0]), changes_of(finding)


def test_a_strong_colour_is_named_as_one_and_not_as_the_level_that_it_hardly_changes(film, demo):
    text, changes = in_changed_look(film, demo, light_colour=80.0, light_tint=-60.0)
    assert text.endswith("warmer") and changes["light_colour"] == pytest.approx(80, abs=5) and "texture" not in changes


def test_surfaces_that_changed_with_the_light_are_given_to_the_twin_too(film, demo):
    text, changes = in_changed_look(film, demo, light_level=0.5, texture=60.0)
    assert text.endswith("surfaces look different") and 30 <= changes["texture"] <= 100


@pytest.mark.parametrize("seed", range(5))
def test_the_limits_of_a_riding_camera_are_fitted_as_scipy_would(seed):
    random = np.random.default_rng(seed)
    strains = np.column_stack([np.ones(40), random.uniform(0, 2, (40, 3))])
    strains[:, 2] = strains[:, 1] if seed % 2 else strains[:, 2]  # as when every view was learned at rest
    shares = np.abs(strains @ random.normal(size=(4, 3)) + random.normal(0, 0.1, (40, 3))) + 1
    fitted = [nnls(strains, each)[0] @ strains[0] for each in shares.T]
    limits = Scatter(np.hstack([strains, shares]).tolist()).limits(strains[0])
    assert limits == pytest.approx(np.multiply([3.0, 2.0, 2.5], fitted), rel=1e-4)
