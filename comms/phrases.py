"""Sentences that are not yet in any language: a template such as ``%1 has control``, and what fills it."""

import re
from collections.abc import Callable, Iterable

from msgspec import Struct

Translate = Callable[[str], str]
"""From an English template to the reader's."""
_PLACEHOLDER = re.compile(r"%([1-9])")
_CAPITALISED = "%^1"
_DEEPEST = 12
_LONGEST = 4000


class Phrase(Struct, frozen=True, omit_defaults=True):
    """An argument that is a ``str`` is a name, a number or a user's own text, and is never translated."""

    template: str
    arguments: "tuple[str | Phrase, ...]" = ()

    def __str__(self) -> str:
        return self.worded(str)

    def __bool__(self) -> bool:
        return bool(self.template)

    def worded(self, translate: Translate, depth: int = _DEEPEST) -> str:
        """Depth and length are bounded, since a phrase may come from a socket or a file."""
        if not depth:
            return "…"
        parts = [each if isinstance(each, str) else each.worded(translate, depth - 1) for each in self.arguments[:9]]
        if self.template == _CAPITALISED and parts:
            return parts[0][:1].upper() + parts[0][1:]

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


Words = str | Phrase
"""What can be shown. A ``str`` is shown as it is."""
NOTHING = Phrase("")

# What stands between the parts of a list. Only the first three differ between languages.
COMMAS = phrase("%1, %2")
SEMICOLONS = phrase("%1; %2")
FULL_STOPS = phrase("%1. %2")
SPACES = Phrase("%1 %2")
WIDE_SPACES = Phrase("%1  %2")
DOTS = Phrase("%1 · %2")
WIDE_DOTS = Phrase("%1  ·  %2")
LINES = Phrase("%1\n%2")


def verbatim(text: str) -> Phrase:
    """A name or a user's own text, where a phrase is wanted."""
    return Phrase("%1", (text,)) if text else NOTHING


def capitalised(words: Phrase) -> Phrase:
    return Phrase(_CAPITALISED, (words,)) if words else NOTHING


def sentence(words: Phrase) -> Phrase:
    """With a capital and a full stop."""
    return phrase("%1.", capitalised(words)) if words else NOTHING


def joined(parts: Iterable[Words], between: Phrase = COMMAS) -> Phrase:
    """Empty parts are left out. The list is halved again and again, so that a long one does not nest deeply."""
    kept = [part for part in parts if part]
    if not kept:
        return NOTHING
    if len(kept) == 1:
        return kept[0] if isinstance(kept[0], Phrase) else verbatim(kept[0])
    half = len(kept) // 2
    return Phrase(between.template, (joined(kept[:half], between), joined(kept[half:], between)))
