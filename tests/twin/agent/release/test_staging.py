"""A release's stages on the real agent."""

import random

import pytest
from msgspec import json
from msgspec.structs import replace
from perfect_cell import PerfectCell, with_task
from pretend_cell import robot_model, with_cell
from staged_cells import linear, releasing, renamed, shadow_orders, taskless

from twindeck.comms.events import Code
from twindeck.comms.messages import EpisodeEnded, Temperatures
from twindeck.comms.phrases import verbatim
from twindeck.comms.requests import (
    Deploy,
    GatePass,
    Promote,
    ReportLine,
    ReportWarning,
    Reset,
    RollBack,
    Run,
    SetSpeed,
    StartShadow,
    Stop,
    needed_role,
)
from twindeck.comms.staged_release import SHADOWING, EpisodeCounts, LineCell
from twindeck.twin.agent import deployments
from twindeck.twin.agent.gate_check import settings_of
from twindeck.twin.agent.journal import DiskJournal, Journal
from twindeck.twin.agent.release.staging import LINE_SILENCE, objection_to_slowing
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Criterion, Policies, WarningSettings
from twindeck.twin.world.default_scenarios import default_scenarios

FAULT = Temperatures(0.0, [99.0] * 7)
STAGES = ("shadow", "ready", "starting", "slow", "probation", "proven")
START = StartShadow(Deploy("v3", "a trial"))


class Watch:
    def __init__(self, model):
        self.faulty = False

    def follow(self, message, collision_detector):
        self.faulty |= message == FAULT

    def faulty_during(self, episode):
        return self.faulty


class Kept(Journal):
    """It has every state that was stored, so that a test can start again from any."""

    def __init__(self, memory=None):
        super().__init__()
        self.memory, self.stored = memory, []

    def remember(self, memory):
        self.stored.append(memory)

    def _store(self, entry, memory):
        super()._store(entry, memory)
        self.stored.append(memory)


@pytest.fixture
def make(perfect, monkeypatch):
    """The demo on v2, whose shadows need 0.2 s."""
    monkeypatch.setattr(deployments, "FaultWatch", Watch)

    def cell(journal=None, model=None, **settings):
        return perfect(releasing(model or robot_model("demo"), 0.2, **settings), journal=journal or Kept())

    return cell


def play(cell, *outcomes):
    for placed in outcomes:
        cell.begin_episode()
        cell.end_episode(placed)
    return cell.status


def promotion(cell, **more):
    return Promote(Deploy("v3", hash=cell.status.staged.hash, **more))


def brought_to(cell, stage):
    steps = (
        lambda: cell.must(Run(), START).begin_episode(),
        lambda: cell.run(0.3),
        lambda: cell.must(promotion(cell)),
        lambda: cell.end_episode(True),
        lambda: play(cell, *[True] * 9),
        lambda: play(cell, *[True] * 20),
    )
    for step in steps[: STAGES.index(stage) + 1]:
        step()
    assert cell.status.staged.stage == stage
    return cell


def test_the_whole_way_is_on_record_and_only_driving_needs_a_person(make):
    cell = brought_to(make(), "proven")
    compared = "would have acted otherwise in 0% of 0 s; off by 0 mm on average, 0 at most"
    assert [(who, what, why) for who, kind, what, why in cell.record if kind == "release"] == [
        ("ana", "v3 runs in shadow beside v2", "gate overridden: a trial"),
        ("robot", "v3 may drive when an engineer says so", compared),
        ("ana", "v3 is to drive from the next episode", compared),
        ("robot", "v3 is tried at 50% speed", ""),
        ("robot", "v3 is on probation", "9 of 9 succeeded"),
        ("robot", "v3 is released on this cell", "20 of 20 succeeded"),
    ]
    staged = cell.status.staged
    assert (staged.slow, staged.probation) == (EpisodeCounts(9), EpisodeCounts(20))
    assert [each.counts for each in cell.of(EpisodeEnded) if each.policy == "v3"] == [False] * 9 + [True] * 20
    assert cell.agent.journal.stored[-1].release_order is None
    assert {needed_role(each) for each in (START, promotion(cell), ReportLine("v3", ()))} == {"engineer"}


