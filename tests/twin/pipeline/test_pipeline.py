import math
import random

import numpy as np
import pytest
from piped import through

from twindeck.comms.messages import Decision, Description, Sample
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions


@pytest.fixture(scope="module")
def messages(recording):
    return list(LogSource(recording, SourceOptions()))


@pytest.fixture(scope="module")
def store(messages):
    return through(messages)


def test_the_twin_agrees_with_a_healthy_cell_and_notices_a_kilogram(store):
    before, after = 11.9, 15.0
    assert [store.value(f"{layer}.verdict", before) for layer in ("physical", "behavioural", "task")] == [3, 3, 2]
    assert 0 < store.value("kl", before) < 0.05 and 0 < store.value("path_distance", before) < 0.01
    assert store.value("twin_success_rate", before) == store.value("success_rate", before) == 1
    assert store.value("policy_rate", before) == pytest.approx(20, abs=0.02)  # readings are up to 0.4 ms late
    assert store.value("score", before) > 85 > 50 >= store.value("score", after)
    assert np.median(store.series("force.z", 13.0)) == pytest.approx(-9.8, abs=2.5)
    assert [round(alarm.time) for alarm in store.alarms.values()] == [12]


def test_the_numbers_do_not_depend_on_how_messages_are_batched(messages, store):
    chance = random.Random(0)
    again, columns = through(messages[:3000], lambda: chance.random() < 0.1), store.layout.columns[1:]
    np.testing.assert_equal(again.frames.between(columns), store.frames.between(columns, end=again.end))


def test_without_decisions_or_the_policy_kl_is_not_measurable_and_paths_are_compared_between_repeats(messages):
    from msgspec.structs import replace

    bare = [replace(each, policies=()) if isinstance(each, Description) else each for each in messages]
    store = through(each for each in bare if not isinstance(each, Decision))
    assert np.isnan(store.series("kl")).all() and np.isnan(store.series("twin_success_rate")).all()
    assert store.value("path_distance", store.end) > 0


@pytest.mark.parametrize(("every", "alarmed"), [(60, False), (4, True)])
def test_a_rare_flipped_decision_is_no_divergence_and_frequent_ones_are(messages, every, alarmed):
    from msgspec.structs import replace

    flipped = {id(each) for each in [each for each in messages[:4000] if isinstance(each, Decision)][10::every]}
    store = through(
        replace(each, mean=[value + 1 for value in each.mean]) if id(each) in flipped else each
        for each in messages[:4000]
    )
    assert (np.nanmax(store.series("kl")) > 0.05) == alarmed


def test_a_robot_without_a_model_still_gives_its_signals():
    store = through([Description("s", "arm", ("a",)), *(Sample(index / 10, [index / 5]) for index in range(3))])
    assert store.series("a.velocity")[1:] == pytest.approx([2, 2])
    assert math.isnan(store.value("tool_error", 0))
