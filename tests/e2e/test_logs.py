import datetime
import json
import struct

from harness.blocked_folder import block_folder
from harness.client import ALIVE, OK, WARNING, call_frame, header, sized
from harness.config_text import ALL_TO_FILES, buffer, files, network, route
from harness.server import run_program
from harness.waiting import wait_until

HOSTILE = b'a"b\\\n2030-01-01 error forged\x1b[2J\xff'


def json_lines(text):
    lines = [json.loads(line) for line in text.splitlines()]
    for line in lines:
        assert list(line) == ["time", "level", "event", "category", "message"]
        assert datetime.datetime.fromisoformat(line["time"]).tzinfo
    return lines


def test_every_line_is_json_whatever_users_and_clients_do(make_server):
    server = make_server("log_format=json\nno_such_key=1\n" + route("default", files("blocked")))
    block_folder(server, "blocked")
    server.start().send([(HOSTILE, "secret")])
    wait_until(lambda: server.status() == WARNING)
    for frame in sized(header("getName", 2, 1, True) + b"\0"), struct.pack(">i", -1):
        with server.client() as client:
            client.socket.sendall(frame + call_frame("getName"))
            client.socket.recv(1)
    server.stop()
    lines = json_lines(server.log())
    warnings = [line["message"] for line in lines if line["level"] == "warning"]
    assert "unknown key 'no_such_key'" in warnings[0]
    events = {line["event"]: line["category"] for line in reversed(lines)}
    assert events["config_problem"] is None and events["started"] is None
    assert warnings[1].startswith(f"category {events['condition_raised']}: ")
    assert warnings[1].startswith(r'category a"b\\x0a2030-01-01 error forged\x1b[2J\xff: ')
    assert (lines[-1]["level"], lines[-1]["message"]) == ("info", "stopped")
    assert "secret" not in server.log()


def test_a_config_that_stops_the_start_is_reported_in_its_own_format(make_server):
    result = run_program("scribed", make_server("log_format=json\n" + route("default", files("a", type="nothing"))).config)
    assert result.returncode == 1 and [line["level"] for line in json_lines(result.stderr.decode())] == ["error"]


def test_a_category_cannot_forge_a_text_line(make_server):
    server = make_server(route("default", files("blocked")))
    block_folder(server, "blocked")
    server.start().send([(HOSTILE, "x")])
    wait_until(lambda: "forged" in server.log())
    assert [line.split()[1] for line in server.log().splitlines()] == ["info", "warning"]
    assert "\x1b" not in server.log()


def test_a_reload_changes_the_level_and_the_format(serve):
    server = serve(ALL_TO_FILES)

    def lines_of_reload(config):
        before = server.log()
        server.configure(config + ALL_TO_FILES)
        run_program("scribe_ctrl", "reload", server.port)
        lines = server.log().removeprefix(before).splitlines(keepends=True)
        return "".join(line for line in lines if "requested by" not in line)

    def levels(config):
        return [line.split()[1] for line in lines_of_reload(config).splitlines()]

    assert levels("log_level=error\ntypo=1\n") == []
    assert levels("log_level=Warning\ntypo=1\n") == ["warning"]
    assert levels("log_level=info\ntypo=1\n") == ["warning", "info"]
    assert [line["level"] for line in json_lines(lines_of_reload("log_format=json\n"))] == ["info"]


def test_an_outage_is_two_lines_however_many_calls_and_retries(make_server, serve):
    central = make_server(ALL_TO_FILES)
    edge = serve("log_level=debug\n" + route("default", buffer(network(central.port))))
    before = edge.log()

    def has_retried():
        assert edge.send([("web", "x")]) == OK
        return edge.counters().get("web:retries", 0) >= 5

    wait_until(has_retried, "five retries")
    central.start()
    wait_until(lambda: edge.status() == ALIVE)
    down, up = edge.log().removeprefix(before).splitlines()
    assert "warning category web: the primary is down" in down and up.endswith("info category web: working again")
