import http.client
import json
import re
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.blocked_folder import block_folder
from harness.browser import Browser
from harness.client import OK, WARNING
from harness.config_text import ALL_TO_FILES, buffer, files, network, route
from harness.ports import free_port
from harness.server import ROOT, run_program
from harness.waiting import wait_until

SCRIPT = "<script>window.pwned=1</script><img src=x onerror=window.pwned=1>"
ODD_NAMES = [SCRIPT, 'quote"back\\slash}', "new\nline\x1b[2J", b"\xff\xfe", "\\xff\\xfe", "日本語"]
EXAMPLES = ROOT / "examples/prometheus"


@pytest.fixture
def serve_http(make_server):
    def start(config, blocked=None):
        port = free_port()
        server = make_server(f"http_port={port}\n{config}")
        server.http_port = port
        if blocked:
            block_folder(server, blocked)
        return server.start()

    return start


def get(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.http_port, timeout=30)
    connection.request(method, path, headers=headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def categories(server):
    return {category["name"]: category for category in json.loads(get(server, "/status")[1])["categories"]}


def metrics(server):
    lines = [line.rsplit(" ", 1) for line in get(server, "/metrics")[1].splitlines() if not line.startswith("#")]
    series = {name: float(value) for name, value in lines}
    assert len(series) == len(lines), "a series is repeated"
    return series


def labels(server):
    return {found[1] for name in metrics(server) if (found := re.search(r'category="(.*)"', name))}


def promtool(*arguments, text=None):
    result = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def listening(server):
    """The addresses of its TCP listeners, as /proc spells them."""
    sockets = {link.resolve().name for link in Path(f"/proc/{server.process.pid}/fd").iterdir()}
    rows = [line.split() for table in ("tcp", "tcp6") for line in open(f"/proc/net/{table}")]
    return {row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_http_is_off_unless_set_and_then_on_loopback_only(serve, serve_http):
    plain, server = serve(ALL_TO_FILES), serve_http(ALL_TO_FILES)
    assert listening(plain) == {f"0100007F:{plain.port:04X}"}
    assert listening(server) == {f"0100007F:{port:04X}" for port in (server.port, server.http_port)}


def test_a_busy_http_port_stops_the_start(serve_http, make_server):
    port = serve_http(ALL_TO_FILES).http_port
    result = run_program("scribed", make_server(f"http_port={port}\n" + ALL_TO_FILES).config)
    assert result.returncode == 1 and f"cannot listen on 127.0.0.1:{port}" in result.stderr.decode()


def test_metrics_pass_promtool_and_equal_the_counters(serve_http):
    server = serve_http(ALL_TO_FILES + route("void", {"type": "null"}))
    assert server.send([(name, "secret") for name in [*ODD_NAMES, "web", "web", "void", ""]]) == OK
    wait_until(lambda: "void:ignored" in server.counters())
    promtool("check", "metrics", text=get(server, "/metrics")[1])
    series, compared = metrics(server), 0
    for key, value in server.counters().items():
        category, name = key.replace(" ", "_").rsplit(":", 1)
        if category in ("scribe_overall", "web", "void"):
            labelled = f'scribed_category_{name}_total{{category="{category}"}}'
            assert series[f"scribed_{name}_total" if category == "scribe_overall" else labelled] == value
            compared += 1
    assert compared == 6 and series["scribed_lost_total"] == 0
    assert {SCRIPT, r"quote\"back\\slash}", r"new\\x0aline\\x1b[2J", "日本語"} <= labels(server)
    assert not any("secret" in get(server, path)[1] for path in ("/", "/status", "/metrics", "/healthz", "/ready"))


def test_the_label_is_capped_keeps_its_values_and_makes_room_for_trouble(serve_http):
    server = serve_http("metrics_max_categories=3\n" + ALL_TO_FILES)
    server.send([(name, "x") for name in "abc"])
    assert labels(server) == set("abc")
    server.send([(f"busy{n}", "x") for n in range(20)] * 5)
    assert labels(server) == set("abc")
    series = metrics(server)
    assert (series["scribed_received_good_total"], series["scribed_unlabelled_categories"]) == (103, 20)
    block_folder(server, "broken")
    server.send([("broken", "x")])
    wait_until(lambda: metrics(server).get('scribed_category_failing{category="broken"}') == 1)
    assert labels(server) == {"a", "b", "broken"}


def test_the_alert_rules_and_the_dashboard_are_valid_and_use_metrics_that_exist(serve_http, tmp_path):
    promtool("check", "config", EXAMPLES / "prometheus.yml")
    panels = json.loads((EXAMPLES / "grafana-dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query{index}", "expr": query} for index, query in enumerate(queries)]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", EXAMPLES / "alerts.yml", tmp_path / "queries.yml")
    expressions = " ".join([*queries, *re.findall(r"expr: (.*)", (EXAMPLES / "alerts.yml").read_text())])
    used = set(re.findall(r"scribed_\w+", expressions))
    server = serve_http(ALL_TO_FILES)
    server.send([("web", "x")])
    # test_seeing.py covers the one that needs a Redis input.
    assert used - {name.partition("{")[0] for name in metrics(server)} == {"scribed_input_unread_messages"}


def test_status_follows_an_outage_from_start_to_end(serve_http, make_server):
    central = make_server(ALL_TO_FILES)
    edge = serve_http(route("default", buffer(network(central.port))))
    edge.send([("web", "x" * 1000)] * 10)
    wait_until(lambda: (web := categories(edge)["web"])["state"] == "spooling" and web["age_ms"] > 300, "an ageing spool")
    web = categories(edge)["web"]
    assert 10_000 <= web["backlog_bytes"] < 12_000 and "Connection refused" in web["last_error"]
    assert [child["type"] for child in web["stores"][0]["children"]] == ["network", "spool"]
    assert web["stores"][0]["state"] == "DISCONNECTED" and web["counters"]["received_good"] == 10
    assert metrics(edge)["scribed_backlog_age_seconds"] > 0.3
    assert get(edge, "/healthz") == (200, "WARNING\n") and get(edge, "/ready") == (200, "ready\n")

    central.start()
    wait_until(lambda: categories(edge)["web"]["state"] == "ok", "the spool to drain")
    web = categories(edge)["web"]
    assert (web["backlog_bytes"], web["age_ms"], web["stores"][0]["state"]) == (0, 0, "STREAMING")
    assert get(edge, "/healthz") == (200, "ALIVE\n")


def test_status_shows_shared_queues_failing_stores_and_missing_routes(serve_http):
    server = serve_http("new_thread_per_category=no\n" + route("web*", files("blocked")), blocked="blocked")
    server.send([("web1", "12345"), ("nowhere", "x")])
    wait_until(lambda: categories(server)["web"]["backlog_bytes"] == 5 and server.status() == WARNING)
    found = categories(server)
    states = {name: category["state"] for name, category in found.items()}
    assert states == {"web": "failing", "web1": "failing", "nowhere": "no route"}
    assert found["web1"]["shared_queues"] == ["web"] and "blocked" in found["web"]["last_error"]


def test_it_is_not_ready_while_the_journal_cannot_be_written(serve_http):
    server = serve_http(route("default", {"type": "null"}))

    def limit_files(size):
        subprocess.run(["prlimit", f"--pid={server.process.pid}", f"--fsize={size}:"], check=True)

    def after_a_call():
        try:
            server.send([("web", "x" * 100_000)])
        except ConnectionError:
            pass
        return get(server, "/ready")

    limit_files(50_000)
    wait_until(lambda: after_a_call() == (503, "the journal cannot be written\n"))
    assert get(server, "/healthz")[0] == 200 and metrics(server)["scribed_ready"] == 0
    limit_files("unlimited")
    wait_until(lambda: after_a_call()[0] == 200)


def test_bad_requests_are_refused_and_idle_ones_shut_no_one_out(serve_http):
    server = serve_http(ALL_TO_FILES)
    assert get(server, "/../../etc/passwd")[0] == 404
    assert get(server, "/status", "POST")[0] == 405
    assert get(server, "/healthz?probe=1", "HEAD") == (200, "")
    assert get(server, "/status", Host="rebound.example:80")[0] == 403
    assert [get(server, "/status", Host=host)[0] for host in ("LOCALHOST:9", "[::1]:9")] == [200, 200]
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", server.http_port), 30)) for _ in range(40)]
        assert get(server, "/healthz")[0] == 200
        assert idle[0].recv(1) == b""
        requests = [b"GET \x00\r\n\r\n", b"GET / HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"]
        for connection, request, code in zip(idle[-2:], requests, (400, 413)):
            connection.sendall(request)
            assert connection.recv(12) == b"HTTP/1.1 %d" % code
        server.stop()


def test_the_page_is_live_and_shows_names_as_text(serve_http, tmp_path):
    server = serve_http(ALL_TO_FILES + route("edge", buffer(network(free_port()))))
    server.send([(SCRIPT, "x"), ("web", "x"), ("edge", "x")])
    wait_until(lambda: categories(server)["edge"]["state"] == "spooling")
    with Browser(tmp_path / "profile") as browser:
        browser.open(f"http://127.0.0.1:{server.http_port}/")
        wait_until(lambda: browser.texts(".name"), "the rows", 60)
        assert browser.texts(".name") == ["edge", SCRIPT, "web"]
        first_row = browser.texts("#rows tr")[0]
        assert all(word in first_row for word in ("spooling", "network", "spool", "Connection refused"))
        assert browser.texts("#status") == ["WARNING"]

        def draws_a_rate():
            server.send([("web", "x")] * 10)
            return browser.texts(".name")[1] == "web" and browser.texts("#rows polyline")

        wait_until(draws_a_rate, "a graph")
        assert browser.texts("#rows tr:nth-child(2) .number")[0] not in ("0", "–")

        server.send([(f"many{n}", "x") for n in range(150)])
        wait_until(lambda: browser.texts("#shown") == ["100 of 153 categories"], "a page of rows")
        browser.evaluate("document.querySelector('#filter').focus()")
        browser.call("Input.insertText", text="MANY14")
        assert sorted(browser.texts(".name")) == ["many14", *(f"many14{n}" for n in range(10))]

        server.kill()
        wait_until(lambda: browser.texts("#status") == ["NO ANSWER"], "the page to notice")
        assert browser.evaluate("[window.pwned, document.images.length, document.scripts.length]") == [None, 0, 1]
        assert not browser.exceptions
