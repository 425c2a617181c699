"""A server with one tail input, for tests of rotation and reading."""

import contextlib
import difflib
import itertools

from harness.waiting import wait_until

STORE = "<store>\ncategory=default\ntype=file\nfile_path={out}\nadd_newlines=1\n</store>\n"


def append_bytes(path, data):
    with open(path, "ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)


def make_lines(label, count=20):
    return [f"{label} line {number}" for number in range(count)]


class Tailer:
    """Tails `paths` into the category `web`. Scans are off, so only inotify and polling notice changes."""

    def __init__(self, make_server, paths, global_keys="", **keys):
        keys = {"type": "tail", "paths": paths, "category": "web", "scan_frequency": "1h", **keys}
        block = "".join(f"{key}={value}\n" for key, value in keys.items())
        self.server = make_server(f"{global_keys}\n{STORE}<input>\n{block}</input>\n")

    def start(self):
        scan_count = self.server.log().count("following")
        self.server.start()
        wait_until(lambda: self.server.log().count("following") > scan_count, "the first scan")
        return self

    def expect_lines(self, expected):
        """Waits for the last of `expected`, and checks that exactly those lines have arrived."""
        with contextlib.suppress(AssertionError):  # the comparison below says more than a timeout
            wait_until(lambda: self.get_lines().count(expected[-1]) >= expected.count(expected[-1]))
        lines = self.get_lines()
        differences = difflib.unified_diff(expected, lines, "expected", "received", lineterm="")
        assert lines == expected, "\n".join(itertools.islice(differences, 40))

    def expect_final_lines(self, log, expected):
        """Also checks that nothing else is sent after a restart."""
        self.expect_lines(expected)
        self.server.stop()
        self.start()
        append_bytes(log, "end\n")
        self.expect_lines([*expected, "end"])

    def get_lines(self):
        return [line.decode() for line in self.server.lines("web")]
