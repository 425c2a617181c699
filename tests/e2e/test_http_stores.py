"""type=http, otlp and elasticsearch against a scripted server. tests/interop has the real OpenSearch."""

import base64
import json

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness.client import ALIVE, OK, WARNING
from harness.config_text import buffer, route
from harness.http_sink import HttpSink, create_certificate, read_dead_letters
from harness.numbered_load import numbered, send_all
from harness.server import run_program
from harness.waiting import wait_until

ALL_TYPES = pytest.mark.parametrize("store_type", ["http", "otlp", "elasticsearch"])
BULK_SUCCESS = b'{"errors":false}'


@pytest.fixture
def sink():
    with HttpSink() as server:
        yield server


def make_config(sink, store_type="http", **keys):
    return route("default", {"type": store_type, "url": sink.url, **keys})


def get_messages(sink):
    lines = b"".join(request.body for request in sink.get_accepted_requests()).splitlines()
    return [json.loads(line)["message"].encode() for line in lines]


def wait_for_messages(sink, count):
    wait_until(lambda: len(get_messages(sink)) >= count, f"{count} messages")
    return get_messages(sink)


def test_http_posts_json_lines_with_headers(serve, sink):
    keys = {"url": f"{sink.url}/ingest?x=1", "header.X-Token": '"a#b"', "username": "me", "password": "pass:word"}
    server = serve("host_name=edge1\n" + make_config(sink, **keys))
    assert server.send([("web", 'a "quote"\nand a line'), ("web", b"\xff")]) == OK
    (request,) = wait_until(lambda: sink.requests)
    assert (request.method, request.path) == ("POST", "/ingest?x=1")
    assert (request.headers["Content-Type"], request.headers["X-Token"]) == ("application/x-ndjson", "a#b")
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:pass:word").decode()
    first, second = map(json.loads, request.body.splitlines())
    assert (first["message"], first["category"], first["host"]) == ('a "quote"\nand a line', "web", "edge1")
    assert base64.b64decode(second["message_base64"]) == b"\xff"


def test_http_raw_format_ends_each_message_with_one_newline(serve, sink):
    server = serve(make_config(sink, format="raw", **{"header.content-type": "text/csv"}))
    assert server.send([("web", "a"), ("web", "b\n"), ("web", "")]) == OK
    (request,) = wait_until(lambda: sink.requests)
    assert (request.body, request.headers.get_all("Content-Type")) == (b"a\nb\n\n", ["text/csv"])


def test_requests_stay_within_max_request_size(serve, sink):
    server = serve(make_config(sink, max_request_size=10_000))
    messages = [*numbered(0, 500, 100), b"x" * 20_000, *numbered(500, 600)]
    send_all(server, "web", messages)
    assert wait_for_messages(sink, len(messages)) == messages
    assert [request.body.count(b"\n") for request in sink.requests if len(request.body) > 10_000] == [1]


@pytest.mark.parametrize("status", [0, 301, 401, 403, 404, 429, 500, 503])
def test_a_failure_keeps_the_messages(serve, sink, status):
    sink.respond = lambda _: (status, b"")
    server = serve(make_config(sink))
    send_all(server, "web", numbered(0, 100))
    server.wait_for_details(f"HTTP status {status}" if status else sink.url.removeprefix("http://"))
    assert server.status() == WARNING
    sink.respond = lambda _: (204, b"")
    assert wait_for_messages(sink, 100) == numbered(0, 100)
    server.wait_for_status(ALIVE)


def test_retry_after_delays_only_its_category(serve, sink):
    responses = [(429, b"", {"Retry-After": 2})]
    sink.respond = lambda _: responses.pop() if responses else (200, b"")
    server = serve(make_config(sink))
    send_all(server, "limited", [b"first"])
    wait_until(lambda: sink.requests)
    send_all(server, "other", [b"second"])
    assert sorted(wait_for_messages(sink, 2)) == [b"first", b"second"]
    rejected, retried = (request for request in sink.requests if b"limited" in request.body)
    assert retried.arrival_time - rejected.arrival_time >= 2
    assert get_messages(sink)[0] == b"second"


def test_a_buffer_store_spools_during_an_outage(serve, sink):
    sink.respond = lambda _: (503, b"")
    server = serve(route("default", buffer({"type": "http", "url": sink.url})))
    send_all(server, "web", numbered(0, 3000))
    server.wait_for_details("the primary is down")
    server.kill()
    sink.respond = lambda _: (200, b"")
    server.start()
    assert wait_for_messages(sink, 3000) == numbered(0, 3000)


