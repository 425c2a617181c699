"""Damage to journal segments and spool files is repaired or reported, never passed over."""

import re
import shutil
from pathlib import Path

import pytest

from harness.client import ALIVE, WARNING
from harness.config_text import buffer, files, route, spool
from harness.numbered_load import numbered, send_all
from harness.waiting import wait_until

MESSAGES = numbered(0, 3000, 100)
HEADER_SIZE = 52
LAYOUTS = {
    "segment": (route("web", files("web")), "state/*/journal/segment-*"),
    "spool": (route("web", buffer(files("web"))), "spool/*_spool"),
    "overflow": ("journal_max_size=1MB\n" + route("web", files("web")), "state/*/parked/*/*_spool"),
}
EVERY_LAYOUT = pytest.mark.parametrize("layout", LAYOUTS)


def leave_backlog(make_server, layout, method="stop"):
    """Returns a server that has ended with MESSAGES undelivered, and the file that holds most of them."""
    config, pattern = LAYOUTS[layout]
    server = make_server(config + route("filler", {"type": "null"}))
    obstacle = server.block("web")
    send_all(server.start(), "web", MESSAGES, batch=100)
    if layout == "overflow":
        send_all(server, "filler", [bytes(100_000)] * 8, batch=1)
        wait_until(lambda: any(MESSAGES[-1] in path.read_bytes() for path in server.folder.glob(pattern)))
    server.stop()
    if method == "kill":  # a start discards what the clean stop has recorded
        server.start().kill()
    obstacle.unlink()
    return server, max(server.folder.glob(pattern), key=lambda path: path.read_bytes().count(b"x"))


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def deliver_backlog(server):
    send_all(server.start(), "web", [b"end"])
    wait_until(lambda: server.output("web").endswith(b"end\n"), "the backlog to be delivered")
    return server.lines("web")[:-1]


def assert_loss_is_reported(server, path):
    delivered = deliver_backlog(server)
    missing_count = len(MESSAGES) - len(delivered)
    assert missing_count > 0 and delivered == sorted(set(delivered) & set(MESSAGES), key=MESSAGES.index)
    wait_until(lambda: server.counter("scribe_overall:bytes lost") >= 100 * missing_count, "the loss to be counted")
    server.wait_for_details(str(path))
    assert server.status() == WARNING
    return missing_count


@EVERY_LAYOUT
@pytest.mark.parametrize("offset", [0, 8, 13, 21, 46], ids=["magic", "version", "salt", "sequence", "checksum"])
def test_a_flipped_header_bit_after_a_crash_loses_nothing(make_server, layout, offset):
    server, path = leave_backlog(make_server, layout, "kill")
    overwrite(path, offset, bytes([path.read_bytes()[offset] ^ 4]))
    assert deliver_backlog(server) == MESSAGES
    assert server.counter("scribe_overall:bytes lost") == 0


@EVERY_LAYOUT
def test_an_erased_header_after_a_clean_stop_loses_nothing(make_server, layout):
    server, path = leave_backlog(make_server, layout)
    overwrite(path, 0, bytes(HEADER_SIZE))
    assert deliver_backlog(server) == MESSAGES
    assert f"restored the damaged header of {path}" in server.log()
    server.wait_for_status(ALIVE)


@EVERY_LAYOUT
@pytest.mark.parametrize("method, damage", [("kill", b"\0" * 4096), ("stop", b"?" * 1_000_000)], ids=["start", "all"])
def test_an_unreadable_file_is_kept_counted_and_shown_until_it_is_removed(make_server, layout, method, damage):
    server, path = leave_backlog(make_server, layout, method)
    overwrite(path, 0, damage)
    content = path.read_bytes()
    assert_loss_is_reported(server, path)
    kept_path = Path(f"{path}.kept_aside")
    if layout != "overflow":  # an empty overflow directory is not looked at again
        server.stop()
        server.start().wait_for_details(str(kept_path))
    assert kept_path.read_bytes() == content
    kept_path.unlink()
    server.wait_for_status(ALIVE)


@EVERY_LAYOUT
@pytest.mark.parametrize("damage", ["removed", "emptied", "truncated", "end-overwritten"])
def test_a_loss_after_a_clean_stop_is_no_torn_tail(make_server, layout, damage):
    server, path = leave_backlog(make_server, layout)
    content = path.read_bytes()
    last_offset = content.rindex(b"x" * 50)
    if damage == "removed":
        path.unlink()
    elif damage == "end-overwritten":
        overwrite(path, last_offset, b"?" * (len(content) - last_offset))
    else:
        path.write_bytes(content[: 0 if damage == "emptied" else len(content.rstrip(b"\0")) // 2])
    missing_count = assert_loss_is_reported(server, path)
    assert damage != "end-overwritten" or missing_count <= 300


def test_a_moved_spool_or_state_dir_is_no_loss(make_server):
    server, _ = leave_backlog(make_server, "spool")
    shutil.move(server.folder / "spool", server.folder / "moved")
    server.state = server.state.rename(server.folder / "moved_state")
    server.configure(route("web", buffer(files("web"), spool("moved"))))
    assert deliver_backlog(server) == MESSAGES
    assert server.counter("scribe_overall:bytes lost") == 0


def test_the_messages_of_a_queue_whose_definition_is_damaged_are_kept(make_server):
    server = make_server(route("default", files()))
    obstacle = server.block("web")
    send_all(server.start(), "web", MESSAGES[:100], batch=1)
    server.kill()
    obstacle.unlink()
    (path,) = server.state.glob("*/journal/segment-*")
    overwrite(path, path.read_bytes().index(MESSAGES[0]), b"?")
    store_id = re.search(r"set id=(\S+)", server.start().wait_for_details("set id="))[1]
    server.stop()
    server.configure(route("default", files(), id=store_id))
    assert server.start().wait_for_lines("web", 99) == MESSAGES[1:100]
