#include "engine/server_config.h"

#include <limits>
#include <ranges>

#include "api/store_config.h"
#include "config/values.h"
#include "filters/filter_rules.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

std::uint64_t read_size_with_minimum(Options& options, std::string_view key, std::string_view fallback,
                                     std::uint64_t minimum, std::string_view help) {
  const std::uint64_t size = options.size(key, fallback, help);
  if (size < minimum) options.error(key, fmt::format("{} must be at least {}", key, human_bytes(minimum)));
  return size;
}

Duration zero_means_a_second(Duration time) { return time == Duration::zero() ? 1s : time; }

/// Whether a top-level store names anything but one exact category.
bool is_model(const Block& block) {
  const auto category = block.settings.find("category");
  return block.settings.contains("categories") ||
         (category != block.settings.end() &&
          (category->second.value == "default" || category->second.value.ends_with('*')));
}

Route read_route(const Block& block, const Block& root, const ConfigScope& scope,
                 bool new_thread_per_category) {
  StoreConfig config(scope, block, {&root}, is_model(block) && new_thread_per_category);
  Route route = read_route_options(config, new_thread_per_category);
  route.factory = config.configure();
  route.fingerprint = config.fingerprint();
  route.type = type_of(block);
  return route;
}

/// The first of the keys that tell inputs of one type apart.
std::string get_input_name(const Block& block) {
  for (const char* key : {"key", "port", "listen", "category"}) {
    if (const auto found = block.settings.find(key); found != block.settings.end())
      return found->second.value;
  }
  return "";
}

void read_input(const Block& block, const Block& root, const ConfigScope& scope, ServerConfig& config) {
  const InputType* type = find_type(scope.registry.inputs, block, scope.diagnostics);
  if (!type) return;
  Options options(block, {&root}, type->name, scope.diagnostics);
  InputFactory factory = type->configure(options, *config.routes);
  std::map<std::string, std::string> attributes = read_input_attributes(options);
  options.tolerate("type");
  options.report_unknown_keys(scope.key_catalog);
  options.reject_repeated_lists();
  for (const Block& child : block.blocks) {
    scope.diagnostics.error(child.line, fmt::format("an <input> holds no blocks; is that of {} closed?",
                                                    options.describe_line(block.line)));
  }
  config.inputs.push_back(
      {std::move(factory), options.fingerprint(), std::move(attributes), type->name, get_input_name(block)});
}

std::shared_ptr<const FilterChain> read_filters(const Block& root, const ConfigScope& scope) {
  FilterChain chain;
  for (const Block& block : root.blocks) {
    if (block.name != "filter") continue;
    Options options(block, {&root}, "", scope.diagnostics);
    chain.filters.push_back(read_filter_block(options));
    options.report_unknown_keys(scope.key_catalog);
    for (const Block& child : block.blocks) {
      scope.diagnostics.error(child.line,
                              "a top-level <filter> holds no blocks; to filter for one store, use a "
                              "<store> with type=filter");
    }
  }
  return chain.filters.empty() ? nullptr : std::make_shared<const FilterChain>(std::move(chain));
}

/// The keys that `read_table` declares.
KeySet get_table_keys(const std::function<void(Options&)>& read_table) {
  const Block empty;
  Diagnostics ignored("");
  Options options(empty, {}, "", ignored);
  read_table(options);
  return {std::from_range, options.declared() | std::views::transform(&OptionDoc::key)};
}

KeyCatalog make_key_catalog(const Options& globals, const Registry& registry, Environment& env) {
  KeyCatalog catalog;
  catalog.add_keys("", globals.get_known_keys());
  catalog.add_keys("", {"type"});
  catalog.add_keys("", get_table_keys([](Options& options) { read_route_options(options, true); }));
  for (const StoreType& type : registry.stores) catalog.add_keys(type.name, get_store_keys(type, registry));
  for (const InputType& type : registry.inputs) {
    KeySet keys = get_table_keys([&](Options& options) { type.configure(options, Routes(env)); });
    keys.erase("category");  // never inherited
    catalog.add_keys(type.name, keys);
  }
  return catalog;
}

}  // namespace

