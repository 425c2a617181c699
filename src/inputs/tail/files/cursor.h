#pragma once

#include <cstdint>
#include <string>

#include "inputs/tail/files/fingerprint.h"
#include "inputs/tail/lines/line_splitter.h"

namespace scribed::tail {

/// Why a file has a cursor. Cursors store these numbers.
enum class Role : std::uint8_t {
  matched,   // a glob matched it; if it is an archive, `read_archives` decides whether it is read
  rotated,   // it was identified as a rotated generation, and is read even if it is an archive
  complete,  // it is never read again; the cursor keeps it from being taken for an unread generation
};

/// What is stored about one generation of a log.
struct Cursor {
  Identity id;
  /// The path, without links, under which the generation was written.
  std::string home;
  /// What the glob matched, which decides the category: `home`, or a link to it.
  std::string name;
  /// Where the file was last seen.
  std::string path;
  /// Lower generations of a log are read first.
  std::uint64_t generation = 0;
  /// No copy or archive of this generation is older.
  WallTime since{};
  /// The content that has been consumed. Its size is the read offset.
  Fingerprint position{};
  Carry carry = Carry::nothing;

  Role role = Role::matched;
  /// Unconsumed content that identifies the generation while `position` is blank.
  Fingerprint preview{};
  /// The content is known to reach this offset. What cannot be read of it is counted as lost.
  std::uint64_t known_size = 0;
  /// The file's modification time when `known_size` was observed.
  WallTime modified{};
  /// The lines of a multiline group that the previous generation left open. They precede the read offset.
  std::string prefix{};

  /// The next two describe the log, and are current in its latest generation.
  /// A generation that has no cursor was created after this time.
  WallTime verified{};
  /// Where rotation last put a generation, or empty. It shows the directory and the naming scheme.
  std::string rotated_path{};

  std::uint64_t get_offset() const { return position.size; }
  std::uint64_t get_unread_size() const {
    return known_size > position.size ? known_size - position.size : 0;
  }
  /// What identifies the content best. It is blank if no data has been seen.
  const Fingerprint& get_fingerprint() const {
    return preview.size > position.size && position.is_blank() ? preview : position;
  }
};

}  // namespace scribed::tail
