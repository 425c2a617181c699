"""What becomes of a write that a full disk cut short, when the store then gets another file_path."""

import resource
import signal

import pytest

from harness.client import OK
from harness.config_text import buffer, files, route
from harness.waiting import wait_until

FILE_SIZE_LIMIT = 20_000_000
LINES = [b"first " + b"1" * 50, b"second " + b"2" * 100]


def start_with_torn_file(make_server, store):
    """Returns the server, and its output file, which has reached the size limit within the second line."""
    server = make_server(route("web", store))
    path = server.out / "old/web_00000"
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        file.seek(FILE_SIZE_LIMIT - 100)
        file.write(b"\n")
    server.start()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (FILE_SIZE_LIMIT, resource.RLIM_INFINITY))
    assert server.send([("web", LINES[0])]) == OK
    wait_until(lambda: read_lines(path) == LINES[0] + b"\n", "the first line")
    assert server.send([("web", LINES[1])]) == OK
    server.wait_for_details("File too large")
    assert path.stat().st_size == FILE_SIZE_LIMIT
    return server, path


def read_lines(path):
    with path.open("rb") as file:
        file.seek(FILE_SIZE_LIMIT - 99)
        return file.read()


def apply_config(server, store, method):
    server.configure(route("web", store))
    if method == "reload":
        server.process.send_signal(signal.SIGHUP)
    else:
        getattr(server, method)()
        server.start()


@pytest.mark.parametrize("method", ["reload", "stop", "kill"])
@pytest.mark.parametrize("wrap", [dict, buffer], ids=["file", "buffer"])
def test_the_incomplete_line_is_removed_from_the_old_file(make_server, wrap, method):
    server, path = start_with_torn_file(make_server, wrap(files("old")))
    apply_config(server, wrap(files("new")), method)
    assert server.wait_for_lines("new", 1)[-1] == LINES[1]
    assert read_lines(path) == LINES[0] + b"\n"


@pytest.mark.parametrize("method", ["stop", "kill"])
def test_a_line_that_was_completed_later_stays(make_server, method):
    server, path = start_with_torn_file(make_server, files("old"))
    apply_config(server, files("old"), method)
    expected = b"".join(line + b"\n" for line in LINES)
    wait_until(lambda: read_lines(path) == expected, "the second line")
    apply_config(server, files("new"), "stop")
    server.stop()
    assert read_lines(path) == expected


@pytest.mark.parametrize("offset", [-1, 0], ids=["overwritten", "appended to"])
def test_bytes_of_another_writer_are_never_removed(make_server, offset):
    server, path = start_with_torn_file(make_server, files("old"))
    server.kill()
    with path.open("r+b") as file:
        file.seek(FILE_SIZE_LIMIT + offset)
        file.write(b"!")
    expected = read_lines(path)
    apply_config(server, files("new"), "kill")
    assert server.wait_for_lines("new", 1)[-1] == LINES[1]
    assert read_lines(path) == expected
