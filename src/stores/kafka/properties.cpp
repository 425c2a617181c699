#include "stores/kafka/properties.h"

#include <algorithm>
#include <array>

#include "util/error.h"
#include "util/text.h"

namespace scribed {
namespace {

struct Property {
  const char* name;
  const char* value;
};

constexpr auto defaults = std::to_array<Property>({
    {"client.id", "scribed"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "2000"},
    {"topic.metadata.propagation.max.ms", "2000"},  // names a missing topic sooner; it is tried again anyway
    {"queue.buffering.max.messages", "1000000"},
    {"queue.buffering.max.kbytes", "262144"},
});

constexpr auto fixed = std::to_array<Property>({
    {"enable.idempotence", "true"},
    {"acks", "all"},
    // Only librdkafka can retry without a duplicate or a gap, so it must never give up.
    {"message.timeout.ms", "0"},
    {"sticky.partitioning.linger.ms", "0"},  // or it would bypass our partitioner
});

struct Reserved {
  std::string_view name;
  std::string_view reason;
  std::array<std::string_view, 2> harmless{};  // values that change nothing
};

constexpr std::string_view use_brokers = "use the key brokers";
constexpr std::string_view always_idempotent = "the producer is always idempotent, with acks=all";
constexpr std::string_view always_retried = "messages are retried until Kafka has them; see the key timeout";
constexpr std::string_view own_partitioner = "see the keys message_key and spread";

constexpr auto reserved = std::to_array<Reserved>({
    {"bootstrap.servers", use_brokers},
    {"metadata.broker.list", use_brokers},
    {"test.mock.num.brokers", use_brokers},
    {"enable.idempotence", always_idempotent, {"true", "1"}},
    {"acks", always_idempotent, {"all", "-1"}},
    {"request.required.acks", always_idempotent, {"all", "-1"}},
    {"queuing.strategy", always_idempotent, {"fifo"}},
    {"message.timeout.ms", always_retried, {"0"}},
    {"delivery.timeout.ms", always_retried, {"0"}},
    {"retries", always_retried, {"2147483647"}},
    {"message.send.max.retries", always_retried, {"2147483647"}},
    {"partitioner", own_partitioner, {"murmur2", "murmur2_random"}},
    {"sticky.partitioning.linger.ms", own_partitioner, {"0"}},
    {"transactional.id", "the producer uses no transactions"},
    {"delivery.report.only.error", "a message counts as stored only on its report", {"false", "0"}},
    {"enable.gapless.guarantee", "one topic's error would stop every topic", {"false", "0"}},
});

bool is_secret(std::string_view name) {
  return std::ranges::any_of(std::array{"password", "passphrase", "secret", ".pem", ".config"},
                             [&](const char* part) { return name.contains(part); });
}

void set(rd_kafka_conf_t* conf, const char* name, const char* value) {
  std::array<char, 512> reason{};
  const rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason.data(), reason.size());
  if (result == RD_KAFKA_CONF_OK) return;
  if (result == RD_KAFKA_CONF_UNKNOWN)
    throw Error("kafka.{} is no property of librdkafka {}", name, rd_kafka_version_str());
  throw Error("kafka.{}: {}", name, is_secret(name) ? "librdkafka does not accept it" : trim(reason.data()));
}

}  // namespace

KafkaConf ProducerSettings::to_conf() const {
  KafkaConf conf(rd_kafka_conf_new());
  for (const auto& [name, value] : defaults) set(conf.get(), name, value);
  for (const auto& [name, value] : properties) set(conf.get(), name.c_str(), value.c_str());
  for (const auto& [name, value] : fixed) set(conf.get(), name, value);
  set(conf.get(), "bootstrap.servers", brokers.c_str());
  return conf;
}

std::string ProducerSettings::without_secrets(std::string text) const {
  for (const auto& [name, value] : properties) {
    if (is_secret(name) && !value.empty()) text = replace_all(std::move(text), value, "[secret]");
  }
  return text;
}

void check_property(const std::string& name, const std::string& value) {
  // librdkafka also takes a topic's properties with this prefix.
  const std::string_view plain = std::string_view(name).substr(name.starts_with("topic.") ? 6 : 0);
  const auto* rule = std::ranges::find(reserved, plain, &Reserved::name);
  if (rule != reserved.end() && (value.empty() || std::ranges::count(rule->harmless, lower_case(value)) == 0))
    throw Error("kafka.{} cannot be changed: {}", name, rule->reason);

  const KafkaConf conf(rd_kafka_conf_new());
  set(conf.get(), name.c_str(), value.c_str());
  if (name.starts_with("max.in.flight") && std::strtol(value.c_str(), nullptr, 0) > 5)
    throw Error("kafka.{} is at most 5: {}", name, always_idempotent);
}

}  // namespace scribed
