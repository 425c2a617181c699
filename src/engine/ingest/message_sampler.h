#pragma once

#include <map>
#include <string>

#include "api/ingest_request.h"

namespace scribed {

struct TappedMessage {
  std::string category;
  std::string text;  // perhaps only its start
  std::size_t size = 0;
  std::uint64_t skipped_count = 0;  // matching messages after it that were not sampled
};

/// Passes calls on, and copies a bounded sample of the accepted messages for each reader. A reader that is
/// slow gets a smaller sample, and holds nothing up. Loop only.
class MessageSampler final : public RequestSink {
 public:
  MessageSampler(const Clock& clock, RequestSink& next) : clock_(clock), next_(next) {}

  void submit(IngestRequest call) override;

  /// What was sampled since the last call with this id. `pattern` is a category, or a prefix and '*'.
  /// Throws if there are too many readers.
  std::vector<TappedMessage> read(std::int64_t id, const std::string& pattern);

 private:
  struct Reader {
    std::string pattern;
    TimePoint expires_at;
    std::vector<TappedMessage> sample;
  };

  void drop_absent_readers();
  void sample(std::span<const Entry> entries);

  const Clock& clock_;
  RequestSink& next_;
  std::map<std::int64_t, Reader> readers_;
};

}  // namespace scribed
