"""The syntax of scribe.conf, and what --check says about it."""

import socket

import pytest

from harness.client import OK
from harness.config_text import ALL_TO_FILES, block, buckets, buffer, files, multi, network, route, spool
from harness.server import ROOT, run_program

NULL = {"type": "null"}


@pytest.fixture
def check(tmp_path):
    """Returns the exit code of --check and the lines that it prints about a config."""

    def run(config):
        (tmp_path / "my.conf").write_bytes(config if isinstance(config, bytes) else config.encode())
        result = run_program("scribed", "--check", "my.conf", cwd=tmp_path)
        assert (result.stdout == b"my.conf: OK\n") == (result.returncode == 0)
        return result.returncode, result.stderr.decode().splitlines()

    return run


CLEAN = (
    "<store>\ncategory=web\ntype=file\nfile_path={out}\nmax_size=1000\nadd_newlines=1\ncreate_symlink=no\n</store>\n"
)

SPELLINGS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blanks": lambda text: text.replace("=", " \t= ").replace("\n", "  \n\n\t"),
    "comments": lambda text: "# a=b <store>\n" + text.replace("\n", " # why=<not>\n").replace("=1000 #", "=1000#"),
    "case": lambda text: text.replace("store>", "Store>").replace("type=file", "TYPE=File").replace("=no", "=No"),
    "units": lambda text: text.replace("=1000\n", "=1 kB\nmax_write_interval=500ms\n"),
    "hex": lambda text: text.replace("=1000\n", "=0x3e8\n"),
    "leading-zero": lambda text: text.replace("=1000\n", "=01000\n"),
    "words": lambda text: text.replace("newlines=1", "newlines=yes").replace("=no", "=off"),
    "last-key-wins": lambda text: text.replace("max_size", "max_size=5\nmax_size"),
    "unclosed": lambda text: text.replace("\n</store>\n", ""),
    "mismatched": lambda text: text.replace("</store>", "</primary>"),
    "any-block-name": lambda text: text.replace("store>", "weblogs>"),
    "unknown-key": lambda text: text.replace("max_size", "colour=blue\nmax_size"),
    "inherited": lambda text: "file::max_size=1000\n" + text.replace("max_size=1000\n", ""),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_config_works_however_it_is_typed(make_server, respell):
    server = make_server(CLEAN)
    server.config.write_bytes(respell(server.config.read_text()).encode())
    assert server.start().send([("web", "x" * 599)] * 3) == OK
    server.stop()
    assert {path.name: path.stat().st_size for path in server.out.glob("[!.]*")} == {
        "web_00000": 1200,
        "web_00001": 600,
    }


def test_a_key_is_inherited_from_the_nearest_block(serve):
    inner = multi(files("c"), files("d", **{"file::base_filename": "own"}), **{"file::base_filename": "inner"})
    tree = multi(files("a"), files("b", base_filename="plain", **{"file::base_filename": "own"}), inner)
    server = serve("file::base_filename=top\nfile::category=ads\nfile::type=null\n" + route("web", tree))
    assert server.send([("web", "hello")]) == OK
    server.stop()
    written = {str(path.relative_to(server.out)) for path in server.out.glob("*/*_00000")}
    assert written == {"a/top_00000", "b/plain_00000", "c/inner_00000", "d/own_00000"}


def web(store, **keys):
    return route("web", store, **keys)


def ads(store):
    return block("ads", {"category": "ads", **store})


BUCKET = {"type": "bucket", "bucket_type": "key_hash"}

# The config, how the line starts that is blamed, and what the message holds.
ERRORS = {
    "no-store": ("port=1463\n", "port", "no <store>"),
    "no-category": ("<store>\ntype=null\n</store>\n", "<store>", "category"),
    "no-type": (web({}), "<store>", "type"),
    "unknown-type": (web({"type": "fille"}), "type", "did you mean 'file'"),
    "misspelt-primary-type": (web(buffer({"type": "netwrok"})), "type=netwrok", "did you mean 'network'"),
    "misspelt-secondary-type": (web(buffer(NULL, {"type": "flie"})), "type=flie", "did you mean 'file'"),
    "port": ("port=70000\n" + web(NULL), "port", "1 to 65535"),
    "size": (web(files(max_size="10 apples")), "max_size", "not a size"),
    "negative-size": ("max_queue_size=-1\n" + web(NULL), "max_queue_size", "not a size"),
    "empty-value": (web(files(max_size="")), "max_size", "not a size"),
    "time": ("check_interval=soon\n" + web(NULL), "check_interval", "not a time"),
    "flag": (web(NULL, must_succeed="maybe"), "must_succeed", "yes or no"),
    "choice": (web(buckets(NULL, NULL, bucket_type="keyhash")), "bucket_type", "did you mean 'key_hash'"),
    "period": (web(files(rotate_period="dayly")), "rotate_period", "did you mean 'daily'"),
    "delimiter": (web(buckets(NULL, NULL, delimiter=",")), "delimiter", "such as 44"),
    "broken-tag": ("<store\ncategory=web\ntype=null\n</store>\n", "<store", "'>'"),
    "no-num-buckets": (web({**BUCKET, "bucket_subdir": "b", "bucket": files()}), "<store>", "num_buckets"),
    "missing-bucket": (web({**BUCKET, "num_buckets": 2, "bucket0": NULL, "bucket2": NULL}), "<store>", "<bucket1>"),
    "extra-bucket": (web(buckets(NULL, NULL, NULL, num_buckets=1)), "<bucket2>", "beyond num_buckets"),
    "gap-in-multi": (web({"type": "multi", "store0": NULL, "store2": NULL}), "<store2>", "no <store1>"),
    "empty-multi": (web({"type": "multi"}), "<store>", "<store0>"),
    "no-model": (web({"type": "category"}), "<store>", "<model>"),
    "no-primary": (web({"type": "buffer", "secondary": spool()}), "<store>", "<primary>"),
    "unreplayable-secondary": (web(buffer(NULL, network(1))), "<secondary>", "replay_buffer=no"),
    "no-address": (web({"type": "network"}), "<store>", "remote_host"),
    "service-list": (web({"type": "network", "service_list": "a:1 b:x"}), "service_list", "'b:x'"),
    "smc-service": (web({"type": "network", "smc_service": "x"}), "smc_service", "outside Facebook"),
    "updater-service": (web(network(1, bucket_updater_service="x")), "bucket_updater_service", "outside Facebook"),
    "tls-key-without-tls": (web(network(1, tls_ca_file="ca.pem")), "tls_ca_file", "tls=yes"),
    "tls-port-without-certificate": ("tls_port=1464\n" + web(NULL), "tls_port", "tls_cert_file"),
    "allow-from": ("allow_from=10.0.0.0/33\n" + web(NULL), "allow_from", "10.0.0.0/33"),
    "same-file": (web(files()) + ads(files(base_filename="web")), "<ads>", "both write"),
    "same-file-in-a-multi": (web(multi(files(), files("."))), "<store1>", "both write"),
    "spool-over-primary": (web(buffer(files(), files())), "<secondary>", "both write"),
    "model-meets-named": (ALL_TO_FILES + ads(files("web", base_filename="web")), "<ads>", "both write"),
}

