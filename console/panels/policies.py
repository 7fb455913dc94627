"""Every policy version with its lineage, gate result and record, and the way from one to the robot."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.requests import Deploy, RollBack
from twindeck.console import theme
from twindeck.console.actions.job_actions import JobActions
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, button, line
from twindeck.twin.gate.result_files import damaged_results, gate_text
from twindeck.twin.policy.registry import damaged_bundles, line_record, registered
from twindeck.twin.world.scenario_files import damaged_scenario_files

_EVERY_SECONDS = 2.0


class PoliciesPanel(QWidget):
    def __init__(self, session: Session, job_actions: JobActions) -> None:
        super().__init__()
        self._session, self._job_actions, self._listed = session, job_actions, object()
        self._known: dict[object, PolicyInfo] = {}
        self.table = Table(
            ("Version", "State", "Here", "On the line", "Gate", "From", "Hash", "Note"), "This robot names no policies"
        )
        self.gate = button("Gate", "Try the selected version against the active one, in the twin", self._gate)
        self.deploy = button(
            "Deploy", "Switch to the selected version when this episode ends. Engineers only.", self._deploy
        )
        self.roll_back = button("Roll back", "Return to the selected earlier version at once", self._roll_back)
        self.more = button("More", "Gate results, training, and policies of your own", lambda: None)
        self.more.setMenu(menu := QMenu(self.more))
        self._on_chosen = [
            menu.addAction(
                tr("Show its gate result"), lambda: self._with_chosen(lambda each: job_actions.show_gate(each.hash))
            ),
            menu.addAction(tr("Gate it on PyBullet too"), partial(self._gate, "--pybullet")),
            menu.addAction(
                tr("Train a new version from it"), lambda: self._with_chosen(lambda each: job_actions.train(each.hash))
            ),
        ]
        menu.addSeparator()
        menu.addAction(tr("Add an ONNX file or a bundle…"), job_actions.add_policy)
        menu.addAction(tr("Export episodes as a LeRobot dataset…"), job_actions.export_dataset)
        self.criteria = Text(size=12, colour=theme.now.dim)
        self.for_engineers = [QWidget(), self.more]
        self.for_engineers[0].setLayout(line(self.gate, self.deploy))
        controls = line(self.criteria, self.for_engineers[0], self.roll_back, self.more)
        self.setLayout(line(self.table, controls, vertical=True, margin=6, spacing=3))

    def refresh(self) -> None:
        session, status, operator, store = (
            self._session,
            self._session.status,
            self._session.operator,
            self._session.store,
        )
        latest = store.episode_before(session.playback.time)
        state = time.monotonic() // _EVERY_SECONDS, store.layout, latest, self._states(), self._job_actions.done
        if state != self._listed:
            self._listed = state
            self._list()
        chosen = self._known.get(self.table.chosen)
        other = status is not None and chosen is not None and chosen.name not in (status.policy, status.pending)
        earlier = status is not None and chosen is not None and chosen.name == status.previous
        self.gate.setEnabled(other and bool(chosen and chosen.hash and status and status.policy_hash))
        self.deploy.setEnabled(other and operator is not None and operator.may(Deploy("")))
        self.roll_back.setEnabled(earlier and operator is not None and operator.may(RollBack()))
        for each in (self.deploy, self.roll_back):
            each.setVisible(operator is not None)
        for action in self._on_chosen:
            action.setEnabled(chosen is not None)
        shares = [
            f"{tr(name.replace('_', ' '))} {' / '.join('–' if share is None else f'{share:.0%}' for share in pair)}"
            for name, pair in (latest.criteria.items() if latest else ())
        ]
        self.criteria.show_text(
            f"{latest.episode.policy}, robot / twin:  {' · '.join(shares)}" if latest and shares else ""
        )

    def _states(self) -> dict[str, str]:
        if (status := self._session.status) is None:
            return {}
        active = "● on probation" if status.probation else "● active"
        return {status.previous: "previous", status.loading: "loading", status.pending: "next", status.policy: active}

    def _list(self) -> None:
        session, layout, states = self._session, self._session.store.layout, self._states()
        own = {each.hash or each.name: each for each in (layout.description.policies if layout else ())}
        fitting = [each for each in registered() if own and layout and each.manifest.joints in ((), layout.joints)]
        every = own | {each.hash: PolicyInfo(each.name, each.hash, each.manifest.note) for each in fitting}
        parents = {each.hash: every[parent].name for each in fitting if (parent := each.manifest.parent) in every}
        rows: list[Row] = []
        for digest, policy in every.items():
            episodes = (
                each.episode for each in session.store.episodes if digest in own and each.time <= session.playback.time
            )
            outcomes = [each.success for each in episodes if each.policy == policy.name and each.counts]
            records = (
                f"{good} of {count}" if count else "–"
                for good, count in ((sum(outcomes), len(outcomes)), line_record(digest))
            )
            state = states.get(policy.name, "") if digest in own else ""
            cells = (
                policy.name,
                state,
                *records,
                gate_text(digest) or "–",
                parents.get(digest, ""),
                policy.hash[:10] or "unverified",
                policy.note,
            )
            rows.append((digest, cells, theme.now.text if state.startswith("●") else theme.now.dim))
        self._known = dict(every.items())
        self.table.show_rows([*_damaged_rows(), *rows])

    def _with_chosen(self, action: Callable[[PolicyInfo], object]) -> None:
        if (chosen := self._known.get(self.table.chosen)) is not None:
            action(chosen)

    def _gate(self, *options: str) -> None:
        if (status := self._session.status) is not None:
            self._with_chosen(lambda each: self._job_actions.gate(each, status.policy_hash, *options))

    def _deploy(self) -> None:
        self._with_chosen(self._job_actions.deploy)

    def _roll_back(self) -> None:
        if (operator := self._session.operator) is not None:
            self._with_chosen(lambda each: operator.request(RollBack(each.name)))


def _damaged_rows() -> list[Row]:
    """They come first, so that a short table shows them."""
    files = [(each.path, each.name or "–", "Add a good copy to mend it") for each in damaged_bundles()]
    files += [(each.path, "Gate result", "No earlier pass counts") for each in damaged_results()]
    files += [(path, "Scenario", "Nothing can pass until it is mended") for path in damaged_scenario_files()]
    return [
        (path, (name, "▲ damaged", "", "", "", "", "", f"{advice}: “{path}”"), theme.now.warning)
        for path, name, advice in files
    ]
