"""The options of the file and thriftfile stores, and what others may do to their files."""

import datetime
import os
import re
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness.client import ALIVE, OK, WARNING
from harness.private_mount import with_small_disk
from harness.server import run_program
from harness.waiting import wait_until


def store(keys="", category="web", kind="file"):
    lines = "\n".join(keys.split())
    return f"<store>\ncategory={category}\ntype={kind}\nfile_path={{out}}\n{lines}\n</store>\n"


def send(server, *texts, category="web"):
    wait_until(lambda: server.send([(category, text) for text in texts]) == OK, "the call to be taken")


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if not path.is_symlink()}


def wait_for_bytes(path, expected):
    wait_until(lambda: path.exists() and path.read_bytes() == expected, f"{expected} in {path.name}")


def put(server, files):
    server.out.mkdir(exist_ok=True)
    for name, content in files.items():
        (server.out / name).write_bytes(content)
    return server


def run_once(server, *texts):
    send(server.start(), *texts)
    server.stop()
    return files_in(server.out)


def zone_where_it_is(hour, minute, second):
    """A wrapper that gives the server a time zone in which it is now that time of day, and the date there."""
    now = int(time.time())
    ahead = (hour * 3600 + minute * 60 + second - now) % 86400
    zone = f"TZ=TEST-{ahead // 3600}:{ahead // 60 % 60}:{ahead % 60}"
    return ["env", zone], datetime.datetime.fromtimestamp(now + ahead, datetime.timezone.utc).date()


# Names and layout.


@pytest.mark.parametrize(
    "keys, expected",
    [
        ("", b"onetwo"),
        ("add_newlines=1", b"one\n\ntwo\n"),
        ("write_category=yes", b"web\noneweb\nweb\ntwo"),
        ("add_newlines=1 max_write_size=1", b"one\n\ntwo\n"),
    ],
)
def test_layout(make_server, keys, expected):
    assert run_once(make_server(store(keys)), "one", "", "two") == {"web_00000": expected}


@pytest.mark.parametrize(
    "category, keys, path",
    [
        ("web", "base_filename=site", "site_00000"),
        ("web", "sub_directory=a/b", "a/b/web_00000"),
        ("web", "use_hostname_sub_directory=yes", f"{socket.gethostname()}/web_00000"),
        ("default", "base_filename=unused sub_directory=a", "web/a/web_00000"),
    ],
)
def test_paths(serve, category, keys, path):
    server = serve(store(keys, category))
    send(server, "one")
    wait_for_bytes(server.out / path, b"one")


def test_chunks_are_counted_from_the_start_of_the_file(make_server):
    server = make_server(store("chunk_size=8"))
    run_once(server, "aaaaa", "bbb", "ccccc")
    assert run_once(server, "dddd", "e") == {"web_00000": b"aaaaabbb" b"ccccc\0\0\0" b"dddde"}


@pytest.mark.parametrize(
    "keys, present, written",
    [
        ("", ["web_00002", "web_00011", "web_x", "webs_00050", "web_1_00050"], "web_00011"),
        ("", ["web_00002", "web_00007.gz"], "web_00008"),
        ("", ["web_00007.zst", "web_00008"], "web_00008"),
        ("", ["web_99999", "web_100000"], "web_100000"),
        ("rotate_on_reopen=yes", ["web_00002", "web_00007.gz"], "web_00008"),
        ("rotate_on_reopen=yes", [], "web_00000"),
    ],
)
def test_the_file_to_start_on(make_server, keys, present, written):
    old = dict.fromkeys(present, b"old ")
    assert run_once(put(make_server(store(keys)), old), "new") == old | {written: old.get(written, b"") + b"new"}


@pytest.mark.parametrize(
    "keys, links",
    [("", ["web_current"]), ("base_symlink_name=latest", ["latest_current"]), ("create_symlink=no", [])],
)
def test_the_link_follows_rotation(make_server, keys, links):
    server = make_server(store("max_size=2 " + keys))
    run_once(server, "one", "two")
    found = {path.name: os.readlink(path) for path in server.out.iterdir() if path.is_symlink()}
    assert found == dict.fromkeys(links, "web_00002")


# Rotation.


def test_rotation_follows_the_message_that_passes_max_size(make_server):
    assert run_once(make_server(store("max_size=6")), "aaa", "bbb", "c", "dddddddd", "eeeeeee") == {
        "web_00000": b"aaabbbc",
        "web_00001": b"dddddddd",
        "web_00002": b"eeeeeee",
        "web_00003": b"",
    }


def test_max_size_0_is_no_limit(make_server):
    assert run_once(make_server(store("max_size=0")), "one", "two") == {"web_00000": b"onetwo"}


