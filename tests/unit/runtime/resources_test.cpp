// The two bounds on what stores take from the machine: threads and descriptors.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <latch>

#include "fs/open_file_limit.h"
#include "fs/posix_file_system.h"
#include "runtime/worker_pool.h"
#include "util/error.h"

namespace scribed {
namespace {

namespace fs = std::filesystem;

/// Tasks that block until it is opened.
class Gate {
 public:
  Task task() {
    return [this] {
      ++entered;
      entered.notify_all();
      opened_.wait();
    };
  }
  void wait_for(int count) const {
    for (int now = 0; (now = entered) < count;) entered.wait(now);
  }
  void open() { opened_.count_down(); }

  std::atomic<int> entered = 0;

 private:
  std::latch opened_{1};
};

void run_and_wait(WorkerPool& pool, const Executor& executor) {
  const auto done = std::make_shared<std::promise<void>>();
  pool.add(executor, [done] { done->set_value(); });
  done->get_future().wait();
}

TEST(WorkerPool, GrowsUpToItsLimitWhenWorkersBlockAndStillRunsCriticalWork) {
  Gate gate;
  {
    WorkerPool pool(4);
    for (int i = 0; i < 10; ++i) pool.add({1, 100}, gate.task());
    gate.wait_for(4);
    EXPECT_FALSE(pool.is_idle());
    pool.add({2, 1, WorkClass::critical}, gate.task());
    gate.wait_for(5);
    EXPECT_EQ(gate.entered, 5);
    gate.open();
  }
  EXPECT_EQ(gate.entered, 10 + 1);
}

TEST(WorkerPool, TheThreadOfCriticalWorkTakesNoTaskBeyondTheLimit) {
  Gate gate;
  WorkerPool pool(2);
  for (int i = 0; i < 10; ++i) pool.add({1, 100}, gate.task());
  gate.wait_for(2);
  for (int i = 0; i < 10; ++i) run_and_wait(pool, {2, 1, WorkClass::critical});
  EXPECT_EQ(gate.entered, 2);
  gate.open();
}

TEST(WorkerPool, RemoteWorkIsLimitedByEndpointAndLeavesThreadsToLocalWork) {
  Gate gate;
  WorkerPool pool(12);
  for (std::uint64_t executor = 0; executor < 20; ++executor)
    pool.add({executor, 4, WorkClass::remote, 1}, gate.task());
  gate.wait_for(5);
  run_and_wait(pool, {20, 1, WorkClass::remote, 2});
  EXPECT_EQ(gate.entered, 5);
  for (std::uint64_t executor = 30; executor < 50; ++executor)
    pool.add({executor, 4, WorkClass::remote, executor}, gate.task());
  gate.wait_for(7);
  run_and_wait(pool, {50, 1});
  EXPECT_EQ(gate.entered, 7);
  gate.open();
}

TEST(WorkerPool, WaitingTasksStartInTheOrderOfTheirDeadlines) {
  Gate gate;
  std::vector<int> order;
  {
    WorkerPool pool(4);
    pool.add({1, 1}, gate.task());
    for (const int hours : {3, 1, 2})
      pool.add({.id = 1, .max_delay = std::chrono::hours(hours)},
               [&order, hours] { order.push_back(hours); });
    gate.open();
  }
  EXPECT_EQ(order, (std::vector{1, 2, 3}));
}

TEST(WorkerPool, ABlockedExecutorLeavesThreadsToOthers) {
  Gate gate;
  WorkerPool pool(4);
  for (int i = 0; i < 10; ++i) pool.add({1, 3}, gate.task());
  gate.wait_for(3);
  run_and_wait(pool, {2, 1});
  EXPECT_EQ(gate.entered, 3);
  gate.open();
}

TEST(WorkerPool, AnExecutorOfConcurrencyOneRunsInOrder) {
  std::vector<int> order;
  {
    WorkerPool pool(4);
    for (int i = 0; i < 1000; ++i) pool.add({1, 1}, [&order, i] { order.push_back(i); });
  }
  EXPECT_EQ(order.size(), 1000);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(WorkerPool, FinishesTasksThatOtherTasksAdd) {
  std::atomic<int> runs = 0;
  {
    WorkerPool pool(3);
    for (std::uint64_t i = 0; i < 500; ++i) {
      pool.add({i % 7, 2}, [&, i] { pool.add({i % 5, 2}, [&] { ++runs; }); });
    }
  }
  EXPECT_EQ(runs, 500);
}

class FewOpenFiles : public testing::Test {
 protected:
  FewOpenFiles() { EXPECT_TRUE(mkdtemp(directory.data())); }
  ~FewOpenFiles() override { fs::remove_all(directory); }

  std::string path(std::size_t number) const { return join_path(directory, std::to_string(number)); }

  std::vector<std::unique_ptr<File>> open(std::size_t count, OpenMode mode) {
    std::vector<std::unique_ptr<File>> opened(count);
    for (std::size_t i = 0; i < count; ++i) opened[i] = files.open(path(i), mode);
    return opened;
  }

  std::string content(std::size_t number) {
    std::string bytes(1000, '\0');
    bytes.resize(files.open(path(number), OpenMode::read)->read(0, bytes));
    return bytes;
  }

  std::ptrdiff_t descriptors() const {
    return std::ranges::count_if(fs::directory_iterator("/proc/self/fd"), [&](const fs::path& link) {
      return fs::read_symlink(link).parent_path() == fs::canonical(directory);
    });
  }

  std::string directory = testing::TempDir() + "scribed-XXXXXX";
  PosixFileSystem disk;
  OpenFileLimit files{disk, 3};
};

TEST_F(FewOpenFiles, ServeManyFiles) {
  auto opened = open(10, OpenMode::create);
  for (std::uint64_t offset = 0; offset < 2; ++offset) {
    for (std::size_t i = 0; i < opened.size(); ++i) opened[i]->write(offset, std::to_string(i));
  }
  EXPECT_EQ(descriptors(), 3);
  opened.clear();
  EXPECT_EQ(descriptors(), 0);
  for (std::size_t i = 0; i < 10; ++i) EXPECT_EQ(content(i), std::to_string(i) + std::to_string(i));
}

TEST_F(FewOpenFiles, KeepTheRecentlyUsedOpen) {
  const auto opened = open(3, OpenMode::create);
  opened[0]->write(0, "a");
  const auto another = files.open(path(3), OpenMode::create);
  fs::remove(path(0));
  fs::remove(path(1));
  EXPECT_NO_THROW(opened[0]->write(1, "b"));
  EXPECT_THROW(opened[1]->write(0, "b"), Error);
}

TEST_F(FewOpenFiles, NeverWriteToAFileThatTookTheName) {
  const auto opened = open(4, OpenMode::append);
  fs::rename(path(0), path(9));
  disk.open(path(0), OpenMode::create)->write(0, "theirs");
  EXPECT_THROW(opened[0]->write(0, "ours"), Error);
  EXPECT_EQ(content(0), "theirs");
}

TEST_F(FewOpenFiles, AreSharedByThreads) {
  const auto opened = open(8, OpenMode::append);
  {
    std::vector<std::jthread> threads(2);
    for (std::size_t first = 0; first < threads.size(); ++first) {
      threads[first] = std::jthread([&, first] {
        for (std::size_t i = first; i < 40; i += 2) opened[i % 8]->write(i / 8, "x");
      });
    }
  }
  for (std::size_t i = 0; i < 8; ++i) EXPECT_EQ(content(i), "xxxxx");
  EXPECT_LE(descriptors(), 3);
}

}  // namespace
}  // namespace scribed
