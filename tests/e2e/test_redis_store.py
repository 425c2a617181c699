import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import OK
from harness.config_text import multi, route
from harness.redis_proxy import one_proxy  # noqa: F401
from harness.redis_servers import buffered_redis_store, numbered, redis_store
from harness.redis_servers import one_redis, start_redis, wait_for_warning, wait_until_alive  # noqa: F401
from harness.waiting import wait_until

# A few items go through the script, and many beside it in a transaction.
BOTH_WAYS = pytest.mark.parametrize("count", [3, 200])
BOTH_ENDS = pytest.mark.parametrize("push", ["right", "left"])


def send(server, messages, category="logs"):
    assert server.send([(category, message) for message in messages]) == OK


def oldest_first(items, push):
    return items if push == "right" else items[::-1]


def warmed_up(serve, redis, config):
    """A server that has pushed the item 0."""
    server = serve(config)
    send(server, numbered(1))
    redis.wait_for_items("logs", 1)
    return server


@BOTH_ENDS
def test_batches_larger_than_lua_can_unpack_arrive_in_order(serve, redis, push):
    server = serve(redis_store(redis.port, push=push, key="app:{category}"))
    for turn in range(2):
        send(server, numbered(12_000, turn * 12_000), "web")
        items = redis.wait_for_items("app:web", (turn + 1) * 12_000)
    assert oldest_first(items, push) == numbered(24_000)
    assert redis.calls("exec") > 0, "items went through Lua"
    (marker,) = set(redis.db.keys()) - {b"app:web"}
    assert 0 < redis.db.ttl(marker) <= 7 * 86400


def test_binary_empty_and_huge_messages(serve, redis):
    messages = [bytes(range(256)), b"", random.Random(1).randbytes(10_000_000)]
    send(serve(redis_store(redis.port)), messages)
    assert redis.wait_for_items("logs", 3) == messages


def test_a_shared_queue_writes_each_category_to_its_key(serve, redis):
    redis.db.set("b", "no list")
    server = serve("new_thread_per_category=no\n" + redis_store(redis.port))
    assert server.send([("abc"[number % 3], b"%d" % number) for number in range(300)]) == OK
    wait_for_warning(server, "key b: ")
    redis.db.delete("b")
    wait_until_alive(server)
    server.stop()
    assert [redis.items(key) for key in "abc"] == [numbered(300)[at::3] for at in range(3)]


def test_two_stores_with_one_key_each_push_everything(serve, redis):
    child = {"type": "redis", "port": redis.port}
    send(serve(route("default", multi(child, child))), numbered(5))
    assert redis.wait_for_items("logs", 10) == numbered(5) * 2


@BOTH_ENDS
@pytest.mark.parametrize("call_size", [3000, 100])
def test_max_length_keeps_the_newest_and_counts_the_rest(serve, redis, push, call_size):
    server = serve(redis_store(redis.port, push=push, max_length=300, target_write_size=1))
    for start in range(0, 3000, call_size):
        send(server, numbered(call_size, start))
    wait_until(lambda: server.counters().get("logs:trimmed", 0) >= 2700)
    assert server.counters()["logs:trimmed"] == 2700
    assert oldest_first(redis.items("logs"), push) == numbered(300, 2700)


def test_thirty_writers_never_exceed_the_cap(serve, redis):
    server = serve(redis_store(redis.port, key="logs", push="left", max_length=300, target_write_size=1))

    def write(writer):
        for turn in range(8):
            send(server, numbered(10 + 10 * turn), f"writer{writer}")

    longest = 0
    with ThreadPoolExecutor(30) as pool:
        writers = [pool.submit(write, writer) for writer in range(30)]
        while not all(writer.done() for writer in writers):
            longest = max(longest, redis.db.llen("logs"))
    for writer in writers:
        writer.result()
    wait_until(lambda: server.counters().get("scribe_overall:trimmed") == 30 * 360 - 300)
    assert max(longest, redis.db.llen("logs")) == 300


@BOTH_WAYS
def test_congestion_makes_a_buffer_spool_and_drops_nothing(serve, redis, count):
    server = warmed_up(serve, redis, buffered_redis_store(redis.port, congestion_threshold=1))
    send(server, numbered(count, 1))
    wait_for_warning(server, "congestion_threshold")
    assert redis.db.lpop("logs", 1000) == numbered(1)
    assert redis.wait_for_items("logs", count) == numbered(count, 1)


@BOTH_WAYS
def test_a_batch_whose_reply_was_lost_is_pushed_once_and_the_rest_follows(serve, redis, proxy, count):
    server = warmed_up(serve, redis, redis_store(proxy.port, timeout=60))
    proxy.lose_replies_from(rb"RPUSH")
    send(server, numbered(count, 1))
    redis.wait_for_items("logs", count + 1)
    send(server, numbered(count, count + 1))  # so that the retry is another batch
    proxy.wait_for_catch().cut()
    redis.wait_for_items("logs", 2 * count + 1)
    server.stop()
    assert redis.items("logs") == numbered(2 * count + 1)


def test_what_an_unanswered_step_trimmed_is_counted_once(serve, redis, proxy):
    server = warmed_up(serve, redis, redis_store(proxy.port, max_length=5, timeout=60))
    proxy.lose_replies_from(rb"RPUSH")
    send(server, numbered(9, 1))
    redis.wait_for_items("logs", 5)
    proxy.wait_for_catch().cut()
    assert wait_until(lambda: server.counters().get("logs:trimmed")) == 5


