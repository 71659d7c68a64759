import logging

import pytest

from harness.listeners import Listeners, Subscriber


@pytest.fixture
def listeners():
    return Listeners("a subscriber of the shed", logging.getLogger(__name__))


def raising(error):
    def listener(news):
        raise error

    return listener


def test_an_error_is_logged_and_the_rest_still_hear(listeners, caplog):
    heard = []
    listeners.add(raising(ValueError("no")))
    listeners.add(heard.append)
    listeners.tell("rake")
    assert heard == ["rake"] and "a subscriber of the shed failed" in caplog.text


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_a_stop_is_raised_once_the_rest_have_heard(listeners, stop):
    heard = []
    listeners.add(raising(stop()))
    listeners.add(heard.append)
    with pytest.raises(stop):
        listeners.tell("rake")
    assert heard == ["rake"]


def test_the_first_refusal_is_the_askers(listeners):
    heard = []
    listeners.add(raising(ValueError("no")))
    listeners.add(heard.append)
    with pytest.raises(ValueError, match="no"):
        listeners.ask("rake")
    assert heard == []


def test_closing_twice_ends_only_its_own_subscription(listeners):
    heard = []
    listeners.add(heard.append)
    with Subscriber(listeners.add(heard.append)) as subscriber:
        listeners.tell("twice")
    subscriber.close()
    listeners.tell("once")
    assert heard == ["twice", "twice", "once"]


def test_a_listener_may_leave_while_it_hears(listeners):
    heard = []
    leave = listeners.add(lambda news: leave())
    listeners.add(heard.append)
    listeners.tell("rake")
    assert heard == ["rake"]
