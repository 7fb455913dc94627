"""Puts phrases into the reader's language, through Qt's catalogue of their templates. It needs no display."""

from functools import lru_cache

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QTranslator

from twindeck.comms.phrases import Phrase, Translate, Words
from twindeck.resources import ROOT
from twindeck.twin.settings import Language

NAMES: dict[Language, str] = {"en": "English", "zh_CN": "简体中文"}
CONTEXT = "twindeck"
_translate: Translate = str
_qts_own = QTranslator()


def translation_into(language: Language) -> Translate:
    """A template that the catalogue lacks stays in English."""
    if language == "en":
        return str
    catalogue = QTranslator()
    catalogue.load(language, str(ROOT / "translations"))

    def translate(template: str) -> str:
        whole = "\0" not in template  # Qt would look up just the text before it
        return (whole and catalogue.translate(CONTEXT, template)) or template

    return translate


def use(language: Language) -> None:
    """For ``tr``, and for the texts of Qt's own dialogs."""
    global _translate
    _translate = translation_into(language)
    _worded.cache_clear()
    QCoreApplication.removeTranslator(_qts_own)
    folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if language != "en" and _qts_own.load(f"qtbase_{language}", folder):
        QCoreApplication.installTranslator(_qts_own)


def tr(words: Words) -> str:
    """A ``str`` is a name, a number or a user's own text, and comes back as it is."""
    return words if isinstance(words, str) else _worded(words)


@lru_cache(4096)
def _worded(words: Phrase) -> str:
    return words.worded(_translate)
