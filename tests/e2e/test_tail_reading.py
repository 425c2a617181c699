"""NUL bytes, mmap, line terminators and braces in globs."""

import mmap
import os

import pytest

from harness.tailing import Tailer, append_bytes, join_lines, make_lines


def test_a_partial_line_in_preallocated_space_waits_for_its_end(make_server, tmp_path):
    log = tmp_path / "app.log"
    with log.open("wb", buffering=0) as file:
        file.truncate(32 << 20)
        file.write(b"one\ntw")
        tailer = Tailer(make_server, log).start()
        tailer.expect_lines(["one"])
        file.write(b"o\nthr")
        tailer.expect_lines(["one", "two"])
        tailer.server.kill()
        file.write(b"ee\n")
    tailer.start().expect_lines(["one", "two", "three"])


def test_a_long_run_of_nuls_ends_a_line_and_a_short_one_is_part_of_it(make_server, tmp_path):
    log = tmp_path / "lastlog"
    log.write_bytes(b"a\0b\nrecord" + bytes(12_000_000) + b"next\n" + bytes(1000))
    os.utime(log, (1_000_000_000,) * 2)
    Tailer(make_server, log).start().expect_lines(["a\0b", "record", "next"])


@pytest.mark.parametrize("gap_start", [0, 4])
def test_a_range_that_is_filled_late_is_read_in_order(make_server, tmp_path, gap_start):
    log, lines = tmp_path / "app.log", make_lines("a", 300)
    data, first_size = join_lines(lines).encode(), len(join_lines(lines[:10]))
    start, end = first_size + gap_start, first_size + 150
    log.touch()
    tailer = Tailer(make_server, log).start()
    with log.open("r+b", buffering=0) as file:
        file.write(data[:start] + bytes(end - start) + data[end:])
        tailer.expect_lines(lines[:10])
        os.pwrite(file.fileno(), data[start:end], start)
    tailer.expect_final_lines(log, lines)


@pytest.mark.parametrize("keys", [{}, {"close_inactive": "10ms", "scan_frequency": "50ms"}], ids=["open", "closed"])
def test_writes_through_mmap_are_noticed(make_server, tmp_path, keys):
    log = tmp_path / "app.log"
    with log.open("w+b") as file:
        file.truncate(1 << 20)
        with mmap.mmap(file.fileno(), 0) as mapping:
            mapping.write(b"1\n")
            tailer = Tailer(make_server, log, **keys).start()
            tailer.expect_lines(["1"])
            mapping.write(b"2\n")
            tailer.expect_lines(["1", "2"])


@pytest.mark.parametrize(
    "name, terminator, encoding",
    [("carriage_return", "\r", "utf-8"), ("null_terminator", "\0", "utf-8"), ("line_separator", "\u2028", "utf-16le")],
)
def test_line_terminator(make_server, tmp_path, name, terminator, encoding):
    log = tmp_path / "app.log"
    append_bytes(log, f"one{terminator}tw".encode(encoding))
    tailer = Tailer(make_server, log, line_terminator=name, encoding=encoding).start()
    tailer.expect_lines(["one"])
    append_bytes(log, f"o{terminator}three{terminator}".encode(encoding))
    tailer.expect_lines(["one", "two", "three"])


def test_braces_in_a_glob_are_alternatives(make_server, tmp_path):
    (tmp_path / "b").mkdir()
    append_bytes(tmp_path / "b/app.out", "unmatched\n")
    append_bytes(tmp_path / "b/app.err", "matched\n")
    tailer = Tailer(make_server, f"{tmp_path}/{{a,b}}/*.{{log,err}}").start()
    tailer.expect_final_lines(tmp_path / "b/app.log", ["matched"])


def test_a_range_that_is_filled_after_it_was_skipped_is_read_again(make_server, tmp_path):
    log = tmp_path / "app.log"
    log.write_bytes(b"1\n" + bytes(100) + b"3\n")
    os.utime(log, (1_000_000_000,) * 2)
    tailer = Tailer(make_server, log).start()
    tailer.expect_lines(["1", "3"])
    with log.open("r+b") as file:
        os.pwrite(file.fileno(), b"2" * 99 + b"\n", 2)
    tailer.expect_lines(["1", "3", "2" * 99, "3"])
