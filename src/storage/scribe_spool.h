#pragma once

// Reads the spool files of the original Scribe: frames of a 4-byte little-endian length and that many bytes.

#include "storage/spool_file.h"

namespace scribed {

/// The format has no magic number, so this judges by whether the first frames fit.
std::optional<SpoolFile> inspect_scribe_spool(File& file, const std::string& path,
                                              const ScribeSpoolLayout& layout);

/// Whatever follows the last whole frame is noted as damage.
SpoolBatch read_scribe_spool(SpoolFile& spool, File& file, std::uint64_t& offset, std::size_t max_bytes);

}  // namespace scribed
