"""The forward input, with Fluent's Python and Node libraries as senders."""

import hashlib
import json
import socket

import msgpack
import pytest

from harness.receiving import run_sender, send_bytes, start_input, wait_for_messages, wait_for_records


def expect_indexed_records(server, count):
    records = wait_for_records(server, "shop.web", count)
    assert [json.loads(record["message"]) for record in records] == [{"index": i, "text": "é"} for i in range(count)]
    assert (records[0]["time"], records[0]["source"]) == ("2023-11-14T22:13:20.500000000Z", "forward")


def test_python_logger_delivers(serve):
    server, port = start_input(serve, "forward")
    run_sender("fluent_sender.py", port, 500)
    expect_indexed_records(server, 500)


@pytest.mark.parametrize("mode", ["Message", "Forward", "PackedForward", "CompressedPackedForward"])
def test_node_logger_delivers_with_shared_key_and_acks(serve, mode):
    server, port = start_input(serve, "forward", shared_key='"secret # key"')
    run_sender("fluent_sender.cjs", port, 50, mode, "secret # key")
    expect_indexed_records(server, 50)


def test_wrong_or_missing_key_stores_nothing(serve):
    server, port = start_input(serve, "forward", shared_key="the-secret")
    request = msgpack.packb(["web", 1, {"a": 1}])
    send_bytes(port, request)
    server.wait_for_log("this port requires shared_key")
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        replies = msgpack.Unpacker(connection.makefile("rb", buffering=0))
        nonce = next(replies)[1]["nonce"]
        digest = hashlib.sha512(f"salthost{nonce}wrong".encode()).hexdigest()
        connection.sendall(msgpack.packb(["PING", "host", "salt", digest, "", ""]) + request)
        assert [reply[:3] for reply in replies] == [["PONG", False, "shared_key mismatch"]]
    assert server.counter("scribe_overall:received good") == 0
    assert "the-secret" not in server.log()


def test_message_field_unwraps_docker_records(serve):
    server, port = start_input(serve, "forward", message_field="log", category="docker.{attributes.tag}")
    record = {"container_name": "/web", "source": "stderr", "log": "text", "partial": False}
    send_bytes(port, msgpack.packb(["3f4e", 1, record, {}]) + msgpack.packb(["3f4e", 1, {"other": 1}]))
    assert wait_for_messages(server, "docker.3f4e", 2) == ["text", '{"other":1}']
    expected = {"tag": "3f4e", "container_name": "/web", "source": "stderr", "partial": "false"}
    assert wait_for_records(server, "docker.3f4e", 2)[0]["attributes"] == expected


def test_oversized_request_is_refused_before_it_arrives(serve):
    server, port = start_input(serve, "forward", max_request_size="1KiB")
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(msgpack.packb(["web", b"x" * 2000])[:20])
        assert connection.recv(1) == b""
    server.wait_for_log("exceeds max_request_size (1024 bytes)")
