"""A task's reward terms: those that it states, or else one for each criterion, from how far that is from holding."""

import ast
from collections.abc import Mapping

from twindeck.twin.spec.cell import Criterion, Task
from twindeck.twin.task.expressions import LEAST_NUMBER, LONGEST_EXPRESSION, constant, parsed

_WEIGHT = 0.05  # the most that a term which is made here costs in a step
_PLAIN_SCALE = 0.1  # of a comparison with zero, or of two quantities: 10 cm, or 0.1 rad
_FOLLOWING = f"{_WEIGHT} * (exp(-4 * norm(base_velocity - velocity_command) ** 2) - 1)"


def reward_terms(task: Task) -> dict[str, str]:
    """Expressions by name. Those made from criteria are 0 at best, and a base that is told to move gets one more."""
    if task.rewards:
        return dict(task.rewards)
    terms = {}
    met = {"": "1"}
    for name, given in task.criteria.items():
        rule = Criterion(end=given) if isinstance(given, str) else given
        met[name] = _met(rule, met[rule.after])
        term = _term(rule, task.quantities)
        in_turn = _in_turn(term, rule, met[name], met[rule.after])
        terms[name] = in_turn if len(in_turn) <= LONGEST_EXPRESSION else term
    return {"follows_command": _FOLLOWING, **terms} if task.command else terms


def _met(rule: Criterion, earlier: str) -> str:
    """As the judge has it. ``earlier`` is whether the one that it comes after is met."""
    condition = f"({rule.end or rule.once or rule.never})"
    holds = f"({earlier} and {condition})" if rule.after else condition
    if rule.seconds >= LEAST_NUMBER:
        holds = f"(mean(1 and {holds}, {rule.seconds}) >= 1 and time >= {rule.seconds})"
    if rule.end:
        return holds
    return f"ever({holds})" if rule.once else f"(not ever({holds}))"


def _in_turn(term: str, rule: Criterion, met: str, earlier: str) -> str:
    """Or a policy would be paid for staying in a stage that it has passed."""
    if rule.once:
        return f"0 if {met} else {term}"
    return f"{term} if {earlier} else 0" if rule.never and rule.after else term


def _term(rule: Criterion, defined: Mapping[str, str]) -> str:
    condition = rule.end or rule.once or rule.never
    distance = _distance(parsed(condition), defined, wanted=True)
    if len(distance) > LONGEST_EXPRESSION - 40:
        return f"-{_WEIGHT} * ({'' if rule.never else 'not '}({condition}))" if len(condition) < 1950 else "0"
    return f"-{_WEIGHT} * exp(-3 * {distance})" if rule.never else f"{_WEIGHT} / (1 + {distance}) - {_WEIGHT}"


def _distance(node: ast.expr, defined: Mapping[str, str], *, wanted: bool) -> str:
    """How far a condition is from being ``wanted``: 0 once it is, and 1 when it is off by its own bound."""
    match node:
        case ast.Name(name) if name in defined:
            others = {key: text for key, text in defined.items() if key != name}
            return _distance(parsed(defined[name]), others, wanted=wanted)
        case ast.UnaryOp(ast.Not(), ast.Compare() | ast.BoolOp() as operand):
            return _distance(operand, defined, wanted=not wanted)
        case ast.BoolOp(word, operands):
            parts = ", ".join(_distance(each, defined, wanted=wanted) for each in operands)
            return f"sum([{parts}])" if isinstance(word, ast.And) == wanted else f"min([{parts}])"
        case ast.Compare(left, [sign], [right]):
            lower, higher = (left, right) if isinstance(sign, ast.Lt | ast.LtE) else (right, left)
            return _of_excess(f"({_text(lower)} - {_text(higher)}) / {_scale(left, right)}", wanted=wanted)
        case ast.Call(ast.Name("within"), [values, low, high]):
            middle = f"({_text(low)} + {_text(high)}) / 2"
            half = f"max(({_text(high)} - {_text(low)}) / 2, 1e-6)"
            return _of_excess(f"abs({_text(values)} - {middle}) / {half} - 1", wanted=wanted)
    return f"({int(not wanted)} if {_text(node)} else {int(wanted)})"


def _of_excess(excess: str, *, wanted: bool) -> str:
    """The condition is that no number of the ``excess`` is above zero."""
    return f"norm(max({excess}, 0))" if wanted else f"max(-max({excess}), 0)"


def _scale(*sides: ast.expr) -> str:
    bounds = next((each for each in map(constant, sides) if each is not None), None)
    return str(_PLAIN_SCALE if bounds is None else [abs(each) or _PLAIN_SCALE for each in bounds.tolist()])


def _text(node: ast.expr) -> str:
    return f"({ast.unparse(node)})"
