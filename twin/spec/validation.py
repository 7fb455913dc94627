"""Turns a mistake in a file of settings into a line that says where it is, and what would be right."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import msgspec.inspect

from twindeck.twin.errors import InputError, WrongValue, listed

_Content = TypeVar("_Content")
_SOME_KEY = "[...]"


def converted(content: object, kind: type[_Content], within: str = "") -> _Content:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        text, _, place = str(error).partition(" - at `$")
        steps: list[str] = []
        for step in re.findall(r"\[\.\.\.\]|[^.\[\]`]+", place):
            steps.append(_guilty_key(content, kind, steps, str(error)) if step == _SOME_KEY else step)
        expected = reduce(_inside, steps, msgspec.inspect.type_info(kind))
        expected = _fullest(expected)
        if unknown := re.search(r"unknown field `(.*)`", text):
            steps = [*steps, unknown[1]]
            text = f"{text}; the keys are {listed((each.name for each in getattr(expected, 'fields', ())), 30)}"
        elif values := getattr(expected, "values", ()):
            text = f"{text}; the values are {listed(map(repr, values))}"
        raise WrongValue(text[0].lower() + text[1:], ".".join(filter(None, (within, *steps)))) from error


@contextmanager
def blamed_on(key: str) -> Iterator[None]:
    try:
        yield
    except WrongValue:
        raise
    except InputError as error:
        raise WrongValue(str(error), key) from error


@contextmanager
def naming_lines(path: Path) -> Iterator[None]:
    try:
        yield
    except WrongValue as error:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        found = 0
        for key, count in re.findall(r"([^.]+)(?:\.(\d+)(?![^.]))?", error.key):
            spelt = re.compile(rf"""(^|[\s\[.,{{])["']?{re.escape(key)}["']?\s*[=\].]""")
            fitting = [number for number in range(found, len(lines)) if spelt.search(lines[number].partition("#")[0])]
            found = fitting[min(int(count or 0), len(fitting) - 1)] if fitting else found
        place = f"line {found + 1}, {error.key}" if error.key else f"line {found + 1}"
        raise InputError(f"{path}, {place}: {error}") from error


def _fullest(kind: Any) -> Any:
    """Of a union, the member that has keys, or else the first."""
    members = getattr(kind, "types", (kind,))
    return next((each for each in members if hasattr(each, "fields")), members[0])


def _inside(kind: Any, step: str) -> Any:
    kind = _fullest(kind)
    member = getattr(kind, "item_type", None) or getattr(kind, "value_type", None)
    return next((each.type for each in getattr(kind, "fields", ()) if each.name == step), member)


def _guilty_key(content: Any, kind: type[Any], steps: list[str], error: str) -> str:
    """msgspec does not say under which key of a table the mistake is, so each is tried alone."""
    trial = copy.deepcopy(content)
    table = reduce(lambda within, step: within[step if isinstance(within, dict) else int(step)], steps, trial)
    for key, value in list(table.items()):
        table.clear()
        table[key] = value
        try:
            msgspec.convert(trial, kind)
        except msgspec.ValidationError as other:
            if str(other) == error:
                return str(key)
    return ""