def test_it_stays_in_shadow_until_a_person_says_so_and_they_cannot_too_soon(make):
    cell = brought_to(make(), "shadow")
    assert cell.ask(promotion(cell)) == "v3 has been compared for 0 s of driving, and needs 0.2"
    cell.run(0.3)
    cell.end_episode(True)
    assert play(cell, True, True).policy == "v2"
    assert cell.ask(Promote(Deploy("v3", hash="another"))) == "v3 is not in shadow"
    assert cell.ask(Promote(Deploy("v1", hash=cell.status.staged.hash))) == "v1 is not in shadow"
    assert make().ask(promotion(cell)) == "v3 is not in shadow"
    cell.begin_episode()
    assert cell.must(promotion(cell)).ask(promotion(cell)) == "v3 is not in shadow"


@pytest.mark.parametrize("word", ["drive", "withdraw"])
def test_a_persons_word_drops_a_version_that_is_still_loading(make, bundles, word):
    cell = brought_to(make(), "ready").must(*shadow_orders(renamed(bundles[0], "v4")))
    assert cell.status.loading == "v4"
    cell.must(promotion(cell) if word == "drive" else RollBack("v2")).run(0.02)
    assert (cell.status.staged.version, cell.status.staged.stage) == (
        "v3",
        "starting" if word == "drive" else "withdrawn",
    )


def test_the_gate_is_checked_at_the_start_and_again_before_it_drives(make, bundles):
    cell = make().must(Run())
    model = cell.model
    scenarios = {each.name: each.hash for each in default_scenarios(model)}
    passed = GatePass("id", bundles[1].hash, next(iter(model.assets)), bundles[2].hash, {}, scenarios, 40, 40)
    passed = replace(passed, settings=settings_of(model.cell, ""))
    assert "has not passed the gate" in cell.ask(StartShadow(Deploy("v3"))) and cell.status.staged is None
    cell.must(StartShadow(Deploy("v3", gate=passed))).run(0.4)
    memory = cell.agent.journal.stored[-1]
    changed = make(Kept(memory), with_task(robot_model("demo"), time_budget=3.0))
    assert "another task" in changed.ask(promotion(changed))
    assert changed.must(promotion(changed, reason="only the time")).status.policy == "v3"
    cell = make(Kept(memory))
    assert "added or changed: late" in cell.ask(promotion(cell, scenarios={"late": "hash"}))
    assert cell.status.staged.stage == "ready"
    fresh = replace(passed, id="newer", scenarios=scenarios | {"late": "hash"})
    assert cell.must(promotion(cell, gate=fresh)).record[-1][2:] == ("Switched from v2 to v3", "passed gate newer")
    assert make(Kept(memory)).must(promotion(cell)).status.policy == "v3"


@pytest.mark.parametrize(("setting", "slowed"), [(1.0, 0.5), (0.75, 0.5), (0.25, 0.25)])
def test_the_operators_speed_is_never_raised_and_is_what_remains(make, setting, slowed):
    cell = brought_to(make().must(SetSpeed(setting)), "starting")
    assert cell.status.speed == setting
    cell.end_episode(True)
    status = play(cell, *[True] * 8)
    assert (status.speed, status.speed_setting) == (slowed, setting if slowed < setting else None)
    assert status.probation == f"8 of 8 succeeded, at {100 * slowed:.0f}% speed"
    status = play(cell, True)
    assert (status.speed, status.staged.stage, status.probation) == (setting, "probation", "0 of 0 succeeded")


def test_a_speed_that_is_set_meanwhile_cannot_lift_the_stages_and_counts_afterwards(make):
    cell = brought_to(make(), "slow").must(SetSpeed(0.8))
    assert cell.status.speed == 0.5
    assert cell.must(RollBack()).status.speed == 0.8


