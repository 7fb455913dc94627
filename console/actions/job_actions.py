"""The engineer's jobs, as the window starts them: each is a command that runs in the background."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import FULL_STOPS, NOTHING, Phrase, joined, phrase, verbatim
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.actions.training_dialog import TrainingDialog
from twindeck.console.dialogs.questions import announcing, ask_text, choose_file, choose_output
from twindeck.console.dialogs.results import GateDialog, ReproductionDialog
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.jobs import Job
from twindeck.console.model.notices import NOTHING_YET
from twindeck.console.model.policy_standing import failed_probation
from twindeck.console.model.session import Session
from twindeck.twin.gate.deployment import lacks_pass
from twindeck.twin.gate.outcome import Reproduction
from twindeck.twin.gate.result_files import damaged_results, gate_results
from twindeck.twin.history.shift_records import WhatIf
from twindeck.twin.history.updates import Incident
from twindeck.twin.policy.registry import registered
from twindeck.twin.scratch import TemporaryFolder
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.world.scenario_files import add_scenario


class JobActions:
    def __init__(self, window: QWidget, session: Session, jobs: JobsBar, open_log: Callable[[Path], object]) -> None:
        self._window = window
        self._session = session
        self._jobs = jobs
        self._open_log = open_log
        self._scratch: TemporaryFolder | None = None
        self._training: TrainingDialog | None = None
        self.done = 0
        """Goes up with each job that has changed the registry."""

    def reproduce(self, log: Path, incident: Incident | None, *options: str) -> None:
        """What other versions would have done is kept with the ``incident``."""
        source = [*options, str(log.absolute())]

        def show(job: Job) -> None:
            found = msgspec.json.decode(job.answer, type=Reproduction)
            description = self._session.description
            names = {each.name for each in registered()}
            names |= {each.name for each in (description.policies if description else ())}
            dialog = ReproductionDialog(
                self._window, found, sorted(names), partial(self._add, found), partial(self._train, source[-1], found)
            )
            dialog.reinforce.clicked.connect(lambda: self._reinforce(log, found))
            dialog.show_what_ifs(incident.what_ifs if incident else ())
            dialog.what_if.clicked.connect(lambda: self._what_if(source, dialog, incident))
            dialog.show()

        self._run(phrase("Reproducing"), "reproduce", ["--json", *source], show)

    def reproduce_moment(self) -> None:
        session = self._session
        moment = session.playback.time
        if not len(session.store):
            session.announce(NOTHING_YET, "warning")
            return
        around = [each for each in session.store.incidents.values() if each.start <= moment <= each.end]
        incident = min(around, key=lambda each: abs(each.time - moment), default=None)
        session.with_file(lambda file: self.reproduce(file, incident, f"--time={moment}"), moment)

    def add_case(self, log: Path) -> None:
        def add(job: Job) -> None:
            self._add(msgspec.json.decode(job.answer, type=Reproduction))

        self._run(phrase("Reproducing"), "reproduce", ["--json", str(log.absolute())], add)

    def gate(self, candidate: PolicyInfo, incumbent: str, *options: str) -> None:
        def start(file: Path) -> None:
            arguments = [candidate.hash, f"--against={incumbent}", f"--robot={file.absolute()}", *options]
            self._run(phrase("Gating %1", candidate.name), "gate", arguments, lambda _: self.show_gate(candidate.hash))

        self._session.with_file(start, self._session.store.end)

    def show_gate(self, candidate: str) -> None:
        result = next((each for each in gate_results() if each.candidate.hash == candidate), None)
        if result is None:
            damaged = [phrase("%1.", each.text) for each in damaged_results()]
            self._session.announce(damaged[0] if damaged else phrase("That version has not been through the gate."))
        else:
            GateDialog(self._window, result, partial(self._open_trial, result.id)).show()

    def train(self, parent: str) -> None:
        """On the library's cases, and on the takeovers in what is shown."""
        self._session.with_file(lambda file: self._train_from(parent, str(file.absolute())))

    def reinforce(self, parent: PolicyInfo | None, log: Path | None = None) -> None:
        """In the cell of that ``log``, or else of what is shown."""

        def with_cell(then: Callable[[Path], object]) -> None:
            if log is None:
                self._session.with_file(then, self._session.store.end)
            else:
                then(log)

        self._training = self._training or TrainingDialog(self._window, self._session, self._count_job)
        self._training.offer(parent, with_cell)

    @property
    def training(self) -> bool:
        return self._training is not None and self._training.job is not None

    def adapt(self, version: PolicyInfo) -> None:
        """To the newest pictures of what is shown."""

        def start(file: Path) -> None:
            self._run(phrase("Adapting %1", version.name), "adapt", ["--", version.hash, str(file.absolute())])

        self._session.with_file(start, self._session.store.end)

    def deploy(self, policy: PolicyInfo) -> None:
        """One that has not passed, or has failed its probation on this robot, needs a reason."""
        description = self._session.description
        status = self._session.status
        if description is None or status is None:
            return

        def send(reason: str) -> None:
            arguments = [self._session.address, policy.hash or policy.name, f"--override={reason}"]
            self._run(
                phrase("Deploying %1", policy.name),
                "deploy",
                arguments,
                lambda _: self._session.announce(phrase("%1 is deployed.", policy.name)),
            )

        why = NOTHING if policy.name == status.previous else lacks_pass(policy, status, description)
        failure = failed_probation(status, policy.name)
        if why or failure:
            title = phrase("Override the gate") if why else phrase("Deploy it again")
            label = phrase("%1. Why deploy it? This is recorded.", joined((failure, why), FULL_STOPS))
            ask_text(self._window, title, label, send)
        else:
            send("")

    def add_policy(self) -> None:
        def add(path: Path) -> None:
            manifest = path.with_suffix(".toml")
            beside = [f"--manifest={manifest}"] if manifest.is_file() else []
            self._jobs.start(phrase("Adding the policy"), ["policy", "add", *beside, "--", str(path)])

        choose_file(self._window, phrase("Add a policy"), phrase("Policies (%1)", "*.onnx *.bundle"), add)

    def export_dataset(self) -> None:
        def export(folder: Path, file: Path) -> None:
            self._run(phrase("Exporting"), "dataset", [f"--out={folder}", str(file.absolute())])

        title = phrase("A new folder for the dataset")
        choose_output(self._window, title, "dataset", lambda folder: self._session.with_file(partial(export, folder)))

    def close(self) -> None:
        if self._training is not None:
            self._training.end_job()
        if self._scratch is not None:
            self._scratch.close()

    def _add(self, found: Reproduction) -> None:
        with announcing(self._session, phrase("It was not added")):
            add_scenario(found.scenario)
            self._session.announce(phrase("The scenario “%1” is now part of every gate.", found.scenario.name))

    def _train(self, log: str, found: Reproduction) -> None:
        self._add(found)
        self._train_from(found.policy.hash, log)

    def _reinforce(self, log: Path, found: Reproduction) -> None:
        self._add(found)
        self.reinforce(found.policy, log)

    def _count_job(self) -> None:
        self.done += 1

    def _train_from(self, parent: str, log: str) -> None:
        self._run(phrase("Training"), "train", [f"--from={parent}", f"--robot={log}", f"--corrections={log}"])

    def _what_if(self, source: Sequence[str], dialog: ReproductionDialog, incident: Incident | None) -> None:
        """It is shown as a ghost only over a case that is in view."""
        session = self._session
        name = dialog.version.currentText()
        path = self._temporary()

        def finished(job: Job) -> None:
            found = msgspec.json.decode(job.answer, type=Reproduction)
            result = found.summary()[0]
            session.announce(result)
            if isValid(dialog):
                dialog.show_what_ifs([WhatIf(name, result)])
            if incident is not None:
                with announcing(session, phrase("The result was not kept")):
                    session.keep_what_if(incident, name, result)
            if incident is None or incident.id in session.store.incidents:
                self._play_ghost(name, path, found.time)

        arguments = ["--json", f"--policy={name}", f"--record={path}", *source]
        self._run(phrase("Trying %1", name), "reproduce", arguments, finished)

    def _play_ghost(self, name: str, trial: Path, start: float) -> None:
        session = self._session
        ghost = ComparedLog.of_log(trial, SourceOptions())
        session.compare(ComparedLog(phrase("%1 in the twin", name), ghost.store, -start, ghost.monitor))
        session.go_to(start)
        task = session.store.cell.task if session.store.cell else None
        session.playback.repeat(session.store, start, start + (task.time_budget if task else 0.0))
        session.playback.playing = True

    def _open_trial(self, gate: str, scenario: str, seed: int) -> None:
        path = self._temporary()
        self._run(
            phrase("Running the trial"),
            "trial",
            [f"--seed={seed}", "--", gate, scenario, str(path)],
            lambda _: self._open_log(path),
        )

    def _run(
        self, title: Phrase, command: str, arguments: Sequence[str], then: Callable[[Job], object] | None = None
    ) -> None:
        def finished(job: Job) -> None:
            self._count_job()
            if then is None:
                self._session.announce(verbatim(job.answer))
            else:
                then(job)

        self._jobs.start(title, [command, "--tied", *arguments], finished)

    def _temporary(self) -> Path:
        self._scratch = self._scratch or TemporaryFolder()
        return self._scratch.path / f"trial-{secrets.token_hex(3)}.mcap"
