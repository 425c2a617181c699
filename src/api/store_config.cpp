#include "api/store_config.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "util/error.h"

namespace scribed {
namespace {

/// Real configs repeat these in inner stores, where Scribe too passes over them.
constexpr std::array<std::string_view, 3> queue_keys = {"target_write_size", "max_write_interval",
                                                        "must_succeed"};

StoreFactory unusable() {
  return [](const StoreContext&) -> std::unique_ptr<Store> { throw Error("the config has errors"); };
}

}  // namespace

std::string type_of(const Block& block) {
  const auto type = block.settings.find("type");
  return type == block.settings.end() ? "" : lower_case(type->second.value);
}

StoreConfig::StoreConfig(const ConfigScope& scope, const Block& block, std::vector<const Block*> enclosing,
                         bool is_copied)
    : Options(block, std::move(enclosing), type_of(block), scope.diagnostics),
      scope_(scope),
      is_copied_(is_copied) {}

StoreFactory StoreConfig::configure() {
  const StoreType* type = find_type(scope_.registry.stores, block_, diagnostics_);
  if (!type) return unusable();
  StoreFactory factory = type->configure(*this);
  report_unread();
  return factory ? factory : unusable();
}

void StoreConfig::report_unread() {
  tolerate("type");
  for (const std::string_view key : queue_keys) {
    if (enclosing_.size() > 1 && tolerate(key) && block_.settings.contains(key)) {
      warning(key, fmt::format("{} has an effect only in a top-level store", key));
    }
  }
  report_unknown_keys(scope_.key_catalog);
  for (const Block& child : block_.blocks) {
    if (read_children_.contains(&child)) continue;
    diagnostics_.warning(
        child.line, find_child(child.name) != &child
                        ? fmt::format("this block is ignored: a later one is also <{}>", child.name)
                        : fmt::format("this block is ignored: the {} store of {} has no use for it", type_,
                                      describe_line(block_.line)));
  }
}

bool StoreConfig::is_inside(std::string_view type) const {
  return std::ranges::any_of(enclosing_, [&](const Block* block) { return type_of(*block) == type; });
}

std::vector<std::string> StoreConfig::child_names() const {
  std::vector<std::string> names;
  names.reserve(block_.blocks.size());
  for (const Block& child : block_.blocks) names.push_back(child.name);
  return names;
}

std::string StoreConfig::child_type(std::string_view name) const {
  const Block* child = find_child(name);
  return child ? type_of(*child) : "";
}

int StoreConfig::child_line(std::string_view name) const {
  const Block* child = find_child(name);
  return child ? child->line : block_.line;
}

StoreFactory StoreConfig::child(std::string_view name) {
  StoreFactory factory = unusable();
  if (has_child(name)) {
    read_child(name, [&](StoreConfig& config) { factory = config.configure(); });
  } else {
    error({}, fmt::format("type={} needs a <{}> block", type_, name));
  }
  return factory;
}

void StoreConfig::read_child(std::string_view name, const std::function<void(StoreConfig&)>& table) {
  const Block* block = find_child(name);
  read_children_.insert(block);
  std::vector<const Block*> enclosing = enclosing_;
  enclosing.push_back(&block_);
  StoreConfig config(scope_, *block, std::move(enclosing), is_copied_);
  table(config);
  if (!config.type_.empty() &&
      std::ranges::count(scope_.registry.stores, config.type_, &StoreType::name) > 0) {
    config.report_unread();
  }
  fingerprint_ = mix(hash(name, fingerprint_), config.fingerprint());
}

void StoreConfig::note_forgotten_by_scribe(std::string_view key) {
  if (is_copied_ && has(key)) {
    warning(key,
            fmt::format("{} applies to every category here; Scribe forgot it in copies of a model", key));
  }
}

void StoreConfig::add_upstream(std::string_view key, std::string host, std::uint16_t port) {
  if (scope_.upstreams) scope_.upstreams->push_back({std::move(host), port, line(key)});
}

const Block* StoreConfig::find_child(std::string_view name) const {
  const auto found = std::ranges::find(block_.blocks.rbegin(), block_.blocks.rend(), name, &Block::name);
  return found == block_.blocks.rend() ? nullptr : &*found;
}

std::vector<OptionDoc> options_of(const StoreType& type, const Registry& registry) {
  Diagnostics ignored("");
  const ConfigScope scope{registry, ignored};
  const Block empty;
  StoreConfig config(scope, empty, {}, false);
  type.configure(config);
  return config.declared();
}

KeySet get_store_keys(const StoreType& type, const Registry& registry) {
  KeySet keys(std::from_range, options_of(type, registry) | std::views::transform(&OptionDoc::key));
  for (const std::string_view key : queue_keys) keys.emplace(key);
  return keys;
}

}  // namespace scribed