def test_a_slowed_episode_has_its_time_stretched_and_an_interrupted_one_does_not_count(make):
    cell = brought_to(make(model=with_task(robot_model("demo"), time_budget=0.5)), "slow")
    cell.begin_episode()
    cell.run(0.9)
    cell.end_episode(True)
    cell.begin_episode()
    cell.must(Stop(), Reset(), Run()).end_episode(False)
    assert cell.status.staged.slow == EpisodeCounts(1)


@pytest.mark.parametrize("stage", ["slow", "probation"])
def test_a_failed_stage_goes_back_to_the_incumbent(make, stage):
    cell = brought_to(make(), stage)
    assert play(cell, *[False] * 4).policy == "v3"
    status = play(cell, False)
    assert (status.policy, status.speed, status.mode) == ("v2", 1, "policy")
    assert (status.staged.stage, status.staged.ended_in) == ("failed", stage)
    assert getattr(status.staged, stage) == EpisodeCounts(0, 5) and "v3" in status.failed_probation


def test_excuses_do_not_keep_a_slowed_candidate_on_the_robot(make):
    cell = brought_to(make(), "slow")
    cell.agent.hear(FAULT)
    assert play(cell, *[False] * 7).staged.slow == EpisodeCounts(0, 0, 7)
    status = play(cell, False)
    assert (status.policy, status.staged.stage) == ("v2", "failed")


def test_nor_do_holds_on_a_warning(make):
    cell = brought_to(make(model=with_cell(robot_model("demo"), warning=WarningSettings(hold=True))), "slow")
    for excused in range(8):
        assert (cell.status.policy, cell.status.staged.slow) == ("v3", EpisodeCounts(0, 0, excused))
        if excused:
            cell.must(Run()).end_episode(True)
        number = cell.begin_episode().number
        cell.must(ReportWarning(number, cell.now, verbatim("it may miss"))).run(0.01)
    assert (cell.status.policy, cell.status.staged.stage, cell.mode) == ("v2", "failed", "hold")


@pytest.mark.parametrize(
    ("stage", "driving", "event", "policy"),
    [
        ("slow", True, Code.COLLISION(20), "v2"),
        ("slow", True, Code.UNEXPECTED_LOAD(4, 40), "v2"),
        ("slow", True, Code.NO_CONSOLE(), "v3"),
        ("slow", False, Code.COLLISION(20), "v3"),
        ("probation", True, Code.COLLISION(20), "v3"),
    ],
    ids=["collision", "load", "another hold", "an operator's collision", "on probation"],
)
def test_its_own_collision_fails_the_slow_stage_and_the_robot_stays_held(make, stage, driving, event, policy):
    cell = brought_to(make(), stage)
    (cell if driving else cell.take_over()).run(0.02)
    cell.agent.controller.supervisor.fault(event)
    cell.run(0.02)
    assert (cell.status.policy, cell.mode) == (policy, "hold")


@pytest.mark.parametrize("stage", STAGES)
def test_stop_and_withdrawing_work_at_every_stage(make, stage):
    cell = brought_to(make(), stage)
    cell.must(Stop(), RollBack("v2")).run(0.05)
    status = cell.status
    assert (status.mode, status.policy, status.pending, status.speed) == ("stopped", "v2", "", 1)
    assert (status.staged.stage, status.staged.ended_in) == ("withdrawn", stage)
    assert status.staged.why == Code.ROLLED_BACK_TO("v2") and cell.agent.controller.on_plan is None
    assert not any("changed nothing" in what for _, _, what, _ in cell.record)


@pytest.mark.parametrize("held", [[Stop()], [Stop(), Reset()]], ids=["stopped", "hold"])
def test_no_step_starts_a_robot_that_is_held(make, held):
    cell = make().must(*held, START)
    assert not cell.moves(0.1).any()
    cell = brought_to(make(), "ready").must(*held)
    mode = cell.mode
    for order in (promotion(cell), RollBack()):
        assert not cell.must(order).moves(0.1).any() and cell.mode == mode
    assert cell.status.staged.ended_in == "slow"


def test_a_rollback_in_shadow_still_leaves_the_version_that_drives(make):
    status = brought_to(make(), "ready").must(RollBack()).status
    assert (status.policy, status.staged.stage) == ("v1", "withdrawn")
    cell = make().must(RollBack(), START, RollBack())
    assert (cell.status.policy, cell.status.staged.stage) == ("v1", "withdrawn")
    assert "no earlier version" in cell.ask(RollBack())


