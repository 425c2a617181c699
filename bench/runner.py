"""Runs scenarios on servers, repeatedly."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.errors import RunFailed, Skipped
from bench.load import LoadGenerator
from bench.results import Results, Row
from bench.sandbox import Sandbox
from bench.scenario import Scenario
from bench.servers.server import Server
from bench.trial import Trial


@dataclass
class Runner:
    scenarios: Mapping[str, Scenario[Any]]
    servers: Sequence[Server]
    generator: LoadGenerator
    work_dir: Path
    seconds: float
    repeat: int
    archive_size: float
    _measured: dict[str, Results] = field(default_factory=dict)

    def run(self, names: Sequence[str]) -> list[Results]:
        finished = []
        for name in names:
            try:
                finished.append(self._results_of(name))
            except Skipped as reason:
                print(f"{name}: skipped, as {reason}", file=sys.stderr)
        return finished

    def _results_of(self, name: str) -> Results:
        if name not in self._measured:
            self._measured[name] = self._measure(self.scenarios[name].calibrated(self._results_of))
        return self._measured[name]

    def _measure(self, scenario: Scenario[Any]) -> Results:
        rows = [Row(server) for server in self.servers if scenario.runs_on(server)]
        if not rows:
            raise Skipped("none of the chosen servers can run it")
        # Servers take turns, so that a slow spell of the machine falls on all alike.
        for _ in range(self.repeat):
            for row in rows:
                if not row.failure:
                    self._add_run(scenario, row)
        return Results(scenario.name, scenario.summary(), scenario.score, rows)

    def _add_run(self, scenario: Scenario[Any], row: Row) -> None:
        try:
            with Sandbox(self.work_dir) as sandbox:
                sample = scenario.run(row.server, Trial(sandbox, self.generator, self.seconds, self.archive_size))
            row.samples.append(sample)
            outcome = f"{sample.messages_per_second:,.0f} messages/s"
        except (RunFailed, OSError) as error:
            row.failure = str(error)
            outcome = f"failed: {error}"
        print(f"{scenario.name}, {row.server.name}: {outcome}", file=sys.stderr)
