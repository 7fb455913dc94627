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