@BOTH_ENDS
@BOTH_WAYS
def test_a_batch_that_reaches_redis_after_its_retry_changes_nothing(serve, redis, proxy, push, count):
    server = warmed_up(serve, redis, redis_store(proxy.port, push=push, timeout=60))
    proxy.hold_requests_from(rb"[LR]PUSH")
    send(server, numbered(count, 1))
    late = proxy.wait_for_catch()
    late.cut()
    redis.wait_for_items("logs", count + 1)
    send(server, numbered(1, count + 1))
    redis.wait_for_items("logs", count + 2)
    steps = redis.calls("evalsha")
    late.deliver_late()
    wait_until(lambda: redis.calls("evalsha") > steps)
    assert oldest_first(redis.items("logs"), push) == numbered(count + 2)


def test_kill_9_repeats_nothing(serve, redis):
    server = serve(redis_store(redis.port))
    for turn in range(4):
        send(server, numbered(5000, turn * 5000))
        redis.wait_for_items("logs", turn * 5000 + 1)
        server.kill()
        server.start()
    redis.wait_for_items("logs", 20_000)
    server.stop()
    assert redis.items("logs") == numbered(20_000)


def test_no_marker_means_resend(serve, redis, proxy):
    server = warmed_up(serve, redis, redis_store(proxy.port, timeout=60))
    proxy.lose_replies_from(rb"RPUSH")
    send(server, ["wiped"])
    redis.wait_for_items("logs", 2)
    redis.db.flushall()
    proxy.wait_for_catch().cut()
    assert redis.wait_for_items("logs", 1) == [b"wiped"]


@BOTH_WAYS
def test_a_push_that_fails_does_not_move_the_marker(serve, redis, count):
    server = warmed_up(serve, redis, redis_store(redis.port))
    redis.db.set("logs", "no list")
    send(server, numbered(count))
    wait_for_warning(server, "WRONGTYPE")
    redis.db.delete("logs")
    assert redis.wait_for_items("logs", count) == numbered(count)


@pytest.mark.parametrize("denied", ["-set", "-ltrim"])
def test_a_script_that_cannot_finish_pushes_nothing(serve, redis, denied):
    redis.db.execute_command("ACL", "SETUSER", "writer", "on", ">secret", "~logs*", "+@all", denied)
    server = serve(redis_store(redis.port, username="writer", password="secret", max_length=100))
    send(server, numbered(50))
    wait_until(lambda: redis.calls("evalsha") > 3)
    assert redis.items("logs") == []


def test_a_user_who_may_not_use_transactions(serve, redis):
    redis.db.execute_command("ACL", "SETUSER", "writer", "on", ">secret", "~logs*", "+@all", "-@transaction")
    server = warmed_up(serve, redis, redis_store(redis.port, username="writer", password="secret"))
    send(server, numbered(200, 1))
    assert redis.wait_for_items("logs", 201) == numbered(201)
    server.stop()
    assert "NOPERM" not in server.log()


def test_a_stream_is_capped_and_written_once(serve, redis, proxy):
    server = serve(redis_store(proxy.port, data_type="stream", field="line", max_length=150, timeout=60))
    send(server, numbered(100))
    wait_until(lambda: redis.db.xlen("logs") == 100)
    proxy.lose_replies_from(rb"XADD")
    send(server, numbered(100, 100))
    wait_until(lambda: redis.db.xlen("logs") == 150)
    proxy.wait_for_catch().cut()
    assert wait_until(lambda: server.counters().get("logs:trimmed")) == 50
    assert [fields for _, fields in redis.db.xrange("logs")] == [{b"line": item} for item in numbered(150, 50)]


def test_a_channel_gets_each_message_once(serve, redis, proxy):
    subscriber = redis.db.pubsub()
    subscriber.subscribe("logs")
    heard = (message["data"] for message in subscriber.listen())
    assert next(heard) == 1
    server = serve(redis_store(proxy.port, data_type="channel", timeout=60))
    send(server, ["first"])
    assert next(heard) == b"first"
    proxy.lose_replies_from(rb"PUBLISH")
    send(server, ["second"])
    assert next(heard) == b"second"
    proxy.wait_for_catch().cut()
    send(server, ["third"])
    assert next(heard) == b"third"


def test_categories_share_connections(serve, redis):
    server = serve(redis_store(redis.port, key="logs"))
    assert server.send([(f"category{number}", "item") for number in range(300)]) == OK
    redis.wait_for_items("logs", 300)
    assert redis.db.info("stats")["total_connections_received"] < 40


def test_a_redis_known_to_be_mute_fails_every_queue_without_being_asked(serve, redis):
    server = warmed_up(serve, redis, buffered_redis_store(redis.port, key="logs", timeout=1))
    with redis.frozen():
        send(server, ["in doubt"])
        wait_for_warning(server, "timed out")
        before = len(server.log())
        assert server.send([(f"category{number}", "item") for number in range(100)]) == OK
        wait_until(lambda: server.log()[before:].count("the primary is down") >= 100)
    assert sorted(redis.wait_for_items("logs", 102)) == [b"0", b"in doubt", *[b"item"] * 100]
    assert redis.db.info("stats")["total_connections_received"] < 60


@pytest.mark.parametrize("data_type", ["list", "stream"])
def test_format_json_and_template(serve, redis, data_type):
    as_json = redis_store(redis.port, format="json", data_type=data_type, key="json")
    as_text = redis_store(redis.port, format="template", template='"{category}: {message}"', key="text")
    server = serve(as_json + as_text)
    send(server, [b"one\n", b"two\nlines"])
    assert redis.wait_for_items("text", 2) == [b"logs: one", b"logs: two\\nlines"]
    server.stop()
    if data_type == "list":
        items = redis.db.lrange("json", 0, -1)
    else:
        items = [fields[b"message"] for _, fields in redis.db.xrange("json")]
    assert [json.loads(item)["message"] for item in items] == ["one\n", "two\nlines"]
