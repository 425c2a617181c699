#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace scribed {

/// Owns an object of librdkafka's.
template <class Object, void (*destroy)(Object*)>
using KafkaPtr = std::unique_ptr<Object, std::integral_constant<decltype(destroy), destroy>>;
using KafkaConf = KafkaPtr<rd_kafka_conf_t, rd_kafka_conf_destroy>;

/// What a producer is made from. Stores whose settings are equal share one.
struct ProducerSettings {
  std::string brokers;
  std::map<std::string, std::string> properties;  // the user's
  /// For stores whose records were refused. librdkafka answers a refusal with a new producer epoch, in which
  /// brokers cannot recognise a retry of any topic's unacknowledged records.
  bool is_isolated = false;

  /// Our defaults, then `properties`, then what delivery depends on. Throws Error.
  KafkaConf to_conf() const;

  /// For any text that comes from librdkafka.
  std::string without_secrets(std::string text) const;

  auto operator<=>(const ProducerSettings&) const = default;
};

/// Throws Error unless a user may set that property to that value. The text holds no secret.
void check_property(const std::string& name, const std::string& value);

}  // namespace scribed
