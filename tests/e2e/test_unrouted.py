"""Messages whose category has no route wait on disk for one."""

import pytest

from harness.client import ALIVE, OK, WARNING
from harness.config_text import ALL_TO_FILES, block, files, route
from harness.numbered_load import NumberedLoad, numbered, send_all
from harness.redis_servers import one_redis, redis_input, start_redis  # noqa: F401
from harness.server import run_program
from harness.waiting import wait_until

WEB_ONLY = route("web", files("web"))
MESSAGES = numbered(0, 2000, 100)


def reload_config(server, config):
    server.configure(config)
    result = run_program("scribe_ctrl", "reload", server.port)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("method", ["reload", "stop", "kill"])
@pytest.mark.parametrize("has_copies", ["yes", "no"])
def test_each_store_of_a_new_route_gets_them_once_and_first(serve, method, has_copies):
    server = serve(WEB_ONLY)
    send_all(server, "orders", MESSAGES[:1500])
    send_all(server, "ads", [b"still unrouted"])
    server.wait_for_details("no route for orders, ads")
    assert server.status() == WARNING and server.counter("orders:received bad") == 1500

    store_type = "file" if has_copies == "yes" else "multifile"
    stores = "".join(route("ord*", files(name, type=store_type)) for name in "ab")
    config = f"new_thread_per_category={has_copies}\n" + WEB_ONLY + stores
    if method == "reload":
        reload_config(server, config)
    else:
        getattr(server, method)()
        server.configure(config)
        server.start()
    send_all(server, "orders", MESSAGES[1500:])
    server.wait_for_details("no route for ads;")
    server.stop()
    assert server.lines("a/orders") == server.lines("b/orders") == MESSAGES

    server.configure(ALL_TO_FILES)
    assert server.start().wait_for_lines("ads", 1) == [b"still unrouted"]
    server.wait_for_status(ALIVE)
    server.stop()
    assert server.lines("orders") == []


@pytest.mark.parametrize("sibling", ["", route("orders", {"type": "null"})], ids=["one-store", "two-stores"])
def test_a_backlog_beyond_memory_journal_and_queue_size_is_delivered_in_order_under_load(serve, sibling):
    limits = "max_memory=16MB\njournal_max_size=4MB\nmax_queue_size=1MB\n"
    server = serve(limits + WEB_ONLY)
    with NumberedLoad(server.port, ["web", "orders"], batch=100, size=1000, pause=0) as load:
        load.wait_for_calls(200)
        reload_config(server, limits + WEB_ONLY + sibling + route("orders", files("orders")))
        load.wait_for_calls(20)
    server.wait_for_status(ALIVE)
    server.stop()
    load.check(server.lines("web"))
    load.check(server.lines("orders"))


def test_a_new_route_that_fails_can_be_corrected_and_keeps_the_order(make_server):
    limit = "max_queue_size=1000\n"
    server = make_server(limit + WEB_ONLY)
    server.block("blocked")
    for part in MESSAGES[:500], MESSAGES[500:1000]:  # each run's messages are moved separately
        send_all(server.start(), "orders", part)
        server.stop()
    mirror = route("orders", files("mirror"))
    server.configure(limit + mirror + route("orders", files("blocked")))
    server.start().wait_for_details("wait to be moved")
    reload_config(server, limit + mirror + route("orders", files("orders")))
    send_all(server, "orders", MESSAGES[1000:])
    assert server.wait_for_lines("orders", len(MESSAGES)) == MESSAGES
    assert server.wait_for_lines("mirror", len(MESSAGES)) == MESSAGES


def test_at_the_limit_log_drops_and_counts_and_stores_the_rest_of_the_call(serve):
    limit = "unrouted_max_size=100kB\n"
    server = serve(limit + WEB_ONLY)
    send_all(server, "orders", MESSAGES[:1000], batch=100)
    assert server.send([("orders", "dropped"), ("web", "stored")]) == OK
    server.wait_for_details("unrouted_max_size is reached")
    assert (server.counter("orders:received bad"), server.counter("orders:lost")) == (1001, 1)
    reload_config(server, limit + WEB_ONLY + route("orders", files("orders")))
    server.wait_for_status(ALIVE)
    server.wait_for_lines("orders", 1000)
    server.stop()
    assert (server.lines("orders"), server.lines("web")) == (MESSAGES[:1000], [b"stored"])


def test_at_the_limit_tail_and_redis_pause(make_server, redis):
    tail = block("input", {"type": "tail", "paths": "{dir}/app.log", "category": "app_{filename}"})
    inputs = "unrouted_max_size=1000\n" + tail + redis_input(redis.port, category_field="type")
    server = make_server(inputs + WEB_ONLY + route("logs", files("logs")))
    send_all(server.start(), "orders", MESSAGES[:10])
    server.wait_for_details("unrouted_max_size is reached")
    items = [b'{"type":"jobs","number":%d}' % number for number in range(1000)]
    redis.db.rpush("logs", *items)
    (server.folder / "app.log").write_bytes(b"\n".join(MESSAGES) + b"\n")
    wait_until(lambda: redis.db.keys("*:claim:*"), "the input to claim the items")
    server.stop()

    server.configure(inputs + ALL_TO_FILES)
    assert server.start().wait_for_lines("jobs", len(items)) == items
    wait_until(lambda: list(server.out.glob("app_*")), "the tailed file's category")
    assert server.wait_for_lines(next(server.out.glob("app_*")).name, len(MESSAGES)) == MESSAGES


def test_invented_categories_leave_room_for_routed_ones(serve):
    server = serve("max_memory=8MB\n" + route("web*", files()))
    for start in range(0, 2000, 50):
        entries = [(f"invented{number}", "x") for number in range(start, start + 50)]
        wait_until(lambda entries=entries: server.send(entries) == OK)
    server.wait_for_details("the limit on unrouted categories is reached")
    assert server.counter("scribe_overall:lost") == 2000 - 125
    send_all(server, "web1", [b"hello"])
    assert server.wait_for_lines("web1", 1) == [b"hello"]


def test_unrouted_drop_discards_them_as_scribe_does(serve):
    server = serve("unrouted=drop\n" + WEB_ONLY)
    assert server.send([("orders", "dropped")]) == OK
    assert server.counter("orders:received bad") == 1 and server.status() == ALIVE
    reload_config(server, ALL_TO_FILES)
    assert server.send([("orders", "routed")]) == OK
    server.stop()
    assert server.lines("orders") == [b"routed"]
