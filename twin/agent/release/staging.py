"""A robot's staged release: runs its shadow, keeps its speed and its evidence, and puts each step on record."""

import math

import msgspec
from msgspec.structs import replace

from twindeck.comms.events import Code, Event
from twindeck.comms.phrases import Words, phrase
from twindeck.comms.release_texts import headline, line_cell_text, stage_evidence
from twindeck.comms.requests import Deploy, ReportLine
from twindeck.comms.staged_release import (
    HALTING,
    ON_TRIAL,
    PASSED_HERE,
    SHADOWING,
    EpisodeCounts,
    Stage,
    StagedRelease,
)
from twindeck.twin.agent.audit_logger import ROBOT, AuditLogger
from twindeck.twin.agent.controller import Controller
from twindeck.twin.agent.exceptions import Refusal
from twindeck.twin.agent.release import stages
from twindeck.twin.agent.release.observations import LiveObserver
from twindeck.twin.agent.release.shadow_process import ShadowProcess
from twindeck.twin.agent.release.shadow_run import ShadowRun, ShadowSetup
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.agent.state_file import Memory
from twindeck.twin.agent.versions import NoPolicy, Version
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.spec.cell import Cell, ReleaseSettings
from twindeck.twin.task.criteria import Judge
from twindeck.twin.task.quantities import Quantities

LINE_SILENCE = 10.0
STORED_EVERY = 5.0
"""Seconds of a shadow's evidence, which is the most that a kill loses."""
_LARGEST_CELL_BYTES = 2500


def objection_to_slowing(cell: Cell, arm: Arm) -> Event | None:
    if arm.walks:
        return Code.WALKER_NEEDS_PACE()
    if cell.release and cell.release.needs_pace:
        return Code.TASK_NEEDS_PACE()
    if cell.task is None or not cell.task.command:
        return None
    Judge(cell.task, quantities := Quantities(SceneState.of(arm.mjcf), cell.task))
    return Code.JUDGED_BY_PACE() if quantities.reads_velocity_command else None


