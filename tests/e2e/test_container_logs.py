"""The cri and docker formats of the tail input."""

import json
import random

import pytest

from harness.config_text import block
from harness.receiving import JSON_STORE, wait_for_messages, wait_for_records
from harness.rotators import Docker, Kubelet

TIME = "2027-01-10T08:00:00.123456789Z"


def wrap_cri(stream, text, is_partial=False):
    return f"{TIME} {stream} {'P' if is_partial else 'F'} {text}"


def wrap_docker(stream, text, is_partial=False):
    return json.dumps({"log": text if is_partial else text + "\n", "stream": stream, "time": TIME})


def make_config(paths, **keys):
    return block("input", {"type": "tail", "paths": paths, "category": "web", **keys}) + JSON_STORE


@pytest.mark.parametrize("paths", ["pods/*/*/*.log", "containers/*.log"])
def test_kubelet_paths_give_attributes(serve, tmp_path, paths):
    log = tmp_path / "pods/shop_web-1_0f3a-77/app/0.log"
    link = tmp_path / f"containers/web-1_shop_app-{'a' * 64}.log"
    for path in [log, link]:
        path.parent.mkdir(parents=True)
    link.symlink_to(log)
    lines = [wrap_cri("stderr", "Trace", True), "broken", wrap_cri("stderr", "back"), wrap_cri("stderr", " at f()")]
    log.write_text("".join(f"{line}\n" for line in lines))
    keys = {"multiline_pattern": '"^ "', "multiline_timeout": "50ms"}
    server = serve(make_config(tmp_path / paths, format="cri", category="{attributes.namespace}", **keys))
    broken, record = wait_for_records(server, "shop", 2)
    assert (broken["message"], record["message"], record["time"]) == ("broken", "Traceback\n at f()", TIME)
    assert record["attributes"] == {"namespace": "shop", "pod": "web-1", "container": "app", "stream": "stderr"}
    assert server.counter("shop:received malformed") == 1


@pytest.mark.parametrize(
    ("log_format", "wrap", "rotator_type"), [("cri", wrap_cri, Kubelet), ("docker", wrap_docker, Docker)]
)
def test_messages_arrive_once_through_kills_and_rotation(serve, tmp_path, log_format, wrap, rotator_type):
    """Both streams have a partial line open at each kill and at each rotation."""
    generator = random.Random(18)
    rotator = rotator_type(tmp_path)
    server = serve(make_config(rotator.path, format=log_format))
    expected = []
    rotator.append_lines([wrap(stream, f"{stream} ", True) for stream in ["stdout", "stderr"]])
    for _ in range(8):
        lines = []
        for _ in range(500):
            stream = generator.choice(["stdout", "stderr"])
            lines += [wrap(stream, str(len(expected))), wrap(stream, f"{stream} ", True)]
            expected.append(f"{stream} {len(expected)}")
        rotator.append_lines(lines[:600])
        server.wait_for_lines("web", len(expected) - 499)
        is_rotated_while_down = generator.random() < 0.5
        if is_rotated_while_down:
            server.kill()
        rotator.rotate()
        rotator.append_lines(lines[600:])
        server.kill()
        server.start()
    server.wait_for_lines("web", len(expected))
    server.stop()
    assert wait_for_messages(server, "web", len(expected)) == expected
