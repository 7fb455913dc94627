"""Puts text into the reader's language as it is shown.

Robots and recordings always say things in English, so that an alarm raised in one language reads in another. A phrase
is therefore found by its pattern, such as "%1 has control", and each part that fills it is translated in turn.
Whatever stands in “quotes” is a user's own, and is left alone.
"""

import re
from functools import lru_cache
from xml.etree import ElementTree

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QTranslator

from twindeck.resources import ROOT
from twindeck.twin.settings import Language

NAMES: dict[Language, str] = {"en": "English", "zh_CN": "简体中文"}
CONTEXT = "twindeck"
_LONGEST = 1200
_BETWEEN = (r"(\s+·\s+|\n+|“[^”]*”|(?<=[\w)%°])\.(?:\s+|$))", r"(; |, |: |  +)")
_DRESSED = re.compile(r"([\s▲▼△●○◔✓×▶◀↳–]*)(.*?)((?:…|\t.*| \[[^]]*\]| \([A-Z0-9,.][+\w]*\)| ×\d+|\s)*)", re.DOTALL)
_PROSE = re.compile(r"[A-Za-z]+ [a-z]+ [a-z]+")
_STOPS = {".": "。", ". ": "。", ", ": "，", "; ": "；", ": ": "："}  # noqa: RUF001
_translators: list[QTranslator] = []
_phrases: dict[str, str] = {}
_patterns: list[tuple[re.Pattern[str], str]] = []


def use(language: Language) -> None:
    while _translators:
        QCoreApplication.removeTranslator(_translators.pop())
    for cache in (_phrases, _patterns):
        cache.clear()
    tr.cache_clear()
    if language == "en":
        return
    ours, qts = ROOT / "translations" / language, QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    for name, folder in ((ours.name, str(ours.parent)), (f"qtbase_{language}", qts)):
        if (translator := QTranslator()).load(name, folder):
            QCoreApplication.installTranslator(translator)
            _translators.append(translator)
    sources = [each.text or "" for each in ElementTree.parse(ours.with_suffix(".ts")).iter("source")]
    for source in sorted(sources, key=len, reverse=True):
        translation = QCoreApplication.translate(CONTEXT, source)
        if re.search(r"%\d", source):
            _patterns.append((re.compile(re.sub(r"%\d", "(.+?)", re.escape(source)), re.IGNORECASE), translation))
        else:
            _phrases[source.lower()] = translation


@lru_cache(4096)
def tr(text: str) -> str:
    """Whatever has no translation stays as it is."""
    return _split(text, 0) if _phrases and len(text) < _LONGEST else text


def _split(text: str, level: int) -> str:
    if text.lower() in _phrases:
        return _phrases[text.lower()]
    parts = re.split(_BETWEEN[level], text)
    done = [part if index % 2 else _phrase(part, whole=not level) for index, part in enumerate(parts)]
    for index in range(1, len(parts), 2):
        if done[index - 1] != parts[index - 1]:
            done[index] = _STOPS.get(parts[index], parts[index])
    return "".join(done)


def _phrase(text: str, *, whole: bool = True) -> str:
    before, core, after = dressed.groups() if (dressed := _DRESSED.fullmatch(text)) else ("", text, "")
    if core.lower() in _phrases:
        return before + _phrases[core.lower()] + after
    if not re.search("[A-Za-z]", core):
        return text
    for pattern, translation in _patterns:
        if match := pattern.fullmatch(core):
            parts = [_phrase(part) for part in match.groups()]
            if not any(_PROSE.search(part) for part in parts) or len(pattern.pattern) > 40:
                return before + re.sub(r"%(\d)", lambda place: parts[int(place[1]) - 1], translation) + after  # noqa: B023
    return before + _split(core, 1) + after if whole and re.search(_BETWEEN[1], core) else text
