"""The command line of scripts/benchmark."""

import argparse
import math
import os
import shutil
import signal
import sys
from collections.abc import Collection
from pathlib import Path

from bench.chart import as_svg
from bench.load import LoadGenerator
from bench.report import as_json, as_markdown
from bench.runner import Runner
from bench.scenarios import all_scenarios
from bench.scribe_conf import keys
from bench.servers.fluent_bit import FluentBit
from bench.servers.rsyslog import Rsyslog
from bench.servers.scribe import OriginalScribe, Scribed
from bench.servers.server import Server
from bench.servers.variants import Baseline, SyncedFluentBit

BUILD = Path(__file__).resolve().parent.parent / "build"


def absolute(text: str) -> Path:
    return Path(text).absolute()


def names(text: str) -> list[str]:
    return list(dict.fromkeys(text.split(",")))


def parse_options(workloads: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description="Measures scribed beside its peers on loopback, and prints a Markdown table.",
    )
    add = parser.add_argument
    add("--only", type=names, default=workloads, metavar="NAMES", help=", ".join(workloads))
    add(
        "--servers",
        type=names,
        metavar="NAMES",
        help="scribed-nosync, scribed-sync, scribe-1, scribe-3 (threads), fluent-bit, fluent-bit-synced, "
        "rsyslog, baseline-nosync, baseline-sync; "
        "scribed and scribe mean both settings (default: ours and the peers given, else rsyslog)",
    )
    add("--seconds", type=float, default=3.0, help="length of each load (default: 3)")
    add("--repeat", type=int, default=3, help="runs to take the median of (default: 3)")
    add("--archive-gb", type=float, default=5.0, metavar="GB", help="logs that `reading` searches (default: 5)")
    add("--json", type=absolute, metavar="FILE", help="also write every run's figures there")
    add("--chart", type=absolute, metavar="FILE", help="also draw the workloads with a peer there, as SVG")
    for flag, default, meaning in [
        ("--scribe", None, "the original Scribe, which ignores bind_address unless patched"),
        ("--fluent-bit", None, "Fluent Bit"),
        ("--baseline", None, "an earlier build of scribed"),
        ("--scribed", BUILD / "bin/scribed", "our server (default: the built one)"),
        ("--scribe-bench", BUILD / "bin/scribe_bench", "the load generator (default: the built one)"),
        ("--work-dir", BUILD / "benchmark", "a folder on the disk to measure, with 10 GB free"),
    ]:
        add(flag, type=absolute, default=default, metavar="PATH", help=meaning)
    add("--tmpfs", action="store_true", help="work in /dev/shm, which stands in for a fast disk")
    options = parser.parse_args()
    if options.tmpfs:
        options.work_dir = Path("/dev/shm/scribed-benchmark")
    if not 0 < options.seconds < math.inf or options.repeat < 1:
        parser.error("--seconds and --repeat must be above zero")
    return options


def available_servers(options: argparse.Namespace) -> list[Server]:
    servers: list[Server] = [
        Scribed("scribed-nosync", options.scribed, keys(journal_sync="no")),
        Scribed("scribed-sync", options.scribed),
    ]
    if options.scribe:
        servers += [OriginalScribe(f"scribe-{n}", options.scribe, threads=n) for n in (1, 3)]
    if options.fluent_bit:
        servers.append(FluentBit("fluent-bit", options.fluent_bit))
        servers.append(SyncedFluentBit("fluent-bit-synced", options.fluent_bit))
    if options.baseline:
        servers.append(Baseline("baseline-nosync", options.baseline, keys(journal_sync="no")))
        servers.append(Baseline("baseline-sync", options.baseline))
    rsyslogd = shutil.which("rsyslogd") or shutil.which("/usr/sbin/rsyslogd")
    if rsyslogd and (options.servers or not (options.scribe or options.fluent_bit)):
        servers.append(Rsyslog("rsyslog", Path(rsyslogd)))
    return servers


def chosen_servers(options: argparse.Namespace) -> list[Server]:
    servers = available_servers(options)
    if not options.servers:
        return servers
    known = {name for server in servers for name in (server.name, server.family.value)}
    require_known("server", options.servers, sorted(known))
    return [s for s in servers if s.name in options.servers or s.family.value in options.servers]


def require_known(kind: str, wanted: Collection[str], known: Collection[str]) -> None:
    for name in wanted:
        if name not in known:
            sys.exit(f"benchmark: no {kind} '{name}' here; choose from {', '.join(known)}")


def main() -> int:
    scenarios = all_scenarios()
    options = parse_options(list(scenarios))
    require_known("workload", options.only, scenarios)
    servers = chosen_servers(options)
    for program in [options.scribe_bench, *(server.program for server in servers)]:
        if not (program.is_file() and os.access(program, os.X_OK)):
            sys.exit(f"benchmark: {program} is not a program; build it first")

    # Unwind on SIGTERM as on Ctrl-C, so that no server or output file is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    generator = LoadGenerator(options.scribe_bench)
    seconds, repeat = options.seconds, options.repeat
    runner = Runner(scenarios, servers, generator, options.work_dir, seconds, repeat, options.archive_gb * 1e9)
    try:
        measured = runner.run(options.only)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(as_markdown(measured, seconds, repeat))
    if options.json:
        options.json.write_text(as_json(measured, seconds, repeat))
    if options.chart:
        options.chart.write_text(as_svg(measured))
    return int(any(row.failure for results in measured for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
