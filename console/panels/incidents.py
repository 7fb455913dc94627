"""The incidents on this computer and in this log: filter, open, correct and export them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QSizePolicy, QWidget

from twindeck.comms.phrases import LINES, NOTHING, WIDE_SPACES, Phrase, Words, capitalised, joined, phrase
from twindeck.console import theme
from twindeck.console.actions.job_actions import JobActions
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.dialogs.questions import announcing, ask_text, choose_output, too_long
from twindeck.console.language import tr
from twindeck.console.model.notices import NOTHING_YET
from twindeck.console.model.plain_words import plain_alarm
from twindeck.console.model.rereading import Rereading
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, button, hbox, paragraph, vbox
from twindeck.twin.alarms.causes import cause_name
from twindeck.twin.history.updates import Incident, Review, Trigger
from twindeck.twin.incidents.catalogue import CAUSES, Catalogue, cause_text, ranked, what_happened, when
from twindeck.twin.incidents.incident_detector import MARKED, diagnosed, new_incident

_SHOWN = 200


class IncidentsPanel(QWidget):
    def __init__(
        self, session: Session, jobs: JobsBar, job_actions: JobActions, open_log: Callable[..., object]
    ) -> None:
        super().__init__()
        self._session = session
        self._jobs = jobs
        self._open_log = open_log
        self._catalogue = Catalogue()
        self._job_actions = job_actions
        self._incidents: dict[object, Incident] = {}
        self._stored = Rereading[tuple[list[Incident], list[Phrase]]]()
        self._changes = 0
        self._filters = "", ""
        self.plain = False
        """Whether it is in an operator's words."""
        self._announced: set[str] = set()
        self.cause = QComboBox()
        self.policy = QComboBox()
        for box, name, everything in (
            (self.cause, phrase("Cause filter"), phrase("Any cause")),
            (self.policy, phrase("Policy filter"), phrase("Any policy")),
        ):
            box.setAccessibleName(tr(name))
            box.setFixedWidth(120)
            box.addItem(tr(everything), "")
        self.ranking = Text(size=12, colour=theme.now.dim, lines=2)
        self.table = Table(
            (phrase("Time"), phrase("Cell"), phrase("Policy"), phrase("Cause"), phrase("What happened")),
            phrase("Loading…"),
            lines=3,
        )
        self.table.doubleClicked.connect(self._open)
        self.open = button(phrase("Open"), phrase("Replay the 30 s before it and the 10 s after"), self._open)
        self.review = button(phrase("Review…"), phrase("Correct its cause, or add a note"), self._review)
        self.export = button(
            phrase("Export…"), phrase("Write it as one MCAP file, which opens on any computer"), self._export
        )
        self.reproduce = button(
            phrase("Reproduce"), phrase("Try it again in the twin, with its cause"), self._reproduce
        )
        self.controls = hbox(self.cause, self.policy, self.ranking, self.open, self.review, self.reproduce, self.export)
        self.damage = Text(size=12, colour=theme.now.warning, lines=2)
        self.what_ifs = paragraph("")
        self.add = button(phrase("Add to scenarios"), phrase("Every gate will include this case"), self._add)
        self._tried = QWidget()
        self._tried.setLayout(hbox(self.what_ifs, self.add))
        self.what_ifs.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setLayout(vbox(self.controls, self.table, self._tried, self.damage, margin=6, spacing=3))

    @property
    def chosen(self) -> Incident | None:
        """The selected one, or else the first."""
        return self._incidents.get(self.table.chosen) or (
            self._incidents.get(self.table.rows[0][0]) if self.table.rows else None
        )

    def refresh(self) -> None:
        store = self._session.store
        own = list(store.incidents.values())
        read = self._stored.poll(partial(self._read, own), (own, self._changes))
        filters = self.cause.currentData(), self.policy.currentData()
        if self._stored.content is not None and (read or filters != self._filters):
            self._filters = filters
            self._list(*self._stored.content)
        for each in (self.open, self.review, self.reproduce, self.export):
            each.setEnabled(self.chosen is not None)
        tried = self.chosen.what_ifs if self.chosen else ()
        self.what_ifs.setText(tr(joined((phrase("What if: %1", each.result) for each in tried), LINES)))
        self._tried.setVisible(bool(tried))

    def _read(self, own: list[Incident]) -> tuple[list[Incident], list[Phrase]]:
        """On another thread: every incident, and what is wrong with their files."""
        return self._catalogue.incidents(own), list(self._catalogue.problems.values())

    def _list(self, every: list[Incident], damage: list[Phrase]) -> None:
        cause, policy = self._filters
        if not self._session.live:
            own = self._session.store.incidents
            every = sorted(every, key=lambda each: each.id not in own)
        _add_choices(self.cause, {each.verdict: cause_name(each.verdict) for each in every})
        _add_choices(self.policy, {each.policy: each.policy for each in every})
        every = [each for each in every if policy in ("", each.policy)]
        self.ranking.show_text("  ·  ".join(f"{tr(cause_name(name))} {count}" for name, count in ranked(every)))
        self._incidents = {each.id: each for each in every if cause in ("", each.verdict)}
        self.table.show_empty(phrase("No incidents. F9 saves one."))
        self.table.show_rows([self._row(each) for each in list(self._incidents.values())[:_SHOWN]])
        problems = [each for each in (*damage, self._recording_problem()) if each]
        self.damage.show_text("  ·  ".join(f"▲ {tr(capitalised(text))}" for text in problems))
        self.damage.setVisible(bool(problems))

    def _recording_problem(self) -> Phrase:
        """Of the chosen one. One that is in the log on view need not have a recording of its own."""
        incident = self.chosen
        if incident is None or incident.id in self._session.store.incidents:
            return NOTHING
        return self._catalogue.recording_problem(incident)

    def tell_of_new(self) -> None:
        """The one key needs an answer, whichever tab is open."""
        store = self._session.store
        if not self._session.live or not store.incidents:
            return
        newest = next(reversed(store.incidents.values()))
        marks = {f"{newest.id} {trigger.time}" for trigger in newest.triggers if trigger.kind == "marked"}
        if marks <= self._announced:
            return
        self._announced |= marks
        if store.health.recording_problem:
            self._session.announce(phrase("The incident waits for the disk."))
        else:
            self._session.announce(phrase("Incident saved, with the next ten seconds."))

    def mark(self) -> None:
        """The present moment, or the one at the cursor."""
        session = self._session
        store = self._session.store
        moment = self._session.playback.time
        if not len(store):
            session.announce(NOTHING_YET, "warning")
        elif session.live:
            self._guarded(lambda: session.note("", keep=True))
        else:
            marked = new_incident(store.layout, store.status_at(moment), Trigger.of(moment, "marked", MARKED))
            marked = diagnosed(marked, store.alarms.values())
            store.apply(marked)
            self.kept(marked, lambda: session.announce(phrase("Incident saved.")))

    def kept(self, incident: Incident, then: Callable[[], object]) -> None:
        """Goes on once the incident has a recording of its own on this computer."""
        session = self._session
        found = f"--found={msgspec.json.encode(incident).decode()}"

        def cut(file: Path) -> None:
            command = ["incidents", "save", "--tied", found, *session.source_options.arguments(), "--", str(file)]
            self._jobs.start(phrase("Saving the incident"), command, lambda _: then())

        def go_on() -> None:
            if self._catalogue.recording(incident).exists():
                then()
            else:
                session.with_file(cut, incident.time)

        session.with_incident(incident, go_on)

    def ask_for_note(self) -> None:
        session = self._session
        moment = self._session.playback.time
        if len(session.store):
            ask_text(
                self,
                phrase("Add a note"),
                phrase("Note at %1", session.clock_text(moment)),
                lambda text: self._guarded(lambda: session.note(text, moment)),
            )
        else:
            session.announce(NOTHING_YET, "warning")

    def report(self, moment: float | None = None) -> None:
        """Of the shift that the moment belongs to, or else of the present one."""
        session = self._session

        def write(path: Path, file: Path) -> None:
            command = [
                "report",
                "--tied",
                "--overwrite",
                *session.source_options.arguments(),
                "--",
                str(file),
                str(path),
            ]
            self._jobs.start(phrase("Writing the report"), command, success=phrase("Wrote %1", path))

        choose_output(
            self,
            phrase("Shift report"),
            "shift.html",
            lambda path: session.with_file(partial(write, path), moment, whole=True),
        )

    def _row(self, incident: Incident) -> Row:
        if self.plain and incident.diagnosis is not None:
            incident = replace(incident, diagnosis=plain_alarm(incident.diagnosis))
        review = incident.review
        what = joined(
            (what_happened(incident), review.note and f"“{review.note}”", review.note and review.who), WIDE_SPACES
        )
        colour = theme.now.text if incident.id in self._session.store.incidents else theme.now.dim
        return incident.id, (when(incident), incident.cell, incident.policy, cause_text(incident), what), colour

    def _open(self) -> None:
        incident = self.chosen
        if incident is None:
            return
        if incident.id in self._session.store.incidents:
            self._session.go_to(incident.time)
        else:
            self._open_log(self._catalogue.recording(incident), at=incident)

    def _review(self) -> None:
        incident = self.chosen
        if incident is not None:
            ReviewDialog(
                self, incident, lambda review: self._guarded(lambda: self._session.review(incident, review))
            ).show()

    def _reproduce(self) -> None:
        incident = self.chosen
        if incident is not None:
            self.kept(incident, lambda: self._job_actions.reproduce(self._catalogue.recording(incident), incident))

    def _add(self) -> None:
        incident = self.chosen
        if incident is not None:
            self.kept(incident, lambda: self._job_actions.add_case(self._catalogue.recording(incident)))

    def _export(self) -> None:
        incident = self.chosen
        if incident is None:
            return

        def write(path: Path) -> None:
            command = ["incidents", "export", "--tied", "--overwrite", "--", incident.id, str(path)]
            self.kept(
                incident,
                lambda: self._jobs.start(phrase("Exporting the incident"), command, success=phrase("Wrote %1", path)),
            )

        choose_output(self, phrase("Export the incident"), f"incident-{incident.id[:8]}.mcap", write)

    def _guarded(self, action: Callable[[], object]) -> None:
        with announcing(self._session, phrase("It was not saved")):
            action()
        self._changes += 1


