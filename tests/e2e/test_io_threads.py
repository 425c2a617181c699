"""Connections are spread over I/O threads, and what they take is bounded."""

import os
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.client import OK
from harness.config_text import ALL_TO_FILES
from harness.ports import free_port
from harness.usage import MB, Usage, is_sanitized


def count_threads(server, name):
    paths = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
    return sum(path.read_text().strip() == name for path in paths)


@pytest.mark.parametrize("thread_count", [1, 2, 1000])
def test_concurrent_clients_keep_their_order_on_any_number_of_threads(serve, thread_count):
    server = serve(f"num_thrift_server_threads={thread_count}\n" + ALL_TO_FILES)
    expected = [b"%d" % index for index in range(200)]

    def send_all(category, client):
        return {client.log([(category, text)]) for text in expected}

    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        clients = {f"c{index}": stack.enter_context(server.client()) for index in range(6)}
        assert list(pool.map(send_all, clients, clients.values())) == [{OK}] * 6
        assert count_threads(server, "io") == min(thread_count, len(os.sched_getaffinity(0)), 6) - 1
        server.stop()
    assert [server.lines(category) for category in clients] == [expected] * 6


def test_idle_tls_connections_count_against_max_memory(serve, tmp_path):
    pem, tls_port = tmp_path / "server.pem", free_port()
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ed25519", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    server = serve(f"max_memory=40MB\ntls_port={tls_port}\ntls_cert_file={pem}\n" + ALL_TO_FILES)
    context = ssl.create_default_context(cafile=pem)
    context.check_hostname = False
    usage = Usage(server.process)
    idle_size, connection_count = usage.own_memory(), 0
    with ExitStack() as stack:
        with pytest.raises(OSError):
            for connection_count in range(1000):  # noqa: B007
                stack.enter_context(context.wrap_socket(socket.create_connection(("127.0.0.1", tls_port), 30)))
        server.wait_for_log(f"max_memory allow {connection_count} connections")
        assert connection_count > 150
        assert is_sanitized() or usage.own_memory() - idle_size < 10 * MB
