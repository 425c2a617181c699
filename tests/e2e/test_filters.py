"""Top-level <filter> blocks, the filter store, and additive stores."""

import json
import subprocess

import pytest

from harness.client import OK, TRY_LATER
from harness.config_text import ALL_TO_FILES, block, buffer, files, multi, network, route
from harness.forwarded_calls import send_with_metadata
from harness.numbered_load import NumberedLoad, number_of
from harness.server import BUILD, run_program
from harness.waiting import wait_until

SHARED = "new_thread_per_category=no\n"
APP_FILTER = block(
    "filter",
    {
        "category": "app*",
        "exclude": "^DEBUG",
        "redact": r"password=(\S+)",
        "redact_builtin": "card_number bearer_token",
    },
)


def send_texts(server, category, *texts):
    assert server.send([(category, text) for text in texts]) == OK


def reload_config(server, config):
    server.configure(config)
    assert run_program("scribe_ctrl", "reload", server.port).returncode == 0


def filter_store(child, **keys):
    """Its type comes last, so the parser has to look ahead to tell the `include` key from a file inclusion."""
    return {**keys, "store": child, "type": "filter"}


def test_a_filter_drops_and_redacts_its_categories(serve):
    server = serve(APP_FILTER + ALL_TO_FILES)
    texts = [b"DEBUG x", b"password=a\xffb \xfe", b"paid 4111 1111 1111 1111", b"authorization: Bearer a.b-c=", b"ok"]
    send_texts(server, "app1", *texts)
    send_texts(server, "web", *texts)
    expected = [b"password=[REDACTED] \xfe", b"paid [REDACTED]", b"authorization: Bearer [REDACTED]", b"ok"]
    assert server.wait_for_lines("app1", 4) == expected
    assert server.wait_for_lines("web", 5) == texts
    counters = server.counters()
    assert [counters[f"app1:{name}"] for name in ("filtered", "redacted", "received good")] == [1, 3, 4]
    assert counters["scribe_overall:filtered"] == 1


def test_filters_run_in_order_with_several_patterns(serve):
    first = block("filter", {"include": '"^ERROR " "^WARN "', "redact": "'#\\d+'"})
    server = serve(first + block("filter", {"exclude": r'"ticket \[REDACTED\]$"'}) + ALL_TO_FILES)
    send_texts(server, "web", "INFO a", "ERROR ticket #1\n", "WARN #2 b", "ERROR c")
    server.stop()
    assert server.lines("web") == [b"WARN [REDACTED] b", b"ERROR c"]


