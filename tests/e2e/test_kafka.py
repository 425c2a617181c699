import json
import os
import re
import shutil
import signal
import socket
import threading

import pytest

from harness import kafka as codes
from harness.client import ALIVE, OK, WARNING
from harness.kafka import Cluster, MockCluster
from harness.server import ROOT, run_program
from harness.waiting import wait_until

POSITION, CATEGORY = b"scribe-position", b"scribe-category"
# So that a call's messages make one record batch.
ONE_BATCH = "kafka.linger.ms=100"


@pytest.fixture
def mock():
    cluster = MockCluster()
    yield cluster
    cluster.close()


@pytest.fixture
def kafka(request):
    """For tests that inject no fault."""
    brokers = os.environ.get("SCRIBED_TEST_KAFKA")
    return Cluster(brokers) if brokers else request.getfixturevalue("mock")


def keys(cluster, *more, topic="{category}"):
    return "\n".join(["type=kafka", f"brokers={cluster.brokers}", f"topic={cluster.prefix}{topic}", *more])


def store(cluster, *more, **options):
    return f"<store>\ncategory=default\n{keys(cluster, *more, **options)}\n</store>\n"


def buffered(cluster, *more):
    retry = "adaptive_backoff=no\nretry_interval=200ms\nretry_interval_range=0"
    return f"<store>\ncategory=default\ntype=buffer\n{retry}\n<primary>\n{keys(cluster, *more)}\n</primary>\n</store>\n"


def texts(first, end):
    return [b"message %d" % number for number in range(first, end)]


def send(server, category, messages):
    wait_until(lambda: server.send([(category, text) for text in messages]) == OK, "the call to be taken")


def values(records):
    return [record.value for record in records]


def wait_for_trouble(server, text):
    wait_until(lambda: text in server.details(), f"the status to say '{text}'")
    assert server.status() == WARNING


def wait_until_sent(server, count):
    wait_until(lambda: server.counters().get("scribe_overall:sent", 0) >= count, f"{count} messages to be sent")


def kept_aside(server):
    return run_program("scribe_ctrl", "spool", server.state / str(server.port) / "set_aside").stdout.splitlines()


# What reaches Kafka.


def test_messages_arrive_unchanged_once_and_in_order_across_a_restart(serve, kafka):
    server = serve(store(kafka, "kafka.compression.type=zstd"))
    first = [b"", bytes(range(256)), b"two\nlines\n", *texts(0, 25_000)]
    send(server, "web", first)
    send(server, "ads", [b"other"])
    server.stop()
    send(server.start(), "web", [b"last"])
    server.stop()

    records = kafka.read("web")
    assert values(records) == [*first, b"last"]
    assert {(record.key, *record.headers) for record in records} == {(None, POSITION)}
    positions = [record.headers[POSITION] for record in records]
    assert len(set(positions)) == len(records)
    assert all(re.fullmatch(rb"[0-9a-f]{16}:\d+", position) for position in positions)
    assert values(kafka.read("ads")) == [b"other"]


@pytest.mark.parametrize("remove_key", [False, True])
def test_keys_choose_the_partition_that_a_java_producer_would(serve, kafka, remove_key):
    server = serve(store(kafka, "message_key=yes", "delimiter=124", f"remove_key={remove_key}"))
    keyed = [b"user%d|text|%d" % (number, number) for number in range(40)]
    send(server, "web", [*keyed, b"no key", b"|empty key"])
    kafka.kcat("-P", "-t", kafka.prefix + "reference", "-K|", "-X", "partitioner=murmur2", input=b"\n".join(keyed))

    records, reference = kafka.wait_for("web", 42), kafka.wait_for("reference", 40)
    expected = {(r.partition, r.key, r.value if remove_key else r.key + b"|" + r.value) for r in reference}
    assert {record[:3] for record in records if record.key} == expected
    assert values(r for r in records if r.key is None) == [b"no key", b"empty key" if remove_key else b"|empty key"]


def test_spread_uses_every_partition(serve, mock):
    mock.create("web", leaders=[1, 2, 3])
    send(serve(store(mock, "spread=yes")), "web", texts(0, 20_000))
    records = mock.wait_for("web", 20_000)
    assert sorted(values(records)) == sorted(texts(0, 20_000))
    assert {record.partition for record in records} == {0, 1, 2}


