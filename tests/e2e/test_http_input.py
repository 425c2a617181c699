"""POST /ingest of the http input."""

import gzip
import http.client
import signal
import socket
import subprocess

import pytest

from harness.receiving import (
    create_certificate,
    make_blocked_store,
    post,
    send_bytes,
    start_input,
    wait_for_messages,
    wait_for_records,
)
from harness.waiting import wait_until

JSON = {"Content_Type": "application/json"}


def run_curl(*arguments, data):
    command = ["curl", "-sS", "--noproxy", "*", "--fail-with-body", *arguments]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def compress_zstd(data):
    return subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout


def test_curl_delivers_lines_as_people_save_them(serve):
    server, port = start_input(serve, "http")
    data = b"\xef\xbb\xbfone\r\n\r\n two \nthree"
    assert run_curl("--data-binary", "@-", f"localhost:{port}/ingest/my%20app?x=1", data=data) == b'{"accepted":3}\n'
    [directory] = wait_until(lambda: list(server.out.glob("my*")))
    records = wait_for_records(server, directory.name, 3)
    assert [record["message"] for record in records] == ["one", " two ", "three"]
    assert (records[0]["category"], records[0]["host"], records[0]["source"]) == ("my app", "local", "http")


@pytest.mark.parametrize(
    ("encoding", "compress"), [("identity", bytes), ("gzip", gzip.compress), ("zstd", compress_zstd)]
)
def test_curl_streams_a_chunked_body_after_100_continue(serve, encoding, compress):
    server, port = start_input(serve, "http")
    lines = [f"line {index} {'x' * 200}" for index in range(2000)]
    headers = ["-H", f"Content-Encoding: {encoding}", "-H", "Expect: 100-continue", "--expect100-timeout", "600"]
    run_curl("-XPOST", "-T", "-", *headers, f"127.0.0.1:{port}/ingest/web", data=compress("\n".join(lines).encode()))
    assert wait_for_messages(server, "web", len(lines)) == lines


def test_curl_delivers_over_tls_and_a_unix_socket(serve, tmp_path_factory):
    directory = tmp_path_factory.mktemp("http")
    keys = create_certificate(directory)
    server, port = start_input(serve, "http", listen=f"{{port}} unix://{directory}/socket", **keys)
    run_curl("-d@-", "--cacert", keys["tls_cert_file"], f"https://127.0.0.1:{port}/ingest/web", data=b"tls")
    run_curl("-d@-", "--unix-socket", directory / "socket", "http://localhost/ingest/web", data=b"unix")
    assert wait_for_messages(server, "web", 2) == ["tls", "unix"]


@pytest.mark.parametrize("layout", ["{}\n{}\r\n{} {}\n", "[{},{} ,\n{},{}]\n"])
def test_json_values_keep_their_bytes(serve, layout):
    server, port = start_input(serve, "http")
    values = ['{ "b":1.50,\n "a":"\\u00e9\\"}" }', '"text"', "123456789012345678901234567890", "[1, {}]"]
    assert post(port, "/ingest/web", layout.format(*values), **JSON)[0].status == 200
    assert wait_for_messages(server, "web", 4) == values


def test_message_field_makes_attributes(serve):
    server, port = start_input(serve, "http", message_field="msg", category="{attributes.app}")
    post(port, "/ingest", '{"app":"shop","msg":"a\\nb","n":1,"tags":["x"]} {"app":"shop"}', **JSON)
    [record] = wait_for_records(server, "shop", 1)
    assert (record["message"], record["attributes"]) == ("a\nb", {"app": "shop", "n": "1", "tags": '["x"]'})
    assert wait_for_messages(server, "unknown", 1) == ['{"app":"shop"}']


