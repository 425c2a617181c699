#include "engine/ingest/message_sampler.h"

#include "util/error.h"

namespace scribed {
namespace {

constexpr std::size_t max_readers = 8;
constexpr std::size_t max_sample_count = 100;
constexpr std::size_t max_text_size = 4096;
constexpr Duration reader_timeout = std::chrono::seconds(5);

bool matches(std::string_view pattern, std::string_view category) {
  return pattern.ends_with('*') ? category.starts_with(pattern.substr(0, pattern.size() - 1))
                                : category == pattern;
}

}  // namespace

void MessageSampler::submit(IngestRequest call) {
  if (!readers_.empty()) {
    drop_absent_readers();
    call.decided = [this, entries = call.entries, decided = std::move(call.decided)](bool accepted) {
      if (accepted) sample(entries);
      decided(accepted);
    };
  }
  next_.submit(std::move(call));
}

std::vector<TappedMessage> MessageSampler::read(std::int64_t id, const std::string& pattern) {
  drop_absent_readers();
  if (readers_.size() >= max_readers && !readers_.contains(id))
    throw Error("there can be {} taps at a time", max_readers);
  return std::exchange(readers_[id], {pattern, clock_.now() + reader_timeout, {}}).sample;
}

void MessageSampler::drop_absent_readers() {
  std::erase_if(readers_, [now = clock_.now()](const auto& entry) { return entry.second.expires_at < now; });
}

void MessageSampler::sample(std::span<const Entry> entries) {
  for (auto& [id, reader] : readers_) {
    for (const auto& [category, text, time, metadata] : entries) {
      if (!matches(reader.pattern, category)) continue;
      if (reader.sample.size() >= max_sample_count) {
        ++reader.sample.back().skipped_count;
        continue;
      }
      reader.sample.push_back({std::string(category.substr(0, max_category_size)),
                               std::string(text.substr(0, max_text_size)), text.size()});
    }
  }
}

}  // namespace scribed
