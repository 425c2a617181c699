"""Reloads under load. Every test accounts for each message: none lost, repeated or out of order."""

import random
import signal
import socket
import ssl
import subprocess
import threading

import pytest

from harness.blocked_folder import block_folder
from harness.client import ALIVE, OK, WARNING, Client
from harness.config_text import block, buffer, files, multi, network, route, spool
from harness.ports import free_port
from harness.server import run_program
from harness.waiting import wait_until

CATEGORIES = ["web", "ads", "jobs"]
SHARED = "new_thread_per_category=no\n"


def to_files(folder, **keys):
    return route("default", files(folder, **keys))


def forward(port, folder="spool", **keys):
    return route("default", buffer(network(port), spool(folder)), **keys)


def both(first, second):
    return route("default", multi(files(first), files(second)))


class Load:
    """Sends "CATEGORY NUMBER" to each category without a pause, on a connection each, up to a bound."""

    MOST = 150_000

    def __init__(self, server, categories=CATEGORIES):
        self.sent, self.refused, self.errors = dict.fromkeys(categories, 0), 0, []
        self.ended = threading.Event()
        self.threads = [threading.Thread(target=self.send, args=(server, name)) for name in categories]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        self.advance()
        return self

    def __exit__(self, *_):
        try:
            self.advance()
        finally:
            self.ended.set()
            for thread in self.threads:
                thread.join()
        assert not self.errors

    def send(self, server, category):
        try:
            with server.client() as client:
                while not self.ended.is_set() and (first := self.sent[category]) < self.MOST:
                    if client.log([(category, f"{category} {n}") for n in range(first, first + 10)]) == OK:
                        self.sent[category] += 10
                    else:
                        self.refused += 1
        except OSError as error:
            self.errors.append(error)

    def advance(self, count=50):
        goal = {name: min(sent + count, self.MOST) for name, sent in self.sent.items()}
        wait_until(lambda: self.errors or all(self.sent[name] >= goal[name] for name in goal), "more calls to succeed")


def numbers(server, *folders):
    """What each category has in the files under those folders, taken in that order."""
    found = {}
    for folder in folders:
        for path in sorted((server.out / folder).rglob("*_" + "[0-9]" * 5)):
            for line in path.read_text().split("\n")[:-1]:
                category, number = line.split()
                found.setdefault(category, []).append(int(number))
    return found


def assert_exact(load, server, *folders):
    """Waits for the last message, stops the server, and compares."""

    def has_all():
        found = numbers(server, *folders)
        return all(sent - 1 in found.get(name, []) and len(found[name]) >= sent for name, sent in load.sent.items())

    wait_until(has_all, "every message")
    server.stop()
    found = numbers(server, *folders)
    assert {name: len(got) for name, got in found.items()} == load.sent
    for name, got in found.items():
        assert next((pair for pair in enumerate(got) if pair[0] != pair[1]), None) is None, f"{name} is out of order"
    assert load.refused == 0


def try_reload(server, config):
    server.configure(config)
    return run_program("scribe_ctrl", "reload", server.port)


def reload(server, config):
    result = try_reload(server, config)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def test_each_way_to_reload_moves_the_output(serve):
    server = serve(to_files("0"))

    def reinitialize():
        with server.client() as client:
            client.one_way("reinitialize")

    ways = [
        lambda: server.process.send_signal(signal.SIGHUP),
        reinitialize,
        lambda: run_program("scribe_ctrl", "reload", server.port),
    ]
    with Load(server) as load:
        for step, way in enumerate(ways, 1):
            server.configure(to_files(str(step)))
            way()
            wait_until(lambda: len(numbers(server, str(step))) == len(CATEGORIES), "messages in the new folder")
    assert_exact(load, server, "0", "1", "2", "3")


