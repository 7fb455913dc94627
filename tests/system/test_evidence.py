import os
import signal
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit

from twindeck.console.panels.incidents import ReviewDialog
from twindeck.console.windows.error_handler import ErrorHandler
from twindeck.twin.errors import InputError
from twindeck.twin.incidents.catalogue import Catalogue


def test_a_long_note_waits_to_be_shortened_and_damage_is_shown(console, twindeck, recording, home, tmp_path):
    twindeck("incidents", "save", recording)
    (home / "settings.json").write_text("")
    (home / "incidents" / "0123456789ab.json").write_text("{")
    (incident,) = Catalogue().incidents()
    kept = Catalogue().recording(incident)
    replay = console(kept, drawn=False, at=0.0)
    assert "settings.json is damaged" in str(replay.session.announcement[1].text)
    replay.loaded()
    panel, session = replay.window.incidents, replay.session
    replay.select(panel, 0)
    replay.until(lambda: "0123456789ab is damaged" in panel.damage.text and panel.damage.isVisible())

    for ask, kind in ((panel.ask_for_note, QInputDialog), (panel.review.click, ReviewDialog)):
        ask()
        field = (dialog := replay.dialog(kind)).findChild(QLineEdit)
        field.insert("x" * 1001)
        QTest.keyClick(field, Qt.Key.Key_Return)
        assert dialog.isVisible() and len(field.text()) == 1001
        replay.answer(kind, "x" * 1000)
    assert session.store.notes[0].text == Catalogue().reviewed(incident).review.note == "x" * 1000
    with pytest.raises(InputError, match="1,001 characters"):
        session.note("x" * 1001)

    replay.click(panel.export)
    replay.answer(QFileDialog, tmp_path / "out.mcap")
    replay.until(lambda: "but the incident was cut short" in str(session.announcement[1].text))


def test_the_death_of_a_worker_thread_is_an_alarm_that_waits_to_be_seen(console, sim, monkeypatch):
    live = console(sim("--fresh")[0], drawn=False)
    session = live.session

    def faults():
        return [each.what for row in session.alarm_list.rows if row.calling for each in row.occurrences]

    live.until(lambda: len(session.store))
    os.kill(session.monitor.pid, signal.SIGKILL)
    live.until(lambda: "Console fault: the monitor stopped, and the recording has a gap" in faults())
    monkeypatch.setattr(threading, "excepthook", ErrorHandler(lambda: [session]).of_thread)
    threading.Thread(target=lambda: 1 / 0, name="video").start()
    live.until(lambda: any("the video thread failed (ZeroDivisionError" in each for each in faults()))