def test_any_category_gets_a_legal_topic_of_its_own(serve, kafka):
    server = serve("new_thread_per_category=no\n" + store(kafka))
    categories = [b"a_b", b"a/b", b"a b", "café".encode(), b"x" * 300, b"x" * 301]
    assert server.send([(category, category) for category in categories]) == OK
    wait_until_sent(server, len(categories))

    names = re.findall(f'topic "{kafka.prefix}(.*)" with', kafka.kcat("-L").decode())
    assert all(re.fullmatch(r"[\w.-]{1,249}", kafka.prefix + name, re.ASCII) for name in names)
    found = {name: record for name in names for record in kafka.read(name)}
    assert sorted(values(found.values())) == sorted(categories)
    assert CATEGORY not in found.pop("a_b").headers
    assert all(record.headers[CATEGORY] == record.value for record in found.values())


def test_categories_that_share_a_topic_are_named_in_a_header(serve, kafka):
    assert serve(store(kafka, topic="all")).send([("web", "1"), ("ads", "2")]) == OK
    assert {(r.headers[CATEGORY], r.value) for r in kafka.wait_for("all", 2)} == {(b"web", b"1"), (b"ads", b"2")}


def test_all_stores_of_a_cluster_share_one_producer(serve, kafka):
    reordered = store(kafka).replace(kafka.brokers, " ".join(reversed(kafka.brokers.split(","))))
    server = serve(store(kafka) + reordered.replace("default", "own"))
    assert server.send([(category, "text") for category in ["own", "a", "b", "c"]]) == OK
    wait_until_sent(server, 4)
    tasks = f"/proc/{server.process.pid}/task"
    names = []
    for task in os.listdir(tasks):
        try:
            with open(f"{tasks}/{task}/comm") as name:
                names.append(name.read())
        except (FileNotFoundError, ProcessLookupError):
            pass  # an idle worker has ended
    assert names.count("rdk:main\n") == 1


# Messages that Kafka can never take.


def test_a_message_that_is_too_large_is_set_aside_and_blocks_nothing(serve, kafka):
    server = serve("check_interval=1\n" + store(kafka))
    large = b"L" * 1_100_000
    send(server, "web", [b"before", large, b"after"])
    assert values(kafka.wait_for("web", 2)) == [b"before", b"after"]
    wait_for_trouble(server, "too large")
    assert server.counters()["web:set aside"] == 1

    server.stop()
    send(server.start(), "web", [b"later"])
    assert values(kafka.wait_for("web", 3)) == [b"before", b"after", b"later"]
    assert kept_aside(server) == [b"web\t" + large]
    wait_for_trouble(server, "set aside")
    shutil.rmtree(server.state / str(server.port) / "set_aside")
    wait_until(lambda: server.status() == ALIVE, "the warning to end")


@pytest.mark.parametrize("error", [codes.MESSAGE_TOO_LARGE, codes.INVALID_RECORD])
def test_a_batch_that_a_broker_refuses_is_halved_until_the_culprit_is_alone(serve, mock, error):
    mock.answer_produce_with(error, 0, error, error, 0)  # abcd, ab, cd, c, d
    server = serve(store(mock, ONE_BATCH, "message_key=yes", "timeout=20s"))
    send(server, "web", [b"a", b"b", b"c", b"d"])
    wait_until_sent(server, 3)
    assert values(mock.read("web")) == [b"a", b"b", b"d"]
    assert kept_aside(server) == [b"web\tc"]


# Outages.


@pytest.mark.parametrize("config", [store, buffered])
def test_an_outage_of_the_whole_cluster_loses_repeats_and_reorders_nothing(serve, mock, config):
    server = serve(config(mock, "timeout=600"))
    send(server, "web", texts(0, 100))
    wait_until_sent(server, 100)
    mock.set_down()
    send(server, "web", texts(100, 200))
    wait_for_trouble(server, "no broker answers")
    send(server, "web", texts(200, 300))
    mock.set_up()
    wait_until_sent(server, 300)
    wait_until(lambda: server.status() == ALIVE, "the warning to end")
    server.stop()
    assert values(mock.read("web")) == texts(0, 300)


