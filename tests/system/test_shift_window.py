import math
import re

import pytest
from msgspec.structs import replace
from pretend_console import alarm, pretend_console, status
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QInputDialog, QWidget

from twindeck.comms.events import Code
from twindeck.comms.messages import OpenAlarm
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import Inject, RollBack, Stop, StopAfterCycle
from twindeck.console.dialogs.handover import HandoverDialog
from twindeck.console.dialogs.questions import Confirmation
from twindeck.console.widgets import Text
from twindeck.twin.alarms.alarm import Consequence
from twindeck.twin.history.updates import Frames, Layout
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.results import results_of

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture(scope="module")
def frames(recording):
    """Calm at first, with a low score at the end."""
    return [each for each in results_of(LogSource(recording, SourceOptions())) if isinstance(each, Layout | Frames)]


@pytest.fixture
def pretended(console, monkeypatch, frames):
    def open_window(reported, *updates, **options):
        described = replace(frames[0].description, watch_only=False)
        layout = replace(frames[0], description=described)
        return console(pretend_console(monkeypatch, reported, layout, *frames[1:], *updates), **options)

    return open_window


def texts(window):
    shown = [each for each in window.findChildren(QWidget) if each.isVisible()]
    plots = [name for card in window.fidelity.cards.values() for *_, name in card.strip.legend.entries]
    buttons = [each.text() for each in shown if isinstance(each, QAbstractButton)]
    return [*plots, *buttons, *(each.text for each in shown if isinstance(each, Text))]


def test_two_alarms_fit_a_small_screen_units_fit_half_of_a_large_one_and_the_operator_reads_no_jargon(pretended):
    consequences = tuple(Consequence(2.0, "task", "Something else went wrong") for _ in range(4))
    long = Phrase("Collision of 81 N on the link after shoulder_lift_joint"), Phrase("See that nobody is hurt. " * 2)
    alarms = [
        replace(alarm(*each).saying(*long), consequences=consequences) for each in enumerate(("collision", "payload"))
    ]
    live = pretended(status(), *alarms)
    window, table = live.window, live.window.alarms.table
    window.docks.choose("engineer")
    live.wait(0.05)
    window.refresh_text()
    live.wait(0.05)
    assert [cells[1] for _, cells, _ in table.rows] == ["▲▲ high", "▲ medium"]
    assert table.rowHeight(0) + table.rowHeight(1) <= table.viewport().height()
    jargon = re.compile(r"KL|\bnat\b|anchored|entropy|MTBF|λ|residual|layer|without task")
    assert any(map(jargon.search, texts(window)))

    window.resize(960, 768)
    live.until(lambda: window.width() == 960 and window.docks.below.width() == 960)
    live.wait(0.05)
    window.refresh_text()
    for tile in (each for card in window.fidelity.cards.values() for each in card.tiles.values() if each.isVisible()):
        assert tile.fontMetrics().horizontalAdvance(tile.text()) <= tile.width() - 10, tile.text()
    assert window.fidelity.cards["behavioural"].tiles["kl"].text().endswith(" nat")

    window.resize(1366, 768)
    window.docks.choose("operator")
    live.until(lambda: not any(map(jargon.search, texts(window))), seconds=5)
    live.until(lambda: window.fidelity.cards["task"].strip.isVisible())
    assert [name for *_, name in window.fidelity.cards["task"].strip.legend.entries] == [
        "likely range",
        "twin",
        "robot",
        "limit 90 %",
    ]


def test_the_banner_stays_live_while_looking_back_and_has_no_score_without_the_monitor(pretended):
    live = pretended(status())
    window, session = live.window, live.session
    now = f"▲ Fidelity {session.store.value('score', session.store.end):.0f}"
    session.go_to(5.0)
    live.until(lambda: window.fidelity.past.isVisible() and window.fidelity.cards["physical"].verdict.text == "✓ OK")
    assert window.banner.score.text == now and session.value("score") > 90
    session.monitor.complete = False
    live.until(lambda: window.banner.score.text == "Fidelity –" and "unknown" in window.alarms.table.empty)