def test_a_broken_config_is_printed_and_changes_nothing(serve):
    server = serve(to_files("a"))
    broken = {
        to_files("b", type="flie"): "did you mean 'file'?",
        to_files("b", max_size="big"): "max_size",
        to_files("b") + to_files("b"): "would both write",
        "": "there is no <store>",
        f"tls_port={free_port()}\ntls_cert_file={{dir}}/none.pem\n" + to_files("b"): "none.pem: No such file",
        "log_format=json\nlog_level=loud\n" + to_files("b"): "log_level",
    }
    with Load(server) as load:
        for config, cause in broken.items():
            result = try_reload(server, config)
            assert (result.returncode, result.stdout) == (3, b"")
            assert cause in result.stderr.decode() and b"the running config stays" in result.stderr
            assert cause in server.log()
            load.advance()
        server.config.unlink()
        assert b"No such file" in run_program("scribe_ctrl", "reload", server.port).stderr
    assert server.status() == WARNING
    assert_exact(load, server, "a")
    assert not (server.out / "b").exists() and '"level"' not in server.log()


def test_an_unchanged_store_is_not_reopened(serve):
    kept = route("web", files("a", rotate_on_reopen="yes"))
    server = serve(kept + to_files("0"))
    with Load(server) as load:
        server.wait_for_lines("a", 1)
        for step in range(1, 4):
            reload(server, "# a comment\n" * step + to_files(str(step)) + kept)
            load.advance()
    assert_exact(load, server, "a", "0", "1", "2", "3")
    assert [path.name for path in (server.out / "a").glob("*_0*")] == ["web_00000"]


@pytest.mark.parametrize("seed", [1, 2])
def test_random_trees_over_the_same_files(serve, seed):
    same, null = files("a"), {"type": "null"}
    trees = [
        route("default", same),
        route("default", same, max_size="20kB"),
        route("default", same, target_write_size=1),
        route("default", {"type": "buffer", "primary": same}),
        route("default", buffer(same)),
        route("default", multi(same, null)),
        route("default", same) + route("web", files("a/web")),
        route("default", null) + route("default", same) + route("w*", same),
        SHARED + route("default", same, type="multifile"),
    ]
    server, rng = serve(trees[0]), random.Random(seed)
    with Load(server) as load:
        for _ in range(20):
            reload(server, rng.choice(trees))
            load.advance(rng.choice([0, 10, 200]))
    assert_exact(load, server, "a")


def test_what_a_failing_store_holds_goes_to_its_successor(make_server):
    server = make_server(to_files("blocked"))
    block_folder(server, "blocked")
    server.start()
    with Load(server) as load:
        wait_until(lambda: server.status() == WARNING)
        for config in to_files("blocked"), to_files("blocked/too"), to_files("good"):
            reload(server, config)
            load.advance()
    wait_until(lambda: server.status() == ALIVE)
    assert_exact(load, server, "good")


def test_the_healthy_child_of_a_changed_multi_gets_no_repeats(make_server):
    server = make_server(both("healthy", "blocked"))
    block_folder(server, "blocked")
    server.start()
    with Load(server) as load:
        wait_until(lambda: server.status() == WARNING and numbers(server, "healthy"))
        reload(server, both("healthy", "mended"))
    assert_exact(load, server, "mended")
    assert numbers(server, "healthy") == numbers(server, "mended")


def test_a_store_gets_what_was_accepted_under_its_config_and_nothing_later(serve):
    null = route("default", {"type": "null"})
    server = serve(null)
    with server.client() as client:
        for step in range(10):
            assert client.log([("web", "web -1")]) == OK
            reload(server, to_files("a"))
            assert client.log([("web", f"web {step}")]) == OK
            reload(server, [null, "unrouted=drop\n" + route("other", files("b"))][step % 2])
    wait_until(lambda: server.status() == ALIVE)
    server.stop()
    assert numbers(server, "a") == {"web": list(range(10))}


