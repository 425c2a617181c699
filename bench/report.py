"""Presents results as Markdown and as JSON."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from bench.results import Results, Row
from bench.sample import Sample
from bench.servers.server import Family

FIGURE_COLUMNS = ["messages/s", "MB/s", "CPU µs/message", "p99 ms"]
RATIO_COLUMNS = ["× Scribe", "× Fluent Bit", "× Fluent Bit, synced", "CPU ÷ Scribe's"]


@dataclass(frozen=True)
class Ratios:
    """Against each peer at its best setting; nothing where the peer did not run."""

    to_scribe: float | None
    to_fluent_bit: float | None
    to_synced_fluent_bit: float | None
    cpu_to_scribe: float | None


def as_markdown(measured: Sequence[Results], seconds: float, repeat: int) -> str:
    numeric = FIGURE_COLUMNS + RATIO_COLUMNS
    table = [["workload", "server", *numeric, "notes"], ["---", "---", *["---:"] * len(numeric), "---"]]
    for results in measured:
        table += [[results.scenario, row.server.name, *_cells(results, row)] for row in results.rows]
    return "\n".join(
        [
            *(f"| {' | '.join(cells)} |" for cells in table),
            "",
            f"Median of {repeat} × {seconds:g} s, counted until the bytes are in the output files, "
            f"on {_machine()}. Loads are connections × messages a call × size.",
            "",
            *(f"- {results.scenario}: {results.summary}." for results in measured),
        ]
    )


def as_json(measured: Sequence[Results], seconds: float, repeat: int) -> str:
    workloads = {
        results.scenario: {
            "summary": results.summary,
            "servers": {row.server.name: _record(results, row) for row in results.rows},
        }
        for results in measured
    }
    document = {"machine": _machine(), "seconds": seconds, "repeat": repeat, "workloads": workloads}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _ratios(results: Results, sample: Sample) -> Ratios:
    scribe, fluent_bit = results.best(Family.SCRIBE), results.best(Family.FLUENT_BIT)
    synced = results.best(Family.FLUENT_BIT_SYNCED)
    return Ratios(
        to_scribe=results.score(sample) / results.score(scribe) if scribe else None,
        to_fluent_bit=results.score(sample) / results.score(fluent_bit) if fluent_bit else None,
        to_synced_fluent_bit=results.score(sample) / results.score(synced) if synced else None,
        cpu_to_scribe=(
            sample.cpu_us_per_message / scribe.cpu_us_per_message
            if scribe and scribe.cpu_us_per_message
            else None
        ),
    )


def _record(results: Results, row: Row) -> dict[str, object]:
    if (median := row.median) is None:
        return {"failure": row.failure}
    return {
        "median": asdict(median),
        "ratios": asdict(_ratios(results, median)),
        "runs": [asdict(sample) for sample in row.samples],
    }


def _cells(results: Results, row: Row) -> list[str]:
    if (median := row.median) is None:
        return [""] * len(FIGURE_COLUMNS + RATIO_COLUMNS) + [f"failed: {row.failure}"]
    notes = [f"{value:,.0f} {name}" for name, value in median.extras.items()]
    if median.try_later:
        notes.append(f"{median.try_later:,.0f} TRY_LATER")
    small_figures = [median.cpu_us_per_message, median.p99_ms, *astuple(_ratios(results, median))]
    return [
        f"{median.messages_per_second:,.0f}",
        f"{median.megabytes_per_second:,.1f}",
        *("" if figure is None else f"{figure:.2f}" for figure in small_figures),
        ", ".join(notes),
    ]


def _machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{len(os.sched_getaffinity(0))} cores of {next(models, platform.machine())}"