def test_deploy_does_what_it_did_whatever_is_in_shadow(make):
    cell = brought_to(make(), "ready").must(Deploy("v3", "at once"))
    cell.end_episode(True)
    status = cell.status
    assert (status.policy, status.speed, status.probation) == ("v3", 1, "0 of 0 succeeded")
    assert (status.staged.stage, status.staged.why) == ("withdrawn", Code.REPLACED_BY("v3"))
    assert play(cell, True).staged == status.staged


def test_what_a_version_did_on_an_earlier_probation_does_not_count_for_its_stages(make):
    cell = make().must(Deploy("v3", "at once"), Run())
    play(cell, True, True)
    assert brought_to(cell.must(Deploy("v2")), "slow").status.probation == "0 of 0 succeeded, at 50% speed"


def test_no_rollback_brings_back_a_version_that_never_left_reduced_speed(make):
    cell = brought_to(make(), "slow").must(Deploy("v1"))
    assert (cell.status.policy, cell.status.speed, cell.status.previous) == ("v1", 1, "v2")


def test_one_release_at_a_time(make):
    cell = brought_to(make(), "ready")
    assert cell.ask(StartShadow(Deploy("v2"))) == "v2 is already the active version"
    assert cell.must(StartShadow(Deploy("v1"))).status.staged.shadow.seconds == 0
    cell.run(0.4)
    assert cell.status.staged.shadow.seconds > 0
    assert ("ana", "release", "The release of v3 was withdrawn") in [each[:3] for each in cell.record]
    assert "v3 is still on its way in" in brought_to(make(), "slow").ask(StartShadow(Deploy("v1")))
    cell = make().must(Run())
    cell.begin_episode()
    assert "v1 is still on its way in" in cell.must(Deploy("v1")).ask(START)
    assert "has no policy" in PerfectCell(robot_model("two arms")).ask(StartShadow(Deploy("v3", "a trial", "hash")))


@pytest.mark.parametrize("in_shadow", [False, True])
def test_a_refused_request_changes_nothing_of_one_that_is_loading(tmp_path, in_shadow):
    upload, start = shadow_orders(linear("new"))
    cell = PerfectCell(taskless(tmp_path)).must(upload, start if in_shadow else start.deploy)
    unsent = Deploy("other", "another reason", "hash")
    assert cell.ask(unsent if in_shadow else StartShadow(unsent), Console(b"2", "b", "ben"))
    cell.run(0.02)
    what = "new runs in shadow beside old" if in_shadow else "Switched from old to new"
    assert cell.record[-1][::2] == ("ana", what) and cell.agent.journal.page(None)[-1].why == "gate overridden: a trial"


def test_a_task_that_needs_its_pace_goes_straight_to_probation(make):
    cell = brought_to(make(needs_pace=True), "starting")
    cell.end_episode(True)
    status = cell.status
    assert (status.staged.stage, status.speed, status.staged.not_slowed) == ("probation", 1, Code.TASK_NEEDS_PACE())
    assert status.staged.speed == 1
    assert brought_to(make(reduced_speed=0.3), "slow").status.speed == 0.3
    station = Model.load("station")
    told = with_task(station, command="[0.2, 0, 0]")
    paced = with_task(told, criteria={"pace": Criterion(never="norm(base_velocity - velocity_command) > 0.3")})
    found = [objection_to_slowing(each.cell, each.stock) for each in (station, told, paced)]
    assert found == [None, None, Code.JUDGED_BY_PACE()]


def test_after_a_restart_the_word_is_given_again_and_the_cell_file_says_how_slowly(make):
    assert brought_to(make(), "shadow").status.staged.speed == 0.5
    cell = make(Kept(brought_to(make(), "starting").agent.journal.stored[-1]), reduced_speed=0.3)
    assert (cell.must(promotion(cell)).status.policy, cell.status.speed) == ("v3", 0.3)


