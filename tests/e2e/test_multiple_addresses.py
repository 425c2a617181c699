"""Every client, against a host name whose first address accepts connections and never replies."""

import select
import socket
import subprocess
import threading

import pytest

from harness.client import OK
from harness.config_text import ALL_TO_FILES, files, network, route
from harness.ports import free_port
from harness.private_mount import with_mount
from harness.redis_proxy import Proxy, shut
from harness.redis_servers import one_redis, redis_input, redis_store, start_redis  # noqa: F401
from harness.server import BUILD
from harness.thrift_peers import BucketUpdater, PlainUpstream
from harness.waiting import wait_until
from harness.webhdfs import Cluster

HOST = "two-addresses.test"


class TwoAddresses(Proxy):
    """On `port`, 127.0.0.1 is unresponsive, and 127.0.0.2 forwards to the port given to forward_to()."""

    def __init__(self, directory):
        self.port, self.piece_size, self.trap = free_port(), 1 << 20, None
        hosts_file = directory / "hosts"
        hosts_file.write_text(f"127.0.0.1 {HOST}\n127.0.0.2 {HOST}\n")
        self.wrapper = with_mount("--bind", hosts_file, "/etc/hosts")
        self.unresponsive_listener = socket.create_server(("127.0.0.1", self.port))
        self.listener = socket.create_server(("127.0.0.2", self.port))

    def forward_to(self, port):
        self.redis_port = port
        threading.Thread(target=self.accept, daemon=True).start()
        return self.port


@pytest.fixture
def host(tmp_path):
    host = TwoAddresses(tmp_path)
    yield host
    with host.listener, host.unresponsive_listener:
        shut(host.listener)
        assert select.select([host.unresponsive_listener], [], [], 0)[0], "the first address was not tried"


def test_network_store(serve, host):
    with PlainUpstream() as upstream:
        store = network(host.forward_to(upstream.port), remote_host=HOST, timeout=500)
        server = serve(route("web", store), wrapper=host.wrapper)
        assert server.send([("web", "text")]) == OK
        assert wait_until(upstream.messages) == [b"text"]


def test_bucket_updater(serve, host):
    with PlainUpstream() as upstream, BucketUpdater({1: upstream.port}) as updater:
        store = {"type": "network", "dynamic_config_type": "thrift_bucket", "bucket_id": 1, "timeout": 500}
        store |= {"bucket_updater_host": HOST, "bucket_updater_port": host.forward_to(updater.port)}
        server = serve(route("web", store), wrapper=host.wrapper)
        assert server.send([("web", "text")]) == OK
        assert wait_until(upstream.messages) == [b"text"]


def test_redis_store_and_input(serve, host, redis):
    keys = {"host": HOST, "timeout": "500ms"}
    port = host.forward_to(redis.port)
    writer = serve(redis_store(port, **keys), wrapper=host.wrapper)
    reader = serve(ALL_TO_FILES + redis_input(port, **keys), wrapper=host.wrapper)
    assert writer.send([("logs", "text")]) == OK
    assert reader.wait_for_lines("logs", 1) == [b"text"]


def test_an_address_that_stops_replying_is_left(serve, host, redis):
    port = host.forward_to(redis.port)
    server = serve(redis_store(port, host=HOST, timeout="500ms"), wrapper=host.wrapper)
    assert server.send([("logs", "text")]) == OK
    with host.unresponsive_listener.accept()[0] as connection:
        connection.sendall(b"+PONG\r\n")  # passes the probe
        assert redis.wait_for_items("logs", 1) == [b"text"]


def test_hdfs(serve, host):
    cluster = Cluster()
    try:
        keys = {"webhdfs_port": host.forward_to(cluster.active.port), "webhdfs_timeout": 1}
        server = serve(
            route("web", files(fs_type="hdfs", file_path=f"hdfs://{HOST}/logs", **keys)), wrapper=host.wrapper
        )
        assert server.send([("web", "text")]) == OK
        wait_until(lambda: any(inode.data == b"text\n" for inode in list(cluster.inodes.values())), "the line in HDFS")
    finally:
        cluster.close()


def test_scribe_cat_and_scribe_ctrl(serve, host):
    server = serve(ALL_TO_FILES)
    address = f"{HOST}:{host.forward_to(server.port)}"
    cat_command = [*host.wrapper, BUILD / "bin/scribe_cat", "-h", address, "web"]
    with subprocess.Popen(
        [*host.wrapper, BUILD / "bin/scribe_ctrl", "-h", address, "name"], stdout=subprocess.PIPE
    ) as ctrl:
        subprocess.run(cat_command, input=b"text", check=True, timeout=30)
        assert ctrl.communicate(timeout=30)[0] == b"Scribe\n"
    server.stop()
    assert server.lines("web") == [b"text"]
