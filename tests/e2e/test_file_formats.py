"""The file store's `format`, its newline rule, and messages that are written in pieces."""

import base64
import json
import resource
import time
from datetime import datetime

import pytest

from harness.client import OK
from harness.config_text import block, files, multi, route
from harness.numbered_load import NumberedLoad
from harness.server import run_program
from harness.usage import MB, Usage, is_sanitized
from harness.waiting import wait_until

TEMPLATE = {"format": "template", "template": '"{host} {category} # {message}"'}


def test_json_has_one_object_for_each_message(serve):
    server = serve("host_name=web1\n" + route("default", {"type": "file", "file_path": "{out}", "format": "json"}))
    texts = ['two\nlines "é" \\ \0'.encode(), b"", b"\xff\xfe"]
    start_time = time.time()
    assert server.send([("app", text) for text in texts]) == OK
    records = [json.loads(line) for line in server.wait_for_lines("app", 3)]
    for record in records:
        assert start_time - 1 <= datetime.fromisoformat(record.pop("time")).timestamp() <= time.time()
    common = {"host": "web1", "source": "thrift", "category": "app", "attributes": {}}
    assert records == [
        {**common, "message": texts[0].decode()},
        {**common, "message": ""},
        {**common, "message_base64": base64.b64encode(texts[2]).decode()},
    ]


def test_a_message_cannot_forge_a_template_record(serve):
    server = serve("host_name=web1\n" + route("default", files(**TEMPLATE)))
    assert server.send([("app", "one\r\ndb1 app # forged\n"), ("app", "two")]) == OK
    assert server.wait_for_lines("app", 2) == [rb"web1 app # one\r\ndb1 app # forged", b"web1 app # two"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({}, b"1\n\n3\nab"), ({"add_newlines": "no"}, b"13ab"), ({"add_newlines": 1}, b"1\n\n3\na\nb\n")],
    ids=["unset", "no", "yes"],
)
def test_only_records_get_a_newline_by_default(make_server, keys, expected):
    tail = block("input", {"type": "tail", "paths": "{dir}/app.log", "category": "app"})
    server = make_server(route("default", {"type": "file", "file_path": "{out}", **keys}) + tail)
    (server.folder / "app.log").write_text("1\n\n3\n")
    server.start()
    wait_until(lambda: b"3" in server.output("app"), "the tailed lines")
    assert server.send([("app", "a"), ("app", "b")]) == OK
    server.stop()
    assert server.output("app") == expected
    assert "add_newlines" not in server.log()


@pytest.mark.parametrize("size", [1000, 600_000], ids=["small", "large"])
def test_a_formatted_message_does_not_cross_a_chunk(serve, size):
    chunk_size = size * 3 // 2
    server = serve(route("default", files(format="template", template="<{message}>", chunk_size=chunk_size)))
    assert server.send([("app", b"a" * size), ("app", b"b" * size)]) == OK
    server.stop()
    assert server.output("app") == (b"<%s>\n" % (b"a" * size)).ljust(chunk_size, b"\0") + b"<%s>\n" % (b"b" * size)


@pytest.mark.parametrize(("batch", "size"), [(50, 60), (1, 600_000)], ids=["small", "large"])
def test_json_is_written_once_through_kills(make_server, batch, size):
    server = make_server(route("default", files(format="json")))
    with NumberedLoad(server.port, batch=batch, size=size, pause=0.01) as load:
        for call_count in [10, 0, 3, 10]:
            server.start()
            load.wait_for_calls(call_count)
            server.kill()
    server.start().stop()
    load.check([json.loads(line)["message"].encode() for line in server.lines("web")])


@pytest.mark.parametrize("directory", ["old", "new"], ids=["completed", "removed"])
def test_a_large_message_that_fails_after_some_pieces(serve, directory):
    server = serve(route("web", files("old")))
    path = server.out / "old/web_00000"
    wait_until(path.exists, "the file")
    server.stop()
    preexisting = b"\0" * (20 * MB - 1) + b"\n"  # makes the limit larger than the journal's files
    path.write_bytes(preexisting)
    server.start()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (21 * MB, resource.RLIM_INFINITY))
    message = b"0123456789" * 200_000
    assert server.send([("web", message)]) == OK
    server.wait_for_details("File too large")
    server.kill()
    server.configure(route("web", files(directory)))
    server.start().stop()
    is_exact = server.output("old") + server.output("new") == preexisting + message + b"\n"
    assert is_exact


def test_a_large_message_is_not_copied_for_each_store(serve):
    def measure_peak_memory(store):
        server = serve(route("web", store))
        assert server.send([("web", b"x" * (40 * MB))]) == OK
        wait_until(lambda: sum(path.stat().st_size > 40 * MB for path in server.out.glob("*/web_0*")) == len(store) - 1)
        return Usage(server.process).peak_memory()

    one_store = measure_peak_memory(multi(files("0")))
    six_stores = measure_peak_memory(multi(*(files(str(i), format=["raw", "json"][i % 2]) for i in range(6))))
    assert is_sanitized() or six_stores - one_store < 20 * MB


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"format": "jsn"}, "error: format=jsn is not one of raw, json, template"),
        ({"format": "template"}, "error: format=template needs a template"),
        ({"format": "template", "template": "{msg}"}, "error: template: unknown placeholder {msg}"),
        ({"template": "{message}"}, "warning: template has no effect with format=raw"),
    ],
)
def test_the_check_names_a_format_mistake(make_server, keys, expected):
    result = run_program("scribed", "--check", make_server(route("default", files(**keys))).config)
    assert expected in (result.stdout + result.stderr).decode()
