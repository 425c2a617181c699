#include "stores/kafka/record_maker.h"

#include "stores/fan_out/bucket_key.h"

namespace scribed {
namespace {

// With `spread`, this many neighbours share a partition, so that record batches stay large.
constexpr SequenceNumber spread_run = 256;
constexpr std::size_t max_cached_topics = 1000;

}  // namespace

RecordMaker::RecordMaker(const KafkaOptions& options, const StoreContext& context)
    : options_(options),
      encoder_(options.format),
      home_(mix(hash(context.category, hash(context.env.host_name)), context.bucket.value_or(0))) {}

std::vector<KafkaRecord> RecordMaker::records_of(const MessageBatch& batch, Arena& arena) {
  if (topics_.size() > max_cached_topics) topics_.clear();
  std::vector<KafkaRecord> records;
  records.reserve(batch.messages.size());
  const TopicPattern::Topic* topic = nullptr;
  std::string_view category;
  for (const Message& message : batch.messages) {
    if (!topic || message.category != category) topic = &topic_for(category = message.category);
    KafkaRecord& record = records.emplace_back(
        KafkaRecord{.topic = &topic->name,
                    .value = message.text,
                    .category = topic->tells_category ? std::string_view() : category,
                    .number = message.number,
                    .placement = options_.spread ? mix(batch.stream, message.number / spread_run) : home_});
    if (options_.message_key) record.key = key_of(message.text, options_.delimiter);
    if (options_.remove_key) {
      const std::size_t end = message.text.find(options_.delimiter);
      if (end != std::string_view::npos) record.value.remove_prefix(end + 1);
    }
    if (!options_.format.is_raw()) {
      Message without_key = message;
      without_key.text = record.value;
      record.value = arena.copy(encoder_.encode(without_key));
    }
  }
  return records;
}

const TopicPattern::Topic& RecordMaker::topic_for(std::string_view category) {
  if (const auto known = topics_.find(category); known != topics_.end()) return known->second;
  return topics_.emplace(category, options_.topic.topic_for(category, hashed_categories_.contains(category)))
      .first->second;
}

void RecordMaker::use_hashed_topic(std::string_view category) {
  hashed_categories_.emplace(category);
  topics_.clear();
}

}  // namespace scribed
