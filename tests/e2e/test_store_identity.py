"""A backlog reaches the store for which it was accepted, whatever a later config does to the stores."""

import re

import pytest

from harness.client import ALIVE, WARNING
from harness.config_text import ALL_TO_FILES, buffer, files, multi, network, route, spool
from harness.numbered_load import numbered, send_all
from harness.ports import free_port
from harness.server import run_program
from harness.waiting import wait_until

BACKLOG, LATER = numbered(0, 300), numbered(300, 400)
EVERY_RESTART = pytest.mark.parametrize("method", ["reload", "stop", "kill"])


def change_config(server, config, method):
    server.configure(config)
    if method == "reload":
        result = run_program("scribe_ctrl", "reload", server.port)
        assert result.returncode == 0, result.stderr
    else:
        getattr(server, method)()
        server.start()


def make_routes(stores, category="web"):
    return "".join(route(category, store) for store in stores)


def buffer_in_state_dir(primary, **keys):
    return {key: value for key, value in buffer(primary, **keys).items() if key != "secondary"}


def assert_delivered(edge, *outputs, expected=BACKLOG + LATER):
    """Sends LATER, and checks each output, a server and a directory, after all servers have stopped."""
    edge.wait_for_status(ALIVE)
    send_all(edge, "web", LATER)
    for server, directory in outputs:
        server.wait_for_lines(directory, len(expected))
    for server in dict.fromkeys([edge, *(server for server, _ in outputs)]):
        server.stop()
    for server, directory in outputs:
        assert server.lines(directory) == expected


def get_suggested_ids(server, count):
    """The id of each store that the status names, by its port."""

    def find_ids():
        ids = dict(re.findall(r"127\.0\.0\.1:(\d+);[^;]*?set id=(\S+)", server.details()))
        return len(ids) == count and {int(port): name for port, name in ids.items()}

    return wait_until(find_ids, f"{count} ids in the status")


FORWARDERS = {
    "network": network,
    "spool": lambda port: buffer(network(port)),
    "default-spool": lambda port: buffer_in_state_dir(network(port)),
}


@EVERY_RESTART
@pytest.mark.parametrize("forwarder", FORWARDERS.values(), ids=FORWARDERS)
def test_a_corrected_port_delivers_the_backlog_and_repeats_nothing(serve, method, forwarder):
    central = serve(ALL_TO_FILES)
    edge = serve(make_routes([files("local"), forwarder(free_port())]))
    send_all(edge, "web", BACKLOG)
    edge.wait_for_lines("local", len(BACKLOG))
    change_config(edge, make_routes([forwarder(central.port), files("local")]), method)
    assert_delivered(edge, (edge, "local"), (central, "web"))


@EVERY_RESTART
@pytest.mark.parametrize("copies_before, copies_after", [("no", "no"), ("no", "yes"), ("yes", "no")])
def test_a_backlog_follows_its_store_between_shared_and_own_queues(serve, method, copies_before, copies_after):
    def make_config(has_copies, stores):
        return f"new_thread_per_category={has_copies}\n" + make_routes(stores, "default")

    mirror, central = serve(ALL_TO_FILES), serve(ALL_TO_FILES)
    edge = serve(make_config(copies_before, [network(mirror.port), network(free_port())]))
    send_all(edge, "web", BACKLOG)
    mirror.wait_for_lines("web", len(BACKLOG))
    if method == "kill":  # a move after a crash may repeat what was delivered since the last checkpoint
        edge.stop()
        edge.start()
    change_config(edge, make_config(copies_after, [network(central.port), network(mirror.port)]), method)
    assert_delivered(edge, (mirror, "web"), (central, "web"))


@EVERY_RESTART
def test_the_backlog_of_a_removed_store_goes_to_no_other_until_it_is_claimed(serve, method):
    mirror, central, wrong_port = serve(ALL_TO_FILES), serve(ALL_TO_FILES), free_port()
    edge = serve(make_routes([network(wrong_port), network(mirror.port)]))
    send_all(edge, "web", BACKLOG)
    mirror.wait_for_lines("web", len(BACKLOG))
    change_config(edge, make_routes([network(mirror.port)]), method)
    store_id = get_suggested_ids(edge, 1)[wrong_port]
    assert edge.status() == WARNING
    change_config(edge, make_routes([network(mirror.port), buffer(network(central.port), id=store_id)]), method)
    assert_delivered(edge, (mirror, "web"), (central, "web"))


@EVERY_RESTART
def test_an_ambiguous_change_keeps_each_backlog_and_names_its_id(serve, method):
    east, west, wrong_ports = serve(ALL_TO_FILES), serve(ALL_TO_FILES), [free_port(), free_port()]
    edge = serve(make_routes([network(wrong_ports[0])]))
    send_all(edge, "web", BACKLOG[:100])
    change_config(edge, make_routes(map(network, wrong_ports)), method)
    send_all(edge, "web", BACKLOG[100:])
    change_config(edge, make_routes([network(east.port), network(west.port)]), method)
    ids = get_suggested_ids(edge, 2)
    assert east.output("web") == west.output("web") == b""

    stores = [network(east.port, id=ids[wrong_ports[1]]), network(west.port, id=ids[wrong_ports[0]])]
    change_config(edge, make_routes(stores), method)
    assert west.wait_for_lines("web", 300) == BACKLOG
    assert east.wait_for_lines("web", 200) == BACKLOG[100:]
    edge.wait_for_status(ALIVE)


