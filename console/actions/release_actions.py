"""The steps of a staged release that need a person, as the window asks for them."""

from PySide6.QtWidgets import QWidget

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import FULL_STOPS, LINES, NOTHING, Phrase, joined, phrase, sentence
from twindeck.comms.release_texts import percent, shadow_text
from twindeck.comms.staged_release import StagedRelease
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.dialogs.questions import Confirmation, ask_text
from twindeck.console.model.policy_standing import failed_probation
from twindeck.console.model.session import Session
from twindeck.twin.gate.deployment import lacks_pass

_LONGEST_ADDRESSES = 8000


class ReleaseActions:
    def __init__(self, window: QWidget, session: Session, jobs: JobsBar) -> None:
        self._window, self._session, self._jobs = window, session, jobs

    def start(self, policy: PolicyInfo) -> None:
        """One that has not passed, or has failed its probation on this robot, needs a reason."""
        description, status = self._session.description, self._session.status
        if description is None or status is None:
            return

        def send(reason: str) -> None:
            done = phrase("%1 runs in shadow, and does not drive.", policy.name)
            self._run(phrase("Sending %1", policy.name), "start", policy.hash or policy.name, done, reason)

        why = NOTHING if policy.name == status.previous else lacks_pass(policy, status, description)
        objections = joined((failed_probation(status, policy.name), why), FULL_STOPS)
        if objections:
            label = phrase("%1. Why release it? This is recorded.", objections)
            ask_text(self._window, phrase("Release in stages"), label, send)
        else:
            send("")

    def drive(self, release: StagedRelease) -> None:
        name = release.version
        course = phrase("From the next episode it drives at full speed, on probation.")
        if release.speed < 1:
            course = phrase(
                "From the next episode it drives at %1% speed. If it does well, the robot speeds up by itself.",
                percent(release.speed),
            )
        found = sentence(phrase("the shadow of %1: %2", name, shadow_text(release)))
        fallback = phrase("If it fails, the robot goes back to %1.", release.incumbent)

        def send() -> None:
            self._run(phrase("Letting %1 drive", name), "drive", name, phrase("%1 may drive.", name))

        words = joined((found, course, fallback), LINES)
        answers = {phrase("Let %1 drive", name): send}
        Confirmation(self._window, phrase("Let it drive"), words, answers, phrase("Keep it in shadow")).show()

    def across_line(self, release: StagedRelease) -> None:
        session = self._session

        def start(text: str) -> None:
            session.line.start(session.address, text.replace(",", " ").split(), session.person)

        label = phrase(
            "The addresses of the other cells, in their order. %1 drives on each in turn, on probation.",
            release.version,
        )
        dialog = ask_text(self._window, phrase("Across the line"), label, start, _LONGEST_ADDRESSES)
        dialog.setTextValue(" ".join([each.address for each in release.line] or session.line.others))

    def _run(self, title: Phrase, step: str, version: str, done: Phrase, reason: str = "") -> None:
        options = ["--tied", f"--override={reason}", f"--as={self._session.person}"]
        self._jobs.start(title, ["release", step, *options, "--", self._session.address, version], success=done)