def test_every_press_is_answered_and_only_stop_is_sent_regardless(pretended):
    barred = status("hold", unacknowledged=(OpenAlarm("a", "collision", Phrase("Bump")),))
    live = pretended(barred)
    window, commander = live.window, live.session.operator.commander

    def answered(words):
        live.until(lambda: words in window.banner.notice.text + window.banner.second_notice.text, seconds=5)

    QTest.mouseClick(window.banner.run, Qt.MouseButton.LeftButton)
    answered("Run is not possible: acknowledge")
    commander.status = status("stopped")
    for key, modifier, words in (
        ("r", CONTROL, "Reset first"),
        ("w", Qt.KeyboardModifier.NoModifier, "Take over to jog"),
        (Qt.Key.Key_F8, Qt.KeyboardModifier.NoModifier, "not driving"),
        ("5", Qt.KeyboardModifier.NoModifier, "too old to jog in steps"),  # its record is not signed
        (Qt.Key.Key_F2, Qt.KeyboardModifier.NoModifier, "No alarm waits"),
    ):
        live.key(key, modifier)
        answered(words)
    commander.heard = -math.inf
    live.key(Qt.Key.Key_F12)
    assert commander.sent == [Stop()] and not any(live.session.jogger.step)


def test_a_good_version_is_left_only_when_asked_twice_and_a_failed_one_is_deployed_only_with_a_reason(pretended):
    live = pretended(status(failed_probation={"v3": Code.PROBATION_COUNT(0, 5)}))
    window, sent = live.window, live.session.operator.commander.sent
    live.click(window.banner.roll_back)
    QTest.keyClick(live.dialog(Confirmation), Qt.Key.Key_Return)
    assert not sent
    live.click(window.banner.roll_back)
    live.click(live.dialog(Confirmation).yes)
    assert sent == [RollBack("v1")]

    live.session.operator.commander.role = "engineer"
    live.select(window.policies, 2)
    assert window.policies.table.rows[2][1][:2] == ("v3", "▲ failed probation")
    live.click(window.policies.deploy)
    dialog = live.dialog(QInputDialog)
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    assert dialog.isVisible() and window.jobs.job is None
    assert "v3 failed its probation here" in dialog.labelText() and "Type something" in dialog.labelText()


def test_a_double_click_does_not_withdraw_the_stop_after_the_cycle(pretended):
    live = pretended(status())
    commander = live.session.operator.commander
    live.click(live.window.shift_bar.cycle)
    commander.status = status(stopping_after_cycle=True)
    live.click(live.window.shift_bar.cycle)
    assert commander.sent == [StopAfterCycle()]


def test_a_collision_is_acknowledged_and_handed_over_at_one_console_and_seen_at_the_other(sim, console):
    address, _ = sim("--fresh")
    other, live = console(address, drawn=False), console(address)
    other.window.hide()
    window, session = live.window, live.session
    live.key(Qt.Key.Key_F4)
    live.answer(QInputDialog, "Ana")
    live.until(lambda: len(session.store.frames) > 75)
    session.operator.request(Inject("push", 80.0))
    live.until(lambda: session.status.unacknowledged and window.alarms.table.rows)
    assert not window.banner.run.isEnabled()
    live.key(Qt.Key.Key_F2)
    live.until(lambda: window.banner.run.isEnabled() and other.session.alarm_list.history[-1].acknowledged_by == "Ana")

    live.key("h", CONTROL)
    dialog = live.dialog(HandoverDialog)
    live.click(dialog.send)
    assert "name" in dialog.problem.text() and any("Not running" in cells[1] for _, cells, _ in dialog.open_items.rows)
    QTest.keyClicks(dialog.to, "Bo")
    QTest.keyClicks(dialog.note, "Something hit the tool")
    live.click(dialog.send)
    live.until(
        lambda: window.shift_bar.people.person.text() == "Signed in: Bo" and not window.findChild(HandoverDialog)
    )
    other.session.sign_in("Bo")
    other.window.show()
    other.until(lambda: "“Something hit the tool”" in other.window.shift.handover.toPlainText())
    assert other.window.shift.isVisible() and "Not running" in other.window.shift.handover.toPlainText()
