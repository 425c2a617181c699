"""A small HDFS in memory, written from Hadoop's WebHDFS specification: name nodes, a data node, and faults."""

import itertools
import json
import posixpath
import ssl
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.ports import free_port

PREFIX = "/webhdfs/v1"
OPERATIONS = {
    "GET": {"OPEN", "GETFILESTATUS", "LISTSTATUS", "GETDELEGATIONTOKEN"},
    "PUT": {"CREATE", "MKDIRS", "RENAME", "SETTIMES"},
    "POST": {"APPEND"},
    "DELETE": {"DELETE"},
}
ON_DATA_NODE = {"OPEN", "CREATE", "APPEND"}


class RemoteException(Exception):
    def __init__(self, status, name, message):
        self.status, self.fields = status, {"exception": name, "javaClassName": name, "message": message}


class Hangup(Exception):
    """Ends the connection without a reply."""


def now():
    return int(time.time() * 1000)


@dataclass
class Inode:
    id: int
    owner: str
    data: bytes | None = None  # None for a folder
    modified: int = field(default_factory=now)
    unclosed: bytes | None = None  # of a writer that holds the lease; the length does not show it

    def status(self, suffix):
        kind, permission = ("DIRECTORY", "755") if self.data is None else ("FILE", "644")
        return {
            "accessTime": 0, "blockSize": 134217728, "fileId": self.id, "group": "supergroup",
            "length": len(self.data or b""), "modificationTime": self.modified, "owner": self.owner,
            "pathSuffix": suffix, "permission": permission, "replication": 1, "type": kind,
        }  # fmt: skip