def test_a_version_that_is_chosen_at_a_restart_ends_the_release(make, perfect):
    memory = brought_to(make(), "slow").agent.journal.stored[-1]
    status = perfect(journal=Kept(memory), policy="v1").status
    assert (status.staged.why, status.speed, status.previous) == (Code.REPLACED_BY("v1"), 1, "v2")


@pytest.mark.parametrize("stage", ["slow", "probation"])
def test_a_version_on_trial_is_on_probation_after_any_restart_and_is_not_blamed_for_an_earlier_fall(make, stage):
    memory = brought_to(make(), stage).agent.journal.stored[-1]
    cell = make(Kept(replace(memory, probations=(), mode="stopped", event=Code.FALLEN())))
    cell.run(0.02)
    assert cell.status.staged.stage == stage and cell.status.probation.startswith("0 of 0 succeeded")


def test_whichever_stored_state_a_kill_leaves_the_release_goes_on_soundly(make):
    cell = brought_to(make().must(SetSpeed(0.9)), "probation")
    failing = brought_to(make().must(SetSpeed(0.9)), "slow")
    play(failing, *[False] * 5)
    stored = [
        each for journal in (cell.agent.journal, failing.agent.journal) for each in journal.stored if each.release
    ]
    for memory in {(each.release.stage, each.history): each for each in stored}.values():
        status = make(Kept(memory)).status
        stage = status.staged.stage
        assert stage == memory.release.stage.replace("starting", "ready") and status.mode == "hold"
        assert replace(status.staged, stage=memory.release.stage) == memory.release
        on_trial = stage in ("slow", "probation")
        assert (status.policy, bool(status.probation)) == ("v3" if on_trial else "v2", on_trial)
        assert status.speed == (0.5 if stage == "slow" else 0.9) and memory.speed == 0.9


def test_a_state_from_between_a_switch_and_its_entry_still_starts_slowly(make):
    memory = brought_to(make(), "starting").agent.journal.stored[-1]
    status = make(Kept(replace(memory, history=("v1", "v2", "v3")))).status
    assert (status.staged.stage, status.speed, status.probation) == ("slow", 0.5, "0 of 0 succeeded, at 50% speed")


def test_a_candidate_that_is_gone_or_changed_after_a_restart_is_withdrawn(make):
    memory = brought_to(make(), "slow").agent.journal.stored[-1]
    demo = robot_model("demo")
    without = with_cell(demo, policies=Policies(bundles=demo.cell.policies.bundles[:2]))
    changed = replace(memory, release=replace(memory.release, hash="another"))
    for cell in (make(Kept(memory), without), make(Kept(changed))):
        cell.run(0.01)
        status = cell.status
        assert (status.policy, status.probation, status.staged.why) == ("v2", "", Code.VERSION_CHANGED("v3"))


def test_a_shadows_evidence_is_stored_every_five_seconds_and_no_more_often(tmp_path):
    cell = PerfectCell(taskless(tmp_path, shadow_seconds=60.0), period=0.05, journal=Kept())
    cell.must(Run(), *shadow_orders(linear("new"))).run(0.1)
    cell.agent.journal.stored.clear()
    cell.run(6)
    assert [each.release.shadow.seconds for each in cell.agent.journal.stored] == [pytest.approx(5, abs=0.26)]
    cell.agent.close()
    assert cell.agent.description.stages_releases and cell.agent.controller.on_plan is None


def test_a_shadow_goes_on_from_its_evidence_on_the_disk(tmp_path):
    def start():
        model = taskless(tmp_path, shadow_seconds=6.0)
        return PerfectCell(model, period=0.05, journal=DiskJournal(tmp_path / "cell", threaded=False)).must(Run())

    cell = start().must(*shadow_orders(linear("new", bias=[-0.2])))
    cell.run(5.6)
    cell.agent.journal._lock.release()  # as a kill does
    cell = start()
    assert cell.status.staged.shadow.seconds == pytest.approx(5.0, abs=0.25) and cell.status.staged.shadow.departures
    cell.run(1.3)
    assert cell.status.staged.stage == "ready"
    cell.agent.close()


