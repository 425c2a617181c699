"""Mistakes in scribe.conf that would lose or expose messages are errors, and a refused reload stays visible."""

import re
import signal
import socket
import subprocess

import pytest

from harness.client import ALIVE, OK, WARNING
from harness.config_text import ALL_TO_FILES, block, buffer, files, multi, network, route, spool
from harness.ports import free_port
from harness.private_network import OUTER_IPV4, OUTER_IPV6
from harness.server import BUILD, run_program

NULL_ROUTE = route("default", {"type": "null"})
REDIS = {"type": "redis", "host": "redis.test", "key": "logs"}
KAFKA = {"type": "kafka", "brokers": "kafka.test"}
TAIL = {"type": "tail", "paths": "/var/log/app/*.log", "category": "web"}


@pytest.fixture
def check_config(tmp_path):
    """Returns the exit status of --check and its diagnostics. `wrapper` is a command that runs it."""

    def run_check(config, *arguments, wrapper=()):
        (tmp_path / "my.conf").write_text(config)
        command = [*wrapper, BUILD / "bin/scribed", "--check", *arguments, "my.conf"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)
        return result.returncode, result.stderr.splitlines()

    return run_check


def find_line_number(config, text):
    return config[: config.index(text)].count("\n") + 1


TYPOS = [
    ("bind_adress", "bind_address", "bind_adress=127.0.0.1\n" + NULL_ROUTE),
    ("prot", "port", "prot=1500\n" + NULL_ROUTE),
    ("alow_form", "allow_from", "alow_form=10.0.0.0/8\n" + NULL_ROUTE),
    ("max-size", "max_size", route("web", files(**{"max-size": 5}))),
    ("must_suceed", "must_succeed", route("web", files(), must_suceed="no")),
    ("tsl", "tls", route("web", buffer(network(1, tsl="yes")))),
    ("ssl", "tls", route("web", network(1, ssl="yes"))),
    ("amx_szie", "max_size", route("web", buffer(network(1), spool(amx_szie=5)))),
    ("pasword", "password", route("web", {**REDIS, "pasword": "secret"})),
    ("kafak.security.protocol", "kafka.security.protocol", route("web", {**KAFKA, "kafak.security.protocol": "ssl"})),
    ("exclude_line", "exclude_lines", NULL_ROUTE + block("input", {**TAIL, "exclude_line": "secret"})),
    ("file::file_pth", "file::file_path", "file::file_pth=/data\n" + NULL_ROUTE),
    ("flie::max_size", "file::max_size", route("web", multi(files(), **{"flie::max_size": 5}))),
    ("network:tls", "network::tls", "network:tls=yes\n" + NULL_ROUTE),
    ("tail::encodnig", "tail::encoding", "tail::encodnig=latin1\n" + NULL_ROUTE),
]


@pytest.mark.parametrize("typo, key, config", TYPOS, ids=[typo for typo, _, _ in TYPOS])
def test_a_misspelled_key_is_an_error(check_config, typo, key, config):
    location = f"my.conf:{find_line_number(config, typo + '=')}"
    assert check_config(config) == (1, [f"{location}: error: unknown key '{typo}'; did you mean '{key}'?"])


def test_every_global_key_is_protected_from_a_transposition(check_config):
    reference = run_program("scribed", "--reference").stdout.decode()
    keys = re.findall(r"^\| `(\w+)`", reference.split("\n## ")[1], re.MULTILINE)
    typos = [key[1] + key[0] + key[2:] for key in keys]
    status, lines = check_config("".join(f"{typo}=1\n" for typo in typos) + NULL_ROUTE)
    assert status == 1 and "bind_address" in keys
    assert [line.rpartition("; ")[2] for line in lines if ": error: " in line] == [f"did you mean '{k}'?" for k in keys]


IGNORED_KEYS = {
    "lzo_compression": route("web", files(lzo_compression="yes")),
    "max_msg_before_reconnect": route("web", network(1, max_msg_before_reconnect=5)),
    "host": "host=logs.test\n" + NULL_ROUTE,  # a Redis key, two edits from port
    "pop": route("web", {**REDIS, "pop": "left"}),  # a Redis input key, two edits from port
    "zq": route("web", {**REDIS, "zq": "1"}),  # two edits from db
    "file::category": "file::category=web\n" + NULL_ROUTE,
}


@pytest.mark.parametrize("key", IGNORED_KEYS)
def test_a_key_of_a_fork_or_another_block_fails_only_a_strict_check(check_config, key):
    status, [line] = check_config(IGNORED_KEYS[key])
    assert status == 0 and ": warning: " in line and f"'{key}' is ignored" in line
    assert check_config(IGNORED_KEYS[key], "--strict") == (1, [line, "my.conf: --strict treats warnings as errors"])


