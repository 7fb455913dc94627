"""The robot's policy versions, and how often each success criterion is met."""

from PySide6.QtWidgets import QWidget

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.requests import Deploy, RollBack
from twindeck.console import theme
from twindeck.console.widgets import Row, Table, Text, button, line
from twindeck.twin.monitor.desk import Desk


class PoliciesPanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.table = Table(("Version", "State", "Successes", "Hash", "Note"), "This robot names no policies")
        self.deploy = button(
            "Deploy", "Switch to the selected version when this episode ends. Engineers only.", self._deploy
        )
        self.roll_back = button("Roll back", "Return to the selected earlier version at once", self._roll_back)
        self.criteria = Text(size=12, colour=theme.DIM)
        buttons = line(self.deploy, self.roll_back, None, vertical=True)
        self.setLayout(line(line(self.table, buttons), self.criteria, vertical=True, margin=6, spacing=3))

    def refresh(self) -> None:
        desk, status, operator, layout = self._desk, self._desk.status, self._desk.operator, self._desk.store.layout
        self.table.show_rows([self._row(policy) for policy in (layout.description.policies if layout else ())])
        other = status is not None and self.table.chosen not in (None, status.policy, status.pending)
        earlier = status is not None and self.table.chosen == status.previous
        self.deploy.setEnabled(other and operator is not None and operator.may(Deploy("")))
        self.roll_back.setEnabled(earlier and operator is not None and operator.may(RollBack()))
        for each in (self.deploy, self.roll_back):
            each.setVisible(operator is not None)
        latest = desk.store.episode_before(desk.playback.time)
        shares = [
            f"{name.replace('_', ' ')} {' / '.join('–' if share is None else f'{share:.0%}' for share in pair)}"
            for name, pair in (latest.criteria.items() if latest else ())
        ]
        self.criteria.show_text(
            f"{latest.episode.policy}, robot / twin:  {'  ·  '.join(shares)}" if latest and shares else ""
        )

    def _row(self, policy: PolicyInfo) -> Row:
        desk, status = self._desk, self._desk.status
        states = {status.previous: "previous", status.pending: "next", status.policy: "● active"} if status else {}
        episodes = (each.episode for each in desk.store.episodes if each.time <= desk.playback.time)
        outcomes = [each.success for each in episodes if each.policy == policy.name and each.counts]
        record = f"{sum(outcomes)} of {len(outcomes)}" if outcomes else "–"
        cells = policy.name, states.get(policy.name, ""), record, policy.hash[:10], policy.note
        return policy.name, cells, theme.TEXT if status and policy.name == status.policy else theme.DIM

    def _deploy(self) -> None:
        if self._desk.operator is not None:
            self._desk.operator.request(Deploy(str(self.table.chosen)))

    def _roll_back(self) -> None:
        if self._desk.operator is not None:
            self._desk.operator.request(RollBack(str(self.table.chosen)))
