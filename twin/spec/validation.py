"""Turns a mistake in a file of settings into a line that says where it is, and what would be right."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import msgspec.inspect

from twindeck.twin.errors import InputError, WrongValue, listed

_Content = TypeVar("_Content")


def converted(content: object, kind: type[_Content], within: str = "") -> _Content:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        text, _, place = str(error).partition(" - at `$")
        steps = re.findall(r"[^.\[\]`]+", place)
        expected = reduce(_inside, steps, msgspec.inspect.type_info(kind))
        expected = getattr(expected, "value_type", expected)
        expected = next(iter(getattr(expected, "types", ())), expected)
        if unknown := re.search(r"unknown field `(.*)`", text):
            steps = [*steps, unknown[1]]
            text = f"{text}; the keys are {listed((each.name for each in getattr(expected, 'fields', ())), 30)}"
        elif values := getattr(expected, "values", ()):
            text = f"{text}; the values are {listed(map(repr, values))}"
        raise WrongValue(text[0].lower() + text[1:], ".".join(filter(None, (within, *steps)))) from error


@contextmanager
def naming_lines(path: Path) -> Iterator[None]:
    try:
        yield
    except WrongValue as error:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        found = 0
        for key, count in re.findall(r"([^.]+)(?:\.(\d+)(?![^.]))?", error.key):
            fitting = [
                number
                for number, line in enumerate(lines)
                if number >= found and re.search(rf"(^|[\s\[.,{{]){re.escape(key)}\s*[=\].]", line.partition("#")[0])
            ]
            found = fitting[min(int(count or 0), len(fitting) - 1)] if fitting else found
        place = f"line {found + 1}, {error.key}" if error.key else f"line {found + 1}"
        raise InputError(f"{path}, {place}: {error}") from error


def _inside(kind: Any, step: str) -> Any:
    kind = next(iter(getattr(kind, "types", ())), kind)
    return next(
        (each.type for each in getattr(kind, "fields", ()) if each.name == step), getattr(kind, "item_type", None)
    )
