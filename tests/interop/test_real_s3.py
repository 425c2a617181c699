"""type=s3 against SeaweedFS, read back with boto3."""

import json
import subprocess
import uuid

import boto3
import botocore.config
import botocore.exceptions
import pytest
from service import CACHE, Service, kill_under_load

from harness.client import ALIVE, OK
from harness.config_text import buffer, route
from harness.numbered_load import NumberedLoad, number_of, send_all
from harness.ports import free_port
from harness.waiting import wait_until

ACCESS_KEY, SECRET_KEY = "scribed-test", "secret/with+signs:1"


class SeaweedFs(Service):
    def __init__(self, directory):
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]
        ports = {name: free_port() for name in names}
        self.url = f"http://127.0.0.1:{ports['s3.port']}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=botocore.config.Config(proxies={}, retries={"max_attempts": 0}, s3={"addressing_style": "path"}),
        )
        options = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=127.0.0.1 -s3.port.iceberg=0 -volume.max=200"
        options += " -master.telemetry=false -master.volumeSizeLimitMB=64"
        command = [CACHE / "seaweedfs/bin/weed", "server", f"-dir={directory}", f"-s3.config={directory}/s3.json"]
        command += [*options.split(), *(f"-{name}={port}" for name, port in ports.items())]
        super().__init__(command, directory / "log", self.accepts_objects)

    def accepts_objects(self):
        try:
            if not any(bucket["Name"] == "probe" for bucket in self.client.list_buckets()["Buckets"]):
                self.client.create_bucket(Bucket="probe")
            self.client.put_object(Bucket="probe", Key="probe", Body=bytes(10_000))
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False
        return True

    def create_store(self, **keys):
        """Returns the config of a store with a new bucket."""
        bucket = f"logs-{uuid.uuid4().hex[:8]}"
        self.client.create_bucket(Bucket=bucket)
        credentials = {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY}
        return {"type": "s3", "endpoint": self.url, "region": "us-east-1", "bucket": bucket, **credentials, **keys}

    def read_documents(self, bucket):
        """The JSON lines of all objects, in the order of their keys."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        keys = sorted(entry["Key"] for page in pages for entry in page.get("Contents", []))
        content = b"".join(self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys)
        text = content and subprocess.run(["zstd", "-d"], input=content, capture_output=True, check=True).stdout
        return [json.loads(line) for line in text.splitlines()]

    def read_messages(self, bucket):
        return [document["message"].encode() for document in self.read_documents(bucket)]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with SeaweedFs(tmp_path_factory.mktemp("seaweedfs")) as service:
        yield service


def test_signatures_are_valid_for_any_category(serve, s3):
    store = s3.create_store(rotate_period=1)
    categories = ["web", "a b+c=d&e?f#g", "größe", "../x", "100%", "a*b~c'(d)"]
    server = serve(route("default", store))
    assert server.send([(category, "text") for category in categories]) == OK
    wait_until(lambda: len(s3.read_documents(store["bucket"])) >= len(categories), "the uploads", 90)
    assert sorted(document["category"] for document in s3.read_documents(store["bucket"])) == sorted(categories)


def test_a_wrong_secret_keeps_the_messages(serve, s3):
    store = s3.create_store(rotate_period=1)
    server = serve(route("web", {**store, "secret_access_key": "wrong"}))
    messages = [b"%d:%s" % (number, uuid.uuid4().hex.encode()) for number in range(80_000)]  # over 1 MiB compressed
    send_all(server, "web", messages[:-1], batch=80_000)
    server.wait_for_details("403 SignatureDoesNotMatch")
    send_all(server, "web", messages[-1:])
    server.stop()
    server.configure(route("web", store))
    server.start()
    wait_until(lambda: len(s3.read_messages(store["bucket"])) >= len(messages), "the uploads", 90)
    server.stop()
    assert sorted(s3.read_messages(store["bucket"]), key=number_of) == messages


def test_kills_lose_and_repeat_nothing(serve, s3):
    store = s3.create_store(max_size=300_000, rotate_period=1, key_prefix="logs/")
    server = serve(route("web", buffer(store)))
    with NumberedLoad(server.port, pause=0.02) as load:
        kill_under_load(server, load, s3)
    wait_until(lambda: server.status() == ALIVE and not list(server.folder.glob("spool/*")), "the replay", 120)
    server.stop()
    load.check(sorted(s3.read_messages(store["bucket"]), key=number_of))
