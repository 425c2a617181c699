"""Which local users may read messages and control the server, and how scribe_ctrl reaches it."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.client import ALIVE, OK, WARNING, Client, sized
from harness.config_text import ALL_TO_FILES
from harness.ports import free_port
from harness.private_network import OUTER_IPV4
from harness.server import BUILD, run_program
from harness.waiting import wait_until

NOBODY = pwd.getpwnam("nobody")
DENIAL = "is allowed only for root, the server's user and members of admin_group"
ARGUMENTS = {
    "tap": b"\x0a\0\x01" + struct.pack(">q", 1) + b"\x0b\0\x02" + sized("*"),
    "setOption": b"\x0b\0\x01" + sized("key") + b"\x0b\0\x02" + sized("value"),
    "reload": b"",
}
KERNEL_VERSION = tuple(int(part) for part in os.uname().release.replace("-", ".").split(".")[:2])

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def connect_as(uid, port, host="127.0.0.1"):
    """A client whose socket belongs to `uid`, as if that user had created it."""
    connection = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    os.fchown(connection.fileno(), uid, -1)
    connection.settimeout(30)
    connection.connect((host, port))
    return Client.over(connection)


@contextlib.contextmanager
def suspend_server(server):
    """Meanwhile the kernel completes connections, and the server accepts none."""
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@pytest.fixture(scope="module")
def run_ctrl_as_nobody():
    """Runs a copy of scribe_ctrl, since the checkout may be closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name)
        prefix.chmod(0o755)
        (prefix / "bin").mkdir()
        program = shutil.copy(BUILD / "bin/scribe_ctrl", prefix / "bin")
        shutil.copytree(BUILD / "lib/scribed", prefix / "lib/scribed")
        identity = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}

        def run_ctrl(*arguments):
            command = [program, *map(str, arguments)]
            return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **identity)

        yield run_ctrl


@needs_root
@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
def test_another_user_can_log_and_monitor_but_not_administer(serve, host):
    server = serve("bind_address=127.0.0.1 ::1\n" + ALL_TO_FILES)
    with connect_as(NOBODY.pw_uid, server.port, host) as client:
        for method, arguments in ARGUMENTS.items():
            with pytest.raises(AssertionError, match="members of admin_group"):
                client.call(method, arguments)
        assert client.log([("web", "hello")]) == OK and client.status() == ALIVE
    for method in ("reinitialize", "shutdown"):
        with connect_as(NOBODY.pw_uid, server.port, host) as client:
            client.one_way(method)
            assert client.is_closed()
    denials = [line for line in server.log().splitlines() if DENIAL in line]
    assert len(denials) == 5 and all(f"uid {NOBODY.pw_uid} (nobody)" in line for line in denials)
    assert server.status() == ALIVE and "requested by" not in server.log()

    with connect_as(0, server.port, host) as client:
        for method, arguments in [*ARGUMENTS.items()] * 2:
            client.call(method, arguments)
    assert server.log().count("tap of * requested by uid 0 (root) at ") == 1
    assert server.log().count("setOption requested by uid 0 (root) at ") == 2


@needs_root
@pytest.mark.parametrize("command", [["stop"], ["reload"], ["tap", "*"]], ids=lambda command: command[0])
def test_scribe_ctrl_reports_a_refusal(serve, run_ctrl_as_nobody, command):
    server = serve(ALL_TO_FILES)
    for locator in (["-h", f"127.0.0.1:{server.port}"], ["--pid", server.process.pid]):
        result = run_ctrl_as_nobody(*locator, *command)
        assert (result.returncode, result.stdout) == (3, "") and DENIAL in result.stderr
    assert server.status() == ALIVE


@needs_root
def test_admin_group_follows_a_reload(serve, run_ctrl_as_nobody):
    server = serve(f"admin_group={NOBODY.pw_gid}\n" + ALL_TO_FILES)
    server.configure("admin_group=root\n" + ALL_TO_FILES)
    assert run_ctrl_as_nobody("reload", server.port).returncode == 0
    assert run_ctrl_as_nobody("reload", server.port).returncode == 3


