import json

from harness.config_text import ALL_TO_FILES
from harness.redis_proxy import one_proxy  # noqa: F401
from harness.redis_servers import break_disk, final_lines, numbered, redis_input, stuck_store
from harness.redis_servers import one_redis, start_redis, wait_until_accepted  # noqa: F401
from harness.waiting import wait_until


def stream_input(port, **keys):
    return redis_input(port, data_type="stream", **keys)


def add(redis, messages):
    pipeline = redis.db.pipeline()
    for message in messages:
        pipeline.xadd("logs", {"message": message})
    return pipeline.execute()


def pending(redis):
    return redis.db.xpending("logs", "scribed")["pending"]


def test_old_and_new_entries_arrive_and_are_acknowledged(serve, redis):
    add(redis, numbered(2000))
    server = serve(ALL_TO_FILES + stream_input(redis.port))
    redis.wait_for_blocked_readers()
    add(redis, [b"\0\xff", b""])
    assert final_lines(server, "logs", 2002) == [*numbered(2000), b"\0\xff", b""]
    assert pending(redis) == 0


def test_an_entry_with_several_fields_becomes_json_unless_one_is_chosen(serve, redis):
    entries = [{"line": 'say "hi"\n', "level": "info"}, {"level": "line", "text": "é"}]
    for entry in entries:
        redis.db.xadd("logs", entry)
    chosen = stream_input(redis.port, group="other", field="level", category="chosen")
    server = serve(ALL_TO_FILES + stream_input(redis.port, field="text2") + chosen)
    assert [json.loads(line) for line in server.wait_for_lines("logs", 2)] == entries
    assert server.wait_for_lines("chosen", 2) == [b"info", b"line"]


def test_kill_9_under_load_loses_and_repeats_nothing(serve, redis):
    server = serve(ALL_TO_FILES + stream_input(redis.port, batch_count=5))
    for turn in range(5):
        add(redis, numbered(1000, turn * 1000))
        server.kill()
        server.start()
    assert final_lines(server, "logs", 5000) == numbered(5000)
    assert len(redis.db.xinfo_consumers("logs", "scribed")) <= 1


def test_entries_that_were_stored_and_not_acknowledged_are_not_read_again(serve, redis, proxy):
    proxy.hold_requests_from(rb"XACK")
    add(redis, ["first"])
    server = serve(ALL_TO_FILES + stream_input(proxy.port, timeout=60))
    proxy.wait_for_catch()
    server.kill()
    assert pending(redis) == 1
    add(redis, ["second"])
    assert final_lines(server.start(), "logs", 2) == [b"first", b"second"]


def test_nothing_is_acknowledged_until_it_is_on_disk(serve, redis):
    add(redis, ["first"])
    server = serve(ALL_TO_FILES + stream_input(redis.port))
    server.wait_for_lines("logs", 1)
    break_disk(server)
    add(redis, ["second"])
    wait_until_accepted(server, 2)
    reads = redis.calls("xreadgroup")
    wait_until(lambda: redis.calls("xreadgroup") > reads + 3)
    assert pending(redis) == 1
    server.kill()
    assert final_lines(server.start(), "logs", 2) == [b"first", b"second"]


def test_entries_whose_reply_was_lost_are_read_first_and_deleted_ones_are_passed(serve, redis, proxy):
    add(redis, numbered(5))
    server = serve(ALL_TO_FILES + stream_input(proxy.port, timeout=60))
    server.wait_for_lines("logs", 5)
    proxy.lose_replies_from(rb"BLOCK")
    link = proxy.wait_for_catch()
    ids = add(redis, numbered(100, 5))
    wait_until(lambda: pending(redis) > 1)
    redis.db.xdel("logs", ids[0])
    link.cut()
    wait_until(lambda: server.counter("logs:lost") == 1)
    assert final_lines(server, "logs", 104) == numbered(5) + numbered(99, 6)
    assert pending(redis) == 0


def test_entries_are_taken_over_from_a_dead_server_but_not_from_a_busy_one(serve, redis):
    add(redis, numbered(100))
    busy = serve(stuck_store() + stream_input(redis.port, claim_timeout=1))
    wait_until(lambda: redis.calls("xclaim"))
    held = pending(redis)
    other = serve(ALL_TO_FILES + stream_input(redis.port, claim_timeout=2))
    wait_until(lambda: redis.calls("xclaim") > 11, "more than the timeout to pass")
    rest = numbered(99 - held, 1 + held)
    assert other.wait_for_lines("logs", len(rest)) == rest
    busy.kill()
    assert final_lines(other, "logs", 99) == rest + numbered(held, 1)


def test_a_stream_that_is_deleted_and_made_again_is_followed(serve, redis):
    server = serve(ALL_TO_FILES + stream_input(redis.port))
    redis.wait_for_blocked_readers()
    redis.db.delete("logs")
    add(redis, ["anew"])
    assert final_lines(server, "logs", 1) == [b"anew"]
