import threading

import pytest

from twindeck.twin.agent.inference import Inference


class Echo:
    """Hangs on ``hang`` until it is interrupted."""

    def __init__(self):
        self.interrupted = threading.Event()

    def act(self, observation, memory):
        if observation == "hang":
            self.interrupted.wait(5)
        return len(observation), threading.current_thread()

    def interrupt(self):
        self.interrupted.set()


def test_unpaced_the_answer_or_the_error_is_there_at_once():
    inference = Inference(threaded=False)
    assert inference.submit(Echo(), "abc", ()).result() == (3, threading.current_thread())
    with pytest.raises(TypeError):
        inference.submit(Echo(), None, ()).result()


def test_what_a_policy_raises_on_its_worker_is_its_answer():
    inference = Inference(threaded=True)
    assert isinstance(inference.submit(Echo(), None, ()).exception(2), TypeError)
    inference.close()


def test_one_worker_answers_until_it_is_let_go_and_never_keeps_the_agent_alive():
    inference, policy = Inference(threaded=True), Echo()
    (worker,) = {inference.submit(policy, "a", ()).result(2)[1] for _ in range(3)}
    assert worker is not threading.current_thread() and worker.daemon
    inference.close()
    worker.join(2)
    assert not worker.is_alive() and not policy.interrupted.is_set()


def test_a_hung_policy_is_interrupted_and_does_not_hold_up_the_next():
    inference, hung = Inference(threaded=True), Echo()
    inference.submit(hung, "hang", ())
    assert inference.submit(Echo(), "ab", ()).result(2)[0] == 2 and hung.interrupted.is_set()
    inference.close()
