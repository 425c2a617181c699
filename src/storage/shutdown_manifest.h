#pragma once

// After a crash, a segment or spool file may end in a torn record, and a new file may be missing; neither is
// a loss. A clean shutdown leaves no such doubt, so it lists each file with its header and durable size. The
// next start checks the list before it opens any of them.

#include "api/environment.h"
#include "storage/record_file.h"

namespace scribed {

struct ManifestEntry {
  std::string path;
  FileHeader header;
  std::uint64_t durable_size = 0;
  std::string category{};  // under which a loss is counted; empty for a segment
};

/// The other paths at which the config would look for a spool file, in case the operator has moved it.
using FindAlternatePaths = std::function<std::vector<std::string>(const std::string& path)>;

/// Paths below `state_directory` are stored relative to it, so that the directory can be moved.
std::string encode_manifest(std::span<const ManifestEntry> entries, const std::string& state_directory);

// Verification restores damaged headers, and reports files that are missing or have lost their last records.

/// Verifies the files below `state_directory`, and returns the other entries.
std::vector<ManifestEntry> verify_state_files(Environment& env, std::string_view encoded,
                                              const std::string& state_directory);

/// Verifies `entries` on workers, so that a hung disk blocks only the spools that are on it.
void schedule_spool_verification(Environment& env, std::vector<ManifestEntry> entries,
                                 const FindAlternatePaths& find_alternate_paths);

/// A spool calls this before it looks at its files. It does the verification itself if no worker has begun
/// it.
void wait_for_spool_verification(Environment& env, const std::string& directory, const std::string& base);

}  // namespace scribed
