import json
import random
import shutil

import pytest

from harness.config_text import ALL_TO_FILES, files, route
from harness.redis_proxy import one_proxy  # noqa: F401
from harness.redis_servers import break_disk, final_lines, numbered, redis_input, stuck_store
from harness.redis_servers import one_redis, start_redis, wait_for_warning, wait_until_accepted  # noqa: F401
from harness.waiting import wait_until

CLAIM = rb"LRANGE"
RELEASE = rb"EVALSHA\r\n\$40\r\n\w+\r\n\$1\r\n[4-9]"  # more than the three keys that every step has


def claims(redis):
    return redis.db.keys("*:claim:*")


@pytest.mark.parametrize("pop", ["left", "right"])
def test_items_arrive_in_order_and_leave_nothing_behind(serve, redis, pop):
    items = numbered(30_000)
    push = redis.db.rpush if pop == "left" else redis.db.lpush
    push("logs", *items[:-5])
    server = serve(ALL_TO_FILES + redis_input(redis.port, pop=pop, category="app", batch_count=20_000))
    redis.wait_for_blocked_readers()
    push("logs", *items[-5:])
    assert final_lines(server, "app", len(items)) == items
    assert redis.db.keys() == []
    assert redis.calls("lmove") < 10, "items went through Lua"


def test_binary_empty_and_huge_items_are_stored_byte_for_byte(serve, redis):
    items = [bytes(range(256)), b"", b"\r\n$-1\r\n", random.Random(1).randbytes(10_000_000), b"{broken"]
    redis.db.rpush("logs", *items)
    server = serve(ALL_TO_FILES + redis_input(redis.port, category_field="type"))
    expected = b"".join(item + b"\n" for item in items)
    wait_until(lambda: len(server.output("logs")) >= len(expected))
    assert server.output("logs") == expected


def test_replies_that_arrive_in_pieces(serve, redis, proxy):
    proxy.piece_size = 3
    redis.db.rpush("logs", *numbered(300))
    assert final_lines(serve(ALL_TO_FILES + redis_input(proxy.port)), "logs", 300) == numbered(300)


def test_a_claim_is_bounded_in_bytes_even_when_items_suddenly_grow(serve, redis, proxy):
    redis.db.rpush("logs", *numbered(2000))
    server = serve(ALL_TO_FILES + redis_input(proxy.port, batch_bytes=100_000, timeout=60))
    server.wait_for_lines("logs", 2000)
    redis.wait_for_blocked_readers()
    proxy.lose_replies_from(CLAIM)
    redis.db.rpush("logs", *[b"x" * 30_000] * 100)
    assert redis.db.llen(wait_until(lambda: claims(redis))[0]) == 4


def test_the_category_comes_from_a_json_field_or_falls_back(serve, redis):
    named = [b'{"fields":{"type":"web"}}', b'{"fields.type":"web"}', b'{"a":"\xff","fields":{"type":"w\\u0065b"}} ']
    others = [json.dumps({"fields": {"type": value}}).encode() for value in ["", "x" * 4097, 7, None, ["web"]]]
    others += [b"plain", b"[1]", b'{"fields":"web"}', b'{"fields":{"type":"web', b"[" * 100_000, b"{}"]
    redis.db.rpush("logs", *others, *named)
    server = serve(ALL_TO_FILES + redis_input(redis.port, category="rest", category_field="fields.type"))
    assert server.wait_for_lines("web", len(named)) == named
    assert server.wait_for_lines("rest", len(others)) == others


def test_kill_9_under_load_loses_and_repeats_nothing(serve, redis):
    server = serve(ALL_TO_FILES + redis_input(redis.port, batch_count=20))
    for turn in range(6):
        redis.db.rpush("logs", *numbered(4000, turn * 4000))
        wait_until(lambda: redis.db.llen("logs") < 3500)
        server.kill()
        server.start()
    assert final_lines(server, "logs", 24_000) == numbered(24_000)
    assert redis.db.keys() == []


def test_a_claim_that_was_stored_and_not_released_is_not_read_again(serve, redis, proxy):
    proxy.hold_requests_from(RELEASE)
    redis.db.rpush("logs", "first")
    server = serve(ALL_TO_FILES + redis_input(proxy.port, timeout=60))
    proxy.wait_for_catch()
    server.kill()
    assert claims(redis)
    redis.db.rpush("logs", "second")
    assert final_lines(server.start(), "logs", 2) == [b"first", b"second"]


def test_nothing_is_released_until_it_is_on_disk(serve, redis):
    redis.db.rpush("logs", "first")
    server = serve(ALL_TO_FILES + redis_input(redis.port))
    server.wait_for_lines("logs", 1)
    break_disk(server)
    redis.db.rpush("logs", "second")
    wait_until_accepted(server, 2)
    steps = redis.calls("evalsha")
    wait_until(lambda: redis.calls("evalsha") > steps + 3 or not redis.db.keys())
    assert claims(redis)
    server.kill()
    assert final_lines(server.start(), "logs", 2) == [b"first", b"second"]


def test_a_claim_whose_reply_was_lost_is_read_first(serve, redis, proxy):
    server = serve(ALL_TO_FILES + redis_input(proxy.port))
    redis.wait_for_blocked_readers()
    proxy.lose_replies_from(CLAIM)
    redis.db.rpush("logs", *numbered(100))
    wait_until(lambda: claims(redis))
    proxy.wait_for_catch().cut()
    assert final_lines(server, "logs", 100) == numbered(100)


