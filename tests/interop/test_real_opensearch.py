"""type=elasticsearch against OpenSearch, read back through its search API."""

import json

import pytest
import requests
from service import SOURCES, Service, kill_under_load, make_java_command

from harness.client import ALIVE, OK
from harness.config_text import buffer, route
from harness.http_sink import read_dead_letters
from harness.numbered_load import NumberedLoad, number_of, numbered, send_all
from harness.ports import free_port
from harness.waiting import wait_until


class OpenSearch(Service):
    def __init__(self, directory):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.session = requests.Session()
        self.session.trust_env = False
        settings = {
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": free_port(),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "http.max_content_length": "1mb",
        }
        (directory / "config").mkdir()
        (directory / "config/opensearch.yml").write_text(json.dumps(settings))
        command = make_java_command("opensearch", directory, SOURCES / "opensearch/OpenSearchNode.java", directory)
        super().__init__(command, directory / "log", lambda: self.call("GET", "_cluster/health")["status"] != "red")

    def call(self, method, path, body=None):
        response = self.session.request(method, f"{self.url}/{path}", json=body, timeout=60)
        response.raise_for_status()
        return response.json()

    def make_store(self, index):
        return {"type": "elasticsearch", "url": self.url, "index": index}

    def read_documents(self, index):
        self.call("POST", f"{index}/_refresh")
        page, hits = self.call("POST", f"{index}/_search?scroll=1m", {"size": 10_000, "sort": ["_doc"]}), []
        while page["hits"]["hits"]:
            hits += page["hits"]["hits"]
            page = self.call("POST", "_search/scroll", {"scroll": "1m", "scroll_id": page["_scroll_id"]})
        return [{"index": hit["_index"], **hit["_source"]} for hit in hits]

    def read_messages(self, index):
        return sorted((document["message"].encode() for document in self.read_documents(index)), key=number_of)


@pytest.fixture(scope="module")
def opensearch(tmp_path_factory):
    with OpenSearch(tmp_path_factory.mktemp("opensearch")) as service:
        yield service


def wait_until_sent(server, count):
    wait_until(lambda: server.counter("scribe_overall:sent") >= count, f"{count} messages to be sent", 60)


def test_any_category_makes_a_legal_index_name(serve, opensearch):
    server = serve(route("default", opensearch.make_store("{category}-names")))
    expected = {"Web": "web-names", 'a "b"/*,#:': "a__b______-names", ".tasks": "x.tasks-names"}
    assert server.send([(category, "text") for category in expected]) == OK
    wait_until_sent(server, len(expected))
    assert {document["category"]: document["index"] for document in opensearch.read_documents("*-names")} == expected


def test_a_data_stream_takes_the_documents_although_requests_are_too_large(serve, opensearch):
    opensearch.call("PUT", "_index_template/stream", {"index_patterns": ["stream"], "data_stream": {}})
    server = serve(route("web", opensearch.make_store("stream")))
    messages = numbered(0, 2000, 1000)
    send_all(server, "web", messages, batch=2000)
    wait_until_sent(server, len(messages))
    assert opensearch.read_messages("stream") == messages


def test_only_a_document_that_violates_the_mapping_goes_to_the_dead_letter_queue(serve, opensearch):
    opensearch.call("PUT", "typed", {"mappings": {"properties": {"message": {"type": "long"}}}})
    opensearch.call("POST", "typed/_close")
    server = serve(route("web", opensearch.make_store("typed")))
    send_all(server, "web", [b"1", b"not a number", b"2"])
    server.wait_for_details("index_closed_exception")
    assert server.counter("web:set aside") == 0
    opensearch.call("POST", "typed/_open")
    wait_until_sent(server, 2)
    assert opensearch.read_messages("typed") == [b"1", b"2"]
    assert [line.endswith(b"not a number") for line in read_dead_letters(server)] == [True]


def test_kills_lose_and_repeat_nothing(serve, opensearch):
    server = serve(route("web", buffer(opensearch.make_store("kills"))))
    with NumberedLoad(server.port, batch=25, pause=0.03) as load:
        kill_under_load(server, load, opensearch)
    wait_until(lambda: server.status() == ALIVE and not list(server.folder.glob("spool/*")), "the replay", 120)
    server.stop()
    load.check(opensearch.read_messages("kills"))
