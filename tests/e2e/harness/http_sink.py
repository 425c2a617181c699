"""An HTTP server that records requests and answers as a test tells it to."""

import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.ports import free_port
from harness.server import run_program


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    arrival_time: float
    status: int = 0


def create_certificate(path):
    """Writes a self-signed certificate for 127.0.0.1 and its key to one PEM file."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    arguments = ["subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
    subprocess.run([*command.split(), *arguments], check=True, capture_output=True)
    return path


def read_dead_letters(server):
    return run_program("scribe_ctrl", "spool", server.state / str(server.port) / "set_aside").stdout.splitlines()


class HttpSink(ThreadingHTTPServer):
    """`respond` maps a Request to (status, body) or (status, body, headers). Status 0 closes the connection."""

    request_queue_size = 128

    def __init__(self, certificate=None, requires_client_certificate=False):
        super().__init__(("127.0.0.1", free_port()), SinkHandler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.respond = lambda _: (200, b"")
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if requires_client_certificate:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A killed client resets its connections."""

    def get_accepted_requests(self):
        return [request for request in list(self.requests) if request.status // 100 == 2]


class SinkHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self):
        length = int(self.headers["Content-Length"])
        request = Request(self.command, self.path, self.headers, self.rfile.read(length), time.monotonic())
        if len(request.body) < length:
            self.close_connection = True
            return
        request.status, body, *extra = self.server.respond(request)
        self.server.requests.append(request)
        if request.status == 0:
            self.close_connection = True
            return
        self.send_response(request.status)
        for name, value in {"Content-Length": len(body), **(extra[0] if extra else {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = handle_request  # noqa: N815

    def log_message(self, *_):
        pass
