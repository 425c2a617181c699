"""Rotated files are identified by content and time: none of a log's lines is lost, and no other file is sent."""

import gzip
import os
import shutil
import subprocess
import time

import pytest

from harness.client import ALIVE
from harness.rotators import ROTATORS, Logrotate, compress
from harness.tailing import Tailer, append_bytes, join_lines, make_lines
from harness.waiting import wait_until


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs/app.log"


def fill_queue(make_server, paths, filler, lines):
    """Starts a tailer whose queue is full after the first batch of `lines`, which it reads from the file `filler`.

    Returns the tailer, the file whose removal lets the queue drain, and the lines of that batch.
    """
    tailer = Tailer(make_server, paths, "max_queue_size=1000")
    blocker = tailer.server.block("web")
    append_bytes(filler, join_lines(lines))
    tailer.start()
    return tailer, blocker, lines[: wait_until(lambda: tailer.server.counter("web:received good"), "a full queue")]


@pytest.mark.parametrize("scheme", ROTATORS)
@pytest.mark.parametrize("compression, first_line_count", [(None, 20), ("gzip", 20), ("gzip", 0)])
def test_three_rotations_during_downtime(make_server, tmp_path, scheme, compression, first_line_count):
    rotator = ROTATORS[scheme](tmp_path, compression)
    for label in ("oldest", "older"):
        rotator.append_lines(make_lines(label))
        rotator.rotate()
    lines = make_lines("first", first_line_count)
    rotator.append_lines(lines)
    tailer = Tailer(make_server, rotator.path, symlinks="yes").start()
    wait_until(lambda: tailer.get_lines() == lines, "the first lines")
    tailer.server.stop()
    for generation in range(4):
        lines += make_lines(generation)
        rotator.append_lines(make_lines(generation))
        if generation < 3:
            rotator.rotate()
    tailer.start().expect_lines(lines)
    assert tailer.server.status() == ALIVE


@pytest.mark.parametrize("target", ["logs/unrelated name", "far/away/from/the/logs/app.log.1"])
def test_an_archive_is_found_by_its_content_and_read_from_the_offset(make_server, tmp_path, target):
    root = tmp_path / "a/b/c/d/e"  # so that the directories of other tests are further away than `target`
    log = root / "logs/app.log"
    log.parent.mkdir(parents=True)
    lines = make_lines("a", 30_000)
    append_bytes(log, join_lines(lines[:20_000]))
    tailer = Tailer(make_server, log).start()
    tailer.expect_lines(lines[:20_000])
    tailer.server.stop()
    (root / target).parent.mkdir(parents=True, exist_ok=True)
    members = [gzip.compress(join_lines(part).encode()) for part in (lines[:25_000], lines[25_000:])]
    (root / target).write_bytes(b"".join(members))
    log.unlink()
    append_bytes(log, "new\n")
    tailer.start().expect_final_lines(log, [*lines, "new"])


def test_generations_with_identical_content_are_all_sent(make_server, tmp_path):
    rotator = ROTATORS["logrotate"](tmp_path, "gzip")
    rotator.append_lines(make_lines("same", 100))
    tailer = Tailer(make_server, rotator.path).start()
    tailer.expect_lines(make_lines("same", 100))
    tailer.server.stop()
    for _ in range(3):
        rotator.rotate()
        rotator.append_lines(make_lines("same", 100))
    tailer.start().expect_final_lines(rotator.path, make_lines("same", 100) * 4)


def test_copytruncate_and_compress_with_a_full_queue(make_server, tmp_path):
    rotator = ROTATORS["logrotate-copytruncate"](tmp_path, "gzip")
    logs = rotator.path.parent
    tailer, blocker, lines = fill_queue(make_server, logs / "*.log", logs / "filler.log", make_lines("filler", 200))
    for generation in range(5):
        lines += make_lines(generation, 100)
        rotator.append_lines(make_lines(generation, 100))
        rotator.rotate()
    blocker.unlink()
    tailer.expect_final_lines(rotator.path, lines)


def test_a_dated_log_that_was_created_and_compressed_during_downtime(make_server, log):
    def get_path(day):
        return log.with_name(f"app-2026-05-0{day}.log")

    append_bytes(get_path(1), "before the first start\n")
    compress(get_path(1))
    append_bytes(get_path(2), "2\n")
    tailer = Tailer(make_server, log.with_name("app-*.log")).start()
    tailer.expect_lines(["2"])
    tailer.server.stop()
    append_bytes(get_path(3), "3\n")
    compress(get_path(2))
    compress(get_path(3))
    tailer.start().expect_final_lines(get_path(4), ["2", "3"])


