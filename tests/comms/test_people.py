import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twindeck.comms import wire
from twindeck.comms.keys import Peer
from twindeck.comms.people import recorded_name, tidy_name
from twindeck.comms.requests import Request, Stop


@pytest.mark.parametrize(
    ("person", "key", "name"),
    [
        (" Ana  Li ", "local", "Ana Li"),
        ("Ana", "night-desk", "Ana (night-desk)"),
        ("", "night-desk", "night-desk"),
        ("ana", "ana", "ana"),
    ],
)
def test_a_person_is_named_beside_any_key_but_the_computers_own(person, key, name):
    assert recorded_name(person, Peer(key, "operator", "")) == name


@settings(derandomize=True, max_examples=50)
@given(st.text(st.characters(), max_size=10), st.integers(1, 100))
def test_no_name_keeps_a_stop_from_being_read(text, repeats):
    frame = wire.encode(1, Request("a", Stop(), person=tidy_name((text + "\ud800") * repeats)))
    assert wire.decode(frame, wire.REQUESTS)[1].body == Stop()
