from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms.phrases import NOTHING, SEMICOLONS, capitalised, joined, phrase, sentence


@given(st.lists(st.text("ab%12", max_size=3), max_size=300))
def test_a_list_of_any_length_reads_as_its_parts_in_order(parts):
    assert str(joined(parts, SEMICOLONS)) == "; ".join(part for part in parts if part)
    assert bool(joined(parts)) == any(parts)


def test_a_sentence_gets_its_capital_after_it_is_translated():
    stopped = phrase("stopped by %1", "ana McKay")
    assert str(sentence(stopped)) == "Stopped by ana McKay."
    assert capitalised(stopped).worded(lambda template: "arrêté par %1") == "Arrêté par ana McKay"
    assert sentence(NOTHING) == NOTHING
