"""The journald input, on journal files that systemd-journal-remote writes."""

import itertools
import signal
import struct
import subprocess

import pytest

from harness.config_text import block
from harness.receiving import JSON_STORE, wait_for_messages, wait_for_records
from harness.server import run_program


class Journal:
    def __init__(self, directory):
        self.directory = directory
        self.microseconds = itertools.count(1_700_000_000_000_000)

    def write(self, file_name, entries):
        """Appends `entries`, which are dicts of fields, through the journal export format."""
        export = b""
        for fields in entries:
            time = next(self.microseconds)
            export += b"__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n" % (time, time)
            export += b"_BOOT_ID=" + b"1" * 32 + b"\n"
            for name, value in fields.items():
                export += name.encode() + b"\n" + struct.pack("<Q", len(value.encode())) + value.encode() + b"\n"
            export += b"\n"
        command = ["/usr/lib/systemd/systemd-journal-remote", "-o", self.directory / f"{file_name}.journal", "-"]
        subprocess.run(command, input=export, check=True, capture_output=True)

    def make_config(self, **keys):
        return block("input", {"type": "journald", "directory": self.directory, **keys}) + JSON_STORE


@pytest.fixture
def journal(tmp_path):
    (tmp_path / "journal").mkdir()
    return Journal(tmp_path / "journal")


def test_fields_become_metadata(serve, journal):
    text = "two\nlines " + "x" * 100_000
    fields = {"_HOSTNAME": "db1", "_SYSTEMD_UNIT": "db.service", "SYSLOG_IDENTIFIER": "db", "_PID": "7", "_UID": "0"}
    many_fields = {f"F{index}": "v" for index in range(300)}
    entries = [{"MESSAGE": text, "PRIORITY": "3", "ORDER_ID": "9", **fields}, {"MESSAGE": "wide", **many_fields}]
    journal.write("first", entries)
    server = serve(journal.make_config())
    record, wide_record = wait_for_records(server, "journald", 2)
    assert (record["message"], record["host"], record["time"]) == (text, "db1", "2023-11-14T22:13:20.000000000Z")
    assert record["attributes"] == {"unit": "db.service", "app": "db", "pid": "7", "severity": "err", "ORDER_ID": "9"}
    assert wide_record["message"] == "wide"
    assert server.counter("journald:received malformed") == 1


def test_adding_a_unit_repeats_nothing(serve, journal):
    entries = [
        {"MESSAGE": "other", "_SYSTEMD_UNIT": "other.service"},
        {"MESSAGE": "started", "_SYSTEMD_UNIT": "init.scope", "_PID": "1", "UNIT": "web.service"},
        {"MESSAGE": "own", "_SYSTEMD_UNIT": "web.service"},
    ]
    journal.write("first", entries)
    server = serve(journal.make_config(units="web", category="{attributes.unit}"))
    assert wait_for_messages(server, "web.service", 2) == ["started", "own"]
    server.configure(journal.make_config(units="web backup.timer", category="{attributes.unit}"))
    server.process.send_signal(signal.SIGHUP)
    journal.write("first", [{"MESSAGE": "fired", "_SYSTEMD_UNIT": "backup.timer"}])
    assert wait_for_messages(server, "backup.timer", 1) == ["fired"]
    server.stop()
    assert wait_for_messages(server, "web.service", 2) == ["started", "own"]
    assert not (server.out / "other.service").exists()


def test_entries_arrive_once_through_kills_rotation_and_vacuuming(serve, journal):
    expected = [f"entry {index}" for index in range(12_000)]
    journal.write("0", [{"MESSAGE": text} for text in expected[:2000]])
    server = serve(journal.make_config())
    for index in range(1, 6):
        journal.write(str(index // 2), [{"MESSAGE": text} for text in expected[2000 * index : 2000 * (index + 1)]])
        server.wait_for_lines("journald", 2000 * index + 1)
        server.kill()
        if index == 4:
            (journal.directory / "0.journal").unlink()
        server.start()
    server.wait_for_lines("journald", len(expected))
    server.stop()
    assert wait_for_messages(server, "journald", len(expected)) == expected


def test_deleted_cursor_entry_resumes_with_the_next(serve, journal):
    journal.write("old", [{"MESSAGE": "one"}])
    server = serve(journal.make_config())
    server.wait_for_lines("journald", 1)
    server.stop()
    (journal.directory / "old.journal").unlink()
    journal.write("new", [{"MESSAGE": "two"}])
    server.start()
    assert wait_for_messages(server, "journald", 2) == ["one", "two"]
    server.wait_for_log("no longer in the journal")


def test_empty_directory_is_a_warning_until_a_file_appears(serve, journal):
    server = serve(journal.make_config())
    server.wait_for_details("no journal file is readable")
    journal.write("first", [{"MESSAGE": "one"}])
    assert wait_for_messages(server, "journald", 1) == ["one"]
    assert "journal file" not in server.details()


def test_two_inputs_may_not_share_a_cursor(tmp_path, journal):
    second_input = block("input", {"type": "journald", "directory": journal.directory, "units": "b"})
    (tmp_path / "my.conf").write_text(journal.make_config(units="a") + second_input)
    assert b"list all their units in one" in run_program("scribed", "--check", tmp_path / "my.conf").stderr
