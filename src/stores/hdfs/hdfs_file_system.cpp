#include "stores/hdfs/hdfs_file_system.h"

#include <algorithm>

namespace scribed {
namespace {

// Each append opens and closes the file at the name node, and sets up a pipeline of data nodes.
constexpr std::size_t piece_size = 8 * 1024 * 1024;
constexpr std::size_t max_gathered = 64 * 1024 * 1024;
constexpr std::size_t read_ahead = 4 * 1024 * 1024;
// After this, the end of a file that can be neither extended nor read is given up, which may repeat messages.
constexpr Duration unreadable_file_timeout = std::chrono::seconds(60);

enum class AppendLimit : std::uint8_t { unlimited, once, none };

class HdfsFile final : public File {
 public:
  HdfsFile(WebHdfs& cluster, AppendFailures& failures, MemoryBudget& all_gathered, std::string path,
           OpenMode mode, const FileInfo& info)
      : cluster_(cluster),
        failures_(failures),
        all_gathered_(all_gathered),
        path_(std::move(path)),
        mode_(mode),
        info_(info),
        reservation_(all_gathered) {
    if (mode != OpenMode::append && mode != OpenMode::overwrite) return;
    if (failures_.allows_one_append_only()) limit_ = info.size == 0 ? AppendLimit::once : AppendLimit::none;
    if (info.size > 0 && failures_.get_failure_age(path_)) limit_ = AppendLimit::none;
  }

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    if (offset >= info_.size) return 0;
    const std::size_t count = std::min<std::uint64_t>(into.size(), info_.size - offset);
    if (offset < block_start_ || offset + count > block_start_ + block_.size()) {
      sync();
      const std::size_t length = std::min<std::uint64_t>(std::max(count, read_ahead), info_.size - offset);
      try {
        block_ = cluster_.read(path_, offset, length);
      } catch (const Error&) {
        if (mode_ == OpenMode::overwrite && failures_.get_failure_age(path_) > unreadable_file_timeout)
          return 0;
        throw;
      }
      block_start_ = offset;
      if (block_.size() < count) throw Error("cannot read {}: it has become shorter", path_);
    }
    return block_.copy(into.data(), count, offset - block_start_);
  }

  void write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    if (failure_) std::rethrow_exception(failure_);
    if (mode_ == OpenMode::append) offset = info_.size;
    if (offset > info_.size) throw Error("cannot write {}: it has become shorter", path_);
    for (const std::string_view piece : pieces) {
      const std::string_view added = piece.substr(std::min<std::uint64_t>(info_.size - offset, piece.size()));
      gathered_.append(added);
      info_.size += added.size();
      offset += piece.size();
    }
    if (!gathered_.empty()) reservation_.set(gathered_.capacity());
    // The first piece goes at once, so that a cluster which takes no data never looks well.
    if (limit_ != AppendLimit::once && (!has_appended_ || is_piece_full())) sync();
  }

  void reserve(std::uint64_t) override { throw Error("cannot extend {}: HDFS sets no space aside", path_); }

  void sync() override {
    if (failure_) std::rethrow_exception(failure_);
    if (gathered_.empty()) return;
    const std::string piece = std::exchange(gathered_, {});
    reservation_.set(0);
    try {
      cluster_.append(path_, piece);
      verify_length();
      has_appended_ = true;
      if (limit_ == AppendLimit::once) limit_ = AppendLimit::none;
    } catch (const HdfsAppendError& error) {
      failures_.record_failure(path_, error.cause);
      failure_ = std::current_exception();
      throw;
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      throw;
    }
  }

  FileInfo info() override { return info_; }

  bool is_appendable() const override {
    return limit_ == AppendLimit::unlimited ||
           (limit_ == AppendLimit::once && (gathered_.empty() || !is_piece_full()));
  }

 private:
  bool is_piece_full() const {
    return gathered_.size() >= piece_size || all_gathered_.used() >= max_gathered;
  }

  // A data node may answer 200 although it has failed to write or to close the file (HDFS-11195).
  void verify_length() {
    const std::uint64_t length = cluster_.status(path_).value_or(FileInfo{}).size;
    if (length >= info_.size) return;
    throw HdfsAppendError(
        HdfsAppendError::Cause::block,
        fmt::format("cannot append to {}: the data node reported success, but the file has {} "
                    "of {} bytes",
                    path_, length, info_.size));
  }

  WebHdfs& cluster_;
  AppendFailures& failures_;
  const MemoryBudget& all_gathered_;
  std::string path_;
  OpenMode mode_;
  FileInfo info_;  // the size includes what is gathered
  std::string gathered_;
  MemoryReservation reservation_;
  AppendLimit limit_ = AppendLimit::unlimited;
  bool has_appended_ = false;
  std::exception_ptr failure_;
  std::string block_;
  std::uint64_t block_start_ = 0;
};

}  // namespace

std::unique_ptr<File> HdfsFileSystem::open(const std::string& path, OpenMode mode) {
  if (mode == OpenMode::create || (mode == OpenMode::append && !info(path))) {
    cluster_.create(path, "", false);
  } else if (mode != OpenMode::read && !append_failures_.has_final_length(path)) {
    // An append of unknown outcome may still be under way, and the length does not show it until it ends.
    // An empty one succeeds only after that, and makes the name node recover the lease of a dead writer.
    try {
      cluster_.append(path, "");
    } catch (const HdfsAppendError& error) {
      append_failures_.record_failure(path, error.cause);
    }
    // A failed attempt holds the lease for a minute, so it is not repeated. An empty file stays in use.
    if (append_failures_.get_failure_age(path) && existing(path).size > 0)
      append_failures_.record_final_length(path);
  }
  return std::make_unique<HdfsFile>(cluster_, append_failures_, gathered_, path, mode, existing(path));
}

void HdfsFileSystem::copy_attributes(const std::string& from, const std::string& to) {
  cluster_.set_modified(to, existing(from).modified);
}

FileInfo HdfsFileSystem::existing(const std::string& path) {
  const std::optional<FileInfo> found = info(path);
  if (!found) throw Error("cannot open {}: there is no such file", path);
  if (!found->regular) throw Error("cannot open {}: it is not a regular file", path);
  return *found;
}

}  // namespace scribed
