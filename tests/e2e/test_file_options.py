"""Mistakes in file_path and max_age."""

import pytest

from harness.config_text import buckets, buffer, files, multi, route
from harness.server import run_program

NO_PATH = {"type": "file"}


@pytest.fixture
def check_config(make_server):
    return lambda config: run_program("scribed", "--check", make_server(config).config)


@pytest.mark.parametrize(
    "store, expected_error",
    [
        *[({"type": name}, "needs file_path") for name in ("file", "thriftfile", "multifile", "thriftmultifile")],
        (buffer(files(), NO_PATH), "needs file_path"),
        (buckets(files(), NO_PATH), "needs file_path"),
        ({"type": "category", "model": NO_PATH}, "needs file_path"),
        (files(file_path="s3://key:secret@bucket/logs"), "unknown URL scheme 's3'"),
        (files(file_path="file:///var/log"), "unknown URL scheme 'file'"),
        (buffer(files(), files(file_path="gs://bucket")), "unknown URL scheme 'gs'"),
        (files(file_path="hdfs:/logs"), "needs fs_type=hdfs"),
        (files(max_age=30), "max_age=30 has no unit"),
        (files(max_age=0.5), "max_age=0.5 has no unit"),
        (files(max_age="old"), "max_age=old is not a time"),
    ],
)
def test_the_mistake_is_an_error(check_config, store, expected_error):
    result = check_config(route("web", store))
    assert result.returncode != 0
    assert expected_error in result.stderr.decode()
    assert b"secret" not in result.stderr


@pytest.mark.parametrize(
    "config",
    [
        "file::file_path={out}\n" + route("web", NO_PATH),
        route("web", multi(NO_PATH, **{"file::file_path": "{out}"})),
        route("web", files("a://b")),
        route("web", files(max_age=0)),
        route("web", files(max_age="30s")),
    ],
)
def test_valid_values_pass(check_config, config):
    result = check_config(config)
    assert (result.returncode, result.stderr) == (0, b"")
