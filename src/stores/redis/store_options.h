#pragma once

#include "net/redis/server_options.h"
#include "protocols/format/message_format.h"
#include "stores/dead_letter/dead_letter_queue.h"

namespace scribed::redis {

struct StoreOptions {
  enum class DataType { list, channel, stream };

  ServerOptions server;
  std::string key;  // may hold `any_category`
  DataType data_type = DataType::list;
  bool pushes_left = false;
  std::string field;
  std::uint64_t max_length = 0;
  std::uint64_t congestion_threshold = 0;
  MessageFormat format{FormatType::raw};
  DeadLetterOptions dead_letters{};
};

StoreOptions read_store_options(StoreConfig& options);

}  // namespace scribed::redis
