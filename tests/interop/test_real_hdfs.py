"""fs_type=hdfs against Hadoop's name node and data node."""

import contextlib
import time
from xml.sax.saxutils import escape

import pytest
import requests
from service import Service, kill_under_load, make_java_command, run_command

from harness.numbered_load import NumberedLoad, numbered, send_all
from harness.ports import free_port
from harness.waiting import wait_until
from test_hdfs import (  # noqa: F401, tests that inject no fault, which run on the `any_folder` fixture below
    USER,
    Folder,
    test_any_category_makes_a_name_that_hdfs_takes,
    test_housekeeping,
    test_rotation_link_meta_and_restart,
)


class Hadoop:
    def __init__(self, directory):
        self.directory, self.http_port = directory, free_port()
        self.session = requests.Session()
        self.session.trust_env = False
        self.properties = {
            "fs.defaultFS": f"hdfs://127.0.0.1:{free_port()}",
            "hadoop.tmp.dir": directory,
            "ipc.client.connect.retry.interval": 200,
            "dfs.replication": 1,
            "dfs.heartbeat.interval": 1,
            "dfs.namenode.http-address": f"127.0.0.1:{self.http_port}",
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.lease-hard-limit-sec": 5,  # otherwise a dead writer's lease lasts a minute
            "dfs.namenode.resource.du.reserved": 0,
            "dfs.datanode.hostname": "127.0.0.1",
            **{f"dfs.datanode.{kind}address": f"127.0.0.1:{free_port()}" for kind in ("", "http.", "ipc.")},
        }
        self.write_config()
        for name in ("hdfs", "datanode", "static"):  # the Maven jars lack the web pages
            (directory / "webapps" / name).mkdir(parents=True)
        (directory / "log4j.properties").write_text(
            "log4j.rootLogger=WARN,console\nlog4j.appender.console=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.console.target=System.err\nlog4j.appender.console.layout=org.apache.log4j.SimpleLayout\n"
        )
        name_node = self.make_command("hdfs.server.namenode.NameNode")
        run_command([*name_node, "-format"])
        self.name_node = Service(name_node, directory / "namenode.log", lambda: self.get_state() is not None)
        data_node = self.make_command("hdfs.server.datanode.DataNode")
        self.data_node = Service(data_node, directory / "datanode.log", self.accepts_files)

    def write_config(self):
        entries = "".join(
            f"<property><name>{name}</name><value>{escape(str(value))}</value></property>"
            for name, value in self.properties.items()
        )
        (self.directory / "core-site.xml").write_text(f"<configuration>{entries}</configuration>")
        (self.directory / "hdfs-site.xml").write_text(f"<configuration>{entries}</configuration>")

    def make_command(self, class_name, *arguments):
        return make_java_command("hadoop", self.directory, f"org.apache.hadoop.{class_name}", *arguments)

    def get_state(self):
        url = f"http://127.0.0.1:{self.http_port}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
        return next(iter(self.session.get(url, timeout=30).json()["beans"]), None)

    def accepts_files(self):
        url = f"http://127.0.0.1:{self.http_port}/webhdfs/v1/probe?op=CREATE&overwrite=true&user.name={USER}"
        return self.session.put(url, data=b"probe", timeout=30).ok

    def read_lines(self, path):
        """Reads the numbered files of a directory with Hadoop's own client, over RPC."""
        return run_command(self.make_command("fs.FsShell", "-cat", f"{path}/web_0*")).splitlines()

    def restart_data_node(self, replication):
        self.data_node.kill()
        self.properties["dfs.replication"] = replication
        self.write_config()
        self.data_node.start()


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    cluster = Hadoop(tmp_path_factory.mktemp("hadoop"))
    with cluster.name_node, cluster.data_node:
        yield cluster


@pytest.fixture
def any_folder(hadoop):
    return Folder("127.0.0.1", hadoop.http_port)


def test_kills_lose_and_repeat_nothing(serve, hadoop, any_folder):
    server = serve(any_folder.store("max_size=1000000"))
    with NumberedLoad(server.port, batch=10, pause=0.03) as load:
        kill_under_load(server, load, hadoop.data_node, hadoop.name_node)
    accepted_size = len(load.accepted) * load.batch * (load.size + 1)
    wait_until(lambda: get_total_size(any_folder) >= accepted_size, "the backlog", 150)
    server.stop()
    load.check(hadoop.read_lines(any_folder.path))


def test_a_file_whose_block_is_missing_is_continued_in_a_new_file(serve, hadoop, any_folder):
    server = serve(any_folder.store())
    send_all(server, "web", [b"in the lost block"])
    server.stop()
    hadoop.data_node.kill()
    (block,) = (
        path for path in hadoop.directory.glob("dfs/data/**/blk_*") if path.read_bytes() == b"in the lost block\n"
    )
    for path in block.parent.glob(f"{block.name}*"):
        path.unlink()
    hadoop.data_node.start()
    send_all(server.start(), "web", [b"in the new file"])
    path = f"{any_folder.path}/web_00001"
    wait_until(lambda: any_folder.client.exists(path) and any_folder.client.size(path), "the new file", 150)
    assert any_folder.client.cat_file(path) == b"in the new file\n"


def test_writing_continues_with_fewer_data_nodes_than_replicas(serve, hadoop, any_folder):
    hadoop.restart_data_node(replication=3)
    server = serve(any_folder.store())
    for start in range(0, 300, 100):
        send_all(server, "web", numbered(start, start + 100))
        expected_size = len(b"\n".join(numbered(0, start + 100))) + 1
        wait_until(lambda size=expected_size: get_total_size(any_folder) >= size, "an append", 150)
    server.stop()
    assert hadoop.read_lines(any_folder.path) == numbered(0, 300)


def get_total_size(directory):
    time.sleep(0.2)  # polling must not occupy the name node
    with contextlib.suppress(FileNotFoundError):
        return sum(file["size"] for file in directory.client.ls(directory.path, detail=True) if "web_0" in file["name"])
    return 0
