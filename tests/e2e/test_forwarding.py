"""Pipelined calls to a slow upstream, and forwarding loops."""

import threading

from harness.client import OK, TRY_LATER, WARNING
from harness.config_text import buffer, files, multi, network, route
from harness.ports import free_port
from harness.thrift_peers import PlainUpstream
from harness.usage import Usage
from harness.waiting import wait_until

CATEGORIES = [f"c{index}" for index in range(300)]


def test_pipelined_calls_reach_a_slow_plain_upstream_once_and_in_order(serve):
    may_reply = threading.Event()
    may_reply.set()
    with PlainUpstream(answer=lambda: OK if may_reply.wait(60) else TRY_LATER) as upstream:
        edge = serve(route("default", buffer(network(upstream.port, timeout=60_000))))
        assert edge.send([(category, "first") for category in CATEGORIES]) == OK
        wait_until(lambda: len(upstream.accepted) == len(CATEGORIES))
        may_reply.clear()
        assert edge.send([(category, "second") for category in CATEGORIES]) == OK
        wait_until(lambda: upstream.calls > len(CATEGORIES))
        assert edge.send([("c0", "third")]) == OK
        assert Usage(edge.process).threads() < 57
        may_reply.set()
        wait_until(lambda: len(upstream.accepted) == 2 * len(CATEGORIES) + 1)
        edge.stop()
    assert upstream.messages("c0") == [b"first", b"second", b"third"]
    assert all(upstream.messages(category) == [b"first", b"second"] for category in CATEGORIES[1:])


def test_a_loop_ends_in_the_dead_letter_queue(serve):
    second_port = free_port()
    first = serve(route("web", multi(files("web"), network(second_port))))
    second = serve(route("web", network(first.port)), port=second_port)
    assert first.send([("web", "circular")]) == OK
    first.wait_for_details("forwarding loop")
    assert first.counter("web:set aside") == 1
    second.stop()
    first.stop()
    assert first.lines("web") == [b"circular"] * 9  # after 0, 2, ... 16 hops
    (dead_letters,) = first.state.glob("*/set_aside/web/*")
    assert b"circular" in dead_letters.read_bytes()

    first.start().wait_for_details(str(dead_letters.parent))
    assert first.status() == WARNING