@pytest.mark.parametrize("successor", [to_files("good"), both("good", "too")], ids=["of its type", "of another"])
def test_a_null_store_added_in_front_does_not_inherit_a_backlog(make_server, successor):
    server = make_server(to_files("blocked"))
    block_folder(server, "blocked")
    server.start()
    with Load(server) as load:
        wait_until(lambda: server.status() == WARNING)
        reload(server, route("default", {"type": "null"}) + successor)
    assert_exact(load, server, "good")


def test_messages_that_cannot_move_hold_up_no_other_category(make_server):
    server = make_server(SHARED + to_files("blocked"))
    block_folder(server, "blocked")
    server.start().send([("gone", "gone 0")])
    with Load(server) as load:
        wait_until(lambda: server.status() == WARNING)
        for _ in range(2):
            reload(server, block("store", {"categories": "web ads jobs", **files("a")}))
            load.advance()
        wait_until(lambda: "gone have lost their route" in server.details())
        reload(server, to_files("a"))
    load.sent["gone"] = 1
    assert_exact(load, server, "a")


def test_messages_whose_route_is_removed_wait_for_another(make_server):
    server = make_server(to_files("blocked"))
    block_folder(server, "blocked")
    server.start()
    with Load(server) as load:
        wait_until(lambda: server.status() == WARNING)
    reload(server, route("other", files("other")))
    wait_until(lambda: "lost their route" in server.details())
    server.stop()
    server.start()
    reload(server, to_files("good"))
    assert_exact(load, server, "good")


@pytest.mark.parametrize("then", ["is moved twice", "is removed", "gets another upstream"])
def test_the_spool_of_a_buffer_that(make_server, serve, then):
    central, other = make_server(to_files("a")), make_server(to_files("a"))
    edge = serve(forward(central.port))
    with Load(edge) as load:
        wait_until(lambda: len(list(edge.folder.glob("spool/*/*"))) >= len(CATEGORIES), "spools")
        if then == "is moved twice":
            for folder in "second", "third":
                reload(edge, forward(central.port, folder))
                load.advance(500)
            receiver = central.start()
        elif then == "is removed":
            reload(edge, to_files("a"))
            receiver = edge
        else:
            reload(edge, forward(other.port))
            receiver = other.start()
    for folder in "spool", "second":
        wait_until(lambda: not list(edge.folder.glob(f"{folder}/*/*")), "the old spools to go")
    assert_exact(load, receiver, "a")


@pytest.mark.parametrize("seed", [1, 2])
def test_random_ways_to_an_upstream_that_comes_and_goes(serve, seed):
    central, rng = serve(to_files("a")), random.Random(seed)
    ways = [forward(central.port, "one"), forward(central.port, "two"), route("default", network(central.port))]
    edge = serve(ways[0])
    with Load(edge) as load:
        for step in range(12):
            if step % 3 == 0:
                central.start() if step % 2 else central.stop()
            reload(edge, rng.choice(["", SHARED]) + rng.choice(ways))
            load.advance(rng.choice([0, 50, 300]))
    assert_exact(load, central, "a")


@pytest.mark.parametrize("before, after", [("", SHARED), (SHARED, "")], ids=["to shared", "to separate"])
@pytest.mark.parametrize("backlog", ["none", "in the queue", "in a spool"])
def test_a_switch_of_new_thread_per_category(make_server, before, after, backlog):
    old = {"none": to_files("old"), "in the queue": to_files("blocked"), "in a spool": forward(free_port())}[backlog]
    server = make_server(before + old)
    block_folder(server, "blocked")
    server.start()
    with Load(server) as load:
        load.advance(500)
        reload(server, after + to_files("new"))
        load.advance(500)
    wait_until(lambda: server.status() == ALIVE)
    received = server.counters()["scribe_overall:received good"]
    assert_exact(load, server, "old", "new")
    assert received == sum(load.sent.values())