@pytest.mark.parametrize("outside", [False, True])
def test_a_cell_without_a_task_is_tried_slowly_in_windows_or_on_episodes_from_outside(tmp_path, monkeypatch, outside):
    monkeypatch.setattr("twindeck.twin.agent.driving_windows.WINDOW_SECONDS", 0.1)
    upload, start = shadow_orders(linear("new"))
    cell = PerfectCell(taskless(tmp_path, shadow_seconds=0.2)).must(Run(), upload, start)
    cell.run(0.6)
    cell.must(Promote(start.deploy))
    for _ in range(5 if outside else 0):
        cell.run(0.05)
        for criteria, interrupted in (({"good": True}, False), ({"good": False}, True), ({}, False)):
            cell.agent.hear(EpisodeEnded(cell.now, 1, "", 0.01, criteria, interrupted))
    cell.run(0.38)
    assert cell.moves(0.2)[0] == pytest.approx(0.02, abs=0.002)
    assert cell.status.staged.slow == EpisodeCounts(5)


def report(*states, version="v3"):
    return ReportLine(version, tuple(LineCell(f"cell {n}", "", state) for n, state in enumerate(states)))


def test_the_first_cell_keeps_the_record_of_the_line(make):
    assert "has not been released" in brought_to(make(), "probation").ask(report("waiting"))
    cell = brought_to(make(), "proven")
    assert "has not been released" in cell.ask(report("waiting", version="v2"))
    room = 2500 - len(json.encode(LineCell("a", detail=verbatim("x")))) + 1
    assert "too long" in cell.ask(ReportLine("v3", (LineCell("a", detail=verbatim("x" * (room + 1))),)))
    cell.must(ReportLine("v3", (LineCell("a", detail=verbatim("x" * room)),)))
    cell.record  # noqa: B018
    for states, stage in (
        (("waiting", "waiting"), "line"),
        (("probation", "waiting"), "line"),
        (("passed", "refused"), "halted"),
        (("passed", "refused"), "halted"),
        (("passed", "waiting"), "line"),
        (("passed", "passed"), "released"),
        (("passed", "passed"), "released"),
    ):
        staged = cell.must(report(*states)).status.staged
        assert (staged.stage, staged.line_attended) == (stage, stage == "line")
        assert cell.agent.journal.stored[-1].release.line == staged.line == report(*states).cells
    told = [why for _, kind, what, why in cell.record if (kind, what) == ("release", "v3 across the line")]
    assert told == ["cell 0: on probation", "cell 0: passed", "cell 1: refused", "cell 1: passed"]
    cell.must(report("passed", "passed", "probation"))
    assert not make(Kept(cell.agent.journal.stored[-1])).status.staged.line_attended
    cell.agent.controller.reading.time += LINE_SILENCE - 0.1
    assert cell.status.staged.line_attended
    cell.agent.controller.reading.time += 0.2
    assert not cell.status.staged.line_attended
    assert "taken off" in cell.must(RollBack()).ask(report("passed", "passed", "passed"))


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_starts_motion_raises_the_speed_or_lets_a_shadow_drive(make, seed):
    draw = random.Random(seed)
    cell = brought_to(make(), STAGES[seed])
    setting = 1.0
    for _ in range(60):
        speed = SetSpeed(draw.choice([0.3, 0.8, 1]))
        order = draw.choice([START, Stop(), RollBack("v2"), speed, *[promotion(cell), Reset(), Run(), None] * 2])
        was_driven = cell.mode == "policy"
        if order is not None:
            cell.ask(order)
        setting = order.share if isinstance(order, SetSpeed) else setting
        cell.robot.placed = draw.choice([None, None, True, False])
        cell.run(0.15)
        status = cell.status
        assert was_driven or isinstance(order, Run) or status.mode != "policy"
        assert status.speed == (min(setting, 0.5) if status.staged.stage == "slow" else setting)
        assert (status.policy == "v3") == (status.staged.stage in ("slow", "probation", "proven"))
        assert (cell.agent.controller.on_plan is not None) == (status.staged.stage in SHADOWING)
