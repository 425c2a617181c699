#include "engine/ingest/sender_marks.h"

#include <algorithm>

#include "util/bytes.h"

namespace scribed {
namespace {

constexpr std::string_view prefix = "sender/";

std::string key_of(StreamId stream) { return ByteWriter().raw(prefix).word(stream).take(); }

}  // namespace

SenderMarks::SenderMarks(const StateTable& state, std::size_t max_stream_count)
    : state_(state), max_stream_count_(max_stream_count), streams_(entries_under(state, prefix).size()) {}

std::size_t SenderMarks::known(const Positions& positions) const {
  const auto found = state_.find(key_of(positions.stream));
  if (found == state_.end()) return 0;
  ByteReader in(found->second);
  in.varint();
  return std::ranges::upper_bound(positions.numbers, in.varint()) - positions.numbers.begin();
}

void SenderMarks::advance(const Positions& positions, std::uint64_t now, std::vector<StateChange>& changes) {
  std::string key = key_of(positions.stream);
  if (!state_.contains(key) && ++streams_ > max_stream_count_) evict(changes);
  changes.push_back({std::move(key), ByteWriter().varint(now).varint(positions.numbers.back()).take()});
}

void SenderMarks::evict(std::vector<StateChange>& changes) {
  std::vector<std::pair<std::uint64_t, const std::string*>> by_age;
  for (auto at = state_.lower_bound(prefix); at != state_.end() && at->first.starts_with(prefix); ++at) {
    by_age.emplace_back(ByteReader(at->second).varint(), &at->first);
  }
  std::ranges::sort(by_age);
  by_age.resize((by_age.size() + 7) / 8);
  for (const auto& [last_heard, key] : by_age) changes.push_back({*key, std::nullopt});
  streams_ -= by_age.size();
}

}  // namespace scribed
