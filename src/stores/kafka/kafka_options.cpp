#include "stores/kafka/kafka_options.h"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>

#include "net/address.h"
#include "stores/fan_out/bucket_key.h"
#include "util/error.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t default_port = 9092;
constexpr int first_version_with_valid_scram = 0x020601ff;

/// Runs `read`, and reports what it throws as an error at `key`.
void checked(Options& options, std::string_view key, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    options.error(key, error.what());
  }
}

/// Sorted, so that two stores that list one cluster in different orders share a producer.
std::string broker_list(const std::vector<std::string>& words) {
  std::set<std::string> brokers;
  for (const std::string& word : words) {
    // The word is not repeated, as a URL may hold a password.
    if (word.find_first_of("/@") != std::string::npos)
      throw Error("brokers takes HOST[:PORT], not a URL; kafka.security.protocol chooses TLS and SASL");
    std::vector<std::string> parts;
    for (const std::string& part : boost::split(parts, word, [](char c) { return c == ','; })) {
      if (!part.empty()) brokers.insert(parse_address(trim(part), default_port).to_string());
    }
  }
  if (brokers.empty()) throw Error("type=kafka needs brokers");
  return fmt::format("{}", fmt::join(brokers, ","));
}

ProducerSettings read_producer(Options& options) {
  ProducerSettings producer;
  const std::vector<std::string> brokers = options.words(
      "brokers", "Some brokers of the cluster, as `host[:port]` between spaces or commas. The port is 9092.");
  checked(options, "brokers", [&] { producer.brokers = broker_list(brokers); });
  producer.properties = options.prefixed(
      "kafka.", "A librdkafka property, such as `kafka.compression.type=zstd`. Secrets are never printed.");
  for (const auto& property : producer.properties)
    checked(options, "kafka." + property.first, [&] { check_property(property.first, property.second); });
  for (const char* name : {"sasl.mechanism", "sasl.mechanisms"}) {
    const auto mechanism = producer.properties.find(name);
    if (mechanism == producer.properties.end() || !mechanism->second.starts_with("SCRAM") ||
        rd_kafka_version() >= first_version_with_valid_scram) {
      continue;
    }
    options.warning(
        fmt::format("kafka.{}", name),
        fmt::format("librdkafka {} cannot authenticate with SCRAM to Kafka 4, which rejects its "
                    "nonce; use PLAIN over TLS, a client certificate, or librdkafka 2.6.1 or later",
                    rd_kafka_version_str()));
  }
  return producer;
}

}  // namespace

KafkaOptions read_kafka_options(StoreConfig& config) {
  KafkaOptions kafka{read_producer(config)};
  const std::string topic = config.text(
      "topic", any_category, "`{category}` is replaced, and the result is made a legal topic name.");
  checked(config, "topic", [&] { kafka.topic = TopicPattern(topic); });

  kafka.message_key = config.flag(
      "message_key", false, "The text before `delimiter` is the record's key, and chooses its partition.");
  kafka.delimiter = read_delimiter(config);
  kafka.remove_key = config.flag("remove_key", false, "Leave key and delimiter out of the record's value.");
  if (!kafka.message_key && (kafka.remove_key || config.has("delimiter"))) {
    const char* key = kafka.remove_key ? "remove_key" : "delimiter";
    config.error(key, fmt::format("{} needs message_key=yes", key));
  }
  kafka.spread = config.flag(
      "spread", false,
      "Spread messages without a key over all partitions, which gives up their order. Otherwise each "
      "server sends a category to one partition.");

  kafka.timeout = config.duration(
      "timeout", "5000", "How long to wait for Kafka's acknowledgements before the store fails.", 1ms);
  if (kafka.timeout < 100ms || kafka.timeout > 1h)
    config.error("timeout", "timeout is not from 100ms to 1h; a bare number counts milliseconds");
  kafka.format = read_message_format(config);
  kafka.dead_letters = read_dead_letter_options(config);
  return kafka;
}

}  // namespace scribed
