from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms.events import Code
from twindeck.comms.staged_release import ENDED, Stage, StagedRelease
from twindeck.twin.agent.release.stages import TRANSITIONS, Step, after, driving_speed, step_implied

WHY = Code.POLICY_NOT_A_NUMBER()
FORWARD = {
    "shadow": {"pass": "ready", "fail": "failed"},
    "ready": {"promote": "starting", "fail": "failed"},
    "starting": {"restart": "ready", "switch slowly": "slow", "switch": "probation"},
    "slow": {"pass": "probation", "fail": "failed"},
    "probation": {"pass": "proven", "fail": "failed"},
    "proven": {"spread": "line"},
    "line": {"pass": "released", "halt": "halted"},
    "halted": {"spread": "line"},
    "released": {"spread": "line"},
}


def at(stage, speed=0.5):
    return StagedRelease("new", "hash", "old", stage, speed=speed)


@pytest.mark.parametrize("stage", get_args(Stage))
def test_each_stage_has_its_steps_and_no_others(stage):
    expected = {} if stage in ENDED else FORWARD[stage] | {"withdraw": "withdrawn"}
    release = at(stage)
    for step in get_args(Step):
        moved = after(release, step, WHY)
        assert moved.stage == expected.get(step, stage) and (step in expected or moved is release)
        ends = expected.get(step) in ENDED
        assert (moved.ended_in, moved.why) == ((stage, WHY) if ends else (None, None))


@given(st.lists(st.integers(0, 50), max_size=40))
def test_no_sequence_drives_or_spreads_without_the_evidence_and_a_person(choices):
    release, taken = at("shadow"), []
    for choice in choices:
        steps = [step for stage, step in TRANSITIONS if stage == release.stage and step not in ("fail", "withdraw")]
        step = (steps * 8 + list(get_args(Step)))[choice % (8 * len(steps) + 9)]
        if (moved := after(release, step)) is not release:
            assert release.stage not in ENDED
            taken.append((release.stage, step))
        release = moved
        if release.stage in ("slow", "probation"):
            words = [step for _, step in taken if step in ("promote", "restart")]
            assert ("shadow", "pass") in taken and words[-1] == "promote"
        if release.stage in ("line", "halted", "released"):
            assert ("probation", "pass") in taken and ("proven", "spread") in taken


@pytest.mark.parametrize(
    ("stage", "speed", "active", "pending", "step"),
    [
        ("shadow", 0.5, "old", "", None),
        ("shadow", 0.5, "new", "", "withdraw"),
        ("ready", 0.5, "old", "new", "withdraw"),
        ("ready", 0.5, "older", "", "withdraw"),
        ("starting", 0.5, "old", "new", None),
        ("starting", 0.5, "old", "", "withdraw"),
        ("starting", 0.5, "older", "new", "withdraw"),
        ("starting", 0.5, "new", "", "switch slowly"),
        ("starting", 1.0, "new", "", "switch"),
        ("slow", 0.5, "new", "other", None),
        ("slow", 0.5, "other", "", "withdraw"),
        ("line", 0.5, "old", "", "withdraw"),
        ("failed", 0.5, "old", "", None),
    ],
)
def test_the_stage_follows_which_version_drives(stage, speed, active, pending, step):
    assert step_implied(at(stage, speed), active, pending) == step


@given(st.sampled_from(get_args(Stage)), st.floats(0.1, 1), st.floats(0.1, 1))
def test_the_speed_is_never_above_the_operators_and_is_theirs_in_every_other_stage(stage, reduced, setting):
    assert driving_speed(at(stage, reduced), setting) == (min(reduced, setting) if stage == "slow" else setting)
    assert driving_speed(None, setting) == setting
