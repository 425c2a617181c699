"""include=, ${NAME}, and scribe_ctrl's help for the command line."""

import os
import subprocess

import pytest

from harness.config_text import ALL_TO_FILES, files, route
from harness.server import run_program

NULL_STORE = route("default", {"type": "null"})


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())
    return directory / "scribe.conf"


def check_config(directory, contents):
    result = run_program("scribed", "--check", write_files(directory, contents))
    return result.returncode, result.stderr.decode().replace(f"{directory}/", "").splitlines()


def test_included_stores_run_and_a_reload_finds_a_new_file(make_server):
    server = make_server("include=conf.d/*.conf\n" + ALL_TO_FILES)
    store = route("web", files("first")).replace("{out}", str(server.out))
    write_files(
        server.folder, {"conf.d/a.conf": "\ufeff# web\r\n" + store.replace("\n", "\r\n"), "conf.d/a.conf~": "<"}
    )
    server.start().send([("web", "one")])
    assert server.wait_for_lines("first", 1) == [b"one"]
    write_files(server.folder, {"conf.d/b.conf": store.replace("first", "second")})
    assert run_program("scribe_ctrl", "reload", server.port).returncode == 0
    server.send([("web", "two")])
    assert server.wait_for_lines("second", 1) == [b"two"]
    report = run_program("scribe_ctrl", "route", "web", server.port).stdout.decode()
    assert f"line 2 of {server.folder}/conf.d/a.conf" in report and f"line 1 of {server.folder}/conf.d/b.conf" in report


def test_errors_name_the_included_file_and_its_line(tmp_path):
    store = route("web", {"type": "file", "file_path": "/data"})
    contents = {"scribe.conf": "include=d/*\nprot=1\n", "d/a": store, "d/b": "\ninclude=../last", "last": "\n" + store}
    status, lines = check_config(tmp_path / "a [b]", contents)
    assert (status, lines) == (1, ["scribe.conf:2: error: unknown key 'prot'; did you mean 'port'?"])
    status, lines = check_config(tmp_path, {**contents, "scribe.conf": "include=d/*"})
    assert status == 1 and lines[0].startswith("d/../last:2: error: this store and that of line 1 of d/a would both")


@pytest.mark.parametrize(
    ("included", "expected"),
    [
        ("include=missing.conf", "a:1: error: cannot include missing.conf: cannot open the file: No such file"),
        ("include=a", "a:1: error: a includes itself"),
        ("include=./a", "the limits are 8 levels"),
        ("include=", "a:1: error: include needs a path"),
        ("include b.conf", "a:1: error: include lacks its '='"),
        ("port=1\0", "a:1: error: the file holds NUL bytes"),
        ("\nstate_dir=${SCRIBED_UNSET}/x", "a:2: error: the environment variable SCRIBED_UNSET is not set"),
        ("state_dir=${HOME", "a:1: error: '${' must begin ${NAME}"),
        ("state_dir=${HOME:=x}", "a:1: error: '${' must begin ${NAME}"),
        ("allow_from=${SCRIBED_HASH}", "a:1: error: a variable in allow_from contains '#'"),
    ],
)
def test_a_bad_include_or_variable_is_an_error(tmp_path, monkeypatch, included, expected):
    monkeypatch.setenv("SCRIBED_HASH", "127.0.0.1 # 10.0.0.1")
    status, lines = check_config(tmp_path, {"scribe.conf": NULL_STORE + "include=a\n", "a": included})
    assert status == 1 and any(expected in line for line in lines), lines


def test_an_included_file_closes_only_its_own_blocks(tmp_path):
    contents = {
        "scribe.conf": "<store>\ninclude=a\ninclude=none/*\ntype=null\n</store>\n",
        "a": "category=x\n</store>\n",
    }
    assert check_config(tmp_path, contents) == (0, ["a:2: warning: </store> closes nothing"])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("${NAME}/${NAME} # ${SCRIBED_UNSET}", "a#b/a#b"),
        ("${SCRIBED_UNSET:-x}${EMPTY:-y}${EMPTY}${NAME:-z}", "xya#b"),
        ("${SCRIBED_UNSET:-${NAME}}", "a#b"),
        ("$${NAME}$NAME$$", "${NAME}$NAME$$"),
        ("${NESTED}", "${NAME}"),
    ],
)
def test_variables_are_expanded_once(tmp_path, value, expected):
    config = write_files(tmp_path, {"scribe.conf": route("web", {"type": "file", "file_path": f"/data/{value}"})})
    environment = {**os.environ, "NAME": "a#b", "EMPTY": "", "NESTED": "${NAME}"}
    result = run_program("scribe_ctrl", "route", "web", "--config", config, env=environment)
    assert f"file /data/{expected}/web_*" in result.stdout.decode(), result.stderr


def test_a_backlog_follows_its_store_into_an_included_file_with_a_variable(make_server, monkeypatch):
    server = make_server(route("web", files("blocked")))
    blocker = server.block("blocked")
    server.start().send([("web", "kept")])
    server.stop()
    monkeypatch.setenv("OUTPUT_DIRECTORY", str(server.out))
    write_files(server.folder, {"web.conf": route("web", files("blocked")).replace("{out}", "${OUTPUT_DIRECTORY}")})
    server.configure("include=web.conf\n")
    blocker.unlink()
    assert server.start().wait_for_lines("blocked", 1) == [b"kept"]


def test_a_mistyped_command_gets_a_suggestion():
    result = run_program("scribe_ctrl", "--json", "stauts")
    assert result.returncode == 3 and b"unknown command 'stauts'; did you mean 'status'?" in result.stderr


@pytest.mark.parametrize(("words", "expected"), [("sta", ["status"]), ("top --in", ["--interval"]), ("tap --in", [])])
def test_bash_completion(words, expected):
    script = run_program("scribe_ctrl", "completion", "bash").stdout.decode()
    script += (
        f'COMP_WORDS=(scribe_ctrl {words}); COMP_CWORD={len(words.split())}; _scribe_ctrl; echo "${{COMPREPLY[@]}}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == expected


@pytest.mark.parametrize(("words", "expected"), [("sta", "status:Print the status"), ("top --in", "--interval")])
def test_zsh_completion(words, expected):
    script = run_program("scribe_ctrl", "completion", "zsh").stdout.decode()
    stubs = "compadd() { print -l -- ${(P)2} }; _describe() { print -l -- ${(P)2} }"
    state = f"words=(scribe_ctrl {words}); CURRENT=$#words; PREFIX=$words[-1]"
    assert expected in subprocess.check_output(["zsh", "-fc", f"{stubs}; {state}; () {{\n{script}}}"], text=True)