class ReviewDialog(QDialog):
    def __init__(self, parent: QWidget, incident: Incident, save: Callable[[Review], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Review the incident")))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.cause = QComboBox()
        self.note = QLineEdit(incident.review.note)
        self.cause.addItem(tr(phrase("Automatic: %1", cause_name(incident.cause))), "")
        for cause in CAUSES:
            self.cause.addItem(tr(cause_name(cause)), cause)
        self.cause.setCurrentIndex(max(self.cause.findData(incident.review.cause), 0))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: save(Review(self.cause.currentData(), self.note.text().strip())))
        self.problem = Text(size=12, colour=theme.now.warning)
        self._save = buttons.button(QDialogButtonBox.StandardButton.Save)
        self.note.textChanged.connect(self._check)
        form = QFormLayout(self)
        form.addRow(Text(f"{when(incident)}  {tr(what_happened(incident))}", width=520))
        form.addRow(tr(phrase("&Cause")), self.cause)
        form.addRow(tr(phrase("&Note")), self.note)
        form.addRow("", self.problem)
        form.addRow(buttons)
        self.note.setFocus()

    def _check(self, note: str) -> None:
        problem = too_long(note)
        self.problem.show_text(problem)
        self._save.setEnabled(not problem)


def _add_choices(box: QComboBox, titles: Mapping[str, Words]) -> None:
    for value in sorted(titles):
        if value and box.findData(value) < 0:
            box.addItem(tr(titles[value]), value)