class Cluster:
    """`faults` says what becomes of the next appends that have data: see append()."""

    def __init__(self, certificate=None):
        self.certificate = certificate
        self.lock = threading.Lock()
        self.ids = itertools.count(16385)
        self.inodes = {"/": Inode(next(self.ids), "hdfs")}
        self.faults, self.appends, self.refusals = deque(), [], Counter()
        self.cookies = Counter()  # requests, by the cookie that they brought
        self.queries = []  # of the requests to name nodes
        self.standby_error = "StandbyException", "Operation category is not supported in state standby"
        self.leases_have_expired = False  # then an append recovers the lease
        self.name_nodes = [Node(self), Node(self)]
        self.active, self.data_node = self.name_nodes[0], Node(self)

    def close(self):
        for node in {*self.name_nodes, self.data_node}:
            node.close()

    def find(self, path):
        if path not in self.inodes:
            raise RemoteException(404, "FileNotFoundException", f"File does not exist: {path}")
        return self.inodes[path]

    def below(self, path):
        return [other for other in sorted(self.inodes) if other.startswith(path.rstrip("/") + "/") and other != "/"]

    # The operations. Each returns a JSON object, or bytes.

    def getfilestatus(self, path, query, body):
        return {"FileStatus": self.find(path).status("")}

    def liststatus(self, path, query, body):
        if self.find(path).data is not None:
            return {"FileStatuses": {"FileStatus": [self.inodes[path].status("")]}}
        children = [child for child in self.below(path) if posixpath.dirname(child) == path]
        return {"FileStatuses": {"FileStatus": [self.inodes[c].status(posixpath.basename(c)) for c in children]}}

    def getdelegationtoken(self, path, query, body):
        return {"Token": {"urlString": f"token{next(self.ids)}"}}

    def open(self, path, query, body):
        rest = self.find(path).data[int(query.get("offset", 0)) :]
        return rest[: int(query.get("length", len(rest)))]

    def mkdirs(self, path, query, body):
        if path not in self.inodes:
            self.mkdirs(posixpath.dirname(path), query, body)
            self.inodes[path] = Inode(next(self.ids), query.get("user.name", "dr.who"))
        if self.inodes[path].data is not None:
            raise RemoteException(403, "FileAlreadyExistsException", f"Path is not a directory: {path}")
        return {"boolean": True}

    def create(self, path, query, body):
        if path in self.inodes and query.get("overwrite") != "true":
            raise RemoteException(403, "FileAlreadyExistsException", f"{path} already exists")
        self.mkdirs(posixpath.dirname(path), query, body)
        self.inodes[path] = Inode(next(self.ids), query.get("user.name", "dr.who"), body)
        return b""

    def append(self, path, query, body):
        inode = self.find(path)
        if inode.unclosed is not None and self.leases_have_expired:
            inode.data, inode.unclosed = inode.data + inode.unclosed, None
        if inode.unclosed is not None:
            message = f"Failed to APPEND_FILE {path} for DFSClient_{next(self.ids)}: the file lease is owned"
            raise RemoteException(403, "AlreadyBeingCreatedException", message)
        fault = self.faults.popleft() if body and self.faults else None
        if fault == "quota":
            raise RemoteException(403, "DSQuotaExceededException", "The DiskSpace quota is exceeded\n\tat org.apache")
        part = body[: len(body) // 2 + 1] if fault in ("half written", "lease held", "false success") else body
        if fault == "lease held":
            inode.unclosed = part
        elif fault != "nothing written":
            inode.data, inode.modified = inode.data + part, now()
            self.appends += [len(part)] if part else []
        if fault and fault != "false success":  # "reply lost" has no other effect
            raise Hangup
        return b""

    def rename(self, path, query, body):
        target = query["destination"]
        if path not in self.inodes or target in self.inodes or posixpath.dirname(target) not in self.inodes:
            return {"boolean": False}
        for old in [path, *self.below(path)]:
            self.inodes[target + old[len(path) :]] = self.inodes.pop(old)
        return {"boolean": True}

    def settimes(self, path, query, body):
        self.find(path).modified = int(query["modificationtime"])
        return b""

    def delete(self, path, query, body):
        if self.below(path) and query.get("recursive") != "true":
            raise RemoteException(403, "PathIsNotEmptyDirectoryException", f"{path} is non empty")
        return {"boolean": any([self.inodes.pop(old, None) for old in [path, *self.below(path)]])}


class Node(ThreadingHTTPServer):
    """While `is_down`, it hangs up on every request."""

    request_queue_size = 128

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", free_port()), Handler)
        self.cluster, self.port, self.is_down = cluster, self.server_address[1], False
        self.url = f"{'https' if cluster.certificate else 'http'}://127.0.0.1:{self.port}"
        if cluster.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(cluster.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        cluster = self.server.cluster
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        try:
            with cluster.lock:
                reply = self.answer(cluster, body)
        except RemoteException as error:
            cluster.refusals[error.fields["exception"]] += 1
            reply = error.status, {"RemoteException": error.fields}
        except Hangup:
            reply = None
        if reply is None or len(body) < length:
            self.close_connection = True
        else:
            self.reply(*reply)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def answer(self, cluster, body):
        if self.server.is_down:
            raise Hangup
        cluster.cookies[self.headers["Cookie"]] += 1
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        operation, path = query.get("op", "").upper(), unquote(url.path.removeprefix(PREFIX)).rstrip("/") or "/"
        if not url.path.startswith(PREFIX + "/") or operation not in OPERATIONS[self.command]:
            raise RemoteException(400, "IllegalArgumentException", 'Invalid value for webhdfs parameter "op"')
        if ":" in path or "//" in path or "\ufffd" in path or {".", "..", ".snapshot"} & set(path.split("/")):
            raise RemoteException(400, "InvalidPathException", f"Invalid path name {path}")
        if "namenoderpcaddress" not in query:
            cluster.queries.append(query)
            if self.server is not cluster.active:
                raise RemoteException(403, *cluster.standby_error)
            if body:
                raise RemoteException(400, "IllegalArgumentException", "the first step carries no data")
            if operation in ON_DATA_NODE:
                if operation != "CREATE":
                    cluster.find(path)
                return 307, b"", f"{cluster.data_node.url}{self.path}&namenoderpcaddress=cluster:8020"
        return 201 if operation == "CREATE" else 200, getattr(cluster, operation.lower())(path, query, body)

    def reply(self, status, content, location=None):
        is_json = isinstance(content, dict)
        content = json.dumps(content).encode() if is_json else content
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "application/octet-stream")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Set-Cookie", "hadoop.auth=token; Path=/; HttpOnly")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
