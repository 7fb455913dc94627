"""What a reproduction or a gate has found, and what can be done about it."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from twindeck.comms.events import worded
from twindeck.comms.phrases import LINES, NOTHING, joined, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.widgets import Table, Text, button, hbox, paragraph, vbox
from twindeck.twin.gate.outcome import Outcome, Reproduction
from twindeck.twin.gate.results import GateResult
from twindeck.twin.history.shift_records import WhatIf
from twindeck.twin.history.wording import criteria_text


class ReproductionDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        found: Reproduction,
        versions: Sequence[str],
        add: Callable[[], object],
        train: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Reproduction")))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.summary = paragraph("\n\n".join(tr(each) for each in found.summary() if each))
        self.what_ifs = paragraph("")
        self._tried: dict[str, WhatIf] = {}
        self.version = QComboBox()
        self.version.setAccessibleName(tr(phrase("Version")))
        self.version.addItems(list(versions))
        self.add = button(phrase("Add to scenarios"), phrase("Every gate will include this case"), add)
        self.train = button(phrase("Train on it"), phrase("Add it, and fine-tune a new version"), train)
        self.train.setEnabled(bool(found.scenario.required))
        self.reinforce = button(
            phrase("Learn by trial…"), phrase("Add it, and improve this version by reinforcement learning"), self.close
        )
        self.reinforce.setEnabled(bool(found.scenario.required))
        self.what_if = button(
            phrase("What would it have done?"),
            phrase("Play that version as a ghost"),
        )
        self.train.clicked.connect(self.close)
        close = button(phrase("Close"), "", self.close)
        controls = hbox(self.add, self.train, self.reinforce, None, self.version, self.what_if, close)
        self.setLayout(vbox(self.summary, self.what_ifs, controls, margin=14, spacing=14))
        self.resize(780, 130)
        self.move(parent.mapToGlobal(QPoint(20, parent.height() - 280)))  # below the 3D view, where the ghost plays

    def show_what_ifs(self, results: Sequence[WhatIf]) -> None:
        self._tried |= {each.policy: each for each in results}
        self.what_ifs.setText(tr(joined((phrase("What if: %1", each.result) for each in self._tried.values()), LINES)))


class GateDialog(QDialog):
    def __init__(self, parent: QWidget, result: GateResult, open_trial: Callable[[str, int], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Gate")))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._failed: dict[object, list[Outcome]] = {
            each.scenario.name: [one for one in each.candidate if not one.success] for each in result.scenarios
        }
        verdict, *rest = result.summary()
        self.verdict = Text(
            verdict,
            size=16,
            bold=True,
            colour=theme.now.text if result.judgement.verdict == "pass" else theme.now.alarm,
        )
        gaming = result.reward_gaming.text if result.reward_gaming else NOTHING
        self.gaming = paragraph(gaming)
        self.gaming.setStyleSheet(f"color: {theme.now.warning}; font-weight: bold")
        details = paragraph(joined((each for each in rest if each != gaming), LINES))
        self.table = Table(result.headings, "")
        self.trial = QComboBox()
        self.table.show_rows(
            [(row[0], row, theme.now.warning if self._failed.get(row[0]) else theme.now.text) for row in result.rows()]
        )
        self.trial.setAccessibleName(tr(phrase("Failed trial")))
        self.trial.setMinimumWidth(340)
        self.replay = button(
            phrase("Open the trial"),
            phrase("Run it again, and replay it"),
            lambda: open_trial(str(self.table.chosen), self.trial.currentData()),
        )
        self.table.itemSelectionChanged.connect(self._list_failures)
        self.table.selectRow(result.scenarios.index(result.worst))
        pairs = Text(
            phrase("Pairs of figures are the candidate's, then the incumbent's"), size=12, colour=theme.now.dim
        )
        controls = hbox(pairs, self.trial, self.replay, button(phrase("Close"), "", self.close))
        self.setLayout(vbox(self.verdict, self.gaming, details, self.table, controls, margin=12))
        self.gaming.setVisible(bool(gaming))
        self.resize(960, 600)

    def _list_failures(self) -> None:
        self.trial.clear()
        for outcome in self._failed.get(self.table.chosen, ()):
            why = worded(outcome.held, outcome.held_event) or phrase("missed %1", criteria_text(outcome.missed))
            self.trial.addItem(tr(phrase("Trial %1: %2", outcome.seed % 10000 + 1, why)), str(outcome.seed))
        for widget in (self.trial, self.replay):
            widget.setEnabled(self.trial.count() > 0)