@EVERY_RESTART
def test_ids_carry_backlogs_through_any_change(serve, method):
    central = serve(ALL_TO_FILES)
    edge = serve(make_routes([network(free_port(), id="a")]))
    send_all(edge, "web", BACKLOG[:100])
    change_config(edge, make_routes([network(free_port(), id="b"), network(free_port(), id="a")]), method)
    send_all(edge, "web", BACKLOG[100:])
    change_config(edge, make_routes([files("a", id="a"), network(central.port, id="b")]), method)
    assert edge.wait_for_lines("a", 300) == BACKLOG
    assert central.wait_for_lines("web", 200) == BACKLOG[100:]


def test_a_null_store_discards_a_backlog_only_if_it_claims_it(serve):
    wrong_port = free_port()
    edge = serve(route("web", network(wrong_port)))
    send_all(edge, "web", BACKLOG)
    change_config(edge, route("web", {"type": "null"}), "reload")
    store_id = get_suggested_ids(edge, 1)[wrong_port]
    assert edge.counter("web:ignored") == 0
    change_config(edge, route("web", {"type": "null", "id": store_id}), "reload")
    edge.wait_for_status(ALIVE)
    wait_until(lambda: edge.counter("web:ignored") == len(BACKLOG))


def test_a_spool_goes_on_when_its_store_joins_a_multi(serve):
    east, west = serve(ALL_TO_FILES), serve(ALL_TO_FILES)

    def make_stores(east_port, west_port):
        return [buffer(network(east_port), spool("east")), buffer(network(west_port), spool("west"))]

    edge = serve(make_routes(make_stores(free_port(), free_port())))
    send_all(edge, "web", BACKLOG)
    change_config(edge, route("web", multi(*make_stores(east.port, west.port))), "stop")
    assert_delivered(edge, (east, "web"), (west, "web"))


@EVERY_RESTART
def test_reordered_children_of_a_multi_keep_their_spools_and_streams(make_server, serve, method):
    east, west, central = make_server(ALL_TO_FILES), serve(ALL_TO_FILES), serve(ALL_TO_FILES)
    children = [buffer_in_state_dir(network(east.port)), buffer_in_state_dir(network(west.port)), files("local")]
    edge = serve(route("web", multi(*children, network(free_port()))))
    send_all(edge, "web", BACKLOG)
    edge.wait_for_lines("local", len(BACKLOG))
    west.wait_for_lines("web", len(BACKLOG))
    change_config(edge, route("web", multi(network(central.port), *reversed(children))), method)
    assert_delivered(edge, (edge, "local"), (east.start(), "web"), (west, "web"), (central, "web"))


def test_the_spool_of_a_removed_child_waits_for_its_id(serve):
    central, wrong_port = serve(ALL_TO_FILES), free_port()
    edge = serve(route("web", multi(buffer_in_state_dir(network(wrong_port)), files("local"))))
    send_all(edge, "web", BACKLOG)
    change_config(edge, route("web", multi(buffer_in_state_dir(files("other")), files("local"))), "stop")
    store_id = get_suggested_ids(edge, 1)[wrong_port]
    children = [buffer_in_state_dir(files("other")), files("local")]
    change_config(edge, route("web", multi(*children, buffer_in_state_dir(network(central.port), id=store_id))), "stop")
    assert_delivered(edge, (edge, "local"), (central, "web"))
    assert edge.lines("other") == LATER


@pytest.mark.parametrize(
    "config",
    [
        make_routes([files("a", id="x"), files("b", id="x")]),
        route("web", multi(files("a", id="x"), files("b", id="x"))),
    ],
    ids=["top-level", "multi"],
)
def test_an_id_that_two_stores_of_a_category_share_is_an_error(make_server, config):
    result = run_program("scribed", "--check", make_server(config).config)
    assert result.returncode == 1 and b"has id=x too" in result.stderr


@EVERY_RESTART
@pytest.mark.parametrize("remainder", [multi(files("local")), files("local")], ids=["multi", "file"])
def test_the_backlog_of_a_removed_child_is_kept_until_it_returns(serve, method, remainder):
    central = serve(ALL_TO_FILES)
    edge = serve(route("web", multi(files("local"), network(free_port()))))
    send_all(edge, "web", BACKLOG)
    edge.wait_for_lines("local", len(BACKLOG))
    change_config(edge, route("web", remainder), method)
    edge.wait_for_details("set id=")
    change_config(edge, route("web", multi(network(central.port), files("local"))), method)
    assert_delivered(edge, (edge, "local"), (central, "web"))
