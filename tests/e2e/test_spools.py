"""Spool files: Scribe's, ours when torn or damaged, other people's files, and `scribe_ctrl spool`."""

import os
import shutil
import struct
from pathlib import Path

import pytest

from harness.client import ALIVE
from harness.config_text import buffer, files, network, route, spool
from harness.numbered_load import NumberedLoad, numbered, send_all
from harness.private_mount import with_small_disk
from harness.server import run_program
from harness.waiting import wait_until

MESSAGES = numbered(0, 3000, 100)
CONFIG = route("web", buffer(files("web")))


def scribes_spool(frames):
    return b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)


def put(server, name, content):
    path = server.folder / "spool" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def replayed(server):
    """Starts the server, and returns what it has written before a new message."""
    server.start().send([("web", "end")])
    wait_until(lambda: server.output("web").endswith(b"end\n"), "the replay to end")
    return server.lines("web")[:-1]


def left_over(server):
    server.stop()
    return sorted(path.name for path in (server.folder / "spool").rglob("*") if not path.is_dir())


def spool_away(server, messages):
    """Runs the server with a failing primary. Returns the newest spool file."""
    obstacle = server.block("web")
    send_all(server.start(), "web", messages)
    server.stop()
    obstacle.unlink()
    return max((server.folder / "spool").glob("*_spool"))


def test_scribes_files_replay_in_order_and_past_empty_messages(make_server):
    server = make_server(CONFIG)
    put(server, "web_99999", scribes_spool([b"", b"a", b"", b"b"]))
    put(server, "web_100000", scribes_spool(MESSAGES))
    put(server, "web_00003", scribes_spool([b"oldest"]))
    assert replayed(server) == [b"oldest", b"", b"a", b"", b"b", *MESSAGES]
    assert left_over(server) == []


@pytest.mark.parametrize(
    "config, name, frames",
    [
        (route("default", buffer(files())), "web/web_00000", [b"a", b"b"]),
        (route("default", {"type": "category", "model": buffer(files())}), "web/web/web_00000", [b"a", b"b"]),
        (route("web", buffer(files("web"), spool(rotate_period="daily"))), "web_00000", [b"a", b"b"]),
        (
            route("web", buffer(files("web"), spool(write_category="yes"))),
            "web_00000",
            [b"web\n", b"a", b"web\n", b"b"],
        ),
    ],
    ids=["model", "model-in-a-model", "rotate-period", "write-category"],
)
def test_scribes_spool_is_found_with_no_new_traffic(make_server, config, name, frames):
    server = make_server(config)
    put(server, name, scribes_spool(frames))
    assert server.start().wait_for_lines(os.path.dirname(name) or "web", 2) == [b"a", b"b"]


def test_scribes_spool_is_older_than_ours(make_server):
    server = make_server(CONFIG)
    put(server, "web_00007", scribes_spool(MESSAGES[:10]))
    spool_away(server, MESSAGES[10:])
    assert replayed(server) == MESSAGES


def test_a_torn_tail_of_scribes_costs_only_itself(make_server):
    server = make_server(CONFIG)
    put(server, "web_00000", scribes_spool(MESSAGES[:1001])[:-30])
    spool_away(server, MESSAGES[1001:])
    assert replayed(server) == MESSAGES[:1000] + MESSAGES[1001:]
    wait_until(lambda: server.counter("web:bytes lost") == 74)
    assert left_over(server) == ["web_00000.kept_aside"]


def test_the_meta_line_that_ends_a_file_of_scribes_is_no_damage(make_server):
    server = make_server(CONFIG)
    put(server, "web_00000", scribes_spool([b"only"]) + b"scribe_meta<new_logfile>: /tmp/web_00001")
    put(server, "web_00001", scribes_spool(MESSAGES) + b"scribe_meta<new_logfile>: /tmp/web_00002")
    assert replayed(server) == [b"only", *MESSAGES]
    assert left_over(server) == []


