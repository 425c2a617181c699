#pragma once

#include "api/store_config.h"
#include "protocols/format/message_format.h"
#include "stores/dead_letter/dead_letter_queue.h"
#include "stores/kafka/properties.h"
#include "stores/kafka/topic_name.h"

namespace scribed {

struct KafkaOptions {
  ProducerSettings producer;
  TopicPattern topic;
  bool message_key = false;
  char delimiter = ':';
  bool remove_key = false;
  bool spread = false;
  Duration timeout{};
  MessageFormat format{FormatType::raw};
  DeadLetterOptions dead_letters{};
};

KafkaOptions read_kafka_options(StoreConfig& config);

}  // namespace scribed