@pytest.mark.parametrize("read_archives", ["yes", "no"])
def test_a_matched_archive_is_read_only_with_read_archives(make_server, tmp_path, read_archives):
    rotator = ROTATORS["logrotate"](tmp_path, "zstd")
    rotator.append_lines(["old"])
    rotator.rotate()
    tailer = Tailer(make_server, f"{rotator.path}*", read_archives=read_archives).start()
    lines = ["old"] if read_archives == "yes" else []
    wait_until(lambda: tailer.get_lines() == lines, "the archive")
    for generation in range(2):
        lines += make_lines(generation)
        rotator.append_lines(make_lines(generation))
        tailer.expect_lines(lines)
        rotator.rotate()
    tailer.expect_final_lines(rotator.path, lines)


@pytest.mark.parametrize("is_running", [True, False])
def test_the_siblings_of_an_empty_log_are_not_its_rotated_files(make_server, log, is_running):
    log.touch()
    tailer = Tailer(make_server, log).start()
    if not is_running:
        tailer.server.stop()
    (log.parent / "other").mkdir()
    for name in ("app.log_8080", "app.log.31337", "app-2.log", "app.log_2", "other/app.log", "other/app.log.1"):
        append_bytes(log.parent / name, "another program\n")
    append_bytes(log, "own\n")
    if not is_running:
        tailer.start()
    tailer.expect_final_lines(log, ["own"])


def test_logs_that_rotate_together_keep_their_own_generations(make_server, log):
    logs = [log.with_name(name) for name in ("worker-1.log", "worker-10.log", "worker-1-2.log", "worker.log")]
    for path in logs:
        append_bytes(path, f"header\n{path.name} 0\n")
    tailer = Tailer(make_server, logs[0], exclude_lines="header").start()
    tailer.expect_lines(["worker-1.log 0"])
    tailer.server.stop()
    for generation in (1, 2, 3):
        for path in logs:
            compress(path, path.with_name(f"{path.stem}-2026-05-0{generation}.log.gz"))
            append_bytes(path, f"header\n{path.name} {generation}\n")
    tailer.start().expect_final_lines(logs[0], [f"worker-1.log {generation}" for generation in range(4)])


def test_a_link_that_was_retargeted_twice_to_unnumbered_files(make_server, log):
    def retarget(name):
        append_bytes(log.with_name(f"{name}.txt"), f"{name}\n")
        log.unlink(missing_ok=True)
        log.symlink_to(f"{name}.txt")

    append_bytes(log.with_name("foreign.txt"), "foreign\n")
    retarget("red")
    tailer = Tailer(make_server, log, symlinks="yes").start()
    tailer.expect_lines(["red"])
    tailer.server.stop()
    retarget("green")
    append_bytes(log.with_name("foreign.txt"), "foreign\n")
    retarget("blue")
    tailer.start().expect_final_lines(log, ["red", "green", "blue"])


@pytest.mark.parametrize("glob", ["app.log", "*"])
def test_a_longer_copy_that_is_renamed_over_the_log_continues_it(make_server, log, glob):
    lines = make_lines("a", 40)
    append_bytes(log, join_lines(lines[:10]))
    tailer = Tailer(make_server, log.with_name(glob)).start()
    for line_count in (20, 30, 40):
        tailer.expect_lines(lines[: line_count - 10])
        if line_count == 40:
            tailer.server.kill()
        log.with_name(".app.log.Xy12").write_text(join_lines(lines[:line_count]))
        log.with_name(".app.log.Xy12").rename(log)
    tailer.start().expect_final_lines(log, lines)


@pytest.mark.parametrize("scheme", ["logrotate", "logrotate-copytruncate"])
@pytest.mark.parametrize("is_running", [True, False])
def test_a_multiline_group_continues_in_the_next_generations(make_server, tmp_path, scheme, is_running):
    rotator = ROTATORS[scheme](tmp_path, "gzip")
    rotator.append_lines(["ERROR first", "ERROR failed", " at one"])
    keys = {"multiline_pattern": '"^ "', "multiline_timeout": "1h", "include_lines": "ERROR"}
    tailer = Tailer(make_server, rotator.path, **keys).start()
    tailer.expect_lines(["ERROR first"])
    if not is_running:
        tailer.server.kill()
    for line in (" at two", " at three"):
        rotator.rotate()
        rotator.append_lines([line])
    rotator.append_lines(["INFO next", " dropped"])
    if not is_running:
        tailer.start()
    tailer.expect_lines(["ERROR first", "ERROR failed", " at one", " at two", " at three"])
    assert tailer.server.counter("web:received good") == (2 if is_running else 1)


