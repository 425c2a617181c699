"""A server's state follows its config file, and state that no server uses is reported."""

import shutil

import pytest

from harness.client import ALIVE, OK
from harness.config_text import ALL_TO_FILES, block, files, route
from harness.numbered_load import numbered, send_all
from harness.ports import free_port
from harness.waiting import wait_until

MESSAGES = numbered(0, 200)


def leave_backlog(server, method="stop"):
    obstacle = server.block("web")
    send_all(server.start(), "web", MESSAGES)
    getattr(server, method)()
    obstacle.unlink()


def change_port(server, config, port=None):
    server.port = port or free_port()
    server.configure(config)


@pytest.mark.parametrize("method", ["stop", "kill"])
def test_a_change_of_port_keeps_the_backlog_and_the_tail_cursors(make_server, method):
    config = ALL_TO_FILES + block("input", {"type": "tail", "paths": "{dir}/app.log", "category": "app"})
    server = make_server(config)
    log_path = server.folder / "app.log"
    log_path.write_text("first\n")
    server.start().wait_for_lines("app", 1)
    server.stop()
    leave_backlog(server, method)
    change_port(server, config)
    with log_path.open("a") as log_file:
        log_file.write("second\n")
    assert server.start().wait_for_lines("web", len(MESSAGES)) == MESSAGES
    wait_until(lambda: b"second" in server.output("app"))
    assert server.lines("app") == [b"first", b"second"]
    assert server.status() == ALIVE


def test_two_configs_that_swap_ports_keep_their_own_state(make_server):
    first = make_server(ALL_TO_FILES)
    config = f"state_dir={first.state}\n" + ALL_TO_FILES
    second = make_server(config)
    second.start().stop()
    leave_backlog(first)
    first_port = first.port
    change_port(first, config, second.port)
    change_port(second, config, first_port)
    second.start()
    assert first.start().wait_for_lines("web", len(MESSAGES)) == MESSAGES
    assert second.lines("web") == []


def test_a_new_config_on_a_vacated_port_gets_a_directory_of_its_own(make_server):
    first = make_server(ALL_TO_FILES)
    second = make_server(f"state_dir={first.state}\n" + ALL_TO_FILES, port=first.port)
    first.start().stop()
    change_port(first, ALL_TO_FILES)
    first.start()
    assert second.start().send([("web", "hello")]) == OK
    assert second.wait_for_lines("web", 1) == [b"hello"]


def test_a_moved_config_file_keeps_its_state_by_its_port(make_server):
    server = make_server(ALL_TO_FILES)
    leave_backlog(server)
    server.config = server.config.rename(server.folder / "renamed.conf")
    assert server.start().wait_for_lines("web", len(MESSAGES)) == MESSAGES


@pytest.mark.parametrize("method", ["stop", "kill"])
@pytest.mark.parametrize("remedy", ["run", "remove"])
def test_another_directory_with_a_backlog_is_named_until_it_is_dealt_with(make_server, serve, method, remedy):
    abandoned = make_server(ALL_TO_FILES)
    leave_backlog(abandoned, method)
    path = abandoned.state / str(abandoned.port)
    server = serve(f"state_dir={abandoned.state}\n" + ALL_TO_FILES)
    assert f"port={abandoned.port}" in server.wait_for_details(f"{path} holds undelivered messages")
    if remedy == "run":
        assert abandoned.start().wait_for_lines("web", len(MESSAGES)) == MESSAGES
    else:
        shutil.rmtree(path)
    server.wait_for_status(ALIVE)


def test_directories_that_are_drained_or_in_use_are_not_named(make_server, serve):
    drained = serve(ALL_TO_FILES)
    send_all(drained, "web", MESSAGES)
    drained.stop()
    config = f"state_dir={drained.state}\n" + route("web", files("web"))
    in_use = make_server(config)
    in_use.block("web")
    send_all(in_use.start(), "web", MESSAGES)
    assert serve(config).status() == ALIVE


def test_a_backlog_in_the_default_state_dir_is_named_once_state_dir_is_set(make_server):
    server = make_server("state_dir=\n" + ALL_TO_FILES)
    default_state_dir = server.folder / "default"
    server.wrapper = ["env", f"STATE_DIRECTORY={default_state_dir}"]
    leave_backlog(server)
    server.configure(ALL_TO_FILES)
    server.start().wait_for_details(f"{default_state_dir}/{server.port} holds undelivered messages")


def test_a_new_config_does_not_take_the_state_of_one_that_has_left_the_port(make_server):
    first = make_server(ALL_TO_FILES)
    second = make_server(f"state_dir={first.state}\n" + ALL_TO_FILES, port=first.port)
    leave_backlog(first)
    change_port(first, ALL_TO_FILES)
    second.start().wait_for_details("holds undelivered messages")
    assert first.start().wait_for_lines("web", len(MESSAGES)) == MESSAGES
    assert second.lines("web") == []


@pytest.mark.parametrize("suffix", ["-backup", "-20240101"])
def test_a_copy_of_the_directory_is_not_used(make_server, suffix):
    server = make_server(ALL_TO_FILES)
    server.start().stop()
    path = server.state / str(server.port)
    shutil.copytree(path, f"{path}{suffix}")
    assert f"its journal is in {path}\n" in server.start().log().rpartition("is listening")[2]
