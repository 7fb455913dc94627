"""What a reproduction or a gate has found, and what can be done about it."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.widgets import Table, Text, button, line, paragraph
from twindeck.twin.gate.outcome import Reproduction
from twindeck.twin.gate.results import HEADINGS, GateResult


class ReproductionDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        found: Reproduction,
        versions: Sequence[str],
        add: Callable[[], object],
        what_if: Callable[[str], object] | None,
        train: Callable[[], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Reproduction"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.told = paragraph("\n\n".join(filter(None, found.summary())))
        self.version = QComboBox()
        self.version.setAccessibleName(tr("Version"))
        self.version.addItems(list(versions))
        self.add = button("Add to scenarios", "Every gate will include this case", add)
        self.train = button("Train on it", "Add it, and fine-tune a new version", lambda: (train(), self.close()))
        self.train.setEnabled(bool(found.scenario.required))
        self.what_if = button(
            "What would it have done?",
            "Play that version as a ghost",
            lambda: (what_if and what_if(self.version.currentText()), self.close()),
        )
        for widget in (self.version, self.what_if):
            widget.setVisible(what_if is not None)
        controls = line(self.add, self.train, None, self.version, self.what_if, button("Close", "", self.close))
        self.setLayout(line(self.told, controls, vertical=True, margin=14, spacing=14))
        self.resize(680, 130)


class GateDialog(QDialog):
    def __init__(self, parent: QWidget, result: GateResult, open_trial: Callable[[str, int], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Gate"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._failed = {
            each.scenario.name: [one for one in each.candidate if not one.success] for each in result.scenarios
        }
        verdict, *rest = result.summary()
        self.verdict = Text(
            verdict,
            size=16,
            bold=True,
            colour=theme.now.text if result.judgement.verdict == "pass" else theme.now.alarm,
        )
        self.table, self.trial = Table(HEADINGS, ""), QComboBox()
        self.table.show_rows(
            [(row[0], row, theme.now.warning if self._failed.get(row[0]) else theme.now.text) for row in result.rows()]
        )
        self.trial.setAccessibleName(tr("Failed trial"))
        self.trial.setMinimumWidth(340)
        self.replay = button(
            "Open the trial",
            "Run it again, and replay it",
            lambda: open_trial(str(self.table.chosen), self.trial.currentData()),
        )
        self.table.itemSelectionChanged.connect(self._list_failures)
        self.table.selectRow(result.scenarios.index(result.worst))
        pairs = Text("Pairs of figures are the candidate's, then the incumbent's", size=12, colour=theme.now.dim)
        controls = line(pairs, self.trial, self.replay, button("Close", "", self.close))
        self.setLayout(line(self.verdict, paragraph("\n".join(rest)), self.table, controls, vertical=True, margin=12))
        self.resize(960, 600)

    def _list_failures(self) -> None:
        self.trial.clear()
        for outcome in self._failed.get(str(self.table.chosen), ()):
            why = outcome.held or "missed " + ", ".join(outcome.missed).replace("_", " ")
            self.trial.addItem(tr(f"Trial {outcome.seed % 10_000 + 1}: {why}"), str(outcome.seed))
        for widget in (self.trial, self.replay):
            widget.setEnabled(self.trial.count() > 0)
