"""The default rotation schemes of common log writers. logrotate and Python's handlers are the real ones."""

import gzip
import itertools
import logging.handlers
import subprocess
from datetime import datetime, timedelta


def compress(source, target=None):
    """Replaces `source` with a gzip archive that, as with Java and Go rotators, has the time of its compression."""
    (target or source.with_name(source.name + ".gz")).write_bytes(gzip.compress(source.read_bytes()))
    source.unlink()


class Rotator:
    """Writes and rotates the log `path`. Its configuration may put files under `root`."""

    file_name = "app.log"

    def __init__(self, root, compression=None):
        self.root, self.compression = root, compression
        self.path = root / "logs" / self.file_name
        self.path.parent.mkdir(exist_ok=True)
        self.indexes = itertools.count(1)
        self.create_log()

    def create_log(self):
        self.path.touch()

    def append_lines(self, lines):
        with self.path.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def rotate(self):
        index = next(self.indexes)
        self.move_log(index, datetime(2026, 12, 29, 10) + timedelta(days=index))
        self.path.touch()

    def move_log(self, index, date):
        raise NotImplementedError

    def rename_and_compress(self, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path.rename(target)
        self.path.touch()
        if self.compression:
            compress(target)


class Logrotate(Rotator):
    def __init__(self, root, compression=None, directives=("create",)):
        super().__init__(root, compression)
        self.directives = [directive.format(root=root) for directive in directives]
        for directive in self.directives:
            if directive.startswith("olddir "):
                (self.path.parent / directive.split()[1]).mkdir(parents=True, exist_ok=True)
        if compression:
            self.directives.append("compress")
        if compression not in (None, "gzip"):
            suffix = {"zstd": ".zst", "xz": ".xz"}[compression]
            self.directives += [f"compresscmd /usr/bin/{compression}", f"compressext {suffix}", "compressoptions -1"]

    def move_log(self, index, date):
        # dateext allows one rotation for each date, so the format itself holds the date.
        date_format = [f"dateformat -{date:%Y%m%d}"] if "dateext" in self.directives else []
        config = self.root / "logrotate.conf"
        config.write_text("\n".join([f"{self.path} {{", "rotate 30", *self.directives, *date_format, "}\n"]))
        config.chmod(0o644)
        subprocess.run(["/usr/sbin/logrotate", "--force", "--state", self.root / "logrotate.state", config], check=True)


class Log4j(Rotator):
    """filePattern="logs/$${date:yyyy-MM}/app-%d{MM-dd-yyyy}-%i.log.gz", from its manual."""

    def move_log(self, index, date):
        self.rename_and_compress(self.path.parent / f"{date:%Y-%m}" / f"app-{date:%m-%d-%Y}-1.log")


class Log4jIndexed(Rotator):
    """filePattern="app-%i.log.gz", where the highest index is the newest."""

    def move_log(self, index, date):
        self.rename_and_compress(self.path.with_name(f"app-{index}.log"))


class Logback(Rotator):
    """fileNamePattern="app.%d.%i.log.gz"."""

    def move_log(self, index, date):
        target = self.path.with_name(f"app.2026-12-30.{index - 1}.log")
        if not self.compression:
            self.path.rename(target)
            return
        temporary = self.path.rename(f"{target}{81234567 + index}.tmp")
        self.path.touch()
        compress(temporary, target.with_name(target.name + ".gz"))


class PythonRotating(Rotator):
    """RotatingFileHandler, with the compressing rotator from the logging cookbook."""

    def move_log(self, index, date):
        handler = logging.handlers.RotatingFileHandler(self.path, backupCount=30, delay=True)
        if self.compression:
            handler.namer = lambda name: name + ".gz"
            handler.rotator = lambda source, target: compress(self.root / source, self.root / target)
        handler.doRollover()
        handler.close()


class PythonTimed(Rotator):
    def move_log(self, index, date):
        handler = logging.handlers.TimedRotatingFileHandler(self.path, when="H", delay=True, utc=True)
        handler.rolloverAt = int(date.timestamp())
        handler.doRollover()
        handler.close()


class Docker(Rotator):
    file_name = "3f4e9a1c-json.log"

    def move_log(self, index, date):
        suffix = ".gz" if self.compression else ""
        for number in range(index - 1, 0, -1):
            self.path.with_name(f"{self.file_name}.{number}{suffix}").rename(f"{self.path}.{number + 1}{suffix}")
        self.rename_and_compress(self.path.with_name(f"{self.file_name}.1"))


class Kubelet(Rotator):
    """It compresses the previous rotated file just before each rotation."""

    file_name = "0.log"

    def move_log(self, index, date):
        for previous in self.path.parent.glob("0.log.*[0-9]"):
            temporary = previous.with_name(previous.name + ".tmp")
            temporary.write_bytes(gzip.compress(previous.read_bytes()))
            temporary.rename(f"{previous}.gz")
            previous.unlink()
        self.path.rename(f"{self.path}.{date:%Y%m%d-%H%M%S}")


class Symlink(Rotator):
    """Like cronolog, it starts a file for each period and retargets a link."""

    def create_log(self):
        self.move_log(0, datetime(2026, 12, 29))

    def move_log(self, index, date):
        target = self.root / "periods" / f"{date:%Y/%m}" / f"access-{date:%d}.txt"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
        previous = self.path.resolve()
        (self.root / "link").symlink_to(target)
        (self.root / "link").rename(self.path)
        if self.compression and index > 0:
            compress(previous)


def configure_logrotate(*directives):
    return lambda root, compression=None: Logrotate(root, compression, directives)


ROTATORS = {
    "logrotate": configure_logrotate("create"),
    "logrotate-copytruncate": configure_logrotate("copytruncate"),
    "logrotate-delaycompress": configure_logrotate("create", "delaycompress"),
    "logrotate-dateext": configure_logrotate("create", "dateext"),
    "logrotate-extension": configure_logrotate("create", "extension .log"),
    "logrotate-olddir": configure_logrotate("create", "olddir old"),
    "logrotate-absolute-olddir": configure_logrotate("create", "olddir {root}/archive/app"),
    "logrotate-copytruncate-olddir": configure_logrotate("copytruncate", "dateext", "olddir {root}/archive/app"),
    "log4j": Log4j,
    "log4j-indexed": Log4jIndexed,
    "logback": Logback,
    "python": PythonRotating,
    "python-timed": PythonTimed,
    "docker": Docker,
    "kubelet": Kubelet,
    "symlink": Symlink,
}
