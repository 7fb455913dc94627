"""The mutants of a module: mutmut's changes, and the removal of each call, ``raise`` and assignment to a field.

mutmut's own command passes over properties, constants and tables. Here its operators are applied to those too.
"""

import ast
import inspect
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import libcst as cst
import libcst.matchers as m
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

# A string's case adds nothing to wrapping it. Dropping an argument, or assigning None, is an error that mypy finds.
_UNUSED = {"string.lower", "string.upper", "argument.removal", "assignment"}
_WORDING = m.Call(
    m.Name("phrase") | m.Name("InputError") | m.Name("PolicyError") | m.Name("listed") | m.Attribute(m.Name("Code"))
)
_TYPE_ALIAS = m.Assign([m.AssignTarget(m.Name(m.MatchRegex(r"_?[A-Z][a-z]\w*")))])
_TYPING = m.Annotation() | m.Decorator() | _TYPE_ALIAS | m.Arg(keyword=m.Name("frozen") | m.Name("strict"))
_DOCSTRING = m.Expr(m.SimpleString())
_FIELD = m.Attribute() | m.Subscript()
_REMOVABLE = (
    m.Expr(m.Call() | m.Yield())
    | m.Raise()
    | m.AugAssign()
    | m.Assign([m.AssignTarget(_FIELD | m.Tuple([m.Element(_FIELD), m.ZeroOrMore()])), m.ZeroOrMore()])
)


@dataclass(frozen=True)
class Mutant:
    name: str
    """``module function: the changed line``, which outlasts edits elsewhere."""
    module: ModuleType
    scope: str
    """The function, or the class or nothing for a constant."""
    source: str
    """Of the whole module."""
    line: int
    lines: range | None
    """A test can notice it only if it runs one of these. None for what is worked out at import."""

    def apply(self):
        """For the rest of this process. Whatever already refers to the function or the constant gets the change."""
        (statement,) = (each for each in ast.parse(self.source).body if each.lineno <= self.line <= each.end_lineno)
        original, changed = vars(self.module), {}
        exec(compile(ast.Module([statement], []), self.module.__file__, "exec"), original, changed)
        owner, _, member = self.scope.partition(".")
        if _is_function(self.module, owner):
            _swap_code(original[owner], changed[owner])
        elif member:
            _swap_code(vars(original[owner])[member], vars(changed[owner])[member])
        elif owner:
            _swap_class_constants(original[owner], changed[owner])
        else:
            _swap_constants({name: original[name] for name in changed}, changed)


def _swap_code(old, new):
    old, new = (inspect.unwrap(getattr(each, "fget", each)) for each in (old, new))
    old.__code__ = new.__code__.replace(co_freevars=old.__code__.co_freevars)  # which differ without ``super()``
    old.__defaults__ = new.__defaults__
    old.__kwdefaults__ = new.__kwdefaults__


def _swap_class_constants(old, new):
    for name, value in vars(new).items():
        if not (name.startswith("_") or hasattr(value, "__get__")):
            setattr(old, name, value)


def _swap_constants(old, new):
    for module in [module for name, module in sys.modules.items() if name.startswith("twindeck.")]:
        vars(module).update({name: new[name] for name in new if vars(module).get(name) is old[name]})


class _Finder(cst.CSTVisitor):
    """``changes`` has each node with its replacement, its scope and its statement."""

    def __init__(self):
        self.changes, self._path = [], []

    def on_visit(self, node):
        self._path.append(node)
        if m.matches(node, _TYPING | _DOCSTRING | _WORDING | m.Import() | m.ImportFrom()) or self._is_field(node):
            return False
        scope = [each.name.value for each in self._path if isinstance(each, cst.ClassDef | cst.FunctionDef)]
        statement = next((each for each in reversed(self._path) if isinstance(each, cst.BaseStatement)), node)
        replacements = [
            replacement
            for kind, name, operator in mutation_operators
            if isinstance(node, kind) and name not in _UNUSED
            for replacement in operator(node)
        ]
        if m.matches(node, _REMOVABLE):
            replacements.append(cst.Pass())
        self.changes += [(node, replacement, ".".join(scope[:2]), statement) for replacement in replacements]
        return True

    def on_leave(self, original_node):
        self._path.pop()

    def _is_field(self, node):
        """Of a record, whose defaults are fixed when its class is made."""
        return isinstance(node, cst.AnnAssign) and isinstance(self._path[-4:][0], cst.ClassDef)


def mutants_of(module):
    source = Path(module.__file__).read_text()
    wrapper, finder, seen = MetadataWrapper(cst.parse_module(source)), _Finder(), Counter()
    positions, rows = wrapper.resolve(PositionProvider), source.splitlines(keepends=True)
    wrapper.module.visit(finder)
    for node, replacement, scope, statement in finder.changes:
        start, end = positions[node].start, positions[node].end
        before, after = rows[start.line - 1][: start.column], rows[end.line - 1][end.column :]
        old, new = (_code(wrapper.module, each, before) for each in (node, replacement))
        changed = before + new + after
        text = f"without {old}" if isinstance(replacement, cst.Pass) else _difference(before + old + after, changed)
        name = f"{module.__name__.removeprefix('twindeck.twin.')} {scope or 'constant'}: {' '.join(text.split())}"
        seen[name] += 1
        in_body = not isinstance(statement, cst.FunctionDef) and ("." in scope or _is_function(module, scope))
        yield Mutant(
            name if seen[name] == 1 else f"{name} ({seen[name]})",
            module,
            scope,
            "".join([*rows[: start.line - 1], changed, *rows[end.line :]]),
            start.line,
            range(positions[statement].start.line, end.line + 1) if in_body else None,
        )


def _is_function(module, scope):
    return bool(scope) and not inspect.isclass(getattr(module, scope))


def _code(module, node, before):
    """Without the brackets round it, which its position leaves out too."""
    if hasattr(node, "lpar"):
        node = node.with_changes(lpar=(), rpar=())
    code = module.code_for_node(node)
    return code.rstrip().replace("\n", "\n" + before) if isinstance(node, cst.Match) else code


def _difference(old, new):
    """The first line that differs."""
    pairs = zip(old.splitlines(), [*new.splitlines(), ""], strict=False)
    was, now = next((was, now) for was, now in pairs if was != now)
    return f"without {was}" if was.lstrip().startswith("case ") or not now else now.partition("  # ")[0]
