"""Prebuilt requests for the network inputs, so that the sender takes almost no CPU time from the server."""

import json
import struct

TEXT = '203.0.113.7 "GET /shop/items?page=4 HTTP/1.1" 200 5123 "Mozilla/5.0 (X11; Linux x86_64)" '.ljust(150, "x")
TIME = "2027-01-10T08:00:00.123456Z"
UNIX_SECONDS = 1_799_568_000
SYSLOG_LINE = f"<134>1 {TIME} web-1 shop 42 - - {TEXT}"
RECORD = {"log": TEXT, "level": "info", "host": "web-1"}
RECORD_JSON = json.dumps(RECORD, separators=(",", ":"))
CRI_LINE = f"{TIME} stdout F {TEXT}"
DOCKER_LINE = json.dumps({"log": TEXT + "\n", "stream": "stdout", "time": TIME}, separators=(",", ":"))


def encode_post(path: str, content_type: str, body: bytes) -> bytes:
    header = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {content_type}\r\n"
    return f"{header}Content-Length: {len(body)}\r\n\r\n".encode() + body


def encode_msgpack_string(text: str) -> bytes:
    """Encodes an ASCII text of less than 256 bytes."""
    max_fixstr_size = 31
    return bytes([0xA0 + len(text)] if len(text) <= max_fixstr_size else [0xD9, len(text)]) + text.encode()


def encode_msgpack_map(fields: dict[str, str]) -> bytes:
    """Encodes up to 15 fields."""
    texts = (text for pair in fields.items() for text in pair)
    return bytes([0x80 + len(fields)]) + b"".join(map(encode_msgpack_string, texts))


def encode_forward_request(record_count: int) -> bytes:
    """Encodes Forward mode with an acknowledgement, as Fluent Bit sends it."""
    event = b"\x92\xd7\x00" + struct.pack(">II", UNIX_SECONDS, 0) + encode_msgpack_map(RECORD)
    events = b"\xdd" + struct.pack(">I", record_count) + event * record_count
    return b"\x93" + encode_msgpack_string("bench") + events + encode_msgpack_map({"chunk": "chunk-id"})


def encode_protobuf_field(number: int, content: bytes) -> bytes:
    """Encodes a length-delimited field with a number below 16."""
    header = bytearray([number << 3 | 2])
    size = len(content)
    while size >> 7:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + content


def encode_otlp_request(record_count: int) -> bytes:
    """Encodes records of which each has a trace id of its own, so that none share their metadata."""
    field = encode_protobuf_field

    def encode_pair(key: str, value: str) -> bytes:
        return field(1, key.encode()) + field(2, field(1, value.encode()))

    record = b"\x09" + struct.pack("<Q", UNIX_SECONDS * 10**9) + field(3, b"INFO") + field(5, field(1, TEXT.encode()))
    record += field(6, encode_pair("http.route", "/shop/items"))
    records = b"".join(field(2, record + field(9, (index + 1).to_bytes(16))) for index in range(record_count))
    resource = field(1, encode_pair("service.name", "bench")) + field(1, encode_pair("host.name", "web-1"))
    return field(1, field(1, resource) + field(2, records))
