#include "stores/redis/store_options.h"

#include "api/store.h"
#include "api/store_config.h"

namespace scribed::redis {

StoreOptions read_store_options(StoreConfig& options) {
  using DataType = StoreOptions::DataType;
  constexpr std::int64_t max_list = 4'294'967'295;

  StoreOptions store{read_server_options(options)};
  store.key =
      options.quoted("key", "The list, channel or stream. `{category}` is replaced. Unset: the category.");
  if (store.key.empty()) store.key = any_category;
  if (store.key.contains("%{")) {
    options.warning("key", "Logstash's %{FIELD} is not replaced in key; only {category} is");
  }
  store.data_type = options.choice<DataType>("data_type", {"list", "channel", "stream"}, "What `key` is.");
  store.pushes_left =
      options.choice("push", {"right", "left"}, "The end of a list that gets new items.") == "left";
  store.field = options.text("field", "message", "The field of a stream's entries that holds the message.");
  store.max_length = options.number(
      "max_length", 0, 0, max_list,
      "Cap a list or stream by dropping its oldest items, which count as `trimmed`. 0 is no cap.");
  store.congestion_threshold = options.number(
      "congestion_threshold", 0, 0, max_list,
      "Fail while a list has this many items, so that a buffer store above spools. 0 is no limit.");
  store.format = read_message_format(options);
  store.dead_letters = read_dead_letter_options(options);

  if (store.max_length > 0 && store.data_type == DataType::channel) {
    options.error("max_length", "max_length needs data_type=list or stream");
  }
  if (store.congestion_threshold > 0 && store.data_type != DataType::list) {
    options.error("congestion_threshold", "congestion_threshold needs data_type=list");
  }
  if (store.max_length > 0 && store.congestion_threshold > store.max_length) {
    options.warning("congestion_threshold", "congestion_threshold is never reached, as max_length is lower");
  }
  return store;
}

}  // namespace scribed::redis
