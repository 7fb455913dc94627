from msgspec.structs import replace

from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.alarms.thresholds import Symptom
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.monitor.accepted_views import accepted_cameras

MOVED = Finding("front", 10.0, "camera_moved", estimate=20.0, subject="front", direction=(0, 1, 0))
OFFSET = Finding("object", 10.0, "part_moved", estimate=20.0, variant="jump")
DIM = Finding("light", 10.0, "light_changed", estimate=-40, subject="front", light=(-40, 0, 0))


def alarms_of(*steps, symptoms=None):
    alarms = {}
    states = AlarmStates(lambda alarm: alarms.update({alarm.number: alarm}))
    for step, findings in enumerate(steps):
        states.update(11.0 + 2 * step, findings, symptoms or {})
    return list(alarms.values())


def test_a_moved_camera_and_the_misplaced_parts_that_it_gives_are_one_story_in_either_order():
    for first in (MOVED, OFFSET):
        (alarm,) = alarms_of([first], [MOVED, OFFSET], [MOVED, OFFSET])
        assert (alarm.cause, alarm.cleared) == ("camera_moved", None)
        assert ["part is seen 20 mm" in each.text for each in alarm.consequences] == [True]
        assert alarm.changes == {"camera_moved": {"value": 20.0, "on": "front", "direction": (0, 1, 0)}}


def test_an_encoder_offset_explains_only_a_camera_on_the_robot():
    offset = Finding("encoder", 9.0, "encoder_offset", "elbow", 0.02)
    riding = Finding("wrist", 10.0, "camera_moved", estimate=9.0, variant="on robot", subject="wrist")
    assert [each.cause for each in alarms_of([offset], [riding, MOVED, offset])] == ["encoder_offset", "camera_moved"]


def test_a_change_of_light_hides_nothing_that_is_wrong_with_the_arm():
    symptoms = {"physical": Symptom("physical", "tool_error", 8.0, 0.01, 0.002, None)}
    for steps in ([[DIM], [DIM]], [[], [DIM]]):
        assert {each.cause for each in alarms_of(*steps, symptoms=symptoms)} == {"light_changed", "unknown"}


def test_no_view_is_learned_anew_while_its_camera_is_out_of_place():
    moved, dim = (replace(each, acknowledged_at=20.0) for each in alarms_of([MOVED, DIM]))
    assert accepted_cameras([dim], 700.0) == {"front"}
    assert accepted_cameras([dim], 500.0) == accepted_cameras([dim, moved], 700.0) == set()
    assert accepted_cameras([replace(dim, acknowledged_at=None)], 700.0) == set()
