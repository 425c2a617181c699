"""A full state volume stops only what it must, and drains without help."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from harness.client import ALIVE, OK
from harness.config_text import ALL_TO_FILES, buffer, files, network, route, spool
from harness.numbered_load import number_of, numbered, send_all
from harness.private_mount import with_small_disk
from harness.waiting import wait_until

CATEGORY_COUNT = 200


@contextlib.contextmanager
def mount_state_volume(server, size):
    """Puts state_dir on a small volume that outlives the server's processes. Yields its path from outside."""
    command = [*with_small_disk(server.state, size), "sh", "-c", "echo mounted && exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        server.wrapper = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield Path(f"/proc/{holder.pid}/root{server.state}")


def fill_volume(volume):
    with (volume / "filler").open("ab", buffering=0) as filler, pytest.raises(OSError, match="No space"):
        while True:
            filler.write(bytes(1 << 20))


def send_until_refused(server):
    """Spreads numbered messages over the categories until none takes any. Returns how many were accepted."""
    count = 0
    with server.client() as client:
        for call_size in 100, 10, 1:
            while client.log(make_entries(count, count + call_size)) == OK:
                count += call_size
    return count


def make_entries(first, end):
    return [(f"c{number_of(message) % CATEGORY_COUNT}", message) for message in numbered(first, end, 1000)]


def assert_delivered(central, count):
    wait_until(lambda: central.counter("scribe_overall:received good") >= count, "the backlog to drain", 90)
    central.stop()
    expected = numbered(0, count, 1000)
    for index in range(CATEGORY_COUNT):
        assert central.lines(f"c{index}") == expected[index::CATEGORY_COUNT]


@pytest.mark.parametrize("has_spool", [True, False], ids=["spools", "queues"])
def test_an_outage_leaves_room_for_healthy_categories_and_drains(make_server, has_spool):
    central = make_server(ALL_TO_FILES)
    store = buffer(network(central.port), spool("state/spool"), retry_interval="500ms")
    edge = make_server(route("c*", store if has_spool else network(central.port)) + route("local", files("local")))
    with mount_state_volume(edge, "32m"):
        count = send_until_refused(edge.start())
        assert count > 10_000
        messages = numbered(0, 40_000, 1000)  # more than the volume holds
        send_all(edge, "local", messages, batch=200)
        assert_delivered(central.start(), count)
        edge.stop()
    is_exact = edge.lines("local") == messages
    assert is_exact


@pytest.mark.parametrize("restart", [None, "stop", "kill"])
def test_a_volume_that_another_program_has_filled_drains(make_server, restart):
    central = make_server(ALL_TO_FILES)
    edge = make_server(route("c*", buffer(network(central.port), spool("state/spool"), retry_interval="500ms")))
    with mount_state_volume(edge, "32m") as volume:
        edge.start()
        for first in range(0, 10_000, 100):
            wait_until(lambda first=first: edge.send(make_entries(first, first + 100)) == OK)
        for _ in range(3 if restart else 0):
            getattr(edge, restart)()
            fill_volume(volume)
            edge.start()
        fill_volume(volume)
        assert_delivered(central.start(), 10_000)
        central.start()
        send_all(edge, "c0", [b"accepted again"])
        edge.wait_for_status(ALIVE)


@pytest.mark.parametrize("store_count, is_filled", [(1, True), (2, False)])
def test_unrouted_messages_that_fill_the_volume_drain_once_they_have_a_route(make_server, store_count, is_filled):
    server = make_server(route("web", files()))
    with mount_state_volume(server, "32m") as volume:
        count = 0
        with server.start().client() as client:
            while client.log([("orders", message) for message in numbered(count, count + 100, 1000)]) == OK:
                count += 100
        server.kill()
        if is_filled:
            fill_volume(volume)
        server.configure("".join(route("orders", files(str(index))) for index in range(store_count)))
        is_exact = server.start().wait_for_lines("0", count) == numbered(0, count, 1000)
        assert is_exact and count > 10_000
