"""Compression and retention of a file store's closed files."""

import gzip
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.client import ALIVE, OK
from harness.private_mount import with_small_disk
from harness.server import run_program
from harness.waiting import wait_until

DAY = 86400
SUFFIXES = {"zstd": ".zst", "gzip": ".gz"}


def store(keys):
    lines = "\n".join(keys.split())
    return f"<store>\ncategory=web\ntype=file\nfile_path={{out}}\nadd_newlines=1\ncreate_symlink=no\n{lines}\n</store>\n"


def put(server, files, age=0):
    server.out.mkdir(exist_ok=True)
    for name, content in files.items():
        (server.out / name).write_bytes(content)
        os.utime(server.out / name, (time.time() - age,) * 2)
    return server


def unpacked(path):
    if path.suffix == ".zst":
        return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def list_output_names(server):
    return [name for name in os.listdir(server.out) if not name.endswith(".time-index")]


def wait_for_names(server, names):
    try:
        wait_until(lambda: set(list_output_names(server)) == set(names))
    finally:
        assert set(list_output_names(server)) == set(names)


def noise(size):
    return random.Random(size).randbytes(size)


@pytest.mark.parametrize("compression, suffix", SUFFIXES.items())
def test_closed_files_are_compressed_with_their_meta_line(serve, compression, suffix):
    server = serve(store(f"compression={compression} max_size=600000 write_meta=yes"))
    lines = [noise(350_000), b"x" * 350_000, noise(700_000), b"last"]
    assert server.send([("web", line) for line in lines]) == OK
    wait_for_names(server, [f"web_00000{suffix}", f"web_00001{suffix}", "web_00002"])
    server.stop()
    meta = b"scribe_meta<new_logfile>: %s/web_0000" % bytes(server.out)
    assert [unpacked(path) for path in sorted(server.out.glob("[!.]*"))] == [
        b"\n".join([lines[0], lines[1], meta + b"1", b""]),
        b"\n".join([lines[2], meta + b"2", b""]),
        b"last\n",
    ]


@pytest.mark.parametrize("compression, suffix", SUFFIXES.items())
def test_files_of_earlier_runs_keep_their_time_and_mode(make_server, compression, suffix):
    server = make_server(store(f"compression={compression} rotate_period=daily"))
    old = {"web-2020-01-01_00000": b"", "web-2020-01-02_00000": b"old\n"}
    put(server, old, DAY)
    (server.out / "web-2020-01-02_00000").chmod(0o640)
    before = {name: (server.out / name).stat() for name in old}
    server.start()
    wait_until(lambda: not any((server.out / name).exists() for name in old), "both to be compressed")
    for name, status in before.items():
        path = server.out / (name + suffix)
        assert unpacked(path) == old[name]
        assert (path.stat().st_mode, path.stat().st_mtime_ns) == (status.st_mode, status.st_mtime_ns)


@pytest.mark.parametrize("keys", ["compression=gzip", "max_age=1d", "max_total_size=1 max_size=1"])
def test_nothing_but_the_stores_own_closed_files_is_touched(make_server, keys):
    others = ["web_00001.bak", "web_00001.gz.1", "web_1", "web_000002", "webs_00001", "web_1_00001", "scribe_stats"]
    others += ["web-2020-01-01_00001", "ads_00001", "precious"]
    server = put(make_server(store(keys)), dict.fromkeys([*others, "web_00000"], b"old\n"), 2 * DAY)
    put(server, {"web_00009": b""}, 2 * DAY)
    (server.out / "web_00003").symlink_to("precious")
    (server.out / "web_00004").mkdir()
    server.start()
    compressed = ["web_00000.gz"] if "compression" in keys else []
    wait_for_names(server, [*others, *compressed, "web_00003", "web_00004", "web_00009"])
    assert all((server.out / name).read_bytes() == b"old\n" for name in others)
    assert server.status() == ALIVE


def test_max_age_deletes_files_as_they_grow_old(make_server):
    server = put(make_server(store("max_age=2s")), {"web_00000.gz": b"a", "web_00003": b"open\n"}, DAY)
    put(server, {"web_00001": b"b"})
    put(server, {"web_00002": b"c"}, -DAY)
    wait_for_names(server.start(), ["web_00002", "web_00003"])
    wait_until(lambda: f"deleted {server.out}/web_00001 because of max_age" in server.log(), "the log line")


def test_max_total_size_keeps_the_newest(serve):
    server = serve(store("max_size=999 max_total_size=3500"))
    assert server.send([("web", str(number) * 999) for number in range(10)]) == OK
    wait_for_names(server, ["web_00007", "web_00008", "web_00009", "web_00010"])
    assert server.lines() == [b"7" * 999, b"8" * 999, b"9" * 999]


def test_max_total_size_counts_files_as_compressed(make_server):
    server = make_server(store("compression=zstd max_size=10000 max_total_size=10000"))
    files = {"web_00000": b"a", "web_00001": noise(20_000), "web_00002": b"b" * 50_000, "web_00003": b"c" * 50_000}
    put(server, files | {"web_00004": b""}).start()
    wait_for_names(server, ["web_00002.zst", "web_00003.zst", "web_00004"])