def test_a_claim_that_redis_makes_after_we_gave_up_on_it_is_found(serve, redis, proxy):
    server = serve(ALL_TO_FILES + redis_input(proxy.port))
    redis.wait_for_blocked_readers()
    proxy.hold_requests_from(CLAIM)
    redis.db.rpush("logs", "first")
    late = proxy.wait_for_catch()
    late.cut()
    server.wait_for_lines("logs", 1)
    redis.wait_for_blocked_readers()
    proxy.hold_requests_from(CLAIM)
    redis.db.rpush("logs", "second")
    present = proxy.wait_for_catch()
    late.deliver_late()
    assert claims(redis)
    present.cut()
    assert final_lines(server, "logs", 2) == [b"first", b"second"]


@pytest.mark.parametrize("pop", ["left", "right"])
def test_full_queues_leave_items_in_redis_and_a_stop_puts_claimed_ones_back(serve, redis, pop):
    (redis.db.rpush if pop == "left" else redis.db.lpush)("logs", *numbered(1000))
    source = redis_input(redis.port, pop=pop, batch_count=10)
    server = serve(stuck_store() + source)
    wait_until(lambda: redis.calls("evalsha") > 8)
    assert 970 <= redis.db.llen("logs") < 999
    server.stop()
    assert redis.db.keys() == [b"logs"]
    assert redis.items("logs")[:: 1 if pop == "left" else -1] == numbered(999, 1)
    server.configure(ALL_TO_FILES + source)
    assert final_lines(server.start(), "logs", 1000) == numbered(1000)


def test_claims_that_a_crash_left_unread_come_first_after_the_restart(serve, redis):
    redis.db.rpush("logs", *numbered(1000))
    server = serve(stuck_store() + redis_input(redis.port))
    wait_until(lambda: len(claims(redis)) == 2 and redis.calls("evalsha") > 8)
    server.kill()
    server.configure(ALL_TO_FILES + redis_input(redis.port))
    assert final_lines(server.start(), "logs", 1000) == numbered(1000)


def test_a_producer_that_caps_the_list_cannot_make_us_drop_unread_items(serve, redis, proxy):
    proxy.hold_requests_from(RELEASE)
    redis.db.rpush("logs", "old")
    server = serve(ALL_TO_FILES + redis_input(proxy.port, timeout=60))
    release = proxy.wait_for_catch()
    redis.db.pipeline().rpush("logs", "new").ltrim("logs", -1, -1).execute()
    release.cut()
    assert final_lines(server, "logs", 2) == [b"old", b"new"]


def test_servers_share_a_list_and_so_do_clones_of_one(serve, make_server, redis):
    config = ALL_TO_FILES + redis_input(redis.port, batch_count=20) * 2
    first, clone = serve(config), make_server(config)
    redis.wait_for_blocked_readers(2)
    first.stop()
    shutil.copytree(first.state / str(first.port), clone.state / str(clone.port))
    servers = [first.start(), clone.start()]
    redis.wait_for_blocked_readers(4)
    redis.db.rpush("logs", *numbered(20_000))
    wait_until(lambda: not redis.db.keys())
    for server in servers:
        server.stop()
        assert server.lines("logs")
    assert sorted(first.lines("logs") + clone.lines("logs"), key=int) == numbered(20_000)


def test_claims_are_taken_over_from_a_dead_server_but_not_from_a_busy_one(serve, redis):
    redis.db.rpush("logs", *numbered(100))
    busy = serve(stuck_store() + redis_input(redis.port, claim_timeout=2))
    wait_until(lambda: len(claims(redis)) == 2 and redis.calls("evalsha") > 8)
    held = sorted((item for claim in claims(redis) for item in redis.items(claim)), key=int)
    other = serve(ALL_TO_FILES + redis_input(redis.port))
    wait_until(lambda: redis.calls("blmove") > 3, "more than the timeout to pass")
    rest = numbered(99 - len(held), 1 + len(held))
    assert other.lines("logs") == rest
    busy.kill()
    assert final_lines(other, "logs", 99) == rest + held
    assert redis.db.keys() == []


def test_a_reload_under_load_keeps_order(serve, redis):
    server = serve(ALL_TO_FILES + redis_input(redis.port, batch_count=10))
    redis.db.rpush("logs", *numbered(20_000))
    server.configure(ALL_TO_FILES + redis_input(redis.port, batch_count=500))
    with server.client() as client:
        client.one_way("reinitialize")
    wait_until(lambda: "reloaded" in server.log())
    assert final_lines(server, "logs", 20_000) == numbered(20_000)


def test_a_redis_that_is_out_of_memory_is_still_drained(serve, redis):
    redis.db.rpush("logs", *numbered(1000))
    redis.db.config_set("maxmemory", 1)
    server = serve(ALL_TO_FILES + redis_input(redis.port))
    assert server.wait_for_lines("logs", 1000) == numbered(1000)
    wait_for_warning(server, "OOM")


@pytest.mark.parametrize("denied", ["-@dangerous", "-memory", "-ltrim"])
def test_an_acl_user_with_few_rights(serve, redis, denied):
    redis.db.execute_command("ACL", "SETUSER", "reader", "on", ">secret", "~logs*", "+@all", denied)
    redis.db.rpush("logs", *numbered(1000))
    server = serve(ALL_TO_FILES + redis_input(redis.port, username="reader", password="secret"))
    assert final_lines(server, "logs", 1000) == numbered(1000)


def test_the_key_is_the_category_when_none_is_set(serve, redis):
    redis.db.rpush("a b#c", "item")
    store = route("a b*", files())
    assert serve(store + redis_input(redis.port, key='"a b#c"')).wait_for_lines("a b#c", 1) == [b"item"]
