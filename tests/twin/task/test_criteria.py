import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.spec.cell import Criterion, Task
from twindeck.twin.task.criteria import Judge


class Letters:
    """In place of the quantities: a condition is a letter, which holds while it is in ``true``."""

    true = ""
    memories = ()

    def compile(self, text):
        return lambda: np.array([float(text in self.true)])


def judged(steps, give_up="", **criteria):
    """After how many steps of 0.1 s it finished, and the criteria that were missed then."""
    letters = Letters()
    judge = Judge(Task(60.0, criteria=criteria, give_up=give_up), letters)
    letters.true = "abc"
    judge.finished(0.0)
    judge.begin(5.0)
    for index, letters.true in enumerate(steps.split()):
        if judge.finished(5.0 + 0.1 * index):
            break
    else:
        index = None
    return index, [name for name, met in judge.results().items() if not met]


@pytest.mark.parametrize(
    ("steps", "criteria", "expected"),
    [
        ("a b ab", {"x": "a", "y": "b"}, (2, [])),
        ("a b", {"x": "a", "y": "b"}, (None, ["x"])),
        ("a - b", {"x": Criterion(once="a"), "y": "b"}, (2, [])),
        ("b a -", {"x": Criterion(once="a"), "y": Criterion(once="b", after="x")}, (None, ["y"])),
        ("b a b", {"x": Criterion(once="a"), "y": Criterion(once="b", after="x")}, (2, [])),
        ("a a - a a a", {"x": Criterion(end="a", seconds=0.2)}, (5, [])),
        ("a a a b", {"x": Criterion(end="a", seconds=0.2), "y": "b"}, (None, ["x"])),
        ("a a a b", {"x": Criterion(once="a", seconds=0.2), "y": "b"}, (3, [])),
        ("- b a", {"x": "a", "y": Criterion(never="b")}, (1, ["x", "y"])),
        ("b b - b a", {"x": "a", "y": Criterion(never="b", seconds=0.2)}, (4, [])),
        ("- - -", {"y": Criterion(never="b")}, (None, [])),
        ("- - -", {}, (None, [])),
    ],
)
def test_at_the_end_for_a_time_in_order_or_never(steps, criteria, expected):
    assert judged(steps, **criteria) == expected


def test_giving_up_ends_an_episode_with_what_it_has_missed():
    assert judged("- c a", give_up="c", x="a") == (1, ["x"])


@given(st.lists(st.sampled_from(["-", "a", "b", "c", "ab", "ac", "bc", "abc"]), min_size=1, max_size=12))
def test_a_sequence_is_judged_as_its_definition_says(steps):
    criteria = {"x": Criterion(once="a"), "y": Criterion(end="b", after="x"), "z": Criterion(never="c")}
    ended, missed = judged(" ".join(steps), **criteria)
    seen = ["".join(steps[: index + 1]) for index in range(len(steps))]
    over = [index for index, step in enumerate(steps) if "c" in step or ("a" in seen[index] and "b" in step)]
    assert ended == next(iter(over), None)
    assert (not missed) == (ended is not None and "c" not in steps[ended])
