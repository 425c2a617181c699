"""Whatever the rotation scheme, compression, downtime, backpressure and kills, every line arrives once and in order.

TAIL_SEEDS selects the seeds, as in `TAIL_SEEDS=0-500`.
"""

import os
import random
import signal

import pytest

from harness.rotators import ROTATORS
from harness.tailing import Tailer

FIRST_SEED, LAST_SEED = map(int, os.environ.get("TAIL_SEEDS", f"0-{len(ROTATORS) - 1}").split("-"))
STEP_COUNT = 24


class Scenario:
    def __init__(self, make_server, root, seed):
        self.random = random.Random(seed)
        # Consecutive seeds cover every scheme.
        scheme = list(ROTATORS)[seed % len(ROTATORS)]
        compression = self.random.choice([None, "gzip", "gzip", "zstd"])
        self.rotator = ROTATORS[scheme](root, compression)
        paths = self.random.choice([self.rotator.path, f"{root}/logs/*.log", f"{self.rotator.path}*"])
        self.has_backpressure = self.random.random() < 0.5
        print(f"{scheme=} {compression=} {paths=} {self.has_backpressure=}")
        self.tailer = Tailer(make_server, paths, "max_queue_size=2000", symlinks="yes")
        self.server = self.tailer.server
        self.blocker = self.server.block("web") if self.has_backpressure else None
        self.lines = []
        self.tailer.start()

    def is_running(self):
        return self.server.process.poll() is None

    def write_lines(self):
        line_count = self.random.choice([1, 5, 50, 400])
        lines = [f"{len(self.lines) + index} {'x' * self.random.randrange(80)}" for index in range(line_count)]
        self.rotator.append_lines(lines)
        self.lines += lines

    def rotate(self):
        self.rotator.rotate()

    def write_and_rotate(self):
        self.write_lines()
        self.rotate()

    def toggle_server(self):
        if not self.is_running():
            self.server.start()
        elif self.random.random() < 0.7 or self.blocker:
            self.server.kill()
        else:
            self.server.stop()

    def rotate_while_suspended(self):
        self.server.process.send_signal(signal.SIGSTOP)
        self.write_and_rotate()
        self.write_and_rotate()
        self.server.process.send_signal(signal.SIGCONT)

    def catch_up(self):
        if self.is_running() and self.lines and not self.blocker:
            self.tailer.expect_lines(self.lines)

    def run(self):
        steps = {self.write_lines: 6, self.write_and_rotate: 4, self.rotate: 1, self.toggle_server: 5}
        steps |= {self.rotate_while_suspended: 1, self.catch_up: 3}
        for step in self.random.choices(list(steps), list(steps.values()), k=STEP_COUNT):
            step()
            print(step.__name__, len(self.lines), self.is_running())
        self.write_lines()
        if self.blocker:
            self.blocker.unlink()
        if not self.is_running():
            self.server.start()


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_every_line_arrives_once_and_in_order(make_server, tmp_path, seed):
    scenario = Scenario(make_server, tmp_path, seed)
    scenario.run()
    scenario.tailer.expect_final_lines(scenario.rotator.path, scenario.lines)
    assert " lost" not in scenario.server.log()
