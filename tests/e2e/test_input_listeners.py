"""What the network inputs share: their keys, the wrong protocol, and acknowledgements through kill -9."""

import contextlib
import http.client
import itertools
import json
import re
import threading

import msgpack
import pytest

from harness.config_text import ALL_TO_FILES, block
from harness.ports import free_port
from harness.receiving import JSON_STORE, post, send_bytes, start_input, wait_for_messages, wait_for_records
from harness.server import ROOT, run_program
from harness.waiting import wait_until


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"type": "http"}, "type=http needs listen"),
        ({"type": "http", "listen": "udp://1"}, "the scheme must be tcp://, tls:// or unix://"),
        ({"type": "syslog", "listen": "tls://1"}, "tls:// needs tls_cert_file"),
        ({"type": "syslog", "listen": "tcp://127.0.0.1"}, "must end with a port"),
        ({"type": "syslog", "listen": "::1:514"}, "needs brackets"),
        ({"type": "syslog", "listen": "514 udp://514"}, "listed twice"),
        ({"type": "forward", "listen": "myhost:1"}, "'myhost' is not an IP address"),
        ({"type": "forward", "listen": "1", "tls_client_ca_file": "ca.pem"}, "needs a tls:// address"),
        ({"type": "forward", "listen": "1", "category": "{date}"}, "the only placeholders"),
        ({"type": "forward", "listen": "1", "shared_key": '""'}, "shared_key is empty"),
        ({"type": "http", "listen": "1", "token_file": "missing"}, "cannot read token_file missing"),
        ({"type": "http", "listen": "1", "token_file": "/dev/null"}, "it has no token"),
        ({"type": "journald", "units": "a,b"}, "not a unit name"),
    ],
)
def test_check_names_the_mistake(tmp_path, keys, error):
    (tmp_path / "my.conf").write_text(block("input", keys) + ALL_TO_FILES)
    result = run_program("scribed", "--check", "my.conf", cwd=tmp_path)
    assert result.returncode != 0
    assert error in result.stderr.decode()


@pytest.mark.parametrize(
    ("input_type", "data", "line"),
    [
        ("syslog", b"POST /ingest/a HTTP/1.1\r\n\r\n", "it sends HTTP/1.1, and this port expects syslog"),
        ("syslog", b"\x16\x03\x01\x02\x00", "it sends TLS, and this port expects syslog without TLS"),
        ("http", b"<13>Jan  1 00:00:00 a: b\n", "it sends syslog, and this port expects HTTP/1.1"),
        ("http", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "it sends HTTP/2 or gRPC"),
        ("forward", b"\0\0\0\x20\x80\x01\0\x01", "it sends Scribe's Thrift, and this port expects Forward"),
    ],
)
def test_wrong_protocol_is_logged(serve, input_type, data, line):
    server, port = start_input(serve, input_type)
    send_bytes(port, data)
    server.wait_for_log(line)
    assert server.counter("scribe_overall:received good") == 0


def send_ingest(port, texts):
    return post(port, "/ingest/web", "\n".join(texts))[0].status == 200


def send_otlp(port, texts):
    records = [{"body": {"stringValue": text}} for text in texts]
    body = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
    return post(port, "/v1/logs", body, Content_Type="application/json")[0].status == 200


def send_forward(port, texts):
    request = msgpack.packb(["web", [[1, {"log": text}] for text in texts], {"chunk": texts[0]}])
    return send_bytes(port, request) == msgpack.packb({"ack": texts[0]})


@pytest.mark.parametrize(
    ("input_type", "send"), [("http", send_ingest), ("http", send_otlp), ("forward", send_forward)]
)
def test_acknowledged_messages_survive_kill(serve, input_type, send):
    server, port = start_input(serve, input_type, store=ALL_TO_FILES, category="web", message_field="log")
    batch_size, numbers, acknowledged, stop = 20, itertools.count(), [], threading.Event()

    def send_batches():
        while not stop.is_set():
            number = next(numbers)
            with contextlib.suppress(OSError, http.client.HTTPException):
                if send(port, [f"{number} {index}" for index in range(batch_size)]):
                    acknowledged.append(number)
                    continue
            stop.wait(0.01)

    senders = [threading.Thread(target=send_batches) for _ in range(3)]
    for sender in senders:
        sender.start()
    try:
        for _ in range(6):
            expected_count = len(acknowledged) + 30
            wait_until(lambda count=expected_count: len(acknowledged) >= count, "acknowledgements")
            server.kill()
            server.start()
    finally:
        stop.set()
        for sender in senders:
            sender.join()
    server.stop()
    stored = [tuple(map(int, line.split())) for line in server.lines("web")]
    stored_numbers = {number for number, _ in stored}
    assert stored_numbers >= set(acknowledged)
    assert sorted(stored) == list(itertools.product(sorted(stored_numbers), range(batch_size)))


def load_agent_config(name, replacements):
    """A file of conf/ without the keys that the harness sets, and with the test's own ports and paths."""
    text = re.sub(r"(?m)^(port|bind_address|state_dir)=.*$", "", (ROOT / "conf" / name).read_text())
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def test_host_agent_forwards_to_a_central_server(serve, tmp_path):
    central = serve(JSON_STORE)
    syslog_port, http_port, forward_port = free_port(), free_port(), free_port()
    (tmp_path / "access.log").write_text("tailed\n")
    replacements = {
        "=5514": f"={syslog_port}",
        "=4318": f"={http_port}",
        "=24224": f"={forward_port}",
        "remote_port=1464": f"remote_port={central.port}",
        "type=journald": f"type=journald\ndirectory={tmp_path}",
        "/var/log/nginx": tmp_path,
        "var/spool": "{dir}/spool",
    }
    serve(load_agent_config("host-agent.conf", replacements))
    send_bytes(syslog_port, b"<13>app: text\n")
    assert send_otlp(http_port, ["exported"])
    assert send_forward(forward_port, ["forwarded"])
    expected = {
        "syslog": "<13>app: text",
        "unknown_service": "exported",
        "web": "forwarded",
        "nginx.access.log": "tailed",
    }
    for category, message in expected.items():
        assert wait_for_messages(central, category, 1) == [message]


def test_kubernetes_agent_forwards_to_a_central_server(serve, tmp_path):
    central = serve(JSON_STORE)
    log = tmp_path / "pods/shop_web-1_0f3a/app/0.log"
    log.parent.mkdir(parents=True)
    log.write_text("2027-01-10T08:00:00Z stdout F started\n")
    replacements = {
        "/var/log/pods": tmp_path / "pods",
        "/var/lib/scribed": "{dir}",
        "scribed.logging.svc": "127.0.0.1",
        "remote_port=1463": f"remote_port={central.port}",
    }
    serve(load_agent_config("kubernetes-node.conf", replacements))
    [record] = wait_for_records(central, "k8s.shop", 1)
    assert (record["message"], record["attributes"]["pod"]) == ("started", "web-1")
