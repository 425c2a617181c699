#pragma once

#include <set>

#include "stores/kafka/delivery.h"
#include "stores/kafka/kafka_options.h"

namespace scribed {

/// Gives the messages of one store their topics, keys and partitions.
class RecordMaker {
 public:
  RecordMaker(const KafkaOptions& options, const StoreContext& context);

  /// One for each message. Valid until the next call, and for as long as the batch and `arena` are.
  std::vector<KafkaRecord> records_of(const MessageBatch& batch, Arena& arena);

  const TopicPattern::Topic& topic_for(std::string_view category);

  /// From here on, `category` gets the topic name that ends in its hash.
  void use_hashed_topic(std::string_view category);

 private:
  const KafkaOptions& options_;
  MessageEncoder encoder_;
  std::set<std::string, std::less<>> hashed_categories_;
  std::uint64_t home_;  // the same after a restart, and different on each server
  std::unordered_map<std::string, TopicPattern::Topic, StringHash, std::equal_to<>> topics_;
};

}  // namespace scribed
