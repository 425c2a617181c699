"""POST /v1/logs of the http input, with OpenTelemetry's SDKs as senders."""

import json

import pytest

from harness.receiving import post, run_sender, start_input, wait_for_messages, wait_for_records

JSON = {"Content_Type": "application/json"}


def make_request(records, resource_attributes=()):
    resource_logs = {"resource": {"attributes": resource_attributes}, "scopeLogs": [{"logRecords": records}]}
    return json.dumps({"resourceLogs": [resource_logs]})


def make_attributes(count, size=1):
    return [{"key": f"k{index}", "value": {"stringValue": "v" * size}} for index in range(count)]


@pytest.mark.parametrize(
    "sender",
    [
        ("otlp_sender.py", "none"),
        ("otlp_sender.py", "gzip"),
        ("otlp_sender.cjs", "gzip", "proto"),
        ("otlp_sender.cjs", "none", "http"),
    ],
    ids=" ".join,
)
def test_sdk_delivers(serve, sender):
    server, port = start_input(serve, "http")
    run_sender(sender[0], f"http://127.0.0.1:{port}/v1/logs", 300, *sender[1:])
    records = wait_for_records(server, "checkout", 300)
    assert [record["message"] for record in records] == [f"order {index} é" for index in range(300)]
    assert (records[7]["host"], records[7]["time"]) == ("web-1", "2023-11-14T22:13:20.000000000Z")
    expected = {
        "index": "7",
        "tags": '["a","b"]',
        "severity": "WARN",
        "trace_id": "5b8efff798038103d269b633813fc60c",
        "span_id": "eee19b7ec3c1b174",
        "scope": "orders",
        "service.name": "checkout",
    }
    assert records[7]["attributes"].items() >= expected.items()


def test_record_over_the_attribute_limit_is_a_partial_success(serve):
    server, port = start_input(serve, "http")
    records = [{"body": {"stringValue": "kept"}}, {"attributes": make_attributes(300)}]
    response, body = post(port, "/v1/logs", make_request(records), **JSON)
    partial_success = json.loads(body)["partialSuccess"]
    assert (response.status, partial_success["rejectedLogRecords"]) == (200, "1")
    assert "the limit is 256" in partial_success["errorMessage"]
    assert wait_for_messages(server, "unknown_service", 1) == ["kept"]


def test_failures_have_a_status_in_the_request_encoding(serve):
    server, port = start_input(serve, "http", max_request_size="64KiB")
    response, body = post(port, "/v1/logs", make_request([{}, {"traceId": "xyz"}]), **JSON)
    assert (response.status, json.loads(body)) == (400, {"message": "traceId must be hexadecimal"})
    response, body = post(port, "/v1/logs", b"\x0a\x7f", Content_Type="application/x-protobuf")
    assert (response.status, response.getheader("Content-Type")) == (400, "application/x-protobuf")
    assert body[2:].startswith(b"invalid protobuf")
    assert post(port, "/v1/logs", "text", Content_Type="text/plain")[0].status == 415
    response, body = post(port, "/v1/logs", make_request([{}] * 1000, make_attributes(1, 10_000)), **JSON)
    assert response.status == 413
    assert b"8 times max_request_size" in body
    response, body = post(port, "/v1/logs", "{}", **JSON)
    assert (response.status, body) == (200, b"{}")
    assert server.counter("scribe_overall:received good") == 0
