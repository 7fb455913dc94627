"""Cameras with no pose, in a stream with no model."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support.cluttered_view import DESCRIPTION, clutter, shifted, stream
from twindeck.comms.messages import BasePose, CameraReference, Picture
from twindeck.twin.diagnosis.pictures.lighting import Lighting
from twindeck.twin.history.coverage import coverage, has_values
from twindeck.twin.history.store import Store
from twindeck.twin.pipeline.pipeline import Pipeline


def watched(*streams, batch=10**9):
    pipeline, store = Pipeline(), Store()
    for count, message in enumerate([DESCRIPTION, *(message for each in streams for message in each)], 1):
        pipeline.feed(message)
        for update in pipeline.drain() if count % batch == 0 else ():
            store.apply(update)
    pipeline.finish()
    for update in pipeline.drain():
        store.apply(update)
    store.references = pipeline.take_references()
    return store


def causes(store):
    return [each.cause for each in store.alarms.values()]


def covered(picture):
    return np.where(np.arange(320)[:, None] < 200, np.float32([70, 50, 40]), picture)


@pytest.mark.parametrize(
    ("change", "cause", "size", "words"),
    [
        (lambda each: shifted(each, 2.5), "camera_moved", 2.5, "off by 2.5 pixels and 0°"),
        (lambda each: shifted(each, 0, 1.0), "camera_moved", 1.9, "pixels and 1°"),
        (lambda each: shifted(each, 45), "camera_moved", 45, "has moved"),
        (lambda each: clutter(1), "camera_moved", None, "too far to measure (or a blocked view)"),
        (lambda each: each * 0.6, "light_changed", -40, "40% dimmer"),
        (lambda each: each * np.float32([1.2, 1, 0.8]), "light_changed", 20, "20% warmer"),
        (lambda each: cv2.GaussianBlur(each, (0, 0), 2.5), "picture_blurred", 2.5, "Clean the lens"),
        (covered, "picture_blocked", 62, "blocked"),
        (lambda each: each * 0.01, "picture_blocked", 100, "(or a change of light)"),
    ],
    ids=["shift", "roll", "far", "elsewhere", "dim", "warm", "blur", "cover", "dark"],
)
def test_a_fault_is_one_alarm_with_its_size_and_an_incident_and_clears(change, cause, size, words):
    faulty = change(clutter())
    store = watched(stream(0, 3), stream(3, 6.5, lambda _: faulty), stream(6.5, 9))
    (alarm,) = store.alarms.values()
    assert (alarm.cause, alarm.camera, alarm.estimate) == (cause, "top", size and pytest.approx(size, rel=0.12))
    assert words in alarm.text("now") and 3 <= alarm.time < 3.5 and alarm.raised < 6 and 6.5 < alarm.cleared < 9
    assert [each.cause for each in store.incidents.values()] == [cause]


def test_a_noisy_camera_that_repeats_itself_is_frozen_and_a_noiseless_still_scene_is_not():
    before = list(stream(0, 4))
    last = [each for each in before if isinstance(each, Picture)][-1].jpeg
    assert causes(watched(before, stream(4, 7, lambda _: last))) == ["picture_frozen"]
    assert causes(watched(stream(0, 7, noise=0, joint=lambda time: time))) == []


def test_flicker_a_passer_by_and_an_exposure_that_answers_to_the_robot_are_no_fault():
    def scene(time):
        picture = clutter().copy()
        if 3 < time < 4.5:
            picture = covered(picture)
        if time > 6:
            picture[:, :110] = 250
        return picture * (110 / picture.mean()) * (1 + 0.06 * np.sin(23 * time))

    assert causes(watched(stream(0, 10, scene))) == []


def test_the_light_may_be_another_after_a_night_unless_it_has_gone_too_far():
    def at_dusk(level):
        (reference,) = watched(stream(0, 3)).references
        return watched([reference], stream(50_000, 50_004, lambda _: clutter() * level))

    assert causes(at_dusk(0.65)) == []
    assert "has slowly become 60% dimmer" in at_dusk(0.4).alarms[1].what


def test_daylight_is_followed_and_the_same_change_at_once_is_not():
    def worst(seconds):
        lighting = Lighting()
        gains = ((time, np.full(3, 0.6 ** min(time / seconds, 1))) for time in np.arange(0, 900, 0.4))
        return max(lighting.change(time, gain, 100 * gain[0], 1.0).shares.max() for time, gain in gains)

    assert worst(600) < 1 < worst(20)


def test_a_camera_that_may_ride_on_the_robot_is_not_said_to_have_moved():
    def joint(time):
        return min(max(time - 3, 0), 1) / 10

    def riding(time):
        return shifted(clutter(), 300 * joint(time))

    assert causes(watched(stream(0, 8, riding, joint))) == []
    assert causes(watched(stream(0, 5, joint=joint), stream(5, 8, riding, joint=np.sin))) == ["camera_moved"]
    parked, driven = (BasePose(time, (time, 0, 0), (0, 0, 0, 1)) for time in (0, 3))
    assert causes(watched([parked], stream(0, 3), [driven], stream(3, 8, riding))) == []


def test_the_results_do_not_depend_on_how_the_messages_arrive():
    messages = [*stream(0, 3), *stream(3, 6, lambda _: shifted(clutter(), 3))]
    assert watched(messages).alarms == watched(messages, batch=7).alarms != {}


def test_what_was_watched_is_said_and_a_featureless_view_is_not_counted():
    def lines(store):
        return list(map(str, coverage(store.layout, partial(has_values, store)).lines))

    assert lines(watched(stream(0, 2)))[1] == "Not watched: every other fault (needs a model of the robot)"
    assert lines(watched(stream(0, 2, lambda _: 0 * clutter() + 128)))[0] == "Watched: nothing"


def test_damaged_pictures_and_references_and_odd_sizes_raise_nothing():
    random = np.random.default_rng(0)
    (reference,) = watched(stream(0, 3)).references
    for _ in range(6):
        data = np.frombuffer(reference.data, np.uint8).copy()
        data[random.integers(-700, 100, 3)] = random.integers(256, size=3)
        watched([CameraReference("top", data.tobytes())], stream(0, 1))
    odd = [
        b"",
        b"\xff\xd8\xff",
        clutter()[:1, :1],
        clutter()[:, :9],
        clutter()[:40, :50],
        clutter()[:40, :50],
        clutter(),
    ]
    assert causes(watched(stream(0, 4, lambda time: odd[min(int(time / 0.4), 6)]))) == []


def test_a_reference_of_the_first_format_still_tells_a_move():
    stored = CameraReference("top", (Path(__file__).parents[2] / "formats" / "camera-reference-1").read_bytes())
    assert causes(watched([stored], stream(0, 3, lambda _: shifted(clutter(), 3)))) == ["camera_moved"]
