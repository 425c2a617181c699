"""TLS and allow_from."""

import signal
import socket
import ssl
import subprocess

import pytest

from harness.client import ALIVE, OK, Client
from harness.config_text import ALL_TO_FILES, buffer, network, route
from harness.numbered_load import numbered, send_all
from harness.ports import free_port
from harness.private_network import OUTER_IPV4, OUTER_IPV6
from harness.server import run_program
from harness.waiting import wait_until


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """A folder of NAME.pem and NAME.key. "ca" has signed "server" and "client"; "rogue-ca" has signed "rogue"."""
    folder = tmp_path_factory.mktemp("pki")

    def issue(name, signer=None, names="DNS:localhost"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if signer:
            command += f" -CA {signer}.pem -CAkey {signer}.key -addext subjectAltName={names}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    issue("ca")
    issue("rogue-ca")
    issue("server", "ca", "DNS:localhost,IP:127.0.0.1")
    issue("client", "ca")
    issue("rogue", "rogue-ca")
    subprocess.run(["openssl", "genrsa", "-out", folder / "rsa.key", "2048"], check=True, capture_output=True)
    return folder


def identity(pki, name):
    return {"tls_cert_file": pki / f"{name}.pem", "tls_key_file": pki / f"{name}.key"}


def tls_config(port, **keys):
    return "".join(f"{key}={value}\n" for key, value in {"tls_port": port, **keys}.items()) + ALL_TO_FILES


@pytest.fixture
def link(serve, pki):
    """Starts a central with a tls_port, and an edge that sends to it. Keys are in addition to a plain set-up."""

    def start(central_keys, edge_keys):
        port = free_port()
        central = serve(tls_config(port, **identity(pki, "server") | central_keys))
        store = network(port, **{"tls": "yes", "tls_ca_file": pki / "ca.pem"} | edge_keys)
        return serve(route("web", buffer({key: value for key, value in store.items() if value is not None}))), central

    return start


def test_the_tls_port_serves_beside_the_plain_port(serve, pki):
    server = serve(tls_config(port := free_port(), **identity(pki, "server")))
    with socket.create_connection(("127.0.0.1", port)):  # one that never shakes hands
        context = ssl.create_default_context(cafile=pki / "ca.pem")
        with Client.over(context.wrap_socket(Client(port).socket, server_hostname="localhost")) as client:
            assert client.log([("web", "secret")]) == OK
            assert client.status() == ALIVE
    assert server.send([("web", "plain")]) == OK
    with pytest.raises(ConnectionError), Client(port) as client:
        client.log([("web", "plain on the wrong port")])
    server.wait_for_log("TLS handshake failed")
    server.stop()
    assert server.lines("web") == [b"secret", b"plain"]


def test_the_tls_port_can_be_exposed_while_the_plain_port_is_not(serve, pki, private_network):
    config = tls_config(port := free_port(), tls_bind_address="0.0.0.0 ::", **identity(pki, "server"))
    server = serve(config, wrapper=private_network.wrapper)
    context = ssl.create_default_context(cafile=pki / "ca.pem")
    for host in (OUTER_IPV4, OUTER_IPV6):
        connection = private_network.client(host, port).socket
        with Client.over(context.wrap_socket(connection, server_hostname="localhost")) as client:
            assert client.log([("web", "secret")]) == OK
        with pytest.raises(ConnectionRefusedError):
            private_network.client(host, server.port)


ACCEPTED = {
    "by-address": lambda pki: ({}, {}),
    "by-name": lambda pki: ({}, {"remote_host": "localhost"}),
    "by-server-name": lambda pki: (identity(pki, "client"), {"tls_server_name": "localhost"}),
    "unverified": lambda pki: (identity(pki, "rogue"), {"tls_verify": "no"}),
    "client-certificate": lambda pki: ({"tls_client_ca_file": pki / "ca.pem"}, identity(pki, "client")),
}


@pytest.mark.parametrize("keys", ACCEPTED.values(), ids=ACCEPTED)
def test_a_network_store_sends_over_tls_through_a_restart(link, pki, keys):
    (edge, central), messages = link(*keys(pki)), numbered(0, 2000, 1000)
    send_all(edge, "web", messages[:1000])
    central.wait_for_lines("web", 1000)
    central.kill()
    central.start()
    send_all(edge, "web", messages[1000:])
    assert central.wait_for_lines("web", 2000) == messages


REFUSED = {
    "unknown-signer": lambda pki: (identity(pki, "rogue"), {"remote_host": "localhost"}, "certificate is refused"),
    "system-roots-by-default": lambda pki: ({}, {"tls_ca_file": None}, "certificate is refused"),
    "other-address": lambda pki: (identity(pki, "client"), {}, "IP address mismatch"),
    "other-name": lambda pki: ({}, {"tls_server_name": "other.test"}, "hostname mismatch"),
    "no-client-certificate": lambda pki: ({"tls_client_ca_file": pki / "ca.pem"}, {}, "certificate required"),
    "rogue-client": lambda pki: ({"tls_client_ca_file": pki / "ca.pem"}, identity(pki, "rogue"), "unknown ca"),
    "absent-file": lambda pki: ({}, {"tls_ca_file": pki / "absent.pem"}, "absent.pem: No such file"),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_a_refused_certificate_sends_nothing_and_the_status_says_why(link, pki, case):
    central_keys, edge_keys, cause = case(pki)
    edge, central = link(central_keys, edge_keys)
    assert edge.send([("web", "secret")]) == OK
    edge.wait_for_details(cause)
    wait_until(lambda: edge.counter("web:retries") >= 8)
    assert central.counters() == {} and cause in edge.details()


@pytest.mark.parametrize("arguments", [[], ["--check"]], ids=["start", "check"])
@pytest.mark.parametrize(
    "certificate, key", [("absent.pem", "server.key"), ("server.pem", "client.key"), ("server.pem", "rsa.key")]
)
def test_a_certificate_that_cannot_be_used_stops_the_start(make_server, pki, certificate, key, arguments):
    server = make_server(tls_config(free_port(), tls_cert_file=pki / certificate, tls_key_file=pki / key))
    result = run_program("scribed", *arguments, server.config)
    assert result.returncode == 1 and f"cannot load {pki}" in result.stderr.decode()


@pytest.mark.parametrize(
    "store", [network(1), {"type": "redis", "host": "127.0.0.1", "key": "logs"}], ids=["network", "redis"]
)
def test_check_loads_the_certificates_of_a_store(make_server, pki, store):
    server = make_server(route("web", store, tls="yes", tls_ca_file=pki / "ca.pem", **identity(pki, "client")))
    valid_config = server.config.read_text()
    assert run_program("scribed", "--check", server.config).returncode == 0
    for valid_name, invalid_name in [("client.key", "rsa.key"), ("ca.pem", "absent.pem")]:
        server.config.write_text(valid_config.replace(valid_name, invalid_name))
        result = run_program("scribed", "--check", server.config)
        assert result.returncode == 1 and f"cannot load {pki / invalid_name}" in result.stderr.decode()


def make_client_context(pki):
    context = ssl.create_default_context(cafile=pki / "ca.pem")
    context.load_cert_chain(pki / "client.pem", pki / "client.key")
    return context


def test_a_tls_1_2_session_is_resumed_until_its_ca_is_replaced(serve, pki):
    port = free_port()
    server = serve(tls_config(port, tls_client_ca_file=pki / "ca.pem", **identity(pki, "server")))
    context = make_client_context(pki)
    context.maximum_version = ssl.TLSVersion.TLSv1_2

    def log_over_tls(session):
        connection = context.wrap_socket(Client(port).socket, server_hostname="localhost", session=session)
        with Client.over(connection) as client:
            assert client.log([("web", "secret")]) == OK
            assert connection.session_reused == (session is not None)
            return connection.session

    session = log_over_tls(log_over_tls(None))
    server.configure(tls_config(port, tls_client_ca_file=pki / "rogue-ca.pem", **identity(pki, "server")))
    assert run_program("scribe_ctrl", "reload", server.port).returncode == 0
    with pytest.raises((ssl.SSLError, ConnectionError)):
        log_over_tls(session)


def test_client_certificates_confine_the_plain_port_to_loopback(serve_on_all_addresses, private_network, pki):
    port = free_port()
    server = serve_on_all_addresses(tls_config(port, tls_client_ca_file=pki / "ca.pem", **identity(pki, "server")))
    for outer, loopback in [(OUTER_IPV4, "127.0.0.1"), (OUTER_IPV6, "::1")]:
        with pytest.raises(ConnectionRefusedError):
            private_network.client(outer, server.port)
        with private_network.client(loopback, server.port) as client:
            assert client.log([("web", "plain")]) == OK
        connection = private_network.client(outer, port).socket
        with Client.over(make_client_context(pki).wrap_socket(connection, server_hostname="localhost")) as client:
            assert client.log([("web", "secret")]) == OK


def test_allow_from_opens_the_plain_port_until_a_reload_removes_it(serve_on_all_addresses, private_network, pki):
    keys = {"tls_client_ca_file": pki / "ca.pem", **identity(pki, "server")}
    server = serve_on_all_addresses(tls_config(free_port(), allow_from=OUTER_IPV4, **keys))
    with private_network.client(OUTER_IPV4, server.port) as client:
        assert client.log([("web", "plain")]) == OK
    server.config.write_text(server.config.read_text().replace(f"allow_from={OUTER_IPV4}\n", ""))
    server.process.send_signal(signal.SIGHUP)
    server.wait_for_log("reloaded")
    with private_network.client(OUTER_IPV4, server.port) as client:
        assert client.is_closed()


@pytest.mark.parametrize(
    "ranges, allowed",
    [
        ("127.0.0.1", {"127.0.0.1"}),
        ("127.0.0.0/8, ::1", {"127.0.0.1", "127.0.0.2", "::1"}),
        ("192.0.2.0/31 2001:db8::/32", {OUTER_IPV4, OUTER_IPV6}),
        ("192.0.2.2/31 127.0.0.3/31", {"127.0.0.2"}),
        ("0.0.0.0/0", {"127.0.0.1", "127.0.0.2", OUTER_IPV4}),
    ],
)
def test_allow_from_admits_only_its_ranges(serve_on_all_addresses, private_network, ranges, allowed):
    server = serve_on_all_addresses(f"allow_from={ranges}\n{ALL_TO_FILES}")
    for host in ("127.0.0.1", "127.0.0.2", "::1", OUTER_IPV4, OUTER_IPV6):
        with private_network.client(host, server.port) as client:
            assert client.log([("web", host)]) == OK if host in allowed else client.is_closed()
    server.stop()
    assert set(server.output("web").decode().split()) == allowed
    assert server.log().count("allow_from does not list it") == 5 - len(allowed)


def test_allow_from_guards_the_tls_port_too(serve, pki):
    server = serve(tls_config(port := free_port(), allow_from="127.0.0.2", **identity(pki, "server")))
    with Client(port) as client:
        assert client.is_closed()
    server.wait_for_log("allow_from does not list it")
