"""Placeholders in file_path and base_filename."""

import gzip
import os
import random
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from harness.client import ALIVE, OK
from harness.config_text import block, buffer, files, route
from harness.forwarded_calls import send_with_metadata
from harness.numbered_load import NumberedLoad, number_of
from harness.server import run_program
from harness.waiting import wait_until

SHARED = "new_thread_per_category=no\n"
DAY = 86_400


def send_from_hosts(server, hosts, category="web"):
    """Sends one message from each host, whose text is the host's name."""
    with server.client() as client:
        assert send_with_metadata(client, [{"category": category, "text": host, "host": host} for host in hosts]) == OK


def read_files(server):
    """Maps the relative path of each numbered file that is not empty to its content."""
    paths = (path for path in server.out.rglob("[!.]*_[0-9]*") if path.is_file() and path.stat().st_size > 0)
    return {str(path.relative_to(server.out)): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("settings", "category", "store", "expected"),
    [
        ("", "web", files("{host}"), "h1/web_00000"),
        ("", "default", files("{host}"), "h1/web/web_00000"),
        ("", "default", files("{category}/{host}", base_filename="log"), "web/h1/log_00000"),
        ("", "default", files("{host}", base_filename="{category}"), "h1/web_00000"),
        ("", "default", files(base_filename="{category}-{host}"), "web/web-h1_00000"),
        ("", "default", files("x-{category}"), "x-web/web_00000"),
        ("", "web", files("{date}/{attributes.env}-{attributes.absent}"), "2020-02-29/prod-unknown/web_00000"),
        ("", "web", files("{{{host}}}"), "{h1}/web_00000"),
        ("", "web", files("{plain}"), "{plain}/web_00000"),
        (SHARED, "default", files("{host}/{category}"), "h1/web/default_00000"),
        (SHARED, "default", files("{host}", type="multifile"), "h1/web/web_00000"),
    ],
)
def test_the_path_of_a_message(serve, settings, category, store, expected):
    server = serve(settings + route(category, store))
    event_time = int(datetime(2020, 2, 29, 23, 59, tzinfo=UTC).timestamp()) * 10**9
    message = {"category": "web", "text": "x", "host": "h1", "time": event_time, "attributes": {"env": "prod"}}
    with server.client() as client:
        assert send_with_metadata(client, [message]) == OK
    server.stop()
    assert read_files(server) == {expected: b"x\n"}


def test_values_stay_within_one_path_component(serve):
    server = serve(route("web", files("{host}")))
    send_from_hosts(server, ["..", "../../x", "%%overflow", "a\nb", "{host}"])
    server.stop()
    directories = ["%%..", "%%..%2F..%2Fx", "%%%25%25overflow", "%%a%0Ab", "{host}"]
    assert sorted(read_files(server)) == sorted(f"{directory}/web_00000" for directory in directories)


def test_a_path_that_cannot_be_created_delays_no_other(serve):
    server = serve(route("web", files("{host}", base_filename="{host}{host}")))
    server.block("README")
    send_from_hosts(server, ["README", "x" * 200, "h1"])
    server.wait_for_details("go to " + str(server.out / "%%overflow"))
    server.stop()
    assert server.lines("%%overflow") == [b"README", b"x" * 200]
    assert server.lines("h1") == [b"h1"]


def test_invented_hosts_go_to_the_overflow_path_and_then_expire(serve):
    server = serve(route("web", files("{host}", max_paths=10)))
    invented = [f"invented{i}" for i in range(5000)]
    send_from_hosts(server, ["real", *invented, "real"])
    server.wait_for_details("max_paths=10 is reached")
    assert server.wait_for_lines("real", 2) == [b"real", b"real"]
    assert server.wait_for_lines("%%overflow", 4991) == [host.encode() for host in invented[9:]]
    assert len(list(server.out.iterdir())) == 11
    server.wait_for_status(ALIVE)
    send_from_hosts(server, ["later"])
    assert server.wait_for_lines("later", 1) == [b"later"]