@pytest.mark.parametrize("fault", ["refusing", "mute"])
def test_a_cluster_that_is_known_to_be_down_fails_every_queue_at_once(serve, mock, fault):
    server = serve(buffered(mock, "timeout=1500"))
    send(server, "first", [b"text"])
    wait_until_sent(server, 1)
    mock.set_down() if fault == "refusing" else mock.delay_replies(600_000)
    send(server, "first", [b"text"])
    wait_for_trouble(server, "no broker answers")

    # If each queue had to wait for its own timeout, these would outlast the wait below.
    categories = [f"c{number}" for number in range(1000)]
    assert server.send([(category, "text") for category in categories]) == OK
    retries = [f"{category}:retries" for category in categories]
    wait_until(lambda: all(map(server.counters().get, retries)), "every queue to turn to its spool")


def test_a_dead_leader_holds_up_no_other_topic_and_repeats_nothing_on_other_partitions(serve, mock):
    mock.create("split", leaders=[1, 2])
    mock.create("healthy", leaders=[2])
    server = serve(store(mock, "message_key=yes", "timeout=900"))
    mock.set_down(1)
    keyed = [b"%d:%d" % (number % 10, number) for number in range(200)]
    send(server, "split", keyed)
    wait_for_trouble(server, "category split")
    wait_until(lambda: server.counters()["split:requeue"] >= 3 * len(keyed), "some retries")
    send(server, "healthy", [b"text"])
    assert values(mock.wait_for("healthy", 1)) == [b"text"]

    mock.set_leader("split", 0, 3)
    wait_until_sent(server, 201)
    records = mock.read("split")
    assert {record.partition for record in records} == {0, 1}
    assert sorted(values(records), key=lambda text: text[0]) == sorted(keyed, key=lambda text: text[0])


def test_a_partly_refused_window_is_completed_without_repeats(serve, mock):
    mock.create("web", leaders=[1, 2])
    mock.answer_produce_with(codes.NOT_AUTHORIZED)
    server = serve(store(mock, ONE_BATCH, "message_key=yes"))
    keyed = [b"%d:text" % number for number in range(50)]
    send(server, "web", keyed)
    wait_until_sent(server, 50)
    server.stop()
    assert "Topic authorization failed" in server.log()
    assert sorted(values(mock.read("web"))) == sorted(keyed)


def test_a_missing_topic_is_named_and_its_messages_wait_for_it(serve, mock):
    mock.set_topic_error("web", codes.UNKNOWN_TOPIC)
    server = serve(store(mock, "kafka.topic.metadata.propagation.max.ms=0"))
    send(server, "web", texts(0, 10))
    wait_for_trouble(server, "Unknown topic")
    mock.set_topic_error("web", 0)
    assert values(mock.wait_for("web", 10)) == texts(0, 10)


@pytest.mark.parametrize("error", [codes.NOT_ENOUGH_REPLICAS, codes.OUT_OF_ORDER], ids=["passing", "fatal"])
def test_delivery_goes_on_after_a_producer_error(serve, mock, error):
    mock.answer_produce_with(error)
    server = serve(store(mock, ONE_BATCH))
    send(server, "web", texts(0, 10))
    wait_until_sent(server, 10)
    wait_until(lambda: server.status() == ALIVE, "the warning to end")
    assert values(mock.read("web")) == texts(0, 10)
    assert ("fatal error" in server.log()) == (error == codes.OUT_OF_ORDER)


def test_a_full_producer_queue_only_slows_delivery(serve, mock):
    server = serve(store(mock, "kafka.queue.buffering.max.messages=50"))
    send(server, "web", texts(0, 1000))
    assert values(mock.wait_for("web", 1000)) == texts(0, 1000)


def test_reloads_that_replace_the_producer_repeat_nothing(serve, kafka):
    server = serve(store(kafka))
    for turn, codec in enumerate(["gzip", "snappy", "lz4"]):
        send(server, "web", texts(1000 * turn, 1000 * (turn + 1)))
        server.configure(store(kafka, f"kafka.compression.type={codec}"))
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: server.log().count("reloaded") > turn, "the reload")
    server.stop()
    assert values(kafka.read("web")) == texts(0, 3000)


def test_a_stop_during_an_outage_keeps_the_messages(serve, mock):
    server = serve(store(mock, "timeout=600"))
    send(server, "web", texts(0, 10))
    wait_until_sent(server, 10)
    mock.set_down()
    send(server, "web", texts(10, 20))
    server.stop()
    mock.set_up()
    server.start()
    assert values(mock.wait_for("web", 20)) == texts(0, 20)