@needs_root
def test_a_supplementary_member_of_admin_group_is_an_administrator(serve, run_ctrl_as_nobody, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("cannot make a mount namespace")
    (tmp_path / "group").write_text("operators:x:4242:someone,nobody\n")
    script = 'mount --bind "$0" /etc/group && exec "$@"'
    wrapper = ["unshare", "--mount", "sh", "-c", script, tmp_path / "group"]
    server = serve("admin_group=operators\n" + ALL_TO_FILES, wrapper=wrapper)
    assert run_ctrl_as_nobody("stop", server.port).returncode == 0
    assert server.process.wait(60) == 0
    assert f"shutdown requested by uid {NOBODY.pw_uid} (nobody)" in server.log()


def test_an_unknown_admin_group_is_an_error(make_server):
    result = run_program("scribed", "--check", make_server("admin_group=no-such-group\n" + ALL_TO_FILES).config)
    assert result.returncode == 1 and b"admin_group=no-such-group is not a group" in result.stderr


@needs_root
def test_a_socket_that_was_closed_before_the_accept_does_not_pass_as_root(serve):
    server = serve(ALL_TO_FILES)
    with suspend_server(server), connect_as(NOBODY.pw_uid, server.port) as client:
        client.one_way("shutdown")
    server.wait_for_log("refused a call from")
    assert server.status() == ALIVE


@pytest.mark.skipif(KERNEL_VERSION < (6, 17), reason="the kernel forgets the owner of a closed socket")
def test_a_script_that_closes_before_the_accept_can_stop_the_server(serve):
    server = serve(ALL_TO_FILES)

    def get_closed_socket():
        """Its row in /proc/net/tcp, once its FIN was acknowledged or retransmitted."""
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        return [row for row in rows if row[2].endswith(f":{server.port:04X}") and (row[3] != "04" or int(row[6], 16))]

    with suspend_server(server):
        with server.client() as client:
            client.one_way("shutdown")
        wait_until(get_closed_socket, "the FIN to be acknowledged or retransmitted")
    assert server.process.wait(60) == 0


def test_scribe_ctrl_gets_in_at_the_connection_limit_and_clients_do_not(serve):
    server = serve("max_conn=1\n" + ALL_TO_FILES)
    with contextlib.ExitStack() as stack:
        admitted, *_idle = (stack.enter_context(server.client()) for _ in range(30))
        with pytest.raises(ConnectionError):
            server.send([("web", "beyond the limit")])
        assert run_program("scribe_ctrl", "status", server.port).stdout == b"ALIVE\n"
        assert admitted.log([("web", "hello")]) == OK
        assert run_program("scribe_ctrl", "stop", server.port).returncode == 0
        assert server.process.wait(60) == 0
    assert server.lines("web") == [b"hello"]


@needs_root
def test_another_user_cannot_displace_an_administrator_at_the_connection_limit(serve):
    server = serve("max_conn=1\n" + ALL_TO_FILES)
    with server.client(), server.client() as administrator, contextlib.ExitStack() as stack:
        assert administrator.status() == ALIVE
        for _ in range(30):
            assert stack.enter_context(connect_as(NOBODY.pw_uid, server.port)).status() == ALIVE
        assert administrator.status() == ALIVE


def test_a_process_id_reaches_a_server_that_loopback_does_not(serve, private_network):
    access = f"bind_address={OUTER_IPV4}\nallow_from={OUTER_IPV4}\n"
    server = serve(access + ALL_TO_FILES, wrapper=private_network.wrapper)

    def run_ctrl(command):
        arguments = [*private_network.wrapper, BUILD / "bin/scribe_ctrl", "--pid", str(server.process.pid), command]
        return subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False)

    server.configure(f"{access}tls_port={free_port()}\ntls_cert_file={{dir}}/absent.pem\n{ALL_TO_FILES}")
    refused = run_ctrl("reload")
    assert refused.returncode == 3 and "absent.pem" in refused.stderr
    with private_network.client(OUTER_IPV4, server.port) as client:
        assert client.status() == WARNING and "absent.pem" in client.details()
    assert run_ctrl("stop").returncode == 0
    assert server.process.wait(60) == 0
    assert "is it a running scribed?" in run_ctrl("status").stderr


def test_scribe_ctrl_does_not_trust_a_control_socket_of_another_process():
    pid = os.getppid()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0scribed/{os.stat('/proc/self/ns/pid').st_ino}/{pid}")
        listener.listen()
        result = run_program("scribe_ctrl", "--pid", pid, "reload")
    assert result.returncode == 3 and b"another process has taken its control socket" in result.stderr