@pytest.mark.parametrize("status", [400, 413])
@pytest.mark.parametrize("rejects_empty_request", [False, True])
def test_only_rejected_messages_go_to_the_dead_letter_queue(serve, sink, status, rejects_empty_request):
    def respond(request):
        is_rejected = b"invalid" in request.body or (rejects_empty_request and not request.body)
        return (status, b"bad record") if is_rejected else (200, b"")

    sink.respond = respond
    server = serve(make_config(sink))
    send_all(server, "web", [b"invalid 1", *numbered(0, 50), b"invalid 2", *numbered(50, 100)])
    wait_until(lambda: set(get_messages(sink)) == set(numbered(0, 100)), "the valid messages")
    assert [line[-9:] for line in read_dead_letters(server)] == [b"invalid 1", b"invalid 2"]
    assert "bad record" in server.details()


@ALL_TYPES
def test_an_endpoint_that_rejects_everything_causes_no_dead_letter_and_leaks_no_secret(serve, sink, store_type):
    sink.respond = lambda request: (400, f"{request.path} {request.headers['X-Key']}".encode())
    server = serve(make_config(sink, store_type, url=f"{sink.url}/path-secret", **{"header.X-Key": "header-secret"}))
    send_all(server, "web", numbered(0, 100))
    details = server.wait_for_details("HTTP status 400")
    assert server.counter("scribe_overall:set aside") == 0
    printed = details + server.log() + run_program("scribed", "--check", server.config).stdout.decode()
    assert "path-secret" not in printed
    assert "header-secret" not in printed


@ALL_TYPES
def test_tls_is_verified_in_both_directions(serve, tmp_path, store_type):
    certificate = create_certificate(tmp_path / "test.pem")
    with HttpSink(certificate, requires_client_certificate=True) as sink:
        sink.respond = lambda _: (200, BULK_SUCCESS)
        server = serve(make_config(sink, store_type))
        send_all(server, "web", [b"confidential"])
        server.wait_for_details("certificate")
        server.stop()
        assert not sink.requests
        keys = dict.fromkeys(["tls_ca_file", "tls_cert_file", "tls_key_file"], certificate)
        server.configure(make_config(sink, store_type, **keys))
        server.start()
        assert b"confidential" in wait_until(lambda: sink.requests)[0].body


@pytest.mark.parametrize(
    ("keys", "expected_error"),
    [
        ({"type": "http"}, "needs url"),
        ({"type": "http", "url": "ftp://127.0.0.1/hunter2"}, "not of the form"),
        ({"type": "otlp", "url": "http://me:hunter2@127.0.0.1/"}, "must not contain a user name"),
        ({"type": "http", "url": "http://127.0.0.1", "password": "hunter2"}, "password needs username"),
        ({"type": "http", "url": "http://127.0.0.1", "header.Content-Length": 1}, "cannot be set"),
        ({"type": "http", "url": "http://127.0.0.1", "tls_ca_file": "ca.pem"}, "needs an https:// URL"),
        ({"type": "elasticsearch", "url": "http://127.0.0.1", "index": "Logs"}, "not an index name"),
        ({"type": "elasticsearch", "url": "http://127.0.0.1/_bulk"}, "base URL"),
        ({"type": "elasticsearch", "url": "http://127.0.0.1", "username": "a", "api_key": "hunter2"}, "conflicts"),
        ({"type": "s3", "endpoint": "http://127.0.0.1", "bucket": "a/b"}, "not a bucket name"),
        ({"type": "s3", "endpoint": "http://127.0.0.1", "bucket": "a", "key_prefix": "/x"}, "path segment"),
        ({"type": "s3", "endpoint": "http://127.0.0.1", "bucket": "a", "secret_access_key": "hunter2"}, "together"),
    ],
)
def test_check_names_a_config_error(make_server, keys, expected_error):
    result = run_program("scribed", "--check", make_server(route("web", keys)).config)
    output = (result.stdout + result.stderr).decode()
    assert result.returncode != 0
    assert expected_error in output
    assert "hunter2" not in output