def test_a_shared_store_finishes_before_separate_ones_claim_its_files(serve):
    server, names = serve(to_files("a")), [f"c{n}" for n in range(20)]
    with server.client() as client:
        for step in range(5):
            reload(server, SHARED + to_files("a", type="multifile"))
            listed = " ".join(f"{name}_{step}" for name in names[1:])
            server.configure(to_files("a") + block("store", {"categories": listed, **files("a")}))
            assert client.log([(f"{name}_{step}", f"{name} {step}") for name in names]) == OK
            client.call("reload")
    server.stop()
    assert numbers(server, "a") == {name: list(range(5)) for name in names}


def test_a_switch_keeps_the_order_of_an_input_that_waits_for_a_full_queue(make_server):
    tail = "max_queue_size=10000\n" + block("input", {"type": "tail", "paths": "{dir}/app.log", "category": "web"})
    server = make_server(tail + to_files("blocked"))
    block_folder(server, "blocked")
    log = server.folder / "app.log"
    log.touch()
    server.start()
    log.write_text("".join(f"web {n}\n" for n in range(200_000)))
    wait_until(lambda: server.counters().get("web:received good"))
    reload(server, tail + SHARED + to_files("new"))
    server.wait_for_lines("new", 200_000)
    is_exact = numbers(server, "new") == {"web": list(range(200_000))}
    assert is_exact


def test_keys_that_need_a_restart_are_named_and_the_others_apply(serve):
    server = serve(to_files("a"))
    keys = f"max_memory=2GB\njournal_sync=no\ncheck_interval=9\nhttp_port={free_port()}\nmax_msg_per_second=1\n"
    printed = reload(server, keys + to_files("a"))
    named = {line.split("the change of ")[1].split()[0] for line in printed.splitlines() if "after a restart" in line}
    assert named == {"max_memory", "journal_sync", "check_interval", "http_port"}
    assert any(server.send([("web", "web 0")] * 10) != OK for _ in range(5))


def test_a_renewed_certificate_serves_new_connections_and_old_ones_stay(make_server):
    tls_port = free_port()
    config = f"tls_port={tls_port}\ntls_cert_file={{dir}}/cert.pem\ntls_key_file={{dir}}/key.pem\n" + to_files("a")
    server = make_server(config)
    cert = server.folder / "cert.pem"

    def renew():
        command = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost
            -keyout key.pem -out cert.pem"""
        subprocess.run(command.split(), cwd=server.folder, check=True, capture_output=True)
        return ssl.create_default_context(cafile=cert)

    def connect(trust):
        return Client.over(trust.wrap_socket(Client(tls_port).socket, server_hostname="localhost"))

    old_trust = renew()
    server.start()
    with connect(old_trust) as old:
        new_trust = renew()
        reload(server, config)
        with pytest.raises(ssl.SSLCertVerificationError):
            connect(old_trust)
        assert old.log([("web", "web 0")]) == OK
    cert.write_text("half written")
    assert b"cert.pem" in try_reload(server, config).stderr
    with connect(new_trust) as new:
        assert new.log([("web", "web 1")]) == OK
    server.stop()
    assert numbers(server, "a") == {"web": [0, 1]}


def test_systemd_hears_of_each_step(make_server):
    name = f"scribed-test-notify-{free_port()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name)
        systemd.settimeout(30)

        def hear():
            return dict(line.split("=", 1) for line in systemd.recv(4096).decode().splitlines())

        server = make_server(to_files("a"), wrapper=["env", f"NOTIFY_SOCKET=@{name}"]).start()
        assert hear()["READY"] == "1"
        for config, outcome in (to_files("b"), "reloaded"), ("", "reload failed"):
            try_reload(server, config)
            reloading, ready = hear(), hear()
            assert reloading["RELOADING"] == "1" and int(reloading["MONOTONIC_USEC"]) > 0
            assert ready["READY"] == "1" and ready["STATUS"].startswith(outcome)
        server.stop()
        assert hear()["STOPPING"] == "1"