def test_a_secret_reaches_neither_the_disk_nor_tap(make_server, tmp_path):
    log = tmp_path / "app.log"
    tail = block("input", {"type": "tail", "paths": log, "category": "app", "attribute.url": "/?password=hunter2"})
    server = make_server(APP_FILTER + route("default", buffer(files(format="json"))) + tail)
    blocker = server.block("app")
    server.start()
    command = [BUILD / "bin/scribe_ctrl", "tap", "app", str(server.port), "-n", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tap:
        server.wait_for_log("tap of app")
        wait_until(
            lambda: server.send([("app", "DEBUG hunter2"), ("app", "password=hunter2")]) == OK and tap.poll() == 0
        )
        tapped = tap.stdout.read()
    assert b"password=[REDACTED]" in tapped
    assert b"hunter2" not in tapped
    sent_count = server.counter("app:received good")
    log.write_text("DEBUG hunter2\ntailed password=hunter2\n")
    wait_until(lambda: server.counter("app:received good") > sent_count, "the tailed line")
    assert server.send([("app", "last")]) == OK
    server.kill()

    stored = b"".join(
        path.read_bytes() for path in server.folder.rglob("*") if path.is_file() and path != server.config
    )
    assert b"tailed password=[REDACTED]" in stored
    assert b"hunter2" not in stored
    blocker.unlink()
    record = json.loads(server.start().wait_for_lines("app", sent_count + 2)[-2])
    assert (record["message"], record["attributes"]) == ("tailed password=[REDACTED]", {"url": "/?password=[REDACTED]"})


def test_repeated_messages_of_another_server_are_still_recognised(serve):
    server = serve(APP_FILTER + ALL_TO_FILES)
    messages = [{"category": "app", "text": text} for text in ["DEBUG", "a", "DEBUG", "b", "DEBUG", "c"]]
    with server.client() as client:
        for count in [1, 3, 5, 2, 6]:
            assert send_with_metadata(client, messages[:count], stream=7) == OK
    server.stop()
    assert server.lines("app") == [b"a", b"b", b"c"]


def test_a_filtering_hop_delivers_once_and_in_order_through_kills(serve):
    central = serve(block("filter", {"exclude": r"^\d*[37]:"}) + ALL_TO_FILES)
    edge = serve(route("default", buffer(network(central.port))))
    with NumberedLoad(edge.port) as load:
        for victim in [central, edge, central, edge]:
            load.wait_for_calls(20)
            victim.kill()
            victim.start()
        load.wait_for_calls(1)
    wait_until(lambda: load.last_message() in central.output("web"), "the last message")
    all_messages = load.messages
    load.messages = lambda first: [text for text in all_messages(first) if number_of(text) % 10 not in (3, 7)]
    load.check(central.lines("web"))


def test_a_refused_call_is_not_counted(make_server):
    server = make_server("max_queue_size=10\n" + APP_FILTER + ALL_TO_FILES)
    server.block("app")
    server.start()
    results = [server.send([("app", "DEBUG"), ("app", "x" * 100)]) for _ in range(2)]
    assert results == [OK, TRY_LATER]
    assert server.counter("app:filtered") == 1


def test_a_reload_filters_only_new_messages(serve):
    server = serve(route("other", files()))
    send_texts(server, "app", "DEBUG unrouted")
    reload_config(server, APP_FILTER + SHARED + ALL_TO_FILES)
    send_texts(server, "app", "DEBUG dropped", "kept")
    reload_config(server, SHARED + ALL_TO_FILES)
    send_texts(server, "app", "DEBUG unfiltered")
    assert server.wait_for_lines("", 3) == [b"DEBUG unrouted", b"kept", b"DEBUG unfiltered"]


def test_a_filter_store_affects_only_its_child_and_counts_once(make_server):
    errors = filter_store(files("errors"), include="^ERROR", redact=r"user=(\w+)")
    server = make_server(route("web", multi(files("archive"), errors)))
    blocker = server.block("errors")
    server.start()
    texts = [b"INFO a", b"ERROR user=bob", b"INFO b"]
    send_texts(server, "web", *texts)
    wait_until(lambda: server.counter("web:requeue") > len(texts), "a retry")
    blocker.unlink()
    assert server.wait_for_lines("errors", 1) == [b"ERROR user=[REDACTED]"]
    assert server.lines("archive") == texts
    assert (server.counter("web:filtered"), server.counter("web:redacted")) == (2, 1)


@pytest.mark.parametrize("settings", ["", SHARED], ids=["copied", "shared"])
def test_additive_stores_take_nothing_from_others(serve, settings):
    exclusive = {"default": "default", "prefix": "app*", "exact": "app1"}
    additive = {"plus_all": "default", "plus_prefix": "ap*", "plus_longer": "app2*", "plus_exact": "web"}
    server = serve(
        settings
        + "".join(route(pattern, files(name), additive="yes") for name, pattern in additive.items())
        + "".join(route(pattern, files(name)) for name, pattern in exclusive.items())
    )
    for category in ["web", "apt", "app1", "app2", "app3", "other"]:
        send_texts(server, category, category)
    server.stop()
    received = {
        directory.name: sorted(b"".join(path.read_bytes() for path in directory.rglob("*_00000")).decode().split())
        for directory in server.out.iterdir()
    }
    assert received == {
        "default": ["apt", "other", "web"],
        "prefix": ["app2", "app3"],
        "exact": ["app1"],
        "plus_all": ["app1", "app2", "app3", "apt", "other", "web"],
        "plus_prefix": ["app1", "app2", "app3", "apt"],
        "plus_longer": ["app2"],
        "plus_exact": ["web"],
    }
    assert "warning" not in server.log().lower()


def test_adding_an_additive_store_leaves_the_backlog_with_the_archive(make_server):
    server = make_server(ALL_TO_FILES)
    blocker = server.block("web")
    send_texts(server.start(), "web", "before")
    reload_config(server, route("web", files("feed"), additive="yes") + ALL_TO_FILES)
    send_texts(server, "web", "after")
    blocker.unlink()
    assert server.wait_for_lines("web", 2) == [b"before", b"after"]
    server.stop()
    assert server.lines("feed") == [b"after"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (block("filter", {"category": "web"}), "a filter needs include"),
        (block("filter", {"redact": "hunter2("}), "pattern 1 of redact is not valid RE2: missing )"),
        (block("filter", {"exclude": "GET /health"}), "exclude has a space outside quotes"),
        (block("filter", {"exclude": "a#b"}), "'#' would start a comment inside exclude"),
        (block("filter", {"exclude": ""}), "exclude has an empty pattern"),
        (block("filter", {"exclude": "a", "redakt": "b"}), "did you mean 'redact'?"),
        (block("filter", {"redact_builtin": "card_numbers"}), "did you mean 'card_number'?"),
        ("<filter>\nexclude=a\nexclude=b\n</filter>\n", "exclude is already set on line"),
        (block("filter", {"exclude": "a", "store": files()}), "a top-level <filter> holds no blocks"),
        (route("web", {"type": "filter", "exclude": "a"}), "type=filter needs a <store> block"),
    ],
)
def test_the_check_refuses_a_filter_mistake(make_server, config, expected):
    result = run_program("scribed", "--check", make_server(config + ALL_TO_FILES).config)
    assert result.returncode == 1
    assert expected in result.stderr.decode()
    assert b"hunter2" not in result.stderr


@pytest.mark.parametrize("asks_server", [True, False], ids=["server", "config"])
def test_route_shows_what_the_filters_do_to_a_message(serve, asks_server):
    server = serve(APP_FILTER + route("default", filter_store(files(), include="login", redact="bob")))

    def run_route(category, message):
        target = [server.port] if asks_server else ["-c", server.config]
        result = run_program("scribe_ctrl", "route", category, *target, "--message", message)
        assert result.returncode == 0, result.stderr
        return result.stdout.decode()

    passed = run_route("app", "login bob password=x")
    assert "the filter of line 4 passes on: login bob password=[REDACTED]\n" in passed
    assert "passes on: login [REDACTED] password=[REDACTED]\n" in passed
    assert run_route("app", "DEBUG login") == "the filter of line 4 drops the message\n"
    unfiltered = run_route("web", "DEBUG")
    assert "no <filter> applies to web" in unfiltered
    assert "drops the message" in unfiltered
