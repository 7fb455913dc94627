"""The last stage of a release: the line's other cells, one after another, each under its own gate check and probation.

Robots cannot reach each other, so a console does the sending. It keeps nothing: it tells each step to the cell on which
the release began, and whoever takes it up again goes on from that cell's record.
"""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from twindeck.comms.address import LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.events import Code, worded
from twindeck.comms.messages import Reply, Status
from twindeck.comms.phrases import NOTHING, Phrase, joined, phrase, verbatim
from twindeck.comms.requests import Describe, Ping, ReportLine
from twindeck.comms.staged_release import HALTING, MOST_LINE_CELLS, LineCell, LineState, StagedRelease
from twindeck.twin.errors import InputError
from twindeck.twin.gate.deployment import CONNECT_SECONDS, send
from twindeck.twin.gate.progress import Progress, ignore_progress
from twindeck.twin.gate.staged_release import POLL_SECONDS, RESTART_SECONDS, present_release, staged_in

_LONGEST_DETAIL = 240


class _Halt(Exception):
    """The first cell has refused a report, or has been told why the line halts."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def across_line(
    first: Commander, others: Mapping[str, Commander], reason: str, progress: Progress = ignore_progress
) -> Reply:
    """The first cell's last answer, whose status has the outcome."""
    if len(others) > MOST_LINE_CELLS:
        raise InputError(f"a line has at most {MOST_LINE_CELLS} other cells")
    reply = present_release(first)
    if (release := staged_in(reply)) is None:
        return replace(reply, refusal="no staged release has run on this cell")
    try:
        return _LineRelease(first, others, release, reason).run(progress)
    except _Halt as halt:
        return halt.reply


def standing_on(status: Status, release: StagedRelease) -> tuple[LineState, Phrase]:
    """Of a cell that has been sent the version."""
    name, outcome = release.version, status.events.release
    if name in (status.loading, status.pending):
        return "probation", phrase("it takes over when the episode ends")
    active = status.policy == name and release.hash in ("", status.policy_hash)
    if not active or (outcome is not None and outcome.code is Code.NO_VERSION_LEFT):
        if outcome is not None and outcome.code is Code.DEPLOY_FAILED:
            return "refused", outcome.phrase
        failure = status.failed_probation.get(name)
        return "rolled back", failure.phrase if failure else phrase("it now runs %1", status.policy)
    if not status.probation:
        return "passed", NOTHING
    held = phrase("the policy is not driving") if status.mode != "policy" else NOTHING
    slowed = phrase("slowed episodes do not count") if status.speed < 1 and not status.speed_setting else NOTHING
    return "probation", joined((worded(status.probation, status.events.probation), held, slowed))


class _LineRelease:
    def __init__(self, first: Commander, others: Mapping[str, Commander], release: StagedRelease, reason: str) -> None:
        self._first, self._others = first, others
        self._release, self._reason = release, reason
        begun = {each.address: each for each in release.line} if release.stage == "line" else {}
        self._cells = {address: begun.get(address, LineCell(address)) for address in others}
        self._heard = dict.fromkeys(others, time.monotonic())
        self._reported = 0.0

    def run(self, progress: Progress) -> Reply:
        reply = self._report()
        for done, address in enumerate(self._cells):
            progress(done / len(self._cells))
            if self._cells[address].state == "waiting":
                self._send_to(address)
            while True:
                reply = self._look_at_all()
                if self._cells[address].state == "passed":
                    break
                time.sleep(POLL_SECONDS)
        return reply

    def _send_to(self, address: str) -> None:
        commander, release = self._others[address], self._release
        try:
            description = commander.ask(Describe(), CONNECT_SECONDS).description
            status = commander.ask(Ping()).status
            self._cells[address] = LineCell(address, description.name if description else "")
            failure = status.failed_probation.get(release.version) if status else None
            if failure is not None and not self._reason.strip():
                self._note(address, "refused", Code.PROBATION_FAILED(release.version, failure).phrase)
            else:
                reply, _ = send(commander, release.hash or release.version, self._reason, self._keep_reporting)
                state: LineState = "refused" if reply.refusal else "probation"
                self._note(address, state, worded(reply.refusal, reply.refusal_event))
        except LinkError as error:
            self._note(address, "unreachable", verbatim(str(error)))
        self._heard[address] = time.monotonic()
        self._report()

    def _look_at_all(self) -> Reply:
        """Those that have passed too, since a rollback on any of them halts the line."""
        for address, cell in self._cells.items():
            if cell.state not in ("probation", "passed"):
                continue
            try:
                status = self._others[address].ask(Ping()).status
            except LinkError as error:
                if time.monotonic() - self._heard[address] > RESTART_SECONDS:
                    self._note(address, "unreachable", verbatim(str(error)))
                continue
            self._heard[address] = time.monotonic()
            if status is not None:
                self._note(address, *standing_on(status, self._release))
        return self._report()

    def _note(self, address: str, state: LineState, detail: Phrase) -> None:
        if len(text := str(detail)) > _LONGEST_DETAIL:
            detail = verbatim(f"{text[:_LONGEST_DETAIL]}…")
        self._cells[address] = replace(self._cells[address], state=state, detail=detail)

    def _keep_reporting(self, share: float) -> None:
        if time.monotonic() - self._reported > 2 * POLL_SECONDS:
            self._report()

    def _report(self) -> Reply:
        """Nothing more is sent until the first cell has answered, and still runs the version."""
        cells = tuple(self._cells.values())
        deadline = time.monotonic() + RESTART_SECONDS
        while True:
            try:
                reply = self._first.ask(ReportLine(self._release.version, cells))
            except LinkError:
                if time.monotonic() > deadline:
                    raise
            else:
                late = reply.refusal_event is not None and reply.refusal_event.code is Code.EXPIRED_S
                if not late or time.monotonic() > deadline:
                    break
        self._reported = time.monotonic()
        if reply.refusal or any(each.state in HALTING for each in cells):
            raise _Halt(reply)
        return reply
