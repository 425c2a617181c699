// Runs a tail input on real files, from a cursor as version 0.1.0 stored it after reading "one\ntwo\n".

#include <gmock/gmock.h>
#include <zlib.h>

#include <boost/algorithm/hex.hpp>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <future>
#include <mutex>

#include "api/routes.h"
#include "fs/posix_file_system.h"
#include "inputs/tail/config/tail_options.h"
#include "inputs/tail/files/file_status.h"
#include "inputs/tail/tail_input.h"
#include "storage/state.h"
#include "support/silent_log.h"
#include "util/bytes.h"

namespace scribed::tail {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

// The offset, carry and fingerprint, from the cursor in kept_cursor_test.cpp.
constexpr const char* position_hex = "080003a0e11f32a7ab1f911dc024ca2984626e";

class UnusedScheduler final : public Scheduler {
  void post(Task) override { ADD_FAILURE(); }
  void post_at(TimePoint, Task) override { ADD_FAILURE(); }
  void work(const Executor&, Task) override { ADD_FAILURE(); }
};

class Version1Cursor : public testing::Test, Inlet {
 protected:
  Version1Cursor() {
    std::filesystem::create_directories(directory_);
    std::ofstream(path) << "one\ntwo\n";
    id = get_path_status(path).value().id;
  }
  ~Version1Cursor() override { std::filesystem::remove_all(directory_); }

  void write_archive(const std::string& suffix, const char* content) const {
    gzFile archive = gzopen((path + suffix).c_str(), "wb");
    gzputs(archive, content);
    gzclose(archive);
  }

  /// Stores the cursor for `id`, appends a last line to the log, and returns what is sent up to that line.
  std::vector<std::string> resume() {
    std::ofstream(path, std::ios::app) << "last\n";
    Diagnostics diagnostics("");
    const Block root =
        parse_config(fmt::format("<input>\ntype=tail\npaths={}\ncategory=web\n</input>", path), diagnostics);
    Options options(root.blocks.front(), {&root}, "tail", diagnostics);
    const Source source = read_tail_options(options).source;
    ByteWriter cursor;
    cursor.varint(1).word(source.purpose()).word(hash(source.category));
    cursor.varint(id.inode).varint(id.birth).varint(id.device).string(path).string("").string("");
    cursor.varint(0).word<std::int64_t>(since_.time_since_epoch().count());
    cursor.raw(boost::algorithm::unhex(std::string(position_hex)));
    state_ = {
        {fmt::format("tail/{}/", source.scope), ""},
        {fmt::format("tail/{}/{:x}.{:x}.{:x}", source.scope, id.inode, id.birth, id.device), cursor.take()}};

    PosixFileSystem disk;
    UnusedScheduler scheduler;
    SilentLog log;
    Environment env{clock_, disk, disk, scheduler, log, Random(1), "host"};
    const auto input = tail_input_type().configure(options, Routes(env))({env, *this});
    std::unique_lock lock(mutex_);
    submitted_.wait_for(lock, 30s, [&] { return !messages_.empty() && messages_.back() == "last"; });
    return messages_;
  }

 private:
  std::optional<Receipt> submit(std::span<const Entry> entries, std::vector<StateChange>, Duration) override {
    const std::scoped_lock lock(mutex_);
    for (const Entry& entry : entries) messages_.emplace_back(entry.text);
    submitted_.notify_one();
    std::promise<void> stored;
    stored.set_value();
    return Receipt(stored.get_future());
  }
  StateTable cursors(std::string_view prefix) override { return entries_under(state_, prefix); }

  SystemClock clock_;
  WallTime since_ = clock_.wall_time() - 1s;
  std::string directory_ = real_path(fmt::format("{}scribed-resume-{}", testing::TempDir(), getpid()));
  StateTable state_;
  std::mutex mutex_;
  std::condition_variable submitted_;
  std::vector<std::string> messages_;

 protected:
  std::string path = directory_ + "/app.log";
  Identity id;
};

TEST_F(Version1Cursor, ResumesAtItsOffset) { EXPECT_THAT(resume(), ElementsAre("last")); }

TEST_F(Version1Cursor, ResumesAfterTheFileSystemStartsReportingBirthTimes) {
  id.birth = 0;
  std::ofstream(path, std::ios::app) << "three\n";
  std::filesystem::rename(path, path + ".1");
  EXPECT_THAT(resume(), ElementsAre("three", "last"));
}

TEST_F(Version1Cursor, ResumesAfterARemountChangesTheWholeIdentity) {
  id = {id.inode + 1, id.birth + 1, id.device + 1};
  EXPECT_THAT(resume(), ElementsAre("last"));
}

TEST_F(Version1Cursor, ResumesInAnArchiveAndSkipsOlderOnes) {
  write_archive(".3.gz", "sent by 0.1.0\n");
  std::filesystem::last_write_time(path + ".3.gz", std::filesystem::last_write_time(path) - 100ms);
  write_archive(".2.gz", "one\ntwo\nthree\n");
  write_archive(".1.gz", "four\n");
  std::filesystem::remove(path);
  EXPECT_THAT(resume(), ElementsAre("three", "four", "last"));
}

}  // namespace
}  // namespace scribed::tail
