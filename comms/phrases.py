"""Sentences that are not yet in any language: a template such as ``%1 has control``, and what fills it."""

import re
from collections.abc import Callable

from msgspec import Struct

Translate = Callable[[str], str]
"""From an English template to the reader's."""
_PLACEHOLDER = re.compile(r"%([1-9])")
_DEEPEST, _LONGEST = 12, 4000


class Phrase(Struct, frozen=True, omit_defaults=True):
    """An argument that is a ``str`` is a name, a number or a user's own text, and is never translated."""

    template: str
    arguments: "tuple[str | Phrase, ...]" = ()

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, translate: Translate, depth: int = _DEEPEST) -> str:
        """Depth and length are bounded, since a phrase may come from a socket or a file."""
        if not depth:
            return "…"
        parts = [each if isinstance(each, str) else each.worded(translate, depth - 1) for each in self.arguments[:9]]

        def fill(placeholder: re.Match[str]) -> str:
            index = int(placeholder[1]) - 1
            return parts[index][:_LONGEST] if index < len(parts) else placeholder[0]

        return _PLACEHOLDER.sub(fill, translate(self.template)[:_LONGEST])[:_LONGEST]


def phrase(template: str, *arguments: object) -> Phrase:
    """``template`` must be a literal, so that it is found for the translators' catalogue."""
    return Phrase(template, tuple(each if isinstance(each, Phrase) else str(each) for each in arguments))


def said(text: str, made_from: Phrase | None) -> Phrase:
    """English that was stored or sent, as the phrase that came with it, provided that the two agree."""
    return made_from if made_from is not None and str(made_from).strip()[:1000] == text.strip()[:1000] else Phrase(text)
