#pragma once

#include <memory>
#include <unordered_set>

#include "api/message.h"
#include "inputs/redis/reader.h"
#include "util/text.h"

namespace scribed::redis {

class JsonFieldFinder;

/// Gives messages their categories and metadata, and collects them for a submission. It borrows their bytes.
class Categorizer {
 public:
  explicit Categorizer(const ReaderContext& context);
  ~Categorizer();

  void clear();
  void add(std::string_view message, std::string_view channel = {});
  std::span<const Entry> entries() const { return entries_; }

 private:
  const ReaderContext& context_;
  const InputOptions& options_;
  std::unique_ptr<JsonFieldFinder> finder_;
  std::unordered_set<std::string, StringHash, std::equal_to<>> found_;  // what entries point to
  std::vector<Entry> entries_;
  Arena arena_;
};

}  // namespace scribed::redis
