"""The dead-letter queue, through the Redis store."""

# The start_redis fixture is imported, and then named as a parameter.
# ruff: noqa: F811

import shutil

import pytest

from harness.client import ALIVE, OK
from harness.redis_servers import buffered_redis_store, redis_store, start_redis  # noqa: F401
from harness.server import run_program
from harness.waiting import wait_until

LARGEST_ACCEPTED = b"a" * 1_040_000
OVERSIZED = b"o" * 1_500_000


def find_dead_letter_directory(server):
    return next(server.state.glob("*/set_aside"))


def read_dead_letters(server):
    return run_program("scribe_ctrl", "spool", find_dead_letter_directory(server)).stdout.splitlines()


@pytest.mark.parametrize(
    "settings, make_store, prefix",
    [
        ('proto-max-bulk-len 1mb\nrename-command CONFIG ""', redis_store, ""),
        ("proto-max-bulk-len 1mb", buffered_redis_store, ""),
        ("proto-max-bulk-len 1mb", redis_store, "new_thread_per_category=no\n"),
        ("client-query-buffer-limit 1200000", redis_store, ""),
    ],
    ids=["without CONFIG", "under a buffer", "shared queue", "query buffer"],
)
def test_an_oversized_message_blocks_nothing(serve, start_redis, settings, make_store, prefix):
    redis = start_redis(settings)
    server = serve(prefix + make_store(redis.port))
    assert server.send([("logs", text) for text in (b"before", OVERSIZED, LARGEST_ACCEPTED, b"after")]) == OK
    assert redis.wait_for_items("logs", 3) == [b"before", LARGEST_ACCEPTED, b"after"]
    server.wait_for_details("proto-max-bulk-len")
    assert server.counter("logs:set aside") == 1
    server.stop()
    assert read_dead_letters(server) == [b"logs\t" + OVERSIZED]


def test_a_limit_that_is_lowered_or_raised_is_noticed(serve, start_redis):
    redis = start_redis()
    server = serve(redis_store(redis.port))
    for index, limit in enumerate(["2mb", "1mb", "2mb"]):
        redis.db.config_set("proto-max-bulk-len", limit)
        assert server.send([("logs", OVERSIZED), ("logs", str(index))]) == OK
        wait_until(lambda index=index: redis.db.lindex("logs", -1) == b"%d" % index, "the small message")
    assert redis.items("logs") == [OVERSIZED, b"0", b"1", OVERSIZED, b"2"]
    assert server.counter("logs:set aside") == 1


def test_at_the_size_limit_the_message_waits_until_files_are_removed(serve, start_redis):
    redis = start_redis("proto-max-bulk-len 1mb")
    server = serve("check_interval=1\n" + redis_store(redis.port, dead_letter_max_size="1MB"))
    assert server.send([("first", OVERSIZED)]) == OK
    wait_until(lambda: server.counter("first:set aside") == 1, "the first dead letter")
    assert server.send([("second", OVERSIZED), ("second", "after")]) == OK
    server.wait_for_details("dead_letter_max_size")
    assert server.send([("first", "unaffected")]) == OK
    assert redis.wait_for_items("first", 1) == [b"unaffected"]
    assert read_dead_letters(server) == [b"first\t" + OVERSIZED]

    shutil.rmtree(find_dead_letter_directory(server) / "first")
    assert redis.wait_for_items("second", 1) == [b"after"]
    assert read_dead_letters(server) == [b"second\t" + OVERSIZED]
    assert server.counter("scribe_overall:lost") == 0
    shutil.rmtree(find_dead_letter_directory(server))
    server.wait_for_status(ALIVE)
