#pragma once

#include <string>
#include <vector>

#include "inputs/tail/containers/container_splitter.h"

namespace scribed::tail {

/// The messages of a file that is read `piece_size` bytes at a time, as BatchReader does it.
inline std::vector<std::string> split_container_log(ContainerSplitter& splitter, std::string_view file,
                                                    std::size_t piece_size) {
  std::vector<std::string> messages;
  std::string pending;
  for (bool is_done = false; !is_done;) {
    const std::string_view piece = file.substr(0, piece_size);
    file.remove_prefix(piece.size());
    pending += piece;
    const auto result =
        splitter.split(pending, piece.empty() ? Flush::everything : Flush::nothing, "category");
    for (const Entry& entry : splitter.get_entries()) messages.emplace_back(entry.text);
    pending = splitter.get_open_lines() + pending.substr(result.consumed);
    is_done = piece.empty() && !result.is_full;
  }
  return messages;
}

}  // namespace scribed::tail