@pytest.mark.parametrize("add_newlines, end", [(0, ""), (1, "\n")])
def test_write_meta_names_the_next_file(make_server, add_newlines, end):
    server = make_server(store(f"max_size=4 write_meta=yes add_newlines={add_newlines}"))
    assert run_once(server, "first", "two") == {
        "web_00000": f"first{end}scribe_meta<new_logfile>: {server.out}/web_00001{end}".encode(),
        "web_00001": f"two{end}".encode(),
    }


def test_write_stats_has_a_line_for_each_rotation(make_server):
    server = make_server(store("max_size=4 write_stats=yes"))
    stats = run_once(server, "aa", "bb", "cc", "ddddd", "e")["scribe_stats"].decode()
    assert re.sub(r"(?m)^\d{4}-\d\d-\d\d-\d\d:\d\d ", "", stats) == (
        f"wrote <6> bytes in <3> events to file <{server.out}/web_00000>\n"
        f"wrote <5> bytes in <1> events to file <{server.out}/web_00001>\n"
    )


def test_an_idle_store_rotates_after_a_fixed_period(serve):
    wrapper, date = zone_where_it_is(12, 0, 0)
    server = serve(store("rotate_period=1s"), wrapper=wrapper)
    send(server, "one")
    wait_until((server.out / f"web-{date}_00002").exists, "two rotations")
    assert server.output() == b"one"


@pytest.mark.parametrize(
    "keys, hour, first, second",
    [
        ("rotate_period=hourly rotate_minute=0", 9, "web-{0}_00009", "web-{0}_00010"),
        ("rotate_period=daily rotate_hour=0 rotate_minute=0", 23, "web-{0}_00000", "web-{1}_00000"),
    ],
)
def test_rotation_by_the_local_clock(make_server, keys, hour, first, second):
    for lead in (1, 5, 30):  # a busy machine may not get the first message in before the hour
        wrapper, date = zone_where_it_is(hour, 59, 59 - lead)
        before, after = (name.format(date, date + datetime.timedelta(1)) for name in (first, second))
        server = make_server(store(keys), wrapper=wrapper).start()
        send(server, "before")
        wait_until((server.out / after).exists, "the rotation", 60)
        send(server, "after")
        server.stop()
        if files_in(server.out).get(before):
            break
    assert files_in(server.out) == {before: b"before", after: b"after"}


@pytest.mark.parametrize("keys", ["rotate_period=hourly", "rotate_period=daily"])
def test_a_file_is_not_rotated_before_its_time(make_server, keys):
    wrapper, date = zone_where_it_is(0, 20, 0)
    assert run_once(make_server(store(keys), wrapper=wrapper), "one", "two") == {f"web-{date}_00000": b"onetwo"}


# thriftfile.


def event(text):
    return struct.pack("<I", len(text)) + text


def test_thriftfile_pads_chunks_and_counts_what_it_cannot_hold(serve):
    server = serve(store("chunk_size=16 flush_frequency_ms=10 msg_buffer_size=100", kind="thriftfile"))
    send(server, "12345", "", "abcd", "x" * 13, "y" * 12)
    expected = event(b"12345").ljust(16, b"\0") + event(b"abcd").ljust(16, b"\0") + event(b"y" * 12)
    wait_for_bytes(server.out / "web_00000", expected)
    wait_until(lambda: server.counters().get("web:lost") == 2, "two messages to be counted")


def test_thriftfile_rotates_and_begins_a_file_at_each_start(make_server):
    server = make_server(store("max_size=10 add_newlines=1 write_meta=yes write_category=yes", kind="thriftfile"))
    run_once(server, "one", "two", "three")
    assert run_once(server, "four") == {
        "web_00000": event(b"one") + event(b"two"),
        "web_00001": event(b"three"),
        "web_00002": event(b"four"),
    }
    assert "write_meta does not apply" in server.log()


def test_use_simple_file_writes_bare_bytes(make_server):
    server = make_server(store("use_simple_file=1 chunk_size=4", kind="thriftfile"))
    assert run_once(server, "one", "two") == {"web_00000": b"onetwo"}


# What others do to the files.


@pytest.fixture
def written(serve):
    server = serve(store("add_newlines=1"))
    send(server, "one")
    server.wait_for_lines("", 1)
    return server


def replace_file(out):
    (out / "new").write_text("theirs\n")
    (out / "new").rename(out / "web_00000")


def append_to_file(out):
    with open(out / "web_00000", "a") as file:
        file.write("theirs\n")


@pytest.mark.parametrize(
    "change, expected",
    [
        (lambda out: (out / "web_00000").unlink(), {"web_00000": b"two\n"}),
        (lambda out: (out / "web_00000").rename(out / "old"), {"old": b"one\n", "web_00000": b"two\n"}),
        (shutil.rmtree, {"web_00000": b"two\n"}),
        (lambda out: out.rename(out.parent / "elsewhere"), {"web_00000": b"two\n"}),
        (replace_file, {"web_00000": b"theirs\ntwo\n"}),
        (append_to_file, {"web_00000": b"one\ntheirs\ntwo\n"}),
    ],
    ids=["deleted", "moved", "folder deleted", "folder moved", "replaced", "appended to"],
)
def test_the_path_is_opened_again(written, change, expected):
    change(written.out)
    send(written, "two")
    written.stop()
    assert files_in(written.out) == expected
    assert os.readlink(written.out / "web_current") == "web_00000"


