#pragma once

#include <algorithm>

#include "fs/file_system.h"

namespace scribed {

/// A file whose bytes a test can read and damage.
class StringFile final : public File {
 public:
  explicit StringFile(std::string_view content = {}) : bytes(content) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    return offset < bytes.size() ? bytes.copy(into.data(), into.size(), offset) : 0;
  }
  void write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    for (const std::string_view piece : pieces) {
      reserve(offset + piece.size());
      bytes.replace(offset, piece.size(), piece);
      offset += piece.size();
    }
  }
  void reserve(std::uint64_t size) override { bytes.resize(std::max(bytes.size(), size)); }
  void sync() override {}
  FileInfo info() override { return {.size = bytes.size()}; }

  std::string bytes;
};

}  // namespace scribed