def test_kills_during_the_replay_of_a_file_of_scribes_repeat_nothing(make_server):
    central, messages = make_server(route("web", files())).start(), numbered(0, 50_000, 100)
    tree = buffer(network(central.port), spool(max_size="500kB"), buffer_send_rate=1)
    edge = make_server("check_interval=1h\n" + route("web", tree))
    path = put(edge, "web_00000", scribes_spool(messages))
    for _ in range(3):
        edge.start()
        wait_until(lambda: central.output())
        edge.kill()
    assert path.exists()
    edge.configure(route("web", buffer(network(central.port))))
    edge.start()
    wait_until(lambda: not path.exists(), "the spool to be removed")
    central.stop()
    assert central.output() == b"\n".join(messages) + b"\n"


def test_a_120_mb_spool_file_of_scribes_is_forwarded(make_server):
    central = make_server(route("web", {"type": "null"})).start()
    edge = make_server(route("web", buffer(network(central.port))))
    path = put(edge, "web_00000", scribes_spool([b"x" * 1000]) * 120_000)
    edge.start()
    wait_until(lambda: not path.exists(), "the spool to be removed", 120)
    assert central.counter("web:received good") == 120_000


def test_scribe_would_pass_over_our_files(make_server):
    """Scribe takes a file for its own when the name up to the last underscore is its base name."""
    assert spool_away(make_server(CONFIG), MESSAGES).name.rpartition("_")[0] != "web"


FOREIGN = {
    "web_00000": b"a log file\nthat someone keeps here\n" * 100,
    "web_00001": b"\x7fELF\x02\x01\x01" + bytes(5000),
    "web_00002": bytes(4096),
    "web_00003": b"ab",
    "web_00004.gz": scribes_spool([b"not ours"]),
    "web.00000_spool": b"only the name of one of ours\n",
    "webby_00000": scribes_spool([b"not ours"]),
}


def test_files_that_are_no_spool_are_left_alone(make_server):
    server = make_server(CONFIG)
    paths = [put(server, name, content) for name, content in FOREIGN.items()]
    folder = paths[0].parent
    (folder / "web_00005").symlink_to("webby_00000")
    (folder / "web_00006").mkdir()
    os.mkfifo(folder / "web_00007")
    spool_away(server, MESSAGES)
    assert replayed(server) == MESSAGES
    assert server.status() == ALIVE and f"{paths[0]} is not replayed" in server.log()
    assert left_over(server) == sorted([*FOREIGN, "web_00005", "web_00007"])
    assert {path.name: path.read_bytes() for path in paths} == FOREIGN


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_spool_of_another_user_is_left_alone(make_server):
    server = make_server(CONFIG)
    os.chown(put(server, "web_00000", scribes_spool([b"planted"])), 65534, 65534)
    assert replayed(server) == []
    assert left_over(server) == ["web_00000"]


@pytest.mark.parametrize("tail", [b"", bytes(5000), b"\xff" * 5000], ids=["cut", "zeros", "garbage"])
def test_a_torn_tail_of_ours_hides_nothing_that_follows(make_server, tail):
    server = make_server(CONFIG)
    path = spool_away(server, MESSAGES[:2000])
    content = path.read_bytes()
    path.write_bytes(content[: content.index(MESSAGES[1500])] + tail)
    spool_away(server, MESSAGES[2000:])
    lines = replayed(server)
    assert 1100 < len(lines) - 1000 <= 1500 and lines == MESSAGES[: len(lines) - 1000] + MESSAGES[2000:]


@pytest.mark.parametrize("victim", [0, 1500, 2999], ids=["first", "middle", "last"])
def test_damage_costs_only_its_record_is_counted_and_keeps_the_file(make_server, victim):
    server = make_server(CONFIG)
    path = spool_away(server, MESSAGES)
    damaged = path.read_bytes().replace(b"\x64" + MESSAGES[victim], b"\x64" + b"?" * 100)
    path.write_bytes(damaged)
    assert b"damaged" in run_program("scribe_ctrl", "spool", "--summary", path).stdout
    lines = replayed(server)
    missing = sorted(map(MESSAGES.index, set(MESSAGES) - set(lines)))
    assert victim in missing and len(missing) < 400
    assert lines == MESSAGES[: missing[0]] + MESSAGES[missing[-1] + 1 :]
    assert 100 * len(missing) <= wait_until(lambda: server.counter("web:bytes lost")) < 40_000
    assert left_over(server) == [f"{path.name}.kept_aside"]
    assert Path(f"{path}.kept_aside").read_bytes() == damaged


