"""The .deb and `cmake --install`. Both go into temporary folders; nothing is installed on the machine."""

import os
import re
import shlex
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.ports import free_port
from harness.server import BUILD, ROOT, run_program
from harness.waiting import wait_until

NOT_ROOT = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
SCRIBE_CONFIG = Path("/usr/local/scribe/scribe.conf")  # if it exists, it is the default
PAGES = {"scribed": 8, "scribe_ctrl": 1, "scribe_cat": 1, "scribe_bench": 1}


@pytest.fixture
def folder():
    """Outside the checkout, and open to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def run(*command, expect=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == expect, result.stdout + result.stderr
    return result


def command_of(unit, key):
    return shlex.split(re.search(f"^{key}=(.*)", unit.read_text(), re.MULTILINE)[1])


def test_the_unpacked_deb_runs_its_default_config_as_a_user_other_than_root(folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder / "pack", cwd=folder)
    (deb,) = (folder / "pack").glob("scribed_*.deb")
    root = folder / "root"
    run("dpkg-deb", "--raw-extract", deb, root)
    assert "libthrift" in run("dpkg-deb", "--field", deb, "Depends").stdout
    assert {line.split()[1] for line in run("dpkg-deb", "--contents", deb).stdout.splitlines()} == {"root/root"}
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/scribed/scribe.conf\n"
    assert all(os.access(root / "DEBIAN" / script, os.X_OK) for script in ["postinst", "prerm", "postrm"])
    assert all((root / f"usr/share/man/man{section}/{name}.{section}").exists() for name, section in PAGES.items())
    run("thrift", "-r", "--gen", "py", "-o", folder, root / "usr/share/scribed/if/scribe.thrift")
    for name in PAGES:
        runtime = re.search(r"libstdc\+\+\S* => (\S+)", run("ldd", root / "usr/bin" / name).stdout)[1]
        assert Path(runtime).resolve().parent == root / "usr/lib/scribed"
    users = run("systemd-sysusers", "--dry-run", "--root", root)
    assert "Creating user 'scribed'" in users.stderr

    # What systemd would do, with every path moved under `root`.
    unit = root / "usr/lib/systemd/system/scribed.service"
    start = command_of(unit, "ExecStart")
    assert start == ["/usr/bin/scribed", "/etc/scribed/scribe.conf"]
    program, config = (root / path.lstrip("/") for path in start)
    port = free_port()
    assert "\nhttp_port=1464\n" in config.read_text()
    config.write_text(config.read_text().replace("=/var/", f"={root}/var/"))
    (config.parent / "conf.d/ports.conf").write_text(f"port={port}\nhttp_port={free_port()}\n")
    for name in ["var/lib/scribed", "var/log/scribed"]:
        (root / name).mkdir(parents=True)
        (root / name).chmod(0o777)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        (folder / "notify").chmod(0o777)
        manager.settimeout(60)
        as_user = {"cwd": "/", "env": {"NOTIFY_SOCKET": manager.getsockname()}, **NOT_ROOT}
        server = subprocess.Popen([program, config], **as_user)
        try:
            assert b"READY=1" in manager.recv(4096)
            run(root / "usr/bin/scribe_cat", "-h", f"127.0.0.1:{port}", "web", input="hello", **as_user)
            output = root / "var/log/scribed/web/web_current"
            wait_until(lambda: output.exists() and output.read_text() == "hello\n", "the message")
            assert output.stat().st_uid != 0
            assert run(root / "usr/bin/scribe_ctrl", "status", port, expect=2, **as_user).stdout == "ALIVE\n"
            if not SCRIBE_CONFIG.exists():
                assert run(program, "--check", **as_user).stdout == f"{config}: OK\n"

            reloader, *arguments = (word.replace("$MAINPID", str(server.pid)) for word in command_of(unit, "ExecReload"))
            run(root / reloader.lstrip("/"), *arguments, **as_user)
            config.write_text("prot=1\n" + config.read_text())
            assert "unknown key 'prot'" in run(root / reloader.lstrip("/"), *arguments, expect=3, **as_user).stderr
            server.terminate()
            assert server.wait(60) == 0
        finally:
            server.kill()

    example = run(root / "usr/share/doc/scribed/examples/hierarchy", "", free_port(), free_port(), cwd="/", **NOT_ROOT)
    assert example.stdout.endswith("".join(f"    message {number}\n" for number in range(1, 10)))
    assert (root / "usr/share/bash-completion/completions/scribe_ctrl").exists()
    assert (root / "usr/share/zsh/vendor-completions/_scribe_ctrl").exists()
    page = run("groff", "-k", "-man", "-ww", "-Tutf8", "-P-cbou", "-rHY=0", root / "usr/share/man/man5/scribe.conf.5")
    assert page.stderr == ""
    keys = re.findall(r"^\| `([\w.]+)` \|", run_program("scribed", "--reference").stdout.decode(), re.MULTILINE)
    assert "max_queue_size" in keys and set(keys) <= set(re.findall(r"[\w.]+", page.stdout))


def test_cmake_install_makes_a_unit_that_systemd_accepts_and_keeps_an_edited_config(folder):
    prefix = folder / "a prefix"
    run("cmake", "--install", BUILD, "--prefix", prefix)
    unit, config = prefix / "lib/systemd/system/scribed.service", prefix / "etc/scribed/scribe.conf"
    verdict = run("systemd-analyze", "verify", unit, env={**os.environ, "MANPATH": str(prefix / "share/man")})
    assert "scribed" not in verdict.stdout + verdict.stderr
    check = run(prefix / "bin/scribed", "--check", "--strict", *([config] if SCRIBE_CONFIG.exists() else []), **NOT_ROOT)
    assert (check.stdout, check.stderr) == (f"{config}: OK\n", "")

    config.write_text("edited")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    assert config.read_text() == "edited"


@pytest.mark.parametrize("program", PAGES)
def test_a_man_page_names_every_option_and_command(program):
    help_text = run_program(program, "--help").stdout.decode()
    commands = re.findall(r"^  (\w+) ", help_text.partition("Subcommands:")[2], re.MULTILINE)
    help_text += "".join(run_program(program, command, "--help").stdout.decode() for command in commands)
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", ROOT / f"man/{program}.{PAGES[program]}")
    assert page.stderr == ""
    assert {*commands, *re.findall(r"--[\w-]+", help_text)} <= set(re.findall(r"[\w-]+", page.stdout))
