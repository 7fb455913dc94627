"""The task's reward terms in the Fidelity tab: what a step pays on the robot, beside the twin."""

from twindeck.comms.phrases import NOTHING, Phrase, joined, phrase
from twindeck.console import theme
from twindeck.console.model.session import Session
from twindeck.console.plots.canvas import Trace
from twindeck.console.widgets import Row, Table, shrink_font, tooltip
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.history.reward_columns import TermRow, reward_column, term_rows, term_value
from twindeck.twin.history.wording import term_name

_ROW_HEIGHT = 18
_MOST_ROWS = 5
_STANDINGS = {
    Verdict.NOT_MEASURABLE: phrase("not measurable"),
    Verdict.COLLECTING: phrase("collecting"),
    Verdict.OK: phrase("agrees"),
    Verdict.ALARM: phrase("△ DRIFTED"),
}


class RewardTable(Table):
    """Terms that have drifted come first. It scrolls beyond ``most_rows``."""

    def __init__(self, session: Session) -> None:
        super().__init__((phrase("Reward a step"), phrase("Robot"), phrase("Twin"), ""), "")
        self._session = session
        self.most_rows = _MOST_ROWS
        self.has_drift = False
        self.missing = NOTHING
        """What the terms that cannot be measured need. A row has no room for it."""
        self.setToolTip(
            tooltip(phrase("What each reward term paid a step, in the last episodes that the twin ran too"))
        )
        shrink_font(self)
        self.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setFixedHeight(_ROW_HEIGHT + 4)

    @property
    def traces(self) -> dict[Trace, Phrase]:
        """Of the chosen term, if there is one."""
        if not isinstance(term := self.chosen, str):
            return {}
        return {
            Trace(reward_column(term, "twin"), "twin"): phrase("twin %1", term_name(term)),
            Trace(reward_column(term, "robot")): term_name(term),
        }

    def fit(self, height: int) -> None:
        """Into so many pixels, with its heading."""
        self.most_rows = min(max(height // _ROW_HEIGHT - 2, 0), _MOST_ROWS)

    def choose(self, term: str) -> None:
        self.refresh()
        for index, (name, _, _) in enumerate(self.rows):
            if name == term:
                self.selectRow(index)

    def refresh(self) -> None:
        terms = term_rows(self._session.store.frames.columns, self._session.value)
        self.show_rows([_row(each) for each in sorted(terms, key=lambda each: each.verdict != Verdict.ALARM)])
        self.has_drift = any(each.verdict == Verdict.ALARM for each in terms)
        needs = joined(dict.fromkeys(each.needs for each in terms if each.needs))
        self.missing = phrase("Rewards need %1", needs) if needs else NOTHING
        rows = min(len(terms), self.most_rows)
        self.setFixedHeight(self.horizontalHeader().height() + rows * _ROW_HEIGHT + 2 * self.frameWidth())


def _row(term: TermRow) -> Row:
    standing = _STANDINGS.get(term.verdict, _STANDINGS[Verdict.NOT_MEASURABLE])
    colours = {Verdict.ALARM: theme.now.warning, Verdict.NOT_MEASURABLE: theme.now.dim}
    cells = term_name(term.name), term_value(term.robot), term_value(term.twin), standing
    return term.name, cells, colours.get(term.verdict, theme.now.text)