def test_a_spool_folder_that_is_removed_in_use_loses_nothing(make_server):
    server = make_server(CONFIG)
    obstacle = server.block("web")
    send_all(server.start(), "web", MESSAGES[:1000])
    server.wait_for_details("backlog 10")
    shutil.rmtree(server.folder / "spool")
    send_all(server, "web", MESSAGES[1000:])
    obstacle.unlink()
    assert server.wait_for_lines("web", 3000) == MESSAGES


@pytest.mark.parametrize(
    "tree",
    [buffer(files("new")), buffer(files("new"), spool("elsewhere")), files("new")],
    ids=["other-primary", "other-spool", "no-buffer"],
)
def test_a_backlog_outlives_a_change_of_the_config(make_server, tree):
    server = make_server(CONFIG)
    spool_away(server, MESSAGES[:1000])
    server.configure(route("web", tree))
    send_all(server.start(), "web", MESSAGES[1000:])
    assert server.wait_for_lines("new", 3000) == MESSAGES
    assert left_over(server) == []


def test_the_spool_of_a_copy_is_kept_and_reported_until_a_buffer_uses_it_again(make_server):
    model = {key: value for key, value in buffer(files()).items() if key != "secondary"}
    spooling = "new_thread_per_category=no\n" + route("default", {"type": "category", "model": model})
    server = make_server(spooling)
    obstacle = server.block("web")
    send_all(server.start(), "web", MESSAGES)
    server.stop()
    obstacle.unlink()
    server.configure(route("default", files("other")))
    server.start().wait_for_details("no buffer store uses the spool")
    server.stop()
    server.configure(spooling)
    assert server.start().wait_for_lines("web", 3000) == MESSAGES


def test_a_full_spool_disk_refuses_calls_and_loses_nothing(make_server):
    server = make_server("max_queue_size=100kB\n" + CONFIG)
    obstacle, folder = server.block("web"), server.folder / "spool"
    server.wrapper = with_small_disk(folder, "1m")
    with NumberedLoad(server.start().port, size=1000) as load:
        assert str(folder) in server.wait_for_details("No space left on device")
        wait_until(lambda: server.counter("web:denied for queue size"))
        obstacle.unlink()
        load.wait_for_calls(20)
    server.wait_for_status(ALIVE)
    wait_until(lambda: load.last_message() in server.output("web"))
    load.check(server.lines("web"))


def show(*arguments):
    result = run_program("scribe_ctrl", "spool", *arguments)
    return result.returncode, result.stdout.decode().splitlines()


def test_scribe_ctrl_prints_spools_of_both_kinds_in_the_order_of_replay(make_server):
    server = make_server(CONFIG)
    theirs = put(server, "web_00001", scribes_spool([b"old", b"two\nlines\x1b"]))
    put(server, "notes.txt", b"not a spool\n")
    ours = spool_away(server, [b"new"])
    assert show(ours) == (0, ["web\tnew"])
    assert show(ours.parent) == (0, ["web\told", "web\ttwo\\x0alines\\x1b", "web\tnew"])
    assert show("--summary", theirs) == (0, [f"{theirs}: Scribe's format, 2 messages, 13 bytes"])
    assert show("--categories", put(server, "s_00000", scribes_spool([b"ads\n", b"hello"]))) == (0, ["ads\thello"])


@pytest.mark.parametrize("name, cause", [("notes.txt", "does not parse as a spool"), ("absent", "no file or directory")])
def test_scribe_ctrl_refuses_what_is_no_spool(tmp_path, name, cause):
    (tmp_path / "notes.txt").write_text("not a spool\n")
    result = run_program("scribe_ctrl", "spool", tmp_path / name)
    assert result.returncode == 3 and cause in result.stderr.decode()
