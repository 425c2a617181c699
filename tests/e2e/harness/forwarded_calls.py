"""Log() calls with positions and metadata, as another scribed sends them."""

import struct

from harness.client import log_arguments, sized

METADATA_MAGIC = 0x73636D32
ONE_MESSAGE_WITH_TIME_AND_METADATA = b"\x07"
DEFAULT_TIME = 1_800_000_000 * 10**9


def encode_varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_varint(value >> 7)


def to_bytes(text):
    return text.encode() if isinstance(text, str) else text


def encode_metadata(message):
    host, source = to_bytes(message.get("host", "edge")), b"test"
    strings = [to_bytes(text) for pair in message.get("attributes", {}).items() for text in pair]
    attributes = b"".join(encode_varint(len(text)) + text for text in strings)
    return struct.pack("<IHBBB", len(attributes), len(source), len(host), 1, 0) + host + source + attributes


def send_with_metadata(client, messages, stream=None):
    """Each message is a dict with category and text, and optionally host, time and attributes.

    With `stream`, the messages have the positions 1, 2, 3 and so on in it. Returns OK or TRY_LATER.
    """
    runs, last_time = bytearray(), 0
    for message in messages:
        difference = message.get("time", DEFAULT_TIME) - last_time
        last_time += difference
        zigzag = difference << 1 ^ difference >> 63
        runs += ONE_MESSAGE_WITH_TIME_AND_METADATA + encode_metadata(message) + encode_varint(zigzag)
    runs += b"\0" * (-len(runs) % 8)
    arguments = log_arguments([(message["category"], message["text"]) for message in messages])
    if stream:
        steps = sized(b"\x01" * len(messages))
        arguments += b"\x0c\0\x02\x0a\0\x01" + struct.pack(">q", stream) + b"\x0b\0\x02" + steps + b"\0"
    arguments += b"\x0c\0\x03\x08\0\x01" + struct.pack(">I", METADATA_MAGIC)
    arguments += b"\x0f\0\x02\x0a" + struct.pack(">i", len(runs) // 8) + runs + b"\0"
    return struct.unpack(">i", client.call("Log", arguments))[0]
