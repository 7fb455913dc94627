"""The robot's record of who did what, newest first."""

from itertools import chain

from PySide6.QtWidgets import QWidget

from twindeck.comms.messages import AuditEntry, AuditPhrases
from twindeck.comms.phrases import NOTHING, Phrase, Words, phrase, said
from twindeck.console import theme
from twindeck.console.model.session import Session
from twindeck.console.widgets import Table, Text, vbox
from twindeck.twin.agent.audit import breaks, forgeries
from twindeck.twin.history.shift_records import Handover
from twindeck.twin.history.store import Store

_SHOWN = 150


class AuditLogPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._seen: object = None
        self._shown: object = None
        self.table = Table(
            (phrase("Time"), phrase("Who"), phrase("What"), phrase("Policy"), phrase("Why")),
            phrase("The robot has sent no record"),
            lines=3,
        )
        self.table.doubleClicked.connect(lambda index: self._go_to(index.row()))
        self.verdict = Text(size=12, lines=2)
        self.setLayout(vbox(self.table, self.verdict, margin=6, spacing=3))

    def refresh(self) -> None:
        colours = {"refusal": theme.now.warning, "clip": theme.now.dim, "start": theme.now.dim}
        session = self._session
        audit = self._session.store.audit
        seen = session.store, session.store.events, len(session.store) > 0, session.audit_fault
        if seen == self._seen:
            return
        self._seen = seen
        state = len(audit), audit[-1:], len(session.store) > 0, session.audit_fault, _logbook(session.store)
        if state == self._shown:
            return
        self._shown = state
        entries = [each.entry for each in audit[-_SHOWN:]]
        rows = [
            (each.time, _cells(each.entry), colours.get(each.entry.kind, theme.now.text)) for each in audit[-_SHOWN:]
        ]
        rows += [(time, (who, what, "", why), theme.now.twin) for time, who, what, why in state[-1]]
        rows = sorted(rows, key=lambda each: each[0])[::-1]
        self._times = [time for time, *_ in rows]
        self.table.show_rows([((time, cells), (session.clock_text(time), *cells), ink) for time, cells, ink in rows])
        begins = max((index for index, entry in enumerate(entries) if entry.number == 0), default=0)
        key = session.description.audit_key if session.description else ""
        found = chain(breaks(entries[begins:], whole=False), forgeries(entries[begins:], key))
        if fault := session.audit_fault or next(found, NOTHING):
            self.verdict.show_text(
                phrase("▲ The robot's record has been changed or damaged: %1", fault), theme.now.alarm
            )
        elif entries:
            self.verdict.show_text(
                phrase("✓ The robot's record is whole from entry %1 to %2", entries[begins].number, entries[-1].number),
                theme.now.dim,
            )

    def _go_to(self, row: int) -> None:
        self._session.go_to(self._times[row])


def _logbook(store: Store) -> list[tuple[float, str, Phrase, Words]]:
    """When, who, what and why, for what people told the monitor and not the robot."""
    told: list[tuple[float, str, Phrase, Words]] = [
        (each.time, each.who, phrase("▼ Note"), f"“{each.text}”") for each in store.notes if each.text
    ]
    for each in store.people:
        if isinstance(each, Handover):
            told.append((each.time, each.who, phrase("Handed over to %1", each.to), each.note and f"“{each.note}”"))
        else:
            told.append((each.time, each.who, phrase("Signed in"), ""))
    told += [
        (each.acknowledged_at, each.acknowledged_by, phrase("Acknowledged"), each.headline)
        for each in store.alarms.values()
        if each.acknowledged_at is not None and not each.robot_ids
    ]
    return sorted(told, key=lambda each: each[0])[-_SHOWN:]


def _cells(entry: AuditEntry) -> tuple[Words, ...]:
    """Without their phrases, who and why may be a user's own words, and are not looked up."""
    phrases = entry.phrases or AuditPhrases()
    who = said(entry.who, phrases.who) if phrases.who else entry.who
    why = said(entry.why, phrases.why) if phrases.why or entry.kind == "mode" else entry.why
    return who, said(entry.what, phrases.what), entry.policy, why
