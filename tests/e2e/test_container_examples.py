"""The config of the DaemonSet, run as a plain process."""

import textwrap

from harness.config_text import files, route
from harness.ports import free_port
from harness.server import ROOT


def test_the_daemonset_config_forwards_pod_logs(serve, tmp_path, monkeypatch):
    central = serve(route("kubernetes", files(format="template", template='"{host} {message}"')))
    for name, value in {"NODE_NAME": "node-1", "CENTRAL_HOST": "127.0.0.1", "CENTRAL_PORT": central.port}.items():
        monkeypatch.setenv(name, str(value))
    manifest = (ROOT / "examples/container/daemonset.yaml").read_text()
    config = textwrap.dedent(manifest.partition("scribe.conf: |\n")[2].partition("\n---")[0])
    log_file = tmp_path / "var/log/pods/default_shop_1/app/0.log"
    log_file.parent.mkdir(parents=True)
    log_file.write_text("2027-01-10T10:00:00.000000000Z stdout F hello\n")
    config = config.replace("=/var/", f"={tmp_path}/var/").replace("0.0.0.0", "127.0.0.1")
    node = serve(config.replace("http_port=1464", f"http_port={free_port()}"))
    assert central.wait_for_lines("", 1) == [b"node-1 hello"] and "scribe.conf:" not in node.log()
