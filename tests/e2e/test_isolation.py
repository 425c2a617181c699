"""An upstream that hangs takes neither the memory, nor the threads, nor the descriptors of other categories."""

import signal
from pathlib import Path

from harness.client import OK
from harness.config_text import ALL_TO_FILES, files, network, route
from harness.waiting import wait_until

DISCARD_ALL = route("default", {"type": "null"})
NO_TIMEOUT = 600_000
MAX_THREAD_COUNT = 57


def freeze_after_delivery(central, edge, categories):
    assert edge.send([(category, "x") for category in categories]) == OK
    wait_until(lambda: central.counter("scribe_overall:received good") == len(categories))
    central.process.send_signal(signal.SIGSTOP)


def test_many_blocked_stores_leave_threads_to_a_local_one(serve):
    central, categories = serve(DISCARD_ALL), [f"c{index}" for index in range(200)]
    stores = "".join(route(category, network(central.port, timeout=NO_TIMEOUT)) for category in categories)
    edge = serve(stores + route("local", files("local")))
    freeze_after_delivery(central, edge, categories)
    for count in range(1, 6):
        assert edge.send([(category, "x") for category in [*categories, "local"]]) == OK
        assert edge.wait_for_lines("local", count) == [b"x"] * count
    assert len(list(Path(f"/proc/{edge.process.pid}/task").iterdir())) <= MAX_THREAD_COUNT


def test_small_messages_for_a_blocked_route_pin_no_memory(serve):
    central, categories = serve(DISCARD_ALL), [f"slow{index}" for index in range(250)]
    stores = route("slow*", network(central.port, timeout=NO_TIMEOUT)) + route("healthy", {"type": "null"})
    edge = serve("max_memory=32MB\n" + stores)
    freeze_after_delivery(central, edge, categories[:50])
    with edge.client() as client:
        for category in categories:  # each in a journal block of its own
            for entry in (category, "x"), ("healthy", bytes(110_000)):
                wait_until(lambda entry=entry: client.log([entry]) == OK, "a call to be accepted")


def test_more_upstreams_than_descriptors_are_all_served(serve):
    central, count = serve(ALL_TO_FILES), 300
    # Each timeout makes a destination, and so a connection pool, of its own.
    stores = "".join(route(f"c{index}", network(central.port, timeout=60_000 + index)) for index in range(count))
    edge = serve(stores, wrapper=["prlimit", "--nofile=256:256"])
    assert edge.send([(f"c{index}", "x") for index in range(count)]) == OK
    wait_until(lambda: central.counter("scribe_overall:received good") == count)
