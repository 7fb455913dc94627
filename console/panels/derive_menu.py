"""What can be made of the signals that are selected in the tree."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console.dialogs.questions import announcing, ask_number
from twindeck.console.model.session import Session
from twindeck.console.model.signal_names import SignalName
from twindeck.console.widgets import add_action, menu_text
from twindeck.twin.history.derived import CUTOFFS, MOST_INPUTS, Derivation, Operation


class DeriveMenu(QMenu):
    """``show`` is given the columns that were made, if any, after each change."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        chosen: Callable[[], list[SignalName]],
        show: Callable[[Sequence[str]], None],
    ) -> None:
        super().__init__(parent)
        self._panel = parent
        self._session = session
        self._chosen = chosen
        self._show = show
        self._cutoff = 5.0
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        signals = self._chosen()
        columns = tuple(each.column for each in signals)
        self.clear()
        if not signals:
            self._add(phrase("Select signals in the list first"), None)
            self.addSeparator()
        self._add(phrase("Derivative"), partial(self._derive_each, "derivative", columns) if columns else None)
        self._add(phrase("Low-pass filter…"), partial(self._ask_cutoff, columns) if columns else None)
        norm = partial(self._derive, [Derivation("norm", columns)]) if 0 < len(columns) <= MOST_INPUTS else None
        self._add(phrase("Norm") if len(columns) != 1 else phrase("Norm (absolute value)"), norm)
        self.addSeparator()
        if len(signals) == 2:
            self._add_pairs(*signals)
        else:
            self._add(phrase("Difference (of two: Ctrl-click the second)"), None)
            self._add(phrase("XY plot (of two)"), None)
        if derived := [each.column for each in signals if each.derived]:
            self.addSeparator()
            self._add(phrase("Remove the derived signal"), partial(self._remove, derived))

    def _add_pairs(self, one: SignalName, other: SignalName) -> None:
        names = {each: each.title if one.group == other.group else each.name for each in (one, other)}
        orders = (one, other), (other, one)
        for first, second in orders:
            difference = Derivation("difference", (first.column, second.column))
            self._add(phrase("Difference: %1 − %2", names[first], names[second]), partial(self._derive, [difference]))
        for x, y in orders:
            self._add(phrase("XY plot: %1 against %2", names[y], names[x]), partial(self._plot_xy, x.column, y.column))

    def _add(self, title: Phrase, action: Callable[[], object] | None) -> None:
        if action is None:
            self.addAction(menu_text(title)).setEnabled(False)
        else:
            add_action(self, menu_text(title), action)

    def _ask_cutoff(self, columns: Sequence[str]) -> None:
        def answered(cutoff: float) -> None:
            self._cutoff = cutoff
            self._derive([Derivation("low_pass", (column,), cutoff) for column in columns])

        ask_number(
            self._panel, phrase("Low-pass filter"), phrase("Cut-off frequency (Hz)"), self._cutoff, CUTOFFS, answered
        )

    def _derive_each(self, operation: Operation, columns: Sequence[str]) -> None:
        self._derive([Derivation(operation, (column,)) for column in columns])

    def _derive(self, derivations: Sequence[Derivation]) -> None:
        with announcing(self._session, phrase("It was not derived")):
            self._session.board.derive(derivations)
            self._show([each.column for each in derivations])

    def _plot_xy(self, x: str, y: str) -> None:
        with announcing(self._session, phrase("It was not plotted")):
            self._session.board.plot_xy(x, y)
            self._show(())

    def _remove(self, columns: Sequence[str]) -> None:
        for column in columns:
            self._session.board.underive(column)
        self._show(())
