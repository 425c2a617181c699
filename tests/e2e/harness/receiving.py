"""A server with one input, whose messages are stored as JSON lines so that tests can see their metadata."""

import http.client
import json
import os
import socket
import subprocess
from pathlib import Path

from harness.config_text import block, files, route
from harness.ports import free_port
from harness.server import ROOT

JSON_STORE = route("default", {"type": "file", "file_path": "{out}", "format": "json"})
SENDER_SCRIPTS = Path(__file__).parents[1] / "senders"
SENDER_PACKAGES = ROOT / ".cache/senders"


def start_input(serve, input_type, global_keys="", listen="{port}", store=JSON_STORE, **keys):
    """Returns the server and the port that `{port}` in `listen` stands for."""
    port = free_port()
    input_block = block("input", {"type": input_type, "listen": listen.replace("{port}", str(port)), **keys})
    return serve(f"host_name=local\n{global_keys}\n{input_block}{store}"), port


def wait_for_records(server, category, count):
    return [json.loads(line) for line in server.wait_for_lines(category, count)]


def wait_for_messages(server, category, count):
    return [record["message"] for record in wait_for_records(server, category, count)]


def send_bytes(port, data):
    """Sends `data`, ends the stream, and returns all that the server replies."""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def post(port, path, body, **headers):
    """Returns the response and its body. An underscore in a header's name stands for a hyphen."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("POST", path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response, response.read()
    finally:
        connection.close()


def run_sender(script_name, *arguments):
    """Runs a script of tests/e2e/senders with the packages that scripts/install-test-senders has installed."""
    interpreter = SENDER_PACKAGES / "venv/bin/python" if script_name.endswith(".py") else "node"
    environment = {**os.environ, "NODE_PATH": str(SENDER_PACKAGES / "node_modules"), "NO_PROXY": "127.0.0.1"}
    command = [interpreter, SENDER_SCRIPTS / script_name, *map(str, arguments)]
    subprocess.run(command, env=environment, check=True, timeout=120)


def create_certificate(directory):
    """Writes a self-signed certificate for 127.0.0.1, and returns the input's TLS keys."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    return {"tls_cert_file": directory / "cert.pem", "tls_key_file": directory / "key.pem"}


def make_blocked_store():
    """The store of category `blocked`, which fails while Server.block("blocked") is in effect."""
    return route("blocked*", files())
