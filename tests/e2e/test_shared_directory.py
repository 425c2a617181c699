"""Many stores with one file_path."""

import ctypes
import os
import struct
from contextlib import contextmanager

from harness.client import OK
from harness.config_text import buffer, files, network, route
from harness.ports import free_port
from harness.waiting import wait_until

STORE_COUNT = 400
CATEGORIES = [f"c{index}" for index in range(STORE_COUNT)]
IN_ACCESS, IN_OPEN, IN_Q_OVERFLOW = 0x1, 0x20, 0x4000
EVENT_HEADER = struct.Struct("iIII")


@contextmanager
def count_scans(directory):
    """Yields a function that returns how many times `directory` was opened and then read."""
    libc = ctypes.CDLL(None)
    descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    # inotify merges equal consecutive events, so IN_OPEN separates one scan's reads from the next one's.
    assert libc.inotify_add_watch(descriptor, bytes(directory), IN_ACCESS | IN_OPEN) >= 0

    def get_scan_count():
        events, offset, scan_count = os.read(descriptor, 2**22), 0, 0
        while offset < len(events):
            _, mask, _, name_size = EVENT_HEADER.unpack_from(events, offset)
            assert not mask & IN_Q_OVERFLOW
            scan_count += name_size == 0 and bool(mask & IN_ACCESS)
            offset += EVENT_HEADER.size + name_size
        return scan_count

    try:
        yield get_scan_count
    finally:
        os.close(descriptor)


def test_file_stores_resume_their_own_files_without_a_scan_each(make_server):
    server = make_server("".join(route(category, files()) for category in CATEGORIES))
    server.out.mkdir()
    paths = [server.out / f"{category}_{index:05}" for index, category in enumerate(CATEGORIES)]
    for path in paths:
        path.write_text("old\n")
    with count_scans(server.out) as get_scan_count:
        assert server.start().send([(category, "new") for category in CATEGORIES]) == OK
        wait_until(lambda: all(path.read_text() == "old\nnew\n" for path in paths), "every store to append")
        assert get_scan_count() < STORE_COUNT / 2


def test_spools_open_without_a_scan_each(make_server):
    store = buffer(network(free_port()), retry_interval=60)
    server = make_server("".join(route(category, store) for category in CATEGORIES))
    directory = server.folder / "spool"
    directory.mkdir()
    for index in range(STORE_COUNT):
        (directory / f"unrelated{index}").touch()
    with count_scans(directory) as get_scan_count:
        assert server.start().send([(category, "hello") for category in CATEGORIES]) == OK
        paths = [directory / f"{category}.00000_spool" for category in CATEGORIES]
        wait_until(lambda: all(path.exists() for path in paths), "every store to spool")
        assert get_scan_count() < STORE_COUNT / 2


def test_rotation_skips_a_number_that_another_process_has_used(serve):
    server = serve("".join(route(category, files(max_size=10)) for category in CATEGORIES))
    wait_until(lambda: all((server.out / f"{category}_00000").exists() for category in CATEGORIES), "the first files")
    (server.out / "c7_00041").touch()
    (server.out / "c7_00099").touch()
    (server.out / "c7_00099").unlink()
    assert server.send([("c7", "longer than max_size")]) == OK
    wait_until((server.out / "c7_00042").exists, "the store to rotate")
    assert not (server.out / "c7_00100").exists()
