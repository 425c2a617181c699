"""What all measured servers have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import ClassVar

from bench.process import Process
from bench.sandbox import Sandbox


class Family(Enum):
    SCRIBED = "scribed"
    SCRIBE = "scribe"
    FLUENT_BIT = "fluent-bit"
    FLUENT_BIT_SYNCED = "fluent-bit-synced"
    BASELINE = "baseline"
    RSYSLOG = "rsyslog"


@dataclass(frozen=True)
class Instance:
    """A running server."""

    process: Process
    port: int

    def flush(self) -> None:
        """Called once the load is over, so that waiting for a write timer is not timed."""


@dataclass(frozen=True)
class Server(ABC):
    """A program at one of its settings."""

    family: ClassVar[Family]
    takes_plain_lines: ClassVar[bool] = False

    name: str
    program: Path

    @abstractmethod
    def start_writing_to(self, folder: Path, sandbox: Sandbox) -> Instance:
        """Starts it listening on loopback and appending what it gets to files in `folder`."""
