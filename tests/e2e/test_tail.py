"""What the tail input reads, and how it finds it."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.client import ALIVE, WARNING
from harness.server import run_program
from harness.waiting import wait_until

FILES = "<store>\ncategory=default\ntype=file\nfile_path={out}\nadd_newlines=1\n</store>\n"
# Longer than any test, so that only inotify can have noticed a change.
NO_SCANS = "1h"


def tail(paths, category="web", **keys):
    keys = {"paths": paths, "category": category, "scan_frequency": NO_SCANS, **keys}
    return "<input>\ntype=tail\n" + "".join(f"{key}={value}\n" for key, value in keys.items()) + "</input>\n"


def append(path, data):
    with open(path, "ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def start(server):
    """Returns once every tail input has made its first scan."""
    scans = server.log().count("following") + server.config.read_text().count("type=tail")
    server.start()
    wait_until(lambda: server.log().count("following") >= scans, "the first scan")
    return server


def expect(server, lines, category="web"):
    lines = [line.encode() if isinstance(line, str) else line for line in lines]
    assert server.wait_for_lines(category, len(lines)) == lines


def open_paths(server):
    paths = []
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        try:
            paths.append(os.readlink(descriptor))
        except FileNotFoundError:
            pass
    return paths


def reload(server, config):
    reloads = server.log().count("reloaded")
    server.configure(config)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.log().count("reloaded") > reloads, "the reload")


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def follow(make_server):
    return lambda inputs, **options: start(make_server(FILES + inputs, **options))


def test_lines_lose_their_ends_and_a_half_line_waits(follow, logs):
    append(logs / "a.log", b"\xef\xbb\xbfone\r\n\ntwo \xff\nhal")
    server = follow(tail(logs / "*.log"))
    expect(server, ["one", "", b"two \xff"])
    append(logs / "a.log", "f\n")
    expect(server, ["one", "", b"two \xff", "half"])
    assert server.status() == ALIVE


def test_a_five_byte_file_in_new_folders_is_found_without_a_scan(follow, logs):
    server = follow(tail(f'"{logs}/my srv/**/a#.log"', "{dirname}-{filename}"))
    (logs / "my srv/x/shop").mkdir(parents=True)
    append(logs / "my srv/x/shop/a#.log", "abcd\n")
    expect(server, ["abcd"], "shop-a#.log")


def test_an_inactive_file_is_closed_with_its_half_line_and_opened_again(follow, logs):
    append(logs / "a.log", "half")
    server = follow(tail(logs / "a.log", close_inactive="100ms"))
    expect(server, ["half"])
    wait_until(lambda: str(logs / "a.log") not in open_paths(server))
    append(logs / "a.log", "\nnext\n")
    expect(server, ["half", "next"])


def test_one_file_under_two_globs_and_two_names_is_read_once(follow, logs):
    append(logs / "a.log", "one\n")
    os.link(logs / "a.log", logs / "b.log")
    (logs / "same").symlink_to(".")
    server = follow(tail(f"{logs}/*.log {logs}/a.* {logs}/same/a.log"))
    append(logs / "b.log", "two\n")
    expect(server, ["one", "two"])
    server.stop()
    expect(server, ["one", "two"])


def test_two_inputs_that_would_send_the_same_messages_send_them_once(follow, logs):
    append(logs / "a.log", "1\n")
    server = follow(tail(logs / "a.log") + tail(logs / "*.log"))
    expect(server, ["1"])
    reload(server, FILES + tail(logs / "*.log"))
    append(logs / "a.log", "2\n")
    expect(server, ["1", "2"])
    reload(server, FILES + tail(logs / "a.*") + tail(logs / "*.log") * 2)
    append(logs / "a.log", "3\n")
    expect(server, ["1", "2", "3"])
    append(logs / "b.log", "4\n")
    expect(server, ["1", "2", "3", "4"])


def test_exclude_files_passes_over_a_folder_only_if_it_excludes_all_in_it(follow, logs):
    for folder in ("private", "public"):
        (logs / folder).mkdir()
        append(logs / folder / "a.log", f"{folder}\n")
    server = follow(tail(logs / "**", exclude_files="[^g]$|/private/"))
    expect(server, ["public"])
    assert "following 1 files" in server.log()


def test_two_inputs_share_out_one_file_by_their_filters(follow, logs):
    append(logs / "a.log", "ERROR #1\nINFO 2\nERROR #3 noise\nERROR 4\n")
    append(logs / "skipped.log", "ERROR #5\n")
    errors = tail(logs / "*.log", "errors", include_lines='"^ERROR #"', exclude_lines="noise", exclude_files="skip")
    server = follow(errors + tail(logs / "a.log", "all"))
    expect(server, ["ERROR #1", "INFO 2", "ERROR #3 noise", "ERROR 4"], "all")
    expect(server, ["ERROR #1"], "errors")


def test_the_offset_never_passes_an_open_group(follow, logs):
    def config(timeout):
        return tail(logs / "a.log", multiline_pattern=r"^\s", multiline_timeout=timeout)

    append(logs / "a.log", "first\nerror\n at a\n")
    server = follow(config("1h"))
    expect(server, ["first"])
    server.kill()
    append(logs / "a.log", " at b\n")
    server.configure(FILES + config("50ms"))
    start(server)
    expect(server, ["first", "error", " at a", " at b"])
    assert server.counters()["web:received good"] == 1


def test_a_long_line_is_split_and_counted(follow, logs):
    append(logs / "a.log", "x" * 2_500_000 + "\nnext\n")
    server = follow(tail(logs / "a.log", max_bytes="1MB"))
    assert list(map(len, server.wait_for_lines("web", 4))) == [1_000_000, 1_000_000, 500_000, 4]
    wait_until(lambda: server.counters().get("web:lines split") == 2)


def test_holes_are_skipped_and_space_set_aside_is_read_once_it_is_filled(follow, logs):
    with open(logs / "a.log", "wb", buffering=0) as file:
        file.write(b"before\n" + bytes(3_000_000))
        file.seek(200 * 2**30 + 1)
        file.write(b"after\n")
        file.truncate(file.tell() + 1_000_000)
        server = follow(tail(logs / "a.log"))
        expect(server, ["before", "after"])
        file.write(b"filled\n")
        expect(server, ["before", "after", "filled"])


def test_utf16_is_held_until_the_encoding_is_given(follow, logs):
    append(logs / "a.log", "\ufeffone \u010a\r\ntwo\r\n".encode("utf-16le"))
    server = follow(tail(logs / "a.log"))
    wait_until(lambda: server.status() == WARNING)
    assert f"{logs}/a.log: it is UTF-16" in server.details() and "encoding=utf-16le" in server.details()
    reload(server, FILES + tail(logs / "a.log", encoding="UTF-16LE"))
    expect(server, ["one \u010a", "two"])
    assert server.status() == ALIVE


def test_an_unreadable_file_is_named_and_read_once_it_can_be(follow, logs):
    append(logs / "a.log", "secret\n")
    append(logs / "b.log", "open\n")
    (logs / "a.log").chmod(0)
    without_privilege = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    server = follow(tail(logs / "*.log"), wrapper=without_privilege)
    expect(server, ["open"])
    assert f"{logs}/a.log: cannot open it: Permission denied" in server.details()
    (logs / "a.log").chmod(0o600)
    expect(server, ["open", "secret"])
    assert server.status() == ALIVE


def test_links_and_pipes_are_not_read_by_default(follow, logs):
    append(logs / "target", "hidden\n")
    (logs / "a.log").symlink_to("target")
    os.mkfifo(logs / "b.log")
    server = follow(tail(logs / "*.log"))
    append(logs / "c.log", "plain\n")
    expect(server, ["plain"])
    assert "symlinks=yes" in server.log()


def test_tail_files_skips_only_what_was_there_at_the_first_start(follow, logs):
    append(logs / "a.log", "old\nha")
    server = follow(tail(logs / "*.log", tail_files="yes"))
    append(logs / "a.log", "lf\n")
    expect(server, ["half"])
    server.stop()
    append(logs / "b.log", "while down\n")
    expect(start(server), ["half", "while down"])


def test_ignore_older_reads_only_what_is_added_to_an_old_file(follow, logs):
    append(logs / "a.log", "old\n")
    os.utime(logs / "a.log", (time.time() - 7200,) * 2)
    append(logs / "b.log", "recent\n")
    server = follow(tail(logs / "*.log", ignore_older="1h"))
    expect(server, ["recent"])
    append(logs / "a.log", "added\n")
    expect(server, ["recent", "added"])


def test_offsets_outlive_changes_of_paths_filters_and_category(follow, logs):
    append(logs / "a.log", "1\n")
    server = follow(tail(logs / "a.log"))
    expect(server, ["1"])
    reload(server, FILES + tail(logs / "*.log", "other", exclude_lines="x"))
    append(logs / "a.log", "2\n")
    expect(server, ["2"], "other")
    reload(server, FILES + tail(logs / "elsewhere"))
    append(logs / "a.log", "3\n")
    server.kill()
    server.configure(FILES + tail(logs / "a.*", "added") + tail(logs / "*.log", "other"))
    expect(start(server), ["2", "3"], "other")
    expect(server, ["1", "2", "3"], "added")


def test_a_full_queue_pauses_its_own_files_only(make_server, logs):
    lines = [f"{number:099}" for number in range(20_000)]
    append(logs / "stuck", "\n".join(lines) + "\n")
    server = make_server("max_queue_size=10000\n" + FILES + tail(logs / "*", "{filename}"))
    server.out.mkdir()
    (server.out / "stuck").touch()
    start(server)
    wait_until(lambda: server.status() == WARNING)
    append(logs / "free", "passes\n")
    expect(server, ["passes"], "free")
    assert 0 < server.counters()["stuck:received good"] < len(lines)
    (server.out / "stuck").unlink()
    expect(server, lines, "stuck")


def test_a_busy_file_starves_no_other(follow, logs):
    append(logs / "a.log", ("x" * 99 + "\n") * 50_000)
    append(logs / "b.log", "quiet\n")
    assert follow(tail(logs / "*.log")).wait_for_lines("web", 50_001).index(b"quiet") < 10_000


def test_more_files_than_descriptors(follow, logs):
    server = follow(tail(logs / "*.log"), wrapper=["prlimit", "--nofile=128"])
    for turn in range(2):
        for number in range(300):
            append(logs / f"{number}.log", f"{number} {turn}\n")
        server.wait_for_lines("web", 300 * (turn + 1))
    assert sorted(server.lines("web")) == sorted(b"%d %d" % (n, turn) for n in range(300) for turn in range(2))
    assert server.status() == ALIVE


def test_nothing_is_missed_when_the_inotify_queue_overflows(follow, logs):
    capacity = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if capacity > 200_000:
        pytest.skip("the queue is too long to fill")
    server = follow(tail(logs / "*.log"))
    server.process.send_signal(signal.SIGSTOP)
    with open(logs / "x", "wb", buffering=0) as x, open(logs / "y", "wb", buffering=0) as y:
        for _ in range(capacity):  # in turns, or the events would be merged
            x.write(b".")
            y.write(b".")
    append(logs / "a.log", "unannounced\n")
    server.process.send_signal(signal.SIGCONT)
    expect(server, ["unannounced"])


@pytest.mark.parametrize("limit", ["watches", "instances"])
def test_scanning_takes_over_at_an_inotify_limit(follow, logs, limit):
    # The limit is that of a user namespace made for this one server.
    script = f'echo 0 > /proc/sys/user/max_inotify_{limit} && exec "$@"'
    limited = ["unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"]
    if subprocess.run([*limited, "true"]).returncode != 0:
        pytest.skip("no user namespaces")
    server = follow(tail(logs / "*.log"), wrapper=limited)
    assert f"fs.inotify.max_user_{limit}" in server.details()
    append(logs / "a.log", "scanned\n")
    expect(server, ["scanned"])


def test_own_files_are_not_read_through_a_link_or_in_state_dir(make_server, logs):
    server = make_server(FILES + tail(f"{logs}/* {{dir}}/state/**", symlinks="yes"))
    (logs / "loop").symlink_to(server.out / "web/web_current")
    append(logs / "a.log", "one\n")
    expect(start(server), ["one"])
    server.stop()
    start(server)
    append(logs / "a.log", "two\n")
    expect(server, ["one", "two"])
    assert server.log().rpartition("following ")[2].startswith("1 files") and "own files" in server.log()


@pytest.mark.parametrize(
    "config, problem",
    [
        (FILES + tail("{out}/**"), "error: paths matches"),
        (FILES + tail("{out}/ads/ads_0*"), "error: paths matches"),
        (FILES + tail("{out}/**", exclude_files=r"_\d+$"), None),
        (FILES + tail("{out}/*/*.log"), None),
        (FILES.replace("default", "ads") + tail("/x/*"), "error: no store takes category web"),
        (FILES + tail("/x/a, /x/b"), "error: paths are separated by spaces"),
        (FILES + tail("/x/*", "{file}"), "error: the only placeholders"),
        (FILES + tail("/x/*", include_lines="(a"), "error: include_lines is not an RE2 pattern: missing )"),
        (FILES + tail("/x/*", include_lines="['^A', '^B']"), "join the patterns with '|'"),
        (FILES + tail("/x/*", encoding="utf-16"), "as in utf-16le"),
        (FILES + tail("/x/*", encoding="klingon"), "error: encoding=klingon cannot be used"),
    ],
    ids=range(11),
)
def test_check(make_server, config, problem):
    result = run_program("scribed", "--check", make_server(config).config)
    assert problem in result.stderr.decode() if problem else result.stderr == b""
    assert (result.returncode != 0) == (b"error:" in result.stderr)


def test_the_example_config_works(tmp_path, make_server):
    example = (Path(__file__).parents[2] / "conf/tail.conf").read_text()
    server = make_server(example[example.index("<input>") :].replace("var/logs", "{out}").replace("var/", "{dir}/"))
    (server.folder / "app").mkdir()
    append(server.folder / "app/shop.log", "hello\n  again\nnext\n")
    expect(start(server), ["hello", "  again"], "shop.log")