@pytest.mark.parametrize("how", ["truncated", "deleted"])
def test_unread_bytes_that_are_gone_are_counted_and_named(make_server, log, how):
    lines = [f"{number:099}" for number in range(10_000)]
    tailer, blocker, sent_lines = fill_queue(make_server, log, log, lines)
    if how == "deleted":
        tailer.server.stop()
        log.unlink()
        tailer.start()
    log.write_text("")
    lost_size = 100 * (len(lines) - len(sent_lines))
    tailer.server.wait_for_details(f"{log}: {lost_size} unread bytes are lost")
    tailer.server.wait_for_log(f"{log}: {lost_size} unread bytes are lost")
    wait_until(lambda: tailer.server.counter("web:bytes lost") == lost_size, "the counter")
    append_bytes(log, "next\n")
    blocker.unlink()
    tailer.expect_lines([*sent_lines, "next"])


@pytest.mark.parametrize(
    "damage, cause", [("truncated", "unexpected end of the archive"), ("xz", "only gzip and zstd archives")]
)
def test_an_archive_that_cannot_be_read_is_named_and_does_not_block_the_log(make_server, log, damage, cause):
    append_bytes(log, "1\n")
    tailer = Tailer(make_server, log).start()
    tailer.expect_lines(["1"])
    tailer.server.stop()
    append_bytes(log, "2\n")
    rotated = log.rename(f"{log}.1")
    if damage == "xz":
        subprocess.run(["xz", rotated], check=True)
    else:
        archive = log.with_name("app.log.1.gz")
        archive.write_bytes(gzip.compress(rotated.read_bytes())[:-8])
        os.utime(archive, (time.time() - 60,) * 2)
        rotated.unlink()
    append_bytes(log, "3\n")
    tailer.start().expect_lines(["1", "3"] if damage == "xz" else ["1", "2", "3"])
    details = tailer.server.wait_for_details(cause)
    assert f"{log}.1." in details


def test_a_directory_that_was_restored_from_a_copy_is_not_sent_again(make_server, log):
    append_bytes(log, "1\n")
    os.utime(log, (time.time() - 60,) * 2)
    tailer = Tailer(make_server, log).start()
    tailer.expect_lines(["1"])
    tailer.server.stop()
    shutil.copytree(log.parent, log.parent.with_name("copy"))
    shutil.rmtree(log.parent)
    log.parent.with_name("copy").rename(log.parent)
    tailer.start().expect_final_lines(log, ["1"])


def test_rotation_directories_names_a_directory_beyond_the_search(make_server, tmp_path):
    directory = "far/away/from/the/logs"
    rotator = Logrotate(tmp_path, "gzip", ["copytruncate", f"olddir {{root}}/{directory}"])
    tailer = Tailer(make_server, rotator.path, rotation_directories=tmp_path / directory).start()
    tailer.server.stop()
    rotator.append_lines(["1"])
    rotator.rotate()
    tailer.start().expect_final_lines(rotator.path, ["1"])


def test_more_archives_than_decompressors(make_server, log):
    lines = []
    for index in range(20):
        lines += (archived := [f"{index} {number:0200}" for number in range(2000)])
        log.with_name(f"{index}.gz").write_bytes(gzip.compress(join_lines(archived).encode(), compresslevel=1))
    tailer = Tailer(make_server, log.with_name("*.gz"), read_archives="yes").start()
    tailer.server.wait_for_lines("web", len(lines))
    assert sorted(tailer.get_lines()) == sorted(lines)


def test_an_unreadable_archive_of_a_file_that_was_read_is_no_loss(make_server, tmp_path):
    rotator = ROTATORS["logrotate"](tmp_path, "xz")
    tailer = Tailer(make_server, rotator.path).start()
    lines = []
    for generation in range(3):
        lines += make_lines(generation)
        rotator.append_lines(make_lines(generation))
        tailer.expect_lines(lines)
        rotator.rotate()
    rotator.append_lines(["last"])
    tailer.expect_final_lines(rotator.path, [*lines, "last"])
    assert " lost" not in tailer.server.log()


def test_a_numbered_sibling_is_not_sent_with_the_archives_of_an_empty_log(make_server, tmp_path):
    rotator = ROTATORS["logrotate"](tmp_path, "gzip")
    tailer = Tailer(make_server, rotator.path).start()
    tailer.server.stop()
    append_bytes(rotator.path.with_name("app-2.log"), "another instance\n")
    rotator.append_lines(["own"])
    rotator.rotate()
    tailer.start().expect_final_lines(rotator.path, ["own"])
