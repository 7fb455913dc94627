"""Every policy version with its lineage, gate result and record, and the way from one to the robot."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QMenu, QWidget

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import DOTS, Phrase, joined, phrase
from twindeck.comms.requests import Deploy, RollBack
from twindeck.comms.staged_release import ON_TRIAL, SHADOWING
from twindeck.console import theme
from twindeck.console.actions.job_actions import JobActions
from twindeck.console.actions.release_actions import ReleaseActions
from twindeck.console.actions.robot_requests import roll_back
from twindeck.console.language import tr
from twindeck.console.model.policy_standing import failed_probation
from twindeck.console.model.rereading import Rereading
from twindeck.console.model.session import Session
from twindeck.console.model.stored_policies import StoredPolicies
from twindeck.console.panels.release import ReleaseBar
from twindeck.console.widgets import Row, Table, Text, button, hbox, vbox
from twindeck.twin.history.wording import criterion_name

_LIST_HEIGHT = 190


class PoliciesPanel(QWidget):
    wants_height = Signal(int)
    """In pixels, while it shows a staged release. Otherwise 0."""

    def __init__(self, session: Session, job_actions: JobActions, release_actions: ReleaseActions) -> None:
        super().__init__()
        self._session = session
        self._job_actions = job_actions
        self._listed = object()
        self._stored = Rereading[StoredPolicies]()
        self._wanted_height = 0
        self._known: dict[object, PolicyInfo] = {}
        self.table = Table(
            (
                phrase("Version"),
                phrase("State"),
                phrase("Here"),
                phrase("On the line"),
                phrase("Gate"),
                phrase("From"),
                phrase("Hash"),
                phrase("Note"),
            ),
            phrase("This robot names no policies"),
            lines=3,
        )
        self.gate = button(
            phrase("Gate"), phrase("Try the selected version against the active one, in the twin"), self._gate
        )
        self.release = button(
            phrase("Release in stages"),
            phrase("Run the selected version in shadow first. It drives only when you say so. Engineers only."),
            partial(self._with_chosen, release_actions.start),
        )
        self.release.setStyleSheet("font-weight: bold")
        self.stages = ReleaseBar(session, release_actions)
        self.deploy = button(
            phrase("Deploy at once"),
            phrase("Switch to the selected version when this episode ends. Engineers only."),
            self._deploy,
        )
        self.roll_back = button(
            phrase("Roll back"), phrase("Return to the selected earlier version at once"), self._roll_back
        )
        self.more = button(phrase("More"), phrase("Gate results, training, and policies of your own"))
        menu = QMenu(self.more)
        self.more.setMenu(menu)
        self._on_chosen = [
            menu.addAction(
                tr(phrase("Show its gate result")),
                lambda: self._with_chosen(lambda each: job_actions.show_gate(each.hash)),
            ),
            menu.addAction(tr(phrase("Gate it on PyBullet too")), partial(self._gate, "--pybullet")),
            menu.addAction(
                tr(phrase("Train a new version from it")),
                lambda: self._with_chosen(lambda each: job_actions.train(each.hash)),
            ),
        ]
        self.reinforce = menu.addAction(
            tr(phrase("Improve it by reinforcement learning…")),
            lambda: job_actions.reinforce(self._known.get(self.table.chosen)),
        )
        self.adapt = menu.addAction(
            tr(phrase("Adapt it to the last two minutes of pictures")), lambda: self._with_chosen(job_actions.adapt)
        )
        menu.addSeparator()
        menu.addAction(tr(phrase("Add an ONNX file or a bundle…")), job_actions.add_policy)
        menu.addAction(tr(phrase("Export episodes as a LeRobot dataset…")), job_actions.export_dataset)
        self.criteria = Text(size=12, colour=theme.now.dim, lines=2)
        self.for_engineers = [QWidget(), self.more, self.stages.for_engineers]
        self.for_engineers[0].setLayout(hbox(self.gate, self.release, self.deploy))
        controls = hbox(None, self.for_engineers[0], self.roll_back, self.more)
        self.setLayout(vbox(self.stages, self.table, self.criteria, controls, margin=6, spacing=3))

    def refresh(self) -> None:
        session = self._session
        status = self._session.status
        operator = self._session.operator
        store = self._session.store
        latest = store.episode_before(self._moment)
        own = [each.hash or each.name for each in (session.description.policies if session.description else ())]
        self._stored.poll(partial(StoredPolicies.read, own), (own, self._job_actions.done))
        state = self._stored.content, session.description, store.layout, latest, self._states()
        if state != self._listed:
            self._listed = state
            self._list(self._stored.content or StoredPolicies([], {}, {}, []))
        chosen = self._known.get(self.table.chosen)
        other = status is not None and chosen is not None and chosen.name not in (status.policy, status.pending)
        earlier = status is not None and chosen is not None and chosen.name == status.previous
        self.gate.setEnabled(other and bool(chosen and chosen.hash and status and status.policy_hash))
        self.deploy.setEnabled(other and operator is not None and operator.may(Deploy("")))
        staged = status.staged if status else None
        busy = staged is not None and staged.stage in ON_TRIAL
        shadowed = (
            staged is not None and staged.stage in SHADOWING and chosen is not None and chosen.name == staged.version
        )
        self.release.setEnabled(self.deploy.isEnabled() and not (busy or shadowed))
        self.stages.refresh()
        self._want_height(_LIST_HEIGHT + self.stages.sizeHint().height() if self.stages.isVisible() else 0)
        self.roll_back.setEnabled(earlier and operator is not None and operator.may(RollBack()))
        for each in (self.release, self.deploy, self.roll_back):
            each.setVisible(operator is not None)
        for action in self._on_chosen:
            action.setEnabled(chosen is not None)
        self.adapt.setEnabled(chosen is not None and bool(store.cell and store.cell.cameras))
        shares = [
            f"{tr(criterion_name(name))} {' / '.join('–' if share is None else f'{share:.0%}' for share in pair)}"
            for name, pair in (latest.criteria.items() if latest else ())
        ]
        self.criteria.show_text(
            phrase("%1, robot / twin:  %2", latest.episode.policy, joined(shares, DOTS)) if latest and shares else ""
        )

    def hideEvent(self, event: QHideEvent) -> None:
        self._want_height(0)

    def _want_height(self, height: int) -> None:
        """Once for each change, so that the user may make the panel small again."""
        if height != self._wanted_height:
            self._wanted_height = height
            self.wants_height.emit(height)

    @property
    def _moment(self) -> float:
        """The buttons act on the robot as it is now, so a live list does not look back."""
        return self._session.store.end if self._session.live else self._session.playback.time

    def _states(self) -> dict[str, Phrase]:
        status = self._session.status
        if status is None:
            return {}
        active = phrase("● on probation") if status.probation else phrase("● active")
        states = dict.fromkeys(status.failed_probation, phrase("▲ failed probation"))
        states[status.previous] = phrase("previous")
        if (staged := status.staged) is not None:
            if staged.stage in SHADOWING:
                states[staged.version] = phrase("○ in shadow")
            elif staged.stage == "failed" and staged.ended_in in SHADOWING:
                states[staged.version] = phrase("▲ failed in shadow")
            elif staged.stage == "slow":
                active = phrase("● slowed")
        return states | {
            status.loading: phrase("loading"),
            status.pending: phrase("next"),
            status.policy: active,
        }

    def _list(self, stored: StoredPolicies) -> None:
        session = self._session
        layout = self._session.store.layout
        description = self._session.description
        states = self._states()
        own = {each.hash or each.name: each for each in (description.policies if description else ())}
        fitting = [each for each in stored.versions if own and layout and each.manifest.joints in ((), layout.joints)]
        every = own | {each.hash: PolicyInfo(each.name, each.hash, each.manifest.note) for each in fitting}
        parents = {each.hash: every[each.manifest.parent].name for each in fitting if each.manifest.parent in every}
        active = session.status.policy if session.status else None
        moment = self._moment
        episodes = (each.episode for each in session.store.episodes if each.time <= moment)
        outcomes = Counter((each.policy, bool(each.success)) for each in episodes if each.counts)
        rows: list[Row] = []
        for digest, policy in every.items():
            successes = outcomes[policy.name, True]
            here = (successes, successes + outcomes[policy.name, False]) if digest in own else (0, 0)
            records = (
                phrase("%1 of %2", good, count) if count else "–"
                for good, count in (here, stored.line_records.get(digest, (0, 0)))
            )
            state = states.get(policy.name, "") if digest in own else ""
            failure = failed_probation(session.status if digest in own else None, policy.name)
            cells = (
                policy.name,
                state,
                *records,
                stored.gates.get(digest, "–"),
                parents.get(digest, ""),
                policy.hash[:10] or phrase("unverified"),
                joined((failure, policy.note), DOTS),
            )
            colour = theme.now.text if digest in own and policy.name == active else theme.now.dim
            rows.append((digest, cells, theme.now.warning if failure else colour))
        self._known = dict(every.items())
        self.table.show_rows([*_damaged_rows(stored), *rows])

    def _with_chosen(self, action: Callable[[PolicyInfo], object]) -> None:
        chosen = self._known.get(self.table.chosen)
        if chosen is not None:
            action(chosen)

    def _gate(self, *options: str) -> None:
        status = self._session.status
        if status is not None:
            self._with_chosen(lambda each: self._job_actions.gate(each, status.policy_hash, *options))

    def _deploy(self) -> None:
        self._with_chosen(self._job_actions.deploy)

    def _roll_back(self) -> None:
        self._with_chosen(lambda each: roll_back(self, self._session, each.name))


def _damaged_rows(stored: StoredPolicies) -> list[Row]:
    """They come first, so that a short table shows them."""
    return [
        (
            path,
            (name, phrase("▲ damaged"), "", "", "", "", "", phrase("%1: %2", advice, f"“{path}”")),
            theme.now.warning,
        )
        for path, name, advice in stored.damaged
    ]