def test_a_message_without_its_report_is_sent_again_after_a_crash_at_the_same_position(serve, mock):
    mock.create("web", leaders=[1])
    server = serve(store(mock, "timeout=900"))
    send(server, "web", [b"first"])
    wait_until_sent(server, 1)
    mock.delay_replies(600_000)
    send(server, "web", [b"unreported"])
    wait_for_trouble(server, "Kafka")
    server.kill()
    mock.delay_replies(0)
    server.start()
    first, original, duplicate = mock.wait_for("web", 3)
    assert (first.value, original.value) == (b"first", b"unreported")
    assert duplicate == original


def test_kills_under_load_lose_nothing_and_positions_tell_the_duplicates(serve, kafka):
    server = serve(store(kafka))
    answered, numbers = [], iter(range(0, 10**9, 50))

    def load():
        try:
            with server.client() as client:
                for _ in range(300):
                    call = texts(first := next(numbers), first + 50)
                    if client.log([("web", text) for text in call]) == OK:
                        answered.extend(call)
        except OSError:
            pass  # the server was killed

    for _ in range(3):
        goal = len(answered) + 2000
        (sender := threading.Thread(target=load)).start()
        wait_until(lambda: len(answered) >= goal, "some load")
        server.kill()
        sender.join()
        server.start()
    server.stop()

    by_position = {}
    for record in kafka.read("web"):
        assert by_position.setdefault(record.headers[POSITION], record) == record
    delivered = values(by_position.values())
    assert set(answered) <= set(delivered)
    assert delivered == sorted(set(delivered), key=lambda text: int(text.split()[1]))


# The config.


def check(tmp_path, *lines):
    path = tmp_path / "scribe.conf"
    path.write_text("\n".join(["<store>", "category=default", "type=kafka", *lines, "</store>"]))
    return run_program("scribed", "--check", path)


def test_check_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = check(tmp_path, f"brokers=127.0.0.1:{listener.getsockname()[1]}", "kafka.acks=all")
        assert (result.returncode, result.stderr) == (0, b"")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_sample_config_is_valid():
    result = run_program("scribed", "--check", ROOT / "conf/kafka.conf")
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("brokers=", "needs brokers"),
        ("brokers=127.0.0.1:port", "not HOST or HOST:PORT"),
        ("brokers=SASL_SSL://me:hunter2@127.0.0.1", "not a URL"),
        ("topic=logs/{category}", "no topic name"),
        ("topic={categroy}", "no topic name"),
        ("remove_key=yes", "needs message_key=yes"),
        ("timeout=5", "milliseconds"),
        ("kafka.acks=1", "always idempotent"),
        ("kafka.topic.request.required.acks=0", "always idempotent"),
        ("kafka.enable.idempotence=false", "always idempotent"),
        ("kafka.max.in.flight=6", "at most 5"),
        ("kafka.message.timeout.ms=1000", "retried until"),
        ("kafka.delivery.report.only.error=true", "only on its report"),
        ("kafka.test.mock.num.brokers=1", "use the key brokers"),
        ("kafka.compression.type=rar", "rar"),
        ("kafka.sasl.pasword=hunter2", "no property of librdkafka"),
        ("kafka.sasl.jaas.config=password=hunter2", "does not accept"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(tmp_path, line, complaint):
    result = check(tmp_path, "brokers=127.0.0.1", line)
    assert result.returncode == 1
    assert re.search(f":5: error: .*{complaint}", result.stderr.decode())
    assert b"hunter2" not in result.stderr


@pytest.mark.parametrize(
    "protocol, trouble", [("sasl_plaintext", "SASL"), ("ssl\nkafka.ssl.ca.location='{dir}/hunter#2'", "ssl.ca.location")]
)
def test_security_settings_reach_librdkafka_and_secrets_are_never_printed(serve, mock, protocol, trouble):
    sasl = ["kafka.sasl.mechanism=PLAIN", "kafka.sasl.username=me", 'kafka.sasl.password="hunter#2"']
    server = serve(store(mock, f"kafka.security.protocol={protocol}", *sasl, "kafka.debug=all", "timeout=2000"))
    send(server, "web", [b"text"])
    wait_for_trouble(server, trouble)
    assert "librdkafka: " in server.log()
    assert "hunter" not in server.log() + server.details()


def test_format_json_applies_after_the_key_is_removed(serve, kafka):
    server = serve(store(kafka, "format=json", "message_key=yes", "remove_key=yes"))
    send(server, "web", [b"user7:hello"])
    (record,) = kafka.wait_for("web", 1)
    value = json.loads(record.value)
    assert (record.key, value["message"], value["category"]) == (b"user7", "hello", "web")
