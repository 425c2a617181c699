"""Restricted scripting, items that are not strict JSON, repeated subscriptions and trimmed streams."""

# The start_redis fixture is imported, and then named as a parameter.
# ruff: noqa: F811

import pytest

from harness.client import OK, WARNING
from harness.config_text import ALL_TO_FILES
from harness.redis_servers import final_lines, numbered, one_redis, redis_input, redis_store, start_redis  # noqa: F401
from harness.server import run_program
from harness.waiting import wait_until


@pytest.mark.parametrize(
    "settings, data_type",
    [
        ('rename-command SCRIPT ""', "list"),
        ('rename-command SCRIPT ""', "stream"),
        ('rename-command EVALSHA ""', "list"),
        ("user default on nopass ~* +@all -@scripting +eval", "list"),
    ],
)
def test_eval_is_enough(serve, start_redis, settings, data_type):
    redis = start_redis(settings)
    writer = serve(redis_store(redis.port, data_type=data_type))
    reader = serve(ALL_TO_FILES + redis_input(redis.port, data_type=data_type))
    assert writer.send([("logs", item) for item in numbered(100)]) == OK
    reader.wait_for_lines("logs", 100)
    reader.stop()
    reader.start()  # a stream input removes its earlier consumer with a script
    assert writer.send([("logs", item) for item in numbered(100, 100)]) == OK
    assert final_lines(reader, "logs", 200) == numbered(200)
    assert "warning" not in reader.log() + writer.log()


def test_category_field_is_read_from_items_that_are_not_strict_json(serve, redis):
    readable = [
        rb'{"a":NaN,"b":-Infinity,"fields":{"type":"web"}}',
        rb'{"a":"\ud83d","\udc00":1e99999,"fields":{"c":"\x","type":"web"}}',
        b'{"a":"raw\ttab\0","fields":{"type":"web",},}',
        b'\xef\xbb\xbf {"fields" : {"type" : "web"}} trailing text',
        rb'{"fields":{"type":"web"},"a":"truncated',
        rb'{"a":"\\","b":"\",\"fields.type\":\"x","c":{"fields":{"type":"x"}},"fields":{"t\u0079pe":"web"}}',
        b'{"a":' + b"[" * 1000 + b"]" * 1000 + b',"fields":{"type":"web"}}',
        b'{"fields":{"type":"x","type":"web"}}',
        b'{"fields.type":"web","fields":{"type":"x"}}',
    ]
    unreadable = [
        rb'{"fields":{"type":"\ud83d"}}',
        b'{"fields":{"type":NaN}}',
        b'{"fields":[{"type":"web"}]}',
        b'{"fields":{"type":',
        b'{"a":1}{"fields":{"type":"web"}}',
    ]
    redis.db.rpush("logs", *readable, *unreadable)
    server = serve(ALL_TO_FILES + redis_input(redis.port, category="rest", category_field="fields.type"))
    assert server.wait_for_lines("rest", len(unreadable)) == unreadable
    assert server.wait_for_lines("web", len(readable)) == readable


@pytest.mark.parametrize(
    "second_keys, is_duplicate",
    [
        ({}, True),
        ({"host": "localhost", "db": 3, "batch_count": 7, "category": "logs"}, True),
        ({"data_type": "pattern_channel", "key": "lo*"}, True),
        ({"data_type": "pattern_channel", "key": "other*"}, False),
        ({"category": "copy"}, False),
        ({"key": "other", "category": "logs"}, False),
        ({"host": "127.0.0.2"}, False),
        ({"data_type": "list"}, False),
    ],
)
def test_a_repeated_subscription_is_a_config_error(make_server, second_keys, is_duplicate):
    keys = {"data_type": "channel"}
    config = ALL_TO_FILES + redis_input(6379, **keys) + redis_input(6379, **keys | second_keys)
    result = run_program("scribed", "--check", make_server(config).config)
    assert (result.returncode != 0, b"stored twice" in result.stderr) == (is_duplicate, is_duplicate)


def test_pending_entries_that_the_producer_trimmed_are_counted(serve, redis):
    identifiers = [redis.db.xadd("logs", {"message": item}) for item in numbered(10)]
    redis.db.xgroup_create("logs", "scribed", 0)
    redis.db.xreadgroup("scribed", "dead-consumer", {"logs": ">"})
    redis.db.xclaim("logs", "scribed", "dead-consumer", 0, identifiers, idle=3_600_000)
    redis.db.xtrim("logs", 3, approximate=False)
    server = serve(ALL_TO_FILES + redis_input(redis.port, data_type="stream"))
    assert server.wait_for_lines("logs", 3) == numbered(3, 7)
    wait_until(lambda: server.counter("logs:lost") == 7, "the trimmed entries to be counted")
    assert server.status() == WARNING
    assert "trimmed or deleted" in server.details()
    assert "trimmed or deleted" in server.log()