class HostLoad(NumberedLoad):
    """Message N comes from the host hN, modulo `HOST_COUNT`."""

    HOST_COUNT = 7

    def call(self, client):
        def log_with_hosts(entries):
            messages = [
                {"category": category, "text": text, "host": f"h{number_of(text) % self.HOST_COUNT}"}
                for category, text in entries
            ]
            return send_with_metadata(client, messages)

        super().call(SimpleNamespace(log=log_with_hosts))


@pytest.mark.parametrize("max_paths", [100, 4], ids=["within the limit", "with overflow"])
@pytest.mark.parametrize("wrap", [dict, buffer], ids=["file", "buffer"])
def test_each_host_gets_its_messages_once_and_in_order_through_kills(make_server, wrap, max_paths):
    server = make_server(route("web", wrap(files("logs/{host}", max_size="20kB", max_paths=max_paths))))
    blocker = server.block("logs")
    generator = random.Random(1463)
    with HostLoad(server.port) as load:
        for turn, call_count in enumerate([10, 0, 1, 20] * 3):
            server.start()
            if turn == 2:
                blocker.unlink()
            load.wait_for_calls(call_count)
            time.sleep(generator.uniform(0, 0.05))
            server.kill()
    server.start()
    wait_until(lambda: any(load.last_message() in content for content in read_files(server).values()), "the last line")
    server.stop()
    leaves = {path.name: server.lines(f"logs/{path.name}") for path in (server.out / "logs").iterdir()}
    load.check(*leaves.values())
    assert ("%%overflow" in leaves) == (max_paths < HostLoad.HOST_COUNT)
    leaves.pop("%%overflow", None)
    for host, lines in leaves.items():
        assert {f"h{number_of(line) % HostLoad.HOST_COUNT}" for line in lines} <= {host}


@pytest.mark.parametrize(
    ("settings", "category", "keys"),
    [
        ("", "web", {"file_path": "{out}/{host}"}),
        ("", "default", {"file_path": "{out}/{host}/{date}"}),
        ("", "default", {"file_path": "{out}/x-{category}", "base_filename": "{host}"}),
        (SHARED, "default", {"file_path": "{out}/{category}/{host}", "rotate_period": "daily"}),
    ],
)
def test_retention_reaches_idle_paths_after_a_restart(serve, settings, category, keys):
    server = serve(settings + route(category, files(**keys)))
    send_from_hosts(server, ["expired", "recent"])
    server.stop()
    paths = {content: server.out / name for name, content in read_files(server).items()}
    os.utime(paths[b"expired\n"], (time.time() - 40 * DAY,) * 2)
    server.configure(settings + route(category, files(**keys, max_age="30d", compression="gzip")))
    server.start()
    wait_until(lambda: not any(path.exists() for path in paths.values()), "retention")
    assert [gzip.decompress(content) for content in read_files(server).values()] == [b"recent\n"]
    send_from_hosts(server, ["recent"])
    wait_until(lambda: b"recent\n" in read_files(server).values(), "a new file")


def tail(paths):
    return block("input", {"type": "tail", "paths": paths, "category": "web"})


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (route("web", files("{host}")) + route("web", files("all")), "could both write"),
        (route("web", files("{host}")) + route("web", files("{attributes.env}")), "could both write"),
        (route("web", files("x", base_filename="{host}")) + route("default", files()), "could both write"),
        (route("web", files("x")) + route("default", files("{category}", base_filename="web")), "would both write"),
        (route("web", files("{date}")) + route("web", files("all")), None),
        (route("default", files("{host}")) + route("app*", files("{host}")) + route("x", files("all")), None),
        (route("web", files("{host}/{hots}")), "file_path: unknown placeholder {hots}"),
        (route("web", buffer(files(), files("spool/{host}"))), "a spool cannot have placeholders"),
        (route("web", files("{host}")) + tail("{out}/db1/*"), "would read its own output"),
        (route("web", files("{host}")) + tail("{out}/db1/*.log"), None),
    ],
)
def test_the_check_of_templates(make_server, config, expected):
    result = run_program("scribed", "--check", make_server(config).config)
    assert result.returncode == (1 if expected else 0), result.stderr
    assert (expected or "") in (result.stdout + result.stderr).decode()
