"""Runs the processes of a real server."""

import os
import subprocess
import time
from pathlib import Path

from harness.server import ROOT

CACHE = ROOT / ".cache/interop"
SOURCES = Path(__file__).parent / "servers"
# A quick start and little memory matter more here than throughput.
JAVA_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"]
ENVIRONMENT = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}


def make_java_command(server_name, directory, *arguments):
    """`directory` is on the class path, for configuration files."""
    class_path = f"{directory}:{CACHE / server_name}/*"
    return ["java", *JAVA_OPTIONS, "-Xmx512m", f"-Djava.io.tmpdir={directory}", "-cp", class_path, *map(str, arguments)]


def run_command(command):
    """Returns the standard output."""
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, timeout=180, check=False)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-3000:]
    return result.stdout


class Service:
    """One process. `is_ready` may raise OSError while the process starts."""

    def __init__(self, command, log_path, is_ready):
        self.command, self.log_path, self.is_ready = list(map(str, command)), log_path, is_ready
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        directory = self.log_path.parent
        with self.log_path.open("ab") as log:
            environment = {**ENVIRONMENT, "HOME": str(directory)}
            self.process = subprocess.Popen(self.command, cwd=directory, env=environment, stdout=log, stderr=log)
        deadline = time.monotonic() + 180
        while not self.check_readiness():
            is_starting = self.process.poll() is None and time.monotonic() < deadline
            assert is_starting, f"{self.log_path} ends with:\n{self.log_path.read_text(errors='replace')[-4000:]}"
            time.sleep(0.2)

    def check_readiness(self):
        try:
            return self.is_ready()
        except OSError:
            return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def kill_under_load(server, load, *services):
    """Kills scribed, then each service while scribed writes to it, then scribed during that outage."""
    for _ in range(2):
        load.wait_for_calls(40)
        server.kill()
        server.start()
    for service in services:
        load.wait_for_calls(40)
        service.kill()
        load.wait_for_calls(40)
        server.kill()
        server.start()
        service.start()
    load.wait_for_calls(40)