def make_logs_request_class():
    """The part of opentelemetry-proto's ExportLogsServiceRequest that the store writes."""
    schema = {
        "AnyValue": ["string string_value 1", "bytes bytes_value 7"],
        "KeyValue": ["string key 1", "AnyValue value 2"],
        "LogRecord": ["fixed64 time_unix_nano 1", "AnyValue body 5", "KeyValue[] attributes 6"],
        "ScopeLogs": ["LogRecord[] log_records 2"],
        "Resource": ["KeyValue[] attributes 1"],
        "ResourceLogs": ["Resource resource 1", "ScopeLogs[] scope_logs 2"],
        "Request": ["ResourceLogs[] resource_logs 1"],
    }
    file = descriptor_pb2.FileDescriptorProto(name="logs.proto", syntax="proto3")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for kind, field_name, number in map(str.split, fields):
            field = message.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, "." + kind.removesuffix("[]")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.MessageFactory(pool).GetPrototype(pool.FindMessageTypeByName("Request"))


def parse_log_records(sink):
    """Returns (resource attributes, record) pairs."""
    request_class = make_logs_request_class()
    return [
        ({pair.key: pair.value.string_value for pair in resource_logs.resource.attributes}, record)
        for request in sink.get_accepted_requests()
        for resource_logs in request_class.FromString(request.body).resource_logs
        for record in resource_logs.scope_logs[0].log_records
    ]


def test_otlp_requests_parse_with_protobuf(serve, sink):
    server = serve("host_name=edge1\nnew_thread_per_category=no\n" + make_config(sink, "otlp", max_request_size=5000))
    entries = [("web", b"\xff"), ("db", b""), *(("web", text) for text in numbered(0, 200, 150)), ("db", b"x" * 9000)]
    assert server.send(entries) == OK
    server.stop()
    records = parse_log_records(sink)
    found = [(resource["service.name"], r.body.bytes_value or r.body.string_value.encode()) for resource, r in records]
    assert sorted(found) == sorted(entries)
    for resource, record in records:
        assert resource["host.name"] == "edge1"
        assert record.time_unix_nano > 10**18
        assert [pair.key for pair in record.attributes] == ["scribe.source"]
    assert {(r.path, r.headers["Content-Type"]) for r in sink.requests} == {("/v1/logs", "application/x-protobuf")}
    assert sum(len(request.body) > 5000 for request in sink.requests) == 1


def test_otlp_partial_success_is_counted_and_not_retried(serve, sink):
    sink.respond = lambda _: (200, b"\x0a\x0b\x08\x02\x12\x07too old")
    server = serve(make_config(sink, "otlp"))
    send_all(server, "web", numbered(0, 5))
    server.wait_for_log("dropped 2 of 5 log records: too old")
    assert server.counter("web:lost") == 2
    server.stop()
    assert len(sink.requests) == 1


def test_elasticsearch_reads_the_status_of_each_item(serve, sink):
    documents = {}
    transient_errors = {"busy": (429, "es_rejected_execution_exception"), "closed": (400, "index_closed_exception")}

    def create_document(action, document):
        status, error = transient_errors.pop(document["message"], (201, None))
        if document["message"] == "invalid":
            status, error = 400, "document_parsing_exception"
        elif action["_id"] in documents:
            status, error = 409, "version_conflict_engine_exception"
        elif status == 201:
            documents[action["_id"]] = document
        return {"create": {"status": status, **({"error": {"type": error, "reason": "test"}} if error else {})}}

    def respond(request):
        lines = [json.loads(line) for line in request.body.splitlines()]
        items = [create_document(a["create"], document) for a, document in zip(lines[::2], lines[1::2], strict=True)]
        return 200, json.dumps({"errors": True, "items": items}).encode()

    sink.respond = respond
    server = serve(make_config(sink, "elasticsearch", api_key="a2V5"))
    send_all(server, "web", [b"one", b"invalid", b"busy", b"two", b"closed", b"three"])
    wait_until(lambda: server.counter("scribe_overall:sent") == 5, "five documents")
    assert sorted(document["message"] for document in documents.values()) == ["busy", "closed", "one", "three", "two"]
    assert len(read_dead_letters(server)) == 1
    assert sink.requests[0].headers["Authorization"] == "ApiKey a2V5"


def test_elasticsearch_does_not_trust_another_server(serve, sink):
    sink.respond = lambda _: (200, b"<html>Welcome</html>")
    server = serve(make_config(sink, "elasticsearch"))
    send_all(server, "web", [b"one"])
    server.wait_for_details("not a bulk response")
    assert server.counter("scribe_overall:sent") == 0
