import pytest
from pretend_console import status

from twindeck.comms.phrases import Phrase
from twindeck.console.model.shift_texts import counts_text, inputs_notice
from twindeck.twin.history.shift_records import Counts, Downtime


def test_the_counts_have_the_rate_against_the_target_once_it_can_be_told():
    down = Downtime(Phrase("a"), 1, 100.0), Downtime(Phrase("b"), 2, 30.0)
    text = counts_text(Counts(0, 1800, 400, 3, downtime=down, target=900))
    assert str(text) == "400 good · 3 bad · 800/h, target 900/h · down 2 min 10 s"
    assert str(counts_text(Counts(0, 10, 2))) == "2 good · 0 bad · down 0 s"


@pytest.mark.parametrize(
    ("door", "blocked", "text", "level"),
    [
        (True, "", "air: yes · door closed: yes", "info"),
        (False, "the door is open", "door closed: NO · air: yes", "warning"),
        (None, "", "door closed: not reported · air: yes", "warning"),
    ],
)
def test_an_input_that_is_off_or_silent_comes_first(door, blocked, text, level):
    notice = inputs_notice(status(inputs={"air": True, "door closed": door}, blocked=blocked))
    assert (str(notice.text), notice.level) == (text, level)