def test_a_strict_check_passes_keys_that_inputs_inherit(check_config):
    config = "tail::encoding=latin1\nredis::pop=right\n" + NULL_ROUTE + block("input", TAIL)
    assert check_config(config, "--strict") == (0, [])


@pytest.mark.parametrize("keys, repeated", [(TAIL, "paths"), (TAIL, "include_lines"), (REDIS, "key")])
def test_a_repeated_list_in_an_input_is_an_error(check_config, keys, repeated):
    config = NULL_ROUTE + block("input", {**keys, repeated: "/first", repeated.upper(): "/second"})
    status, [line] = check_config(config)
    assert status == 1 and f"{repeated} is already set on line {find_line_number(config, '/first')}" in line


def test_the_last_value_of_a_scribe_key_still_wins(check_config):
    store = {"type": "network", "service_list": "localhost:1463", "SERVICE_LIST": "central.test"}
    assert check_config(route("web", store)) == (0, [])


def forward_to(host, port=1463):
    return route("web", buffer(network(port, remote_host=host)))


LOOPS = {
    "default-port": forward_to("127.0.0.1"),
    "localhost": "port=1500\nbind_address=127.0.0.1\n" + forward_to("LocalHost", 1500),
    "other-loopback": forward_to("127.0.0.9"),
    "short-form": forward_to("127.1"),
    "unspecified": "bind_address=127.0.0.1\n" + forward_to("0.0.0.0"),
    "ipv6": "bind_address=::\n" + forward_to("::1"),
    "ipv4-mapped": "bind_address=0.0.0.0\n" + forward_to("::ffff:127.0.0.1"),
    "host-name": forward_to(socket.gethostname()),
    "service-list": route("web", {"type": "network", "service_list": "central.test localhost"}),
    "inherited": "network::remote_host=localhost\n" + route("web", {"type": "network"}),
    "http-port": "http_port=1500\n" + forward_to("localhost", 1500),
}


@pytest.mark.parametrize("name", LOOPS)
def test_forwarding_to_the_own_port_is_an_error(check_config, name):
    status, [line] = check_config(LOOPS[name])
    assert status == 1 and "is this server's own" in line


def test_forwarding_to_the_own_tls_port_is_an_error(check_config):
    status, lines = check_config("tls_port=1500\ntls_cert_file=server.pem\n" + forward_to("localhost", 1500))
    assert status == 1 and any("localhost:1500 is this server's own tls_port" in line for line in lines)


def test_the_own_port_follows_the_command_line(check_config):
    assert check_config(forward_to("localhost"), "-p", "1500") == (0, [])
    assert check_config(forward_to("localhost", 1500), "-p", "1500")[0] == 1


@pytest.mark.parametrize("host", [OUTER_IPV4, OUTER_IPV6])
def test_an_interface_address_is_a_loop_only_if_the_server_listens_on_it(check_config, private_network, host):
    assert check_config(forward_to(host), wrapper=private_network.wrapper)[0] == 1
    assert check_config("bind_address=127.0.0.1\n" + forward_to(host), wrapper=private_network.wrapper) == (0, [])


@pytest.mark.parametrize(
    "bind_address, host", [("127.0.0.1", "127.0.0.2"), ("0.0.0.0", "::1"), ("0.0.0.0", "central.test")]
)
def test_the_same_port_on_another_address_is_no_loop(check_config, bind_address, host):
    assert check_config(f"bind_address={bind_address}\n" + forward_to(host)) == (0, [])


def test_a_reload_cannot_forward_to_the_port_that_is_still_open(serve):
    server = serve(ALL_TO_FILES)
    server.configure(f"port={free_port()}\n" + forward_to("127.0.0.1", server.port))
    result = run_program("scribe_ctrl", "reload", server.port)
    assert result.returncode == 3 and b"is this server's own port" in result.stderr


def test_a_refused_reload_is_a_warning_until_a_reload_succeeds(serve):
    server = serve(ALL_TO_FILES)
    server.configure("bind_adress=::1\nmax_conn=many\n" + ALL_TO_FILES)
    server.process.send_signal(signal.SIGHUP)
    server.wait_for_status(WARNING)
    assert f"{server.config}:4: error: unknown key 'bind_adress'" in server.details()
    assert "and 1 more" in server.details()
    assert server.send([("web", "hello")]) == OK
    assert server.wait_for_lines("web", 1) == [b"hello"] and server.status() == WARNING

    server.configure(ALL_TO_FILES)
    assert run_program("scribe_ctrl", "reload", server.port).returncode == 0
    assert server.status() == ALIVE
