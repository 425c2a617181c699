#include "stores/kafka/topic_name.h"

#include <algorithm>

#include "api/store.h"
#include "util/error.h"

namespace scribed {
namespace {

constexpr std::size_t max_topic_size = 249;

bool is_legal_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
         c == '-';
}

bool is_legal(std::string_view name) {
  return !name.empty() && name.size() <= max_topic_size && name != "." && name != ".." &&
         std::ranges::all_of(name, is_legal_byte);
}

/// Kafka's own topics, such as __consumer_offsets, start like this.
bool looks_internal(std::string_view name) { return name.starts_with("__"); }

}  // namespace

TopicPattern::TopicPattern(std::string text) : text_(std::move(text)) {
  if (is_legal(replace_all(text_, any_category, "x"))) return;
  throw Error("topic={} is no topic name: up to {} ASCII letters, digits, '.', '_', '-' and {}", text_,
              max_topic_size, any_category);
}

TopicPattern::Topic TopicPattern::topic_for(std::string_view category, bool forces_hash) const {
  if (!text_.contains(any_category)) return {text_, false};
  std::string name = replace_all(text_, any_category, category);
  if (!forces_hash && is_legal(name) && looks_internal(name) == looks_internal(text_))
    return {std::move(name), true};
  const std::string ending = fmt::format("-{:016x}", hash(category));
  name.resize(std::min(name.size(), max_topic_size - ending.size()));
  std::ranges::replace_if(name, std::not_fn(is_legal_byte), '_');
  return {name + ending, false};
}

bool topic_names_collide(std::string_view first, std::string_view second) {
  const auto unify = [](char c) { return c == '.' ? '_' : c; };
  return first != second && std::ranges::equal(first, second, {}, unify, unify);
}

}  // namespace scribed