def test_a_compressed_file_is_never_overwritten(make_server):
    theirs = gzip.compress(b"theirs\n")
    files = {"web_00000": b"zero\n", "web_00001": b"ours\n", "web_00001.gz": theirs, "web_00002": b""}
    server = put(make_server(store("compression=gzip max_size=1")), files).start()
    wait_until(lambda: "web_00001.gz is in the way" in server.details(), "a complaint")
    wait_for_names(server, ["web_00000.gz", "web_00001", "web_00001.gz", "web_00002"])
    assert (server.out / "web_00001.gz").read_bytes() == theirs

    (server.out / "web_00001.gz").unlink()
    assert server.send([("web", "two")]) == OK
    wait_for_names(server, ["web_00000.gz", "web_00001.gz", "web_00002.gz", "web_00003"])
    assert unpacked(server.out / "web_00001.gz") == b"ours\n"
    wait_until(lambda: server.status() == ALIVE, "the complaint to end")


@pytest.mark.parametrize("compression, suffix", SUFFIXES.items())
def test_a_crash_between_rename_and_removal_is_made_good(make_server, compression, suffix):
    files = {"web_00000": noise(300_000), "web_00001": b""}
    done = [f"web_00000{suffix}", "web_00001"]
    server = put(make_server(store(f"compression={compression} max_size=400000 max_total_size=400000")), files)
    wait_for_names(server.start(), done)
    server.kill()
    wait_for_names(put(server, files).start(), done)
    server.stop()
    assert unpacked(server.out / done[0]) == files["web_00000"]
    assert "deleted" not in server.log()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_compression_that_is_cut_short_is_begun_again(make_server, end):
    server = put(make_server(store("compression=gzip")), {"web_00000": b"", "web_00001": b""})
    os.truncate(server.out / "web_00000", 1 << 40)  # takes no space, and would take hours
    server.start()
    wait_until((server.out / ".web.compressing").exists, "compression to begin")
    getattr(server, end)()
    draft = [".web.compressing"] if end == "kill" else []
    assert sorted(list_output_names(server)) == [*draft, "web_00000", "web_00001"]

    os.truncate(server.out / "web_00000", 1000)
    wait_for_names(server.start(), ["web_00000.gz", "web_00001"])
    assert unpacked(server.out / "web_00000.gz") == bytes(1000)


def test_without_room_to_compress_the_original_stays_and_writing_goes_on(make_server):
    server = make_server(store("compression=zstd max_size=100000"))
    server.wrapper = with_small_disk(server.out, "256k")
    server.out = Path(f"/proc/{server.start().process.pid}/root{server.out}")
    assert server.send([("web", noise(200_000))]) == OK
    wait_until(lambda: "cannot compress" in server.details() and "No space left" in server.details(), "a complaint")
    wait_for_names(server, ["web_00000", "web_00001"])
    assert server.send([("web", "more")]) == OK
    wait_until(lambda: server.output() == noise(200_000) + b"\nmore\n", "the next message")


def test_a_reload_calls_compression_off(make_server):
    server = put(make_server(store("compression=gzip")), {"web_00000": b"", "web_00001": b""})
    os.truncate(server.out / "web_00000", 1 << 40)
    server.start()
    wait_until((server.out / ".web.compressing").exists, "compression to begin")
    server.configure(store(""))
    server.process.send_signal(signal.SIGHUP)
    wait_for_names(server, ["web_00000", "web_00001"])
    (server.out / "web_00000").unlink()


def test_kills_under_load_lose_and_repeat_nothing(serve):
    server = serve(store("compression=zstd max_size=200000 write_meta=yes"))
    sent = []
    for calls in random.Random(7).sample(range(5, 30), 6):
        for _ in range(calls):
            lines = [b"%0100d" % number for number in range(len(sent), len(sent) + 300)]
            wait_until(lambda: server.send([("web", line) for line in lines]) == OK)
            sent += lines
        server.kill()
        server.start()
    server.stop()
    server.start()
    wait_until(lambda: sum(not name.endswith(".zst") for name in list_output_names(server)) == 1, "the rest")
    *closed, last = [unpacked(path).splitlines() for path in sorted(server.out.glob("[!.]*"))]
    assert all(lines[-1].startswith(b"scribe_meta") for lines in closed)
    assert [line for lines in closed for line in lines[:-1]] + last == sent


def test_a_spool_warns_of_keys_that_it_ignores(make_server):
    config = """<store>\ncategory=web\ntype=buffer\n<primary>\ntype=null\n</primary>
        <secondary>\ntype=file\nfile_path={out}\ncompression=zstd\nmax_age=1d\n</secondary>\n</store>"""
    warnings = run_program("scribed", "--check", make_server(config).config).stderr
    assert b"'compression' is ignored" in warnings and b"'max_age' is ignored" in warnings


@pytest.mark.parametrize(
    "keys, problem",
    [("compression=gz", b"is not one of none, zstd, gzip"), ("max_total_size=1MB", b"is below max_size")],
)
def test_mistakes_are_named(make_server, keys, problem):
    assert problem in run_program("scribed", "--check", make_server(store(keys)).config).stderr
