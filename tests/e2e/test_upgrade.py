"""A hierarchy that is killed in the middle of delivery resumes, with nothing lost or repeated.

With SCRIBED_PREVIOUS set to the `scribed` of an earlier release, that program runs until the kill.
"""

import os
import signal

import pytest

from harness.config_text import ALL_TO_FILES, block, buffer, files, network, route
from harness.numbered_load import numbered, send_all
from harness.redis_servers import RedisServer, redis_input
from harness.server import BUILD
from harness.tailing import append_bytes
from harness.waiting import wait_until

PREVIOUS_PROGRAM = os.environ.get("SCRIBED_PREVIOUS", BUILD / "bin/scribed")
RUN_PREVIOUS_PROGRAM = ["sh", "-c", 'exec "$0" "$2"', PREVIOUS_PROGRAM]
MESSAGES = numbered(0, 6000, 100)
SOURCES = ["called", "tailed", "listed"]


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path / "redis")
    server.start()
    yield server
    server.kill()


@pytest.mark.parametrize("upgraded", ["edge", "central", "edge central"])
def test_journal_spool_overflow_marks_and_cursors_resume(make_server, redis_server, tmp_path, upgraded):
    log = tmp_path / "app.log"
    central = make_server(ALL_TO_FILES, wrapper=RUN_PREVIOUS_PROGRAM).start()
    edge = make_server(
        "journal_max_size=1MB\n"
        + route("default", buffer(network(central.port, timeout=300), retry_interval="1h"))
        + route("stuck", files("stuck"))
        + block("input", {"type": "tail", "paths": log, "category": "tailed"})
        + redis_input(redis_server.port, category="listed"),
        wrapper=RUN_PREVIOUS_PROGRAM,
    )

    def produce(first, end):
        append_bytes(log, b"\n".join([*MESSAGES[first:end], b""]))
        redis_server.db.rpush("logs", *MESSAGES[first:end])
        for category in "called", "stuck":
            send_all(edge, category, MESSAGES[first:end])

    log.touch()
    obstacle = edge.block("stuck")
    edge.start()
    produce(0, 1500)
    for source in SOURCES:
        central.wait_for_lines(source, 1500)

    # The central server stores one call of each source whose reply the edge has stopped waiting for.
    central.process.send_signal(signal.SIGSTOP)
    produce(1500, 3000)
    wait_until(lambda: len({path.parent for path in edge.folder.glob("spool/*/*_spool")}) == len(SOURCES), "spools")
    wait_until(lambda: any(edge.state.glob("*/parked/*/*")), "an overflow file")
    produce(3000, 4500)
    edge.kill()
    central.process.send_signal(signal.SIGCONT)
    wait_until(lambda: central.counter("scribe_overall:received good") > 1500 * len(SOURCES), "the unanswered calls")
    central.wait_for_lines(max(SOURCES, key=lambda source: central.counter(f"{source}:received good")), 1501)
    central.kill()

    obstacle.unlink()
    for name, server in ("central", central), ("edge", edge):
        if name in upgraded:
            server.wrapper = ()
        server.start()
    produce(4500, 6000)
    for server, category in [(edge, "stuck"), *((central, source) for source in SOURCES)]:
        server.wait_for_lines(category, len(MESSAGES))
    assert central.counter("scribe_overall:received again") > 0
    edge.stop()
    central.stop()
    assert edge.lines("stuck") == MESSAGES
    assert [central.lines(source) == MESSAGES for source in SOURCES] == [True] * len(SOURCES)