EngineOptions read_engine_options(Options& options, const ConfigDefaults& defaults) {
  EngineOptions engine;
  engine.port = options.port("port", defaults.port, "The Thrift port. It beats `-p`.");
  engine.host_name = options.text(
      "host_name", "",
      "The `host` of messages from loopback clients and local inputs. Unset: the machine's name.");
  if (engine.host_name.size() > max_host_size)
    options.error("host_name", fmt::format("host_name is longer than {} bytes", max_host_size));
  engine.state_dir = options.text("state_dir", "",
                                  "Holds the journal, in a subdirectory for each config file. Unset: "
                                  "`$STATE_DIRECTORY`, else `/var/lib/scribed` for root, "
                                  "else `scribed` in the XDG state directory.");
  if (engine.state_dir.empty()) engine.state_dir = defaults.state_dir;
  engine.state_directory = defaults.fixed_state_directory.empty()
                               ? join_path(engine.state_dir, std::to_string(engine.port))
                               : defaults.fixed_state_directory;
  engine.journal_sync = options.flag("journal_sync", true,
                                     "Reply only after a disk sync. With `no`, reply once the kernel has the "
                                     "bytes and sync within a second: safe "
                                     "from `kill -9`, not from power loss.");
  engine.journal_max_size =
      read_size_with_minimum(options, "journal_max_size", "1GB", 1'000'000,
                             "The journal grows on demand up to this, and is small when idle.");
  engine.max_memory = read_size_with_minimum(options, "max_memory", "1GB", 8'000'000,
                                             "For all queues and connection buffers together.");
  engine.max_queue_size = options.size("max_queue_size", "5000000",
                                       "Message bytes waiting in one queue, checked before adding. Calls "
                                       "that touch a full queue get TRY_LATER.");
  engine.max_msg_per_second =
      options.number("max_msg_per_second", 0, 0, std::numeric_limits<std::int64_t>::max(),
                     "Beyond this rate, calls get TRY_LATER. 0 is no limit.");
  engine.check_interval = zero_means_a_second(options.duration(
      "check_interval", "5",
      "The period to which `buffer_send_rate` applies. 0 means 1. Rotation does not wait for it."));
  engine.new_thread_per_category = options.flag(
      "new_thread_per_category", true,
      "Give each category its own copy of a default, prefix or `categories` store. With `no`, they share it.",
      ScribeReads::only_no);
  engine.unrouted = options.choice<UnroutedPolicy>(
      "unrouted", {"keep", "drop"},
      "Messages whose category has no store wait on disk for one, or are dropped as Scribe drops them.");
  engine.unrouted_max_size = options.size("unrouted_max_size", "1GB",
                                          "Message bytes that may wait for a route. Beyond it, `Log()` drops "
                                          "such messages and other inputs pause.");
  return engine;
}

std::map<std::string, std::string> read_input_attributes(Options& options) {
  std::map<std::string, std::string> attributes = options.prefixed(
      "attribute.", "Adds an attribute to every message, in place of any that the sender gave that name.");
  try {
    Arena arena;
    MetadataFactory({}, attributes).create(arena, {});
  } catch (const Error& error) {
    options.error({}, error.what());
  }
  return attributes;
}

std::string read_store_id(Options& options) {
  return options.text("id", "",
                      "Names the store, so that its backlog follows it through any change of the config. A "
                      "child of a multi store can have one too.");
}

Route read_route_options(Options& options, bool new_thread_per_category) {
  Route route;
  route.line = options.line();
  route.name = options.text("category", "", "A name, a prefix that ends in `*`, or `default`.");
  const std::string list = options.text("categories", "", "Several of those, between spaces.");
  route.patterns = parse_words(list).value_or(std::vector<std::string>{});
  if (!route.name.empty()) route.patterns.push_back(route.name);
  if (route.patterns.empty()) options.error("category", "a top-level store needs category or categories");

  const bool is_model = !list.empty() || route.name == "default" || route.name.ends_with('*');
  route.is_copied = is_model && new_thread_per_category;
  route.is_shared = is_model && !new_thread_per_category;
  if (route.name.ends_with('*')) route.name.pop_back();
  if (!list.empty()) route.name = list;

  route.id = read_store_id(options);
  route.is_additive = options.flag(
      "additive", false,
      "Get the categories without taking them from any other store, and whichever other stores have them.");
  route.queue.target_write_size = options.size(
      "target_write_size", "16384",
      "The store is called once this many bytes are waiting. A busy queue gathers more, for up to 50 ms.");
  route.queue.max_write_interval = zero_means_a_second(
      options.duration("max_write_interval", "1",
                       "The longest that fewer bytes wait. They never wait more than 100 ms. 0 means 1."));
  route.queue.must_succeed = options.flag(
      "must_succeed", true, "With `no`, what the store fails to take is dropped, and counted as `lost`.",
      ScribeReads::only_no);
  return route;
}

ServerConfig read_config(std::string_view text, Environment& env, const Registry& registry,
                         const ConfigDefaults& defaults, const std::function<void(Options&)>& more_globals,
                         Diagnostics& diagnostics) {
  const Block root = parse_config(text, diagnostics, defaults.sources);
  const bool is_readable = !diagnostics.failed();
  Options globals(root, {}, "", diagnostics);
  ServerConfig config{read_engine_options(globals, defaults)};
  if (config.engine.host_name.empty()) config.engine.host_name = env.host_name;
  more_globals(globals);

  const ConfigScope scope{registry,
                          diagnostics,
                          config.engine.state_directory,
                          config.engine.check_interval,
                          config.engine.max_memory,
                          make_key_catalog(globals, registry, env),
                          &config.upstreams};
  globals.report_unknown_keys(scope.key_catalog);
  auto routes = std::make_shared<Routes>(env);
  for (const Block& block : root.blocks) {
    if (block.name != "input" && block.name != "filter")
      routes->add(read_route(block, root, scope, config.engine.new_thread_per_category));
  }
  routes->merge_additive_routes();
  routes->set_filters(read_filters(root, scope));
  if (routes->all().empty() && is_readable)
    diagnostics.error(1, "there is no <store>, so every message would be dropped");
  if (diagnostics.failed())
    routes = std::make_shared<Routes>(env);  // factories with errors cannot be described
  routes->check(diagnostics);
  config.routes = std::move(routes);
  for (const Block& block : root.blocks) {
    if (block.name == "input") read_input(block, root, scope, config);
  }
  return config;
}

}  // namespace scribed
