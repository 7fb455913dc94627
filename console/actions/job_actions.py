"""The engineer's jobs, as the window starts them: each is a command that runs in the background."""

import secrets
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
from PySide6.QtWidgets import QWidget

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import FULL_STOPS, NOTHING, Phrase, joined, phrase, verbatim
from twindeck.console.actions.jobs_bar import JobsBar
from twindeck.console.dialogs.questions import announcing, ask_text, choose_file, choose_output
from twindeck.console.dialogs.results import GateDialog, ReproductionDialog
from twindeck.console.model.compared_log import ComparedLog
from twindeck.console.model.jobs import Job
from twindeck.console.model.policy_standing import failed_probation
from twindeck.console.model.session import Session
from twindeck.twin.gate.deployment import lacks_pass
from twindeck.twin.gate.outcome import Reproduction
from twindeck.twin.gate.result_files import damaged_results, gate_results
from twindeck.twin.policy.registry import registered
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import scratch_folder
from twindeck.twin.world.scenario_files import add_scenario


class JobActions:
    def __init__(self, window: QWidget, session: Session, jobs: JobsBar, open_log: Callable[[Path], object]) -> None:
        self._window = window
        self._session = session
        self._jobs = jobs
        self._open_log = open_log
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.done = 0
        """Goes up with each job that has changed the registry."""

    def reproduce(self, log: Path, *options: str, in_view: bool = True) -> None:
        """Another version can be shown as a ghost only over a case that is ``in_view``."""
        source = [*options, str(log.absolute())]

        def show(job: Job) -> None:
            found = msgspec.json.decode(job.answer, type=Reproduction)
            layout = self._session.store.layout
            names = {each.name for each in registered()} | {
                each.name for each in (layout.description.policies if layout else ())
            }
            actions = (
                partial(self._add, found),
                partial(self._what_if, source) if in_view else None,
                partial(self._train, source[-1], found),
            )
            ReproductionDialog(self._window, found, sorted(names), *actions).show()

        self._run(phrase("Reproducing"), "reproduce", ["--json", *source], show)

    def reproduce_moment(self) -> None:
        if len(self._session.store):
            self.reproduce(self._session.file, f"--time={self._session.playback.time}")

    def gate(self, candidate: PolicyInfo, incumbent: str, *options: str) -> None:
        arguments = [candidate.hash, f"--against={incumbent}", f"--robot={self._file()}", *options]
        self._run(phrase("Gating %1", candidate.name), "gate", arguments, lambda _: self.show_gate(candidate.hash))

    def show_gate(self, candidate: str) -> None:
        result = next((each for each in gate_results() if each.candidate.hash == candidate), None)
        if result is None:
            damaged = [phrase("%1.", each.text) for each in damaged_results()]
            self._session.announce(damaged[0] if damaged else phrase("That version has not been through the gate."))
        else:
            GateDialog(self._window, result, partial(self._open_trial, result.id)).show()

    def train(self, parent: str) -> None:
        """On the library's cases, and on the takeovers in what is shown."""
        self._run(
            phrase("Training"),
            "train",
            [f"--from={parent}", f"--robot={self._file()}", f"--corrections={self._file()}"],
        )

    def deploy(self, policy: PolicyInfo) -> None:
        """One that has not passed, or has failed its probation on this robot, needs a reason."""
        layout = self._session.store.layout
        status = self._session.status
        if layout is None or status is None:
            return

        def send(reason: str) -> None:
            arguments = [self._session.address, policy.hash or policy.name, f"--override={reason}"]
            self._run(
                phrase("Deploying %1", policy.name),
                "deploy",
                arguments,
                lambda _: self._session.announce(phrase("%1 is deployed.", policy.name)),
            )

        why = NOTHING if policy.name == status.previous else lacks_pass(policy, status, layout.description)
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
        choose_output(
            self._window,
            phrase("A new folder for the dataset"),
            "dataset",
            lambda path: self._run(phrase("Exporting"), "dataset", [f"--out={path}", self._file()]),
        )

    def close(self) -> None:
        if self._scratch is not None:
            self._scratch.cleanup()

    def _add(self, found: Reproduction) -> None:
        with announcing(self._session, phrase("It was not added")):
            add_scenario(found.scenario)
            self._session.announce(phrase("The scenario “%1” is now part of every gate.", found.scenario.name))

    def _train(self, log: str, found: Reproduction) -> None:
        self._add(found)
        self._run(
            phrase("Training"), "train", [f"--from={found.policy.hash}", f"--robot={log}", f"--corrections={log}"]
        )

    def _what_if(self, source: Sequence[str], name: str) -> None:
        def overlay(job: Job) -> None:
            found = msgspec.json.decode(job.answer, type=Reproduction)
            session = self._session
            ghost = ComparedLog.of_log(path, SourceOptions())
            session.compare(ComparedLog(phrase("%1 in the twin", name), ghost.store, -found.time, ghost.monitor))
            session.go_to(found.time)
            task = session.store.cell.task if session.store.cell else None
            session.playback.repeat(session.store, found.time, found.time + (task.time_budget if task else 0.0))
            session.playback.playing = True
            session.announce(found.summary()[0])

        path = self._temporary()
        self._run(
            phrase("Trying %1", name), "reproduce", ["--json", f"--policy={name}", f"--record={path}", *source], overlay
        )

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
            self.done += 1
            if then is None:
                self._session.announce(verbatim(job.answer))
            else:
                then(job)

        self._jobs.start(title, [command, "--tied", *arguments], finished)

    def _file(self) -> str:
        return str(self._session.file.absolute())

    def _temporary(self) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(dir=scratch_folder())
        return Path(self._scratch.name) / f"trial-{secrets.token_hex(3)}.mcap"
