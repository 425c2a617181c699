#include "inputs/redis/input_options.h"

#include <fnmatch.h>

#include <algorithm>

#include "api/routes.h"
#include "api/store_config.h"
#include "config/options.h"
#include "util/text.h"

namespace scribed::redis {
namespace {

using namespace std::chrono_literals;

/// An input takes items out of Redis for good, so one whose messages would go nowhere must not start.
void check_category(Options& options, const InputOptions& input, const Routes& routes) {
  const std::string& category = input.usual_category();
  const char* const key = input.category.empty() ? "key" : "category";
  if (category.size() > max_category_size) {
    return options.error(key, fmt::format("a category has at most {} bytes", max_category_size));
  }
  if (category.empty() || routes.all().empty()) return;  // there is an error already
  if (input.category.empty() && input.data_type == InputOptions::DataType::pattern_channel) return;
  if (routes.find(category).empty()) {
    const std::string dropped = fmt::format("no store takes the category {}, so ", category);
    input.category_field.empty()
        ? options.error(key, dropped + "every message would be dropped")
        : options.warning(key, dropped + "messages without the category_field are dropped");
  }
  for (const auto& route : routes.find(category)) {
    routes.describe(*route, category).walk([&](const StoreStatus& store) {
      if (store.type != "redis" || store.target != input.server.describe(input.key)) return;
      options.error("key", fmt::format("the store of {} writes to this very key, so messages would go "
                                       "round for ever",
                                       options.describe_line(route->line)));
    });
  }
}

InputOptions read_keys(Options& options) {
  InputOptions input{read_server_options(options)};
  input.key = options.quoted("key", "The list, channel, pattern or stream.");
  if (input.key.empty()) options.error("key", "type=redis needs key");
  input.data_type = options.choice<InputOptions::DataType>(
      "data_type", {"list", "channel", "pattern_channel", "stream"}, "What `key` is.");
  input.category = options.text("category", "", "Unset: the key, or the channel that a message came on.");
  input.category_field = options.text("category_field", "",
                                      "Take the category from this string of a JSON message, where it has "
                                      "one. A path such as `fields.type`.");
  input.batch_count = options.number("batch_count", 4000, 1, 100'000, "The most items in one round trip.");
  input.batch_bytes =
      options.size("batch_bytes", "2MB", "Fewer items are taken if they are larger than this together.");
  if (input.batch_bytes == 0) options.error("batch_bytes", "batch_bytes must be more than 0");
  input.pops_right =
      options.choice("pop", {"left", "right"}, "The end of a list to take items from.") == "right";
  input.claim_timeout = std::chrono::ceil<std::chrono::milliseconds>(options.duration(
      "claim_timeout", "60",
      "After this long, what a silent server has claimed from a list or stream is taken over."));
  if (input.claim_timeout < 1s) options.error("claim_timeout", "claim_timeout must be at least 1 second");
  input.group = options.text("group", "scribed", "The consumer group of a stream. It is created if need be.");
  input.field =
      options.text("field", "",
                   "The field of a stream's entries that is the message. Unset or missing: the only "
                   "field, or else all as a JSON object.");
  return input;
}

/// Channels belong to no database, so `db` does not matter.
bool is_same_server(const ServerOptions& left, const ServerOptions& right) {
  const auto normalize = [](const Address& address) {
    const std::string host = lower_case(address.host);
    return Address{host == "localhost" || host == "::1" ? "127.0.0.1" : host, address.port};
  };
  return left.master_name == right.master_name &&
         std::ranges::find_first_of(left.addresses, right.addresses, {}, normalize, normalize) !=
             left.addresses.end();
}

/// Whether `outer` receives every message that `inner` does, and gives it the same category.
bool covers_subscription(const InputOptions& outer, const InputOptions& inner) {
  using enum InputOptions::DataType;
  if (!is_same_server(outer.server, inner.server) || outer.category_field != inner.category_field)
    return false;
  if (inner.data_type == pattern_channel) {
    return outer.data_type == pattern_channel && outer.key == inner.key && outer.category == inner.category;
  }
  const bool receives_channel = outer.data_type == pattern_channel
                                    ? ::fnmatch(outer.key.c_str(), inner.key.c_str(), 0) == 0
                                    : outer.data_type == channel && outer.key == inner.key;
  return inner.data_type == channel && receives_channel &&
         (outer.category.empty() ? inner.key : outer.category) == inner.usual_category();
}

/// Inputs share the items of a list or stream, but each subscriber of a channel gets every message.
void check_duplicate_subscription(Options& options, const InputOptions& input) {
  if (options.enclosing().empty()) return;
  for (const Block& block : options.enclosing().back()->blocks) {
    if (block.name != "input" || block.line >= options.line() || type_of(block) != "redis") continue;
    Diagnostics already_reported("");
    Options earlier_options(block, options.enclosing(), "redis", already_reported);
    const InputOptions earlier = read_keys(earlier_options);
    if (!covers_subscription(earlier, input) && !covers_subscription(input, earlier)) continue;
    return options.error("key",
                         fmt::format("this input and that of {} subscribe to the same channel for the same "
                                     "category, so each message would be stored twice; remove one",
                                     options.describe_line(block.line)));
  }
}

}  // namespace

InputOptions read_input_options(Options& options, const Routes& routes) {
  InputOptions input = read_keys(options);
  check_category(options, input, routes);
  check_duplicate_subscription(options, input);
  return input;
}

}  // namespace scribed::redis
