#pragma once

#include <librdkafka/rdkafka.h>

#include <array>
#include <condition_variable>
#include <string>
#include <vector>

#include "api/message.h"
#include "runtime/memory.h"

namespace scribed {

/// A message as Kafka gets it. It borrows its bytes.
struct KafkaRecord {
  const std::string* topic = nullptr;
  std::string_view key{};  // empty for none
  std::string_view value{};
  std::string_view category{};  // for a header; empty for none
  SequenceNumber number = 0;
  std::uint64_t placement = 0;  // chooses the partition if there is no key
};

/// Records of one stream on their way through librdkafka. Read `slots` only once Producer::wait() has
/// returned true.
class Delivery {
 public:
  /// librdkafka carries its address with the record.
  struct Slot {
    Delivery* delivery = nullptr;
    SequenceNumber number = 0;
    std::uint64_t placement = 0;
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
    /// Brokers judge whole record batches, so only then is `error` surely about this record.
    bool was_alone = true;
  };

  Delivery(MemoryBudget& budget, StreamId of_stream, std::span<const KafkaRecord> records);

  /// Gives librdkafka a copy of the record of that index. Unless this fails, a report will follow.
  rd_kafka_resp_err_t produce(rd_kafka_t& kafka, rd_kafka_topic_t& topic, std::size_t index,
                              const KafkaRecord& record);

  /// librdkafka's partitioner. It depends on the record alone, so that a duplicate lands beside its original.
  static std::int32_t choose_partition(const rd_kafka_topic_t* topic, const void* key, std::size_t key_size,
                                       std::int32_t partitions, void* unused, void* slot);

  const StreamId stream;
  std::vector<Slot> slots;  // one for each record
  std::size_t unreported;
  MemoryReservation memory;  // for librdkafka's copies
  std::condition_variable changed;

 private:
  std::array<char, 40> position_{};  // the stream in hex, a colon, and the latest number
  char* number_at_;
};

}  // namespace scribed
