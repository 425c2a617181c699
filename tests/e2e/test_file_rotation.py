"""Time-based rotation under a wall clock that is stepped, and rotate_if_data."""

import os
import re
from pathlib import Path

import pytest

from harness.client import OK
from harness.config_text import files, route
from harness.server import BUILD
from harness.waiting import wait_until


class FakeClock:
    """The wall clock of a server that is started with `wrapper`. It stands still until it is set."""

    def __init__(self, directory):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        self.path = directory / "clock"
        self.wrapper = [
            "env",
            "TZ=UTC",
            f"LD_PRELOAD={library}",
            f"FAKETIME_TIMESTAMP_FILE={self.path}",
            "FAKETIME_NO_CACHE=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0",
            "NO_FAKE_STAT=1",
        ]

    def set_time(self, time):
        temporary_path = self.path.with_suffix(".new")
        temporary_path.write_text(f"{time}:00\n")
        temporary_path.rename(self.path)


@pytest.fixture
def clock(tmp_path):
    if re.search(rb"__[at]san_init", (BUILD / "bin/scribed").read_bytes()):
        pytest.skip("libfaketime cannot be preloaded into a sanitized build")
    clock = FakeClock(tmp_path)
    clock.set_time("2030-02-01 12:00")
    return clock


def write_line(server, text):
    assert server.send([("web", text)]) == OK
    wait_until(lambda: f"{text}\n".encode() in server.output(), f"the line '{text}'")


def read_files(server):
    return {path.name: path.read_bytes() for path in server.out.glob("web-*")}


def list_data_files(server):
    return sorted(path.name for path in server.out.glob("web-*"))


@pytest.mark.parametrize("period", ["hourly", "daily", "30m"])
def test_rotation_continues_after_the_clock_is_set_back(serve, clock, period):
    server = serve(route("web", files(rotate_period=period)), wrapper=clock.wrapper)
    write_line(server, "before")
    for day in (1, 2, 3):
        clock.set_time(f"2030-01-0{day} 12:00")
        write_line(server, f"day {day}")
    server.stop()
    contents = read_files(server)
    assert contents["web-2030-01-02_00000"] == b"day 2\n"
    assert contents["web-2030-01-03_00000"] == b"day 3\n"


def test_files_with_a_future_date_are_the_first_to_exceed_max_total_size(make_server, clock):
    server = make_server(route("web", files(rotate_period="daily", max_total_size=250)), wrapper=clock.wrapper)
    server.out.mkdir()
    for date in ("2030-01-30", "2030-01-31", "2030-03-01"):
        (server.out / f"web-{date}_00000").write_bytes(b"x" * 99 + b"\n")
    server.start()
    expected = ["web-2030-01-30_00000", "web-2030-01-31_00000", "web-2030-02-01_00000"]
    wait_until(lambda: list_data_files(server) == expected, "the future file to be deleted")


def test_rotate_if_data_closes_the_file_and_creates_no_successor(serve):
    server = serve(route("web", files(rotate_period="1s", rotate_if_data="yes", compression="gzip")))
    assert server.send([("web", "one")]) == OK
    wait_until(lambda: list(server.out.glob("*.gz")), "the file to be closed and compressed")
    server.stop()
    server.start().stop()
    assert [Path(name).suffix for name in list_data_files(server)] == [".gz"]


def test_rotate_if_data_names_a_file_by_the_date_of_its_first_message(serve, clock):
    store = files(rotate_period="daily", rotate_if_data="yes", max_size=5, write_meta="yes")
    server = serve(route("web", store), wrapper=clock.wrapper)
    write_line(server, "exceeds max_size")
    clock.set_time("2030-02-09 12:00")
    write_line(server, "two")
    server.stop()
    trailer = f"scribe_meta<new_logfile>: {server.out}/web-2030-02-09_00000\n".encode()
    assert read_files(server) == {
        "web-2030-02-01_00000": b"exceeds max_size\n" + trailer,
        "web-2030-02-09_00000": b"two\n",
    }
    assert os.readlink(server.out / "web_current") == "web-2030-02-09_00000"