def test_an_open_file_that_someone_compresses_is_not_made_again(written):
    subprocess.run(["gzip", written.out / "web_00000"], check=True)
    send(written, "two")
    wait_for_bytes(written.out / "web_00001", b"two\n")
    assert set(files_in(written.out)) == {"web_00000.gz", "web_00001"}


def test_copytruncate_leaves_no_hole(written):
    rules = written.folder / "logrotate.conf"
    rules.write_text(f"{written.out}/web_00000 {{\nrotate 1\ncopytruncate\n}}\n")
    rules.chmod(0o644)
    written.out.chmod(0o755)
    logrotate = shutil.which("logrotate") or "/usr/sbin/logrotate"
    subprocess.run([logrotate, "--force", "--state", written.folder / "logrotate.state", rules], check=True)
    send(written, "two")
    written.stop()
    assert files_in(written.out) == {"web_00000.1": b"one\n", "web_00000": b"two\n"}


@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_only_a_regular_file_is_written(make_server, kind):
    server = put(make_server(store()), {"precious": b"kept"})
    path = server.out / "web_00000"
    path.symlink_to("precious") if kind == "link" else os.mkfifo(path)
    send(server.start(), "one")
    wait_until(lambda: str(path) in server.details(), "a complaint")
    path.unlink()
    wait_for_bytes(path, b"one")
    assert (server.out / "precious").read_bytes() == b"kept"


def test_links_in_place_of_the_notes_are_not_followed(make_server):
    server = put(make_server(store("max_size=2 write_stats=yes")), {"precious": b"kept"})
    for name in ("scribe_stats", "web_current", "web_current.new"):
        (server.out / name).symlink_to("precious")
    assert run_once(server, "one", "two") == {
        "precious": b"kept",
        "web_00000": b"one",
        "web_00001": b"two",
        "web_00002": b"",
    }
    assert server.log().count("scribe_stats: it is a symbolic link") == 1


def test_a_link_to_the_folder_is_followed(make_server):
    server = make_server(store())
    (server.folder / "disk").mkdir()
    server.out.symlink_to("disk")
    assert run_once(server, "one") == {"web_00000": b"one"}


# Limits.


@pytest.mark.parametrize("keys", ["", "max_size=30000 write_meta=yes"])
def test_a_full_disk_that_is_freed_loses_and_repeats_nothing(make_server, keys):
    server = make_server(store("add_newlines=1 " + keys))
    server.wrapper = with_small_disk(server.out, "256k")
    server.out = Path(f"/proc/{server.start().process.pid}/root{server.out}")
    (server.out / "filler").write_bytes(bytes(200 * 1024))
    lines = [b"%099d" % number + b"." for number in range(1500)]
    for start in range(0, 1000, 100):
        send(server, *lines[start : start + 100])
    wait_until(lambda: "No space left" in server.details(), "a complaint")
    send(server, *lines[1000:])
    assert server.status() == WARNING

    (server.out / "filler").unlink()
    wait_until(lambda: lines[-1] + b"\n" in server.output(), "the last line")
    assert [line for line in server.lines() if not line.startswith(b"scribe_meta")] == lines
    assert server.output().count(b"scribe_meta") == len(list(server.out.glob("web_0*"))) - 1
    wait_until(lambda: server.status() == ALIVE, "the complaint to end")


def test_two_stores_on_one_file_are_refused(make_server):
    second = store("base_filename=web", "ads").replace("{out}", "{out}/../out/")
    result = run_program("scribed", "--check", make_server(store() + second).config)
    assert result.returncode != 0 and b"would both write" in result.stderr


def test_two_servers_on_one_file_keep_every_line_whole(serve):
    first = serve(store("add_newlines=1"))
    second = serve(store("add_newlines=1").replace("{out}", str(first.out)))
    for number in range(20):
        send(first, *[f"first {number}"] * 1000)
        send(second, *[f"second {number}"] * 1000)
    lines = first.wait_for_lines("", 40_000)
    for name in (b"first", b"second"):
        expected = [b"%s %d" % (name, number) for number in range(20) for _ in range(1000)]
        assert [line for line in lines if line.startswith(name)] == expected


def test_more_files_than_descriptors(serve):
    server = serve(store("add_newlines=1", "default"), wrapper=["prlimit", "--nofile=128"])
    categories = [f"c{number}" for number in range(200)]
    for count, text in enumerate(["one", "two"], 1):
        assert server.send([(category, text) for category in categories]) == OK
        for category in categories:
            server.wait_for_lines(category, count)
    server.stop()
    assert all(server.lines(category) == [b"one", b"two"] for category in categories)
    assert "Too many open files" not in server.log()