def test_broken_requests_are_refused_whole(serve):
    server, port = start_input(serve, "http", max_request_size="4KiB")
    gzipped = {"Content_Encoding": "gzip"}
    cases = [
        ("/ingest/web", '{"a":1}\n{"a":}', JSON, 400, "invalid JSON in value 2"),
        ("/ingest/web", "[1,2", JSON, 400, "the array is not closed"),
        ("/ingest/web", '{"a":' * 100 + "1" + "}" * 100, JSON, 400, "nesting exceeds 64 levels"),
        ("/ingest/web", "x" * 5000, {}, 413, "exceeds 4096 bytes"),
        ("/ingest/web", gzip.compress(b"x" * 5000), gzipped, 413, "decompressed data exceeds max_request_size"),
        ("/ingest/web", gzip.compress(b"line\n")[:-3], gzipped, 400, "truncated"),
        ("/ingest/web", "not gzip", gzipped, 400, "corrupt gzip data"),
        ("/ingest/web", "x", {"Content_Encoding": "br"}, 415, "Content-Encoding"),
        ("/ingest/web", "x", {"Origin": "http://localhost"}, 403, "Origin"),
        ("/ingest/", "x", {}, 400, "names no category"),
        ("/ingest/%zz", "x", {}, 400, "percent-encoding"),
        ("/ingest/" + "c" * 5000, "x", {}, 400, "a category must have 1 to 4096"),
        ("/other", "x", {}, 404, "/ingest/CATEGORY"),
    ]
    for path, body, headers, status, cause in cases:
        response, text = post(port, path, body, **headers)
        assert response.status == status
        assert cause in text.decode()
    assert b"Allow: POST" in send_bytes(port, b"GET /ingest/web HTTP/1.1\r\n\r\n")
    post(port, "/ingest/web", "valid")
    assert wait_for_messages(server, "web", 1) == ["valid"]
    assert server.counter("scribe_overall:requests refused") == len(cases) + 1


def test_pipelined_requests_are_answered_in_order(serve):
    server, port = start_input(serve, "http")
    head = b"POST /ingest/web HTTP/1.1\r\nContent-Type: application/json\r\n"
    replies = send_bytes(
        port,
        head + b"Content-Length: 1\r\n\r\n1"
        + head + b"Content-Length: 1\r\n\r\n{"
        + head + b"Transfer-Encoding: chunked\r\n\r\n1;x=y\r\n2\r\n2\r\n 3\r\n0\r\nTrailer: x\r\n\r\n"
        + head + b"Connection: close\r\nContent-Length: 1\r\n\r\n4",
    )  # fmt: skip
    assert [reply[:3] for reply in replies.split(b"HTTP/1.1 ")[1:]] == [b"200", b"400", b"200", b"200"]
    assert wait_for_messages(server, "web", 4) == ["1", "2", "3", "4"]


def test_reload_reads_the_tokens_and_keeps_connections(serve, tmp_path):
    token_file = tmp_path / "tokens"
    token_file.write_bytes(b"\xef\xbb\xbffirst-secret\r\n\r\n")
    server, port = start_input(serve, "http", token_file=token_file)
    assert post(port, "/ingest/web", "x")[0].getheader("WWW-Authenticate") == "Bearer"
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.connect()
    connection.auto_open = False

    def send(token):
        connection.request("POST", "/ingest/web", "x", {"Authorization": f"Bearer {token}"})
        with connection.getresponse() as response:
            response.read()
            return response.status

    assert send("first-secret") == 200
    token_file.write_text("second-secret\n")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: post(port, "/ingest/web", "x", Authorization="bearer second-secret")[0].status == 200)
    assert (send("second-secret"), send("first-secret")) == (200, 401)
    assert "-secret" not in server.log()


def test_reload_reports_an_address_in_use(serve):
    server, port = start_input(serve, "http")
    with socket.create_server(("127.0.0.1", 0)) as other:
        busy_port = other.getsockname()[1]
        server.config.write_text(server.config.read_text() + f"<input>\ntype=syslog\nlisten={busy_port}\n</input>\n")
        server.process.send_signal(signal.SIGHUP)
        server.wait_for_details(f"syslog input: cannot listen on 127.0.0.1:{busy_port}: Address already in use")
    assert post(port, "/ingest/web", "x")[0].status == 200


def test_full_queue_asks_for_a_retry(serve):
    server, port = start_input(serve, "http", "max_queue_size=1000", store=make_blocked_store())
    blocker = server.block("blocked")
    assert post(port, "/ingest/blocked", "x" * 2000)[0].status == 200
    response, _ = post(port, "/ingest/blocked", "refused")
    assert (response.status, response.getheader("Retry-After")) == (503, "1")
    blocker.unlink()
    wait_until(lambda: post(port, "/ingest/blocked", "last")[0].status == 200)
    assert server.wait_for_lines("blocked", 2) == [b"x" * 2000, b"last"]
