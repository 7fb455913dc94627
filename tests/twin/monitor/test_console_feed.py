import pytest

from twindeck.twin.monitor.console_feed import LiveFeed


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_feed_whose_thread_dies_hangs_up_so_that_the_window_learns_of_it(tmp_path, until):
    with (tmp_path / "pipe").open("wb") as pipe:
        LiveFeed(pipe).send(object())
        assert until(lambda: pipe.closed, 5)
