import ast

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from twindeck.twin.errors import InputError
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.task.expressions import TRANSFORMS
from twindeck.twin.task.quantities import Quantities


@pytest.fixture(scope="module")
def value(demo):
    quantities = Quantities(SceneState.of(demo.arm.mjcf), demo.cell.task)
    return lambda text: quantities.compile(text)().tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1, 2, 3] * 2 - 1", [1, 3, 5]),
        ("-[1, [2, 3]] ** 2 / 2", [-0.5, -2, -4.5]),
        ("[1, 2, 3, 4][1:3]", [2, 3]),
        ("[[1, 2, 3][-1], [1, 2, 3][0], [1, 2, 3][::2]]", [3, 1, 1, 3]),
        ("[norm([3, 4]), sum([3, 4]), min([3, 4]), max([3, 4]), abs(-2)]", [5, 7, 3, 4, 2]),
        ("clip([-2, 0.5, 2], -1, [1, 1, 1.5])", [-1, 0.5, 1.5]),
        ("wrap([0.9 * pi, 1.5 * pi], 2 * pi) / pi", [0.9, -0.5]),
        ("[sin(pi / 2), cos(pi), exp(0), tanh(0)]", [1, -1, 1, 0]),
        ("[[1, 2] < 3, [1, 4] < 3, 2 <= 2, 2 > 2, 2 >= 2]", [1, 0, 1, 0, 1]),
        ("[1 and 0, 1 or 0, not 0, not [0, 1], 1 and [1, 2]]", [0, 1, 1, 0, 1]),
        ("[within([1, 2], 0, [1, 2]), within([1, 2], 1.5, 3)]", [1, 0]),
        ("1 +\n   2", [3]),
    ],
)
def test_arithmetic(value, text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_what_is_not_a_number_is_not_true(value):
    assert value("[0 / 0 < 1, 0 / 0 > 1, 0 / 0 and 1, not 0 / 0, within(0 / 0, -1, 1)]") == [0] * 5


def test_rotations_agree_with_scipy(value):
    first, second = Rotation.random(2, random_state=0)
    a, b = (each.as_quat(scalar_first=True).tolist() for each in (first, second))
    between = first * second.inv()
    assert value(f"matrix(relative({a}, {b}))") == pytest.approx(between.as_matrix().ravel())
    assert value(f"angle(relative({a}, {b}))") == value(f"angle(-relative({a}, {b}))")
    assert value(f"angle(relative({a}, {b}))") == pytest.approx([between.magnitude()])
    assert value(f"rotate({a}, [1, 2, 3])") == pytest.approx(first.apply([1, 2, 3]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').system('true')", "is not something that a quantity can say"),
        ("position(part).__class__", "is not something"),
        ("[x for x in [1]]", "is not something"),
        ("lambda: 1", "is not something"),
        ("open('file')", "there is no quantity 'open'; there are part_offset, "),
        ("position(prat)", "there is no body or site 'prat'; there are tool, arm, "),
        ("position(a/b)", "'a / b' is not a name: put it in quotes"),
        ("position()", "position cannot take 0 names"),
        ("norm(1, 2)", "a function has the wrong number of arguments"),
        ("[1, 2] + [1, 2, 3]", "the sizes do not fit"),
        ("angle([1, 2, 3])", "a quaternion has 4 numbers, not 3"),
        ("[1, 2][5]", "has no numbers"),
        ("[1, 2][0.5]", "is not a whole number"),
        ("1 +", "cannot be read"),
        ("-" * 1500 + "time", "nested too deeply"),
        ("1+" * 1001, "may have 2000 characters"),
    ],
    ids=lambda each: each[:20],
)
def test_a_mistake_is_named(value, text, cause):
    with pytest.raises(InputError) as error:
        value(text)
    assert cause in str(error.value)


WORDS = [*TRANSFORMS, "position", "touching", "sensor", "phase", "commanded", "joint_position", "part", "tool", "time"]
SIGNS = ["(", ")", "[", "]", ",", ":", "+", "-", "**", "/", "<", " and ", " not ", "0", "1", "1e200", "'x'", "pi"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::SyntaxWarning")
@given(st.lists(st.sampled_from(WORDS + SIGNS * 3), max_size=8))
def test_any_text_gives_numbers_or_one_line(value, pieces):
    try:
        numbers = value("".join(pieces))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert numbers and all(isinstance(each, float) for each in numbers)


SUMS = st.recursive(
    st.integers(1, 9).map(str),
    lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map("({0[0]}{0[1]}{0[2]})".format),
)


def worked_out(node):
    if isinstance(node, ast.Constant):
        return node.value
    operation = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply}[type(node.op)]
    return operation(float(worked_out(node.left)), worked_out(node.right))


@given(SUMS)
def test_any_sum_has_its_value(value, text):
    assert value(text) == [worked_out(ast.parse(text, mode="eval").body)]