WARNINGS = {
    "unknown-key": (web(files(lzo_compression=5)), "lzo_compression", "is ignored"),
    "unknown-global": ("zk_server=a:2181\n" + web(NULL), "zk_server", "is ignored"),
    "unknown-inherited": ("file::lzo_compression=5\n" + web(NULL), "file::", "is ignored"),
    "stray-line": ("port 1463\n" + web(NULL), "port", "ignored"),
    "unclosed": ("<store>\ncategory=web\ntype=null\n", "<store>", "never closed"),
    "retry-range": (web(buffer(NULL, retry_interval=5, retry_interval_range=9)), "retry_interval_range", "cut"),
    "delimiter-0": (web(buckets(NULL, NULL, delimiter=0)), "delimiter", "58"),
    "delimiter-256": (web(buckets(NULL, NULL, delimiter=256)), "delimiter", "58"),
    "must-succeed": (web(NULL, must_succeed="false"), "must_succeed", "Scribe"),
    "threads": ("new_thread_per_category=false\n" + web(NULL), "new_thread", "Scribe"),
    "longest-prefix": (route("a*", NULL) + "<ab>\ncategory=ab*\ntype=null\n</ab>\n", "<ab>", "Scribe sent them to a*"),
    "forgotten-in-copies": (route("default", buckets(NULL, NULL, remove_key="yes")), "remove_key", "Scribe forgot"),
}


def place_of(config, start):
    return f"my.conf:{next(n for n, line in enumerate(config.splitlines(), 1) if line.startswith(start))}"


@pytest.mark.parametrize("config, start, words", ERRORS.values(), ids=ERRORS)
def test_an_error_names_its_line(check, config, start, words):
    code, [line] = check(config)
    assert code == 1 and line.startswith(f"{place_of(config, start)}: error: ") and words in line


@pytest.mark.parametrize("config, start, words", WARNINGS.values(), ids=WARNINGS)
def test_a_warning_names_its_line(check, config, start, words):
    code, [line] = check(config)
    assert code == 0 and line.startswith(f"{place_of(config, start)}: warning: ") and words in line


def test_every_problem_is_reported_in_one_run(check):
    code, lines = check("max_conn=x\n" + web(files(max_size="x", colour="blue")) + route("ads", {"type": "x"}))
    assert code == 1 and [line.split(":")[1] for line in lines] == ["1", "7", "8", "12"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named_as_the_cause(check, encoding):
    code, [line] = check(CLEAN.encode(encoding))
    assert code == 1 and "UTF-16" in line


@pytest.mark.parametrize("name, cause", [("absent.conf", "No such file"), (".", "Is a directory")])
def test_a_config_that_cannot_be_read_is_named(tmp_path, name, cause):
    result = run_program("scribed", "--check", name, cwd=tmp_path)
    assert (
        result.returncode == 1
        and result.stderr.decode().startswith(f"{name}: error")
        and cause in result.stderr.decode()
    )


def test_check_opens_no_port_file_or_connection(check, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        settings = f"port={port}\nbind_address=127.0.0.2\nstate_dir=state\n"
        assert check(settings + web(multi(files(), buffer(network(port))))) == (0, [])
        taken.setblocking(False)
        with pytest.raises(BlockingIOError):
            taken.accept()
    assert [path.name for path in tmp_path.iterdir()] == ["my.conf"]


@pytest.mark.parametrize("name", ["scribe.conf", "edge.conf", "relay.conf", "central.conf"])
def test_the_shipped_configs_are_clean(check, name):
    assert check((ROOT / "conf" / name).read_text()) == (0, [])