class Staging:
    """It changes no mode, so it cannot start motion. Without an ``epoch`` the run is unpaced, and so is the shadow."""

    def __init__(
        self, controller: Controller, audit: AuditLogger, cell: Cell, memory: Memory, epoch: float | None
    ) -> None:
        self._controller, self._versions = controller, controller.versions
        self._audit, self._cell, self._epoch = audit, cell, epoch
        self.release = memory.release
        self.order = memory.release_order
        """With the pass or the override on which it began, for as long as that may be checked again."""
        self.speed_setting = memory.speed
        """The operator's."""
        self._not_slowed = objection_to_slowing(cell, controller.motion.arm)
        self._shadow: ShadowRun | ShadowProcess | None = None
        self._line_heard = -math.inf

    def is_in(self, *among: Stage, version: str = "") -> bool:
        """Whether there is a release in one of these stages, of any ``version`` unless one is named."""
        release = self.release
        return release is not None and release.stage in among and version in ("", release.version)

    def resume(self) -> None:
        """When the agent starts. A version that was to take over needs a person's word again."""
        release = self.release
        if release is not None:
            known = {each.manifest.name: each.hash for each in self._versions.policies}
            if release.version not in known or known[release.version] not in (release.hash, ""):
                self.take("withdraw", ROBOT, Code.VERSION_CHANGED(release.version))
            elif self._versions.name == release.incumbent:
                self.take("restart", ROBOT)
        self.follow_versions(ROBOT)
        self._apply()

    def check_start(self, known: Version | None) -> None:
        """Raises unless that version can go into shadow now."""
        versions = self._versions
        if isinstance(versions.active, NoPolicy):
            raise Refusal(Code.NO_POLICY())
        if known is versions.active:
            raise Refusal(Code.ALREADY_DRIVES(versions.name))
        if self.release is not None and self.is_in(*ON_TRIAL):
            raise Refusal(Code.RELEASE_UNDER_WAY(self.release.version))
        if versions.pending:
            raise Refusal(Code.RELEASE_UNDER_WAY(versions.pending))
        if isinstance(known, RemotePolicy) and self._controller.motion.arm.walks:
            raise Refusal(Code.SERVER_CANNOT_BALANCE())

    def start(self, name: str, order: Deploy, who: Words, grounds: Words) -> None:
        if self.is_in(*SHADOWING):
            self.take("withdraw", who, Code.REPLACED_BY(name))
        settings = self._cell.release or ReleaseSettings()
        digest = self._versions.named(name).hash
        self.release = StagedRelease(name, digest, self._versions.name, shadow_seconds=settings.shadow_seconds)
        self.order = replace(order, version=name, hash=digest, scenarios={})
        self._choose_speed()
        self._apply()
        self._audit.note(who, "release", headline(self.release), grounds)

    def order_to_promote(self, given: Deploy) -> Deploy:
        """What the gate is to be checked by again. Raises unless that version has been in shadow for long enough."""
        release = self.release
        if release is None or self.order is None or not self.is_in(*SHADOWING):
            raise Refusal(Code.NOT_IN_SHADOW(given.version))
        if (given.version, given.hash) != (release.version, release.hash):
            raise Refusal(Code.NOT_IN_SHADOW(given.version))
        if release.stage != "ready":
            raise Refusal(
                Code.SHADOW_TOO_SHORT(release.version, int(release.shadow.seconds), f"{release.shadow_seconds:g}")
            )
        return replace(given, gate=given.gate or self.order.gate, reason=given.reason.strip() or self.order.reason)

    def promote(self, who: Words) -> None:
        """The cell file may have changed since the shadow began."""
        self._choose_speed()
        self.take("promote", who)

    def set_speed(self, share: float) -> None:
        self.speed_setting = share
        self._apply()

    def follow_versions(self, who: Words, *, rolled_back: bool = False) -> None:
        """After anything that may have changed which version drives, or is next."""
        versions = self._versions
        if self.release is None:
            return
        step = stages.step_implied(self.release, versions.name, versions.pending)
        if step is not None:
            why = (
                Code.ROLLED_BACK_TO(versions.name)
                if rolled_back
                else Code.REPLACED_BY(versions.pending or versions.name)
            )
            self.take(step, who, why)

    def follow_shadow(self) -> Event | None:
        """On each tick. Returns what to tell the operator, if the candidate has just failed."""
        shadow, release = self._shadow, self.release
        if shadow is None or release is None:
            return None
        failure, evidence = shadow.failure, shadow.evidence
        if evidence is not release.shadow:
            self.release = replace(release, shadow=evidence)
        if failure is not None:
            self.take("fail", ROBOT, failure)
            return Code.SHADOW_FAILED(release.version, failure)
        if release.stage == "shadow" and evidence.seconds >= release.shadow_seconds:
            self.take("pass", ROBOT)
        elif evidence.seconds // STORED_EVERY != release.shadow.seconds // STORED_EVERY:
            self._audit.remember()
        return None

    def count(self, version: str, counts: EpisodeCounts) -> None:
        if self.release is not None and self.is_in("slow", "probation", version=version):
            self.release = replace(self.release, **{self.release.stage: counts})

    def hear_of_line(self, report: ReportLine, who: Words) -> None:
        """Raises once the version is off this robot, which halts the line."""
        if self.release is None or not self.is_in(*PASSED_HERE, version=report.version):
            raise Refusal(Code.NOT_PROVEN(report.version))
        if any(len(msgspec.json.encode(each)) > _LARGEST_CELL_BYTES for each in report.cells):
            raise Refusal(Code.REPORT_TOO_LONG())
        self._line_heard = self._controller.reading.time
        before = self.release.line
        if report.cells != before:
            self.take("spread", who)
        self.release = replace(self.release, line=report.cells)
        states = {each.address: each.state for each in before}
        for each in report.cells:
            if each.state not in ("waiting", states.get(each.address)):
                what = phrase("%1 across the line", report.version)
                self._audit.note_unless_repeated(who, "release", what, line_cell_text(each))
        if any(each.state in HALTING for each in report.cells):
            self.take("halt", who)
        elif all(each.state == "passed" for each in report.cells):
            self.take("pass", who)
        elif report.cells != before:
            self._audit.remember()

    def reported(self) -> StagedRelease | None:
        """For the status."""
        heard = self._controller.reading.time - self._line_heard <= LINE_SILENCE
        return self.release and replace(self.release, line_attended=heard and self.is_in("line"))

    def take(self, step: stages.Step, who: Words, why: Event | None = None) -> None:
        """The entry is written last, since the state that is stored with it has to be whole."""
        before = self.release
        if before is None or (release := stages.after(before, step, why)) is before:
            return
        self.release = release
        if before.stage == "slow" and release.stage == "withdrawn":
            self._versions.withdraw(release.version)  # or a rollback could bring it back at full speed
        self._apply()
        self._audit.note(who, "release", headline(release), stage_evidence(release, before.stage))

    def close(self) -> None:
        self._controller.on_plan = None
        if self._shadow is not None:
            self._shadow.close()
        self._shadow = None

    def _choose_speed(self) -> None:
        if self.release is not None:
            speed = 1.0 if self._not_slowed else (self._cell.release or ReleaseSettings()).reduced_speed
            self.release = replace(self.release, speed=speed, not_slowed=self._not_slowed)

    def _apply(self) -> None:
        """Makes the speed and the shadow what the stage says."""
        release = self.release
        self._controller.set_speed(stages.driving_speed(release, self.speed_setting))
        if release is None or release.stage not in SHADOWING:
            self.close()
        elif self._shadow is None:
            self._run_shadow(release)
        if not self.is_in(*SHADOWING, "starting"):
            self.order = None

    def _run_shadow(self, release: StagedRelease) -> None:
        controller, motion = self._controller, self._controller.motion
        candidate = self._versions.named(release.version)
        assert isinstance(candidate, Bundle | RemotePolicy)
        every_camera = [each.name for each in self._cell.cameras]  # for a server that has not said which it takes
        observer = LiveObserver(controller, candidate.manifest.cameras if candidate.hash else every_camera)
        actions = candidate.manifest.actions
        setup = ShadowSetup(
            self._cell,
            type(motion),
            tick=observer.period / motion.ticks_per_plan,
            patience=controller.runner.patience,
            same_actions=bool(actions) and actions == self._versions.active.manifest.actions,
            epoch=self._epoch or 0.0,
        )
        shadow: ShadowRun | ShadowProcess
        if self._epoch is None:
            shadow = ShadowRun(setup, motion.arm, candidate, release.shadow, timed=False)
        else:
            shadow = ShadowProcess(setup, motion.arm.mjcf, candidate, release)

        def hand_over() -> None:
            if (seen := observer.observe()) is not None:
                shadow.follow(seen)

        self._shadow = shadow
        controller.on_plan = hand_over
