"""xacro's expressions are Python. Only arithmetic, look-ups and calls of plain functions get to run."""

import ast
import string
from functools import partial
from typing import Any

_SYNTAX = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.expr_context),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
    *(ast.List, ast.Tuple, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.GeneratorExp, ast.comprehension),
    *(ast.Call, ast.keyword, ast.Starred, ast.JoinedStr, ast.FormattedValue),
)
_METHODS: dict[type, set[str]] = {
    str: {
        *("split", "rsplit", "splitlines", "partition", "rpartition", "join", "strip", "lstrip", "rstrip", "replace"),
        *("lower", "upper", "capitalize", "title", "zfill", "removeprefix", "removesuffix"),
        *("startswith", "endswith", "find", "rfind", "index", "count", "isdigit", "isnumeric"),
    },
    list: {"index", "count", "copy", "pop", "append", "extend", "insert", "remove", "reverse"},
    tuple: {"index", "count"},
    dict: {"get", "keys", "values", "items", "copy", "update", "pop"},
}
_MEMBER = "__member"


class Forbidden(Exception):
    pass


def evaluate(expression: str, symbols: dict[str, Any]) -> Any:
    """``symbols`` has all the names that it can reach."""
    tree = ast.parse(expression.strip(), mode="eval")
    for node in ast.walk(tree):
        if not isinstance(node, _SYNTAX):
            raise Forbidden(f"{type(node).__name__} is not allowed in a model")
        if isinstance(node, ast.Name) and node.id.startswith("__"):
            raise Forbidden(f"{node.id} is not allowed in a model")
    guarded = ast.fix_missing_locations(_GuardedMembers().visit(tree))
    symbols.update(__builtins__={_MEMBER: _member})
    return eval(compile(guarded, "<xacro>", "eval"), symbols)


class _GuardedMembers(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            raise Forbidden(f"setting .{node.attr} is not allowed in a model")
        return ast.Call(ast.Name(_MEMBER, ast.Load()), [self.visit(node.value), ast.Constant(node.attr)], [])


def _member(owner: Any, name: str) -> Any:
    """A dot reads a key of a dictionary or namespace, or a listed method, and no attribute of Python's own."""
    if isinstance(owner, dict) and name in owner:
        return owner[name]
    if isinstance(owner, str) and name == "format":
        return partial(_PlainFormatter().format, owner)
    if any(isinstance(owner, kind) and name in names for kind, names in _METHODS.items()):
        return getattr(owner, name)
    raise Forbidden(f".{name} is no key, and no method that a model may use")


class _PlainFormatter(string.Formatter):
    def get_field(self, field_name: str, args: Any, kwargs: Any) -> Any:
        if "." in field_name:
            raise Forbidden(f"{{{field_name}}} is not allowed in a model")
        return super().get_field(field_name, args, kwargs)
