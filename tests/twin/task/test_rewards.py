import numpy as np
import pytest
import slider_cell
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.cell import Criterion, Task
from twindeck.twin.task.expressions import is_true
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.task.rewards import reward_terms
from twindeck.twin.task.term_reader import TermReader

X, Y = "joint_position(x)", "joint_position(y)"
CONDITIONS = [
    f"{X} > 0.2",
    f"abs([{X}, {Y}]) < [0.1, 0.3]",
    f"{X} < 0 and {Y} >= {X}",
    f"not ({X} > 0.2 or {Y} < -0.1)",
    f"not ({X} > 0.2 and {Y} < -0.1)",
    f"within([{X}, {Y}], [0.1, -0.5], [0.4, 0.5])",
    f"not within([{X}, {Y}], [0.1, -0.5], [0.4, 0.5])",
    "near",
    f"max({X}, 0)",
    f"not max([{X}, {Y}], 0)",
    " and ".join([f"{X} > 0.2"] * 60),
]


@pytest.fixture(scope="module")
def term_at(tmp_path_factory):
    scene = SceneState.of(slider_cell.gantry(tmp_path_factory.mktemp("gantry")).stock.mjcf)

    def read(rule, x, y):
        task = Task(1.0, criteria={"it": rule}, quantities={"near": f"norm([{X}, {Y}]) < 0.5"})
        quantities = Quantities(scene, task)
        quantities.position = np.array([x, y, 0.0])
        holds = is_true(quantities.compile(rule.end or rule.never)())
        return holds, quantities.compile(reward_terms(task)["it"])().sum()

    return read


_PLACES = st.integers(-900, 900).map(lambda each: each / 1000 + 3e-4)


@given(st.sampled_from(CONDITIONS), _PLACES, _PLACES.map(lambda each: each + 1e-4))
def test_a_goal_costs_nothing_just_where_it_holds_and_what_is_forbidden_costs_most_there(term_at, condition, x, y):
    holds, of_goal = term_at(Criterion(end=condition), x, y)
    _, of_forbidden = term_at(Criterion(never=condition), x, y)
    assert -0.05 <= of_goal <= 0 and -0.05 <= of_forbidden <= 0
    assert (of_goal == 0) == holds == (of_forbidden == -0.05)


@pytest.mark.parametrize("condition", [CONDITIONS[0], CONDITIONS[5], "near"])
def test_a_term_rises_towards_a_goal_and_falls_towards_what_is_forbidden(term_at, condition):
    way = (-0.9, -0.8, -0.7, -0.6)
    assert (np.diff([term_at(Criterion(end=condition), x, 0)[1] for x in way]) > 0).all()
    assert (np.diff([term_at(Criterion(never=condition), x, 0)[1] for x in way]) < 0).all()


def test_stated_terms_stand_alone_and_a_command_is_one_more_to_follow():
    assert reward_terms(Task(1.0, criteria={"up": "tilt < 1"}, rewards={"calm": "-tilt"})) == {"calm": "-tilt"}
    assert list(reward_terms(Task(1.0, criteria={"up": "tilt < 1"}, command="[1, 0, 0]"))) == ["follows_command", "up"]


def _terms_along(tmp_path, criteria, places):
    task = Task(1.0, criteria=criteria)
    quantities = Quantities(SceneState.of(slider_cell.gantry(tmp_path).stock.mjcf), task)
    reader = TermReader(quantities, [quantities.compile(text) for text in reward_terms(task).values()])
    rows = []
    for time, place in enumerate(places):
        quantities.position = np.array([*place, 0.0])
        rows.append(reader.read(time))
    reader.begin()
    return dict(zip(criteria, np.transpose([*rows, reader.read(0)]), strict=True))


def test_what_has_to_hold_once_costs_nothing_after_it_has_and_only_in_its_turn(tmp_path):
    criteria = {"out": Criterion(once=f"{X} > 0.5"), "back": Criterion(once=f"{X} < 0.1", after="out")}
    terms = _terms_along(tmp_path, criteria, [(0, 0), (0.3, 0), (0.6, 0), (0.3, 0), (0, 0), (0.3, 0)])
    assert (terms["out"] < 0).tolist() == [True, True, False, False, False, False, True]
    assert (terms["back"] < 0).tolist() == [False, True, True, True, False, False, True]


def test_what_has_to_hold_for_a_time_goes_on_costing_after_a_touch(tmp_path):
    places = [(x, 0) for x in (0.6, 0, 0.6, 0, 0.6, 0.6, 0)]
    terms = _terms_along(tmp_path, {"out": Criterion(once=f"{X} > 0.5", seconds=1.5)}, places)
    assert (terms["out"][[1, 3, 6]] < 0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("first", "charged"),
    [
        (Criterion(once=f"{X} > 0.5"), [False, True, True, False]),
        (Criterion(end=f"{X} > 0.5"), [False, True, False, False]),
        (Criterion(never=f"{X} > 0.5"), [True, False, False, True]),
    ],
)
def test_what_is_forbidden_after_another_costs_only_while_that_is_met(tmp_path, first, charged):
    criteria = {"first": first, "low": Criterion(never=f"{Y} > 0.2", after="first")}
    assert (_terms_along(tmp_path, criteria, [(0, 0.3), (0.6, 0.3), (0, 0.3)])["low"] < 0).tolist() == charged
