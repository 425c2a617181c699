"""Tests against real servers, which scripts/install-interop-servers downloads. One server runs at a time."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness.server import Server


@pytest.fixture
def serve(tmp_path):
    """Starts a scribed on a config, and kills it when the test ends."""
    servers = []

    def start_server(config, **options):
        servers.append(Server(tmp_path / f"server{len(servers)}", config, **options))
        return servers[-1].start()

    yield start_server
    for server in servers:
        server.kill()
        sys.stdout.write(f"--- log of {server.folder.name}\n{server.log()[-6000:]}")
