"""The theme and the language that this computer's user has chosen."""

from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from twindeck.console import language, theme
from twindeck.twin.settings import Settings

chosen = Settings()


def apply(settings: Settings) -> None:
    global chosen
    chosen = settings
    application = QApplication.instance()
    if isinstance(application, QApplication):
        theme.apply(application, settings.theme)
        language.use(settings.language)


def change(**changes: str) -> None:
    settings = replace(Settings.read(), **changes)
    settings.write()
    apply(settings)
