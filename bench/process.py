"""A child process and what it has cost."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bench.errors import RunFailed
from bench.waiting import wait_until


class Process:
    """Not reaped before `kill`, so its CPU time can still be read after it exits."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self._name = Path(command[0]).name
        self._log = log
        with log.open("wb") as sink:
            self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        self._proc = Path("/proc", str(self._child.pid))

    def cpu_seconds(self) -> float:
        """User and system time of all its threads."""
        after_name = (self._proc / "stat").read_text().rpartition(")")[2].split()
        user, system = after_name[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def get_thread_cpu_seconds(self, thread_name: str) -> float:
        """The CPU time of the running threads that have `thread_name`."""
        total_ns = 0
        for task in self._proc.glob("task/*"):
            with contextlib.suppress(OSError):  # a thread may end meanwhile
                if (task / "comm").read_text().strip() == thread_name:
                    total_ns += int((task / "schedstat").read_text().split()[0])
        return total_ns / 1e9

    def peak_memory_bytes(self) -> int:
        self.require_running()
        status = (self._proc / "status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def has_exited(self) -> bool:
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return os.waitid(os.P_PID, self._child.pid, flags) is not None

    def require_running(self) -> None:
        if self.has_exited():
            last_lines = self._log.read_text(errors="replace").splitlines()[-3:]
            raise RunFailed(f"{self._name} exited: {' '.join(last_lines)}")

    def stop(self) -> None:
        """Asks it to end, and waits until it has."""
        self._child.terminate()
        wait_until(self.has_exited, f"{self._name} to stop")

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
