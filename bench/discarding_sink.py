"""A loopback HTTP server that accepts every request, and only counts the messages in it."""

import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.sandbox import LOOPBACK


class DiscardingSink(ThreadingHTTPServer):
    """Serves while entered. `count_messages` gets each request body."""

    request_queue_size = 128

    def __init__(self, count_messages: Callable[[bytes], int], response_body: bytes) -> None:
        super().__init__((LOOPBACK, 0), _SinkHandler)
        self.port: int = self.server_address[1]
        self.response_body = response_body
        self.progress: list[tuple[float, int]] = [(0.0, 0)]
        """For each request, its Unix time and the number of messages so far."""
        self._count_messages = count_messages
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """The measured server is killed with its connections open."""

    def record_request(self, body: bytes) -> None:
        count = self._count_messages(body)
        with self._lock:
            self.progress.append((time.time(), self.progress[-1][1] + count))


class _SinkHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: DiscardingSink

    def do_POST(self) -> None:
        self.server.record_request(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.response_body)))
        self.end_headers()
        self.wfile.write(self.server.response_body)

    def do_PUT(self) -> None:
        self.do_POST()

    def log_message(self, *_: object) -> None:
        pass
