// Thrift's own TFileTransport reads what a real engine with a thriftfile store has written.

#include <gtest/gtest.h>
#include <thrift/transport/TFileTransport.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "engine/engine.h"
#include "fs/posix_file_system.h"
#include "net/socket_dialer.h"
#include "programs/setup/store_types.h"
#include "runtime/event_loop.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

constexpr std::uint32_t chunk_size = 256;
constexpr std::size_t max_event_size = chunk_size - sizeof(std::uint32_t);

struct Silence final : Log {
  void write(Level, std::string_view) override {}
};

/// Every size that fits a chunk, so that events end at every distance from a boundary.
Texts every_size() {
  Texts texts;
  for (std::size_t size = 1; size <= max_event_size; ++size)
    texts.emplace_back(size, static_cast<char>(size - 1));
  return texts;
}

class ThriftFile : public testing::Test {
 protected:
  ThriftFile() { EXPECT_TRUE(mkdtemp(directory.data())); }
  ~ThriftFile() override { std::filesystem::remove_all(directory); }

  /// Starts an engine, has `texts` stored in the journal, calls `then`, and stops the engine.
  void run(const Texts& texts, const Task& then = [] {}) {
    const SystemClock clock;
    Silence log;
    PosixFileSystem disk;
    SocketDialer dialer;
    EventLoop loop(4);
    Environment env{clock, disk, disk, loop, log, Random(std::random_device()()), "host"};
    Registry registry;
    add_store_types(registry, dialer);
    Diagnostics diagnostics("scribe.conf");
    const std::string text = fmt::format(
        "<store>\ncategory=web\ntype=thriftfile\nfile_path={}/out\nchunk_size={}\nmax_size=10000\n</store>",
        directory, chunk_size);
    const ServerConfig config =
        read_config(text, env, registry, {1463, directory}, [](Options&) {}, diagnostics);
    ASSERT_TRUE(diagnostics.problems().empty());

    std::optional<Engine> engine;
    loop.start();
    loop.call([&] { engine.emplace(env, config, registry.attach_spool); });
    std::vector<Entry> entries(texts.size());
    std::ranges::transform(texts, entries.begin(), [](const std::string& one) { return Entry{"web", one}; });
    EXPECT_TRUE(engine->inlet().submit(entries, {}, 60s).value().wait_for(60s));
    then();
    loop.await([&](Task done) { engine->drain(std::move(done)); });
    loop.stop();
    engine->close();
    lost = env.counters.snapshot().overall[static_cast<std::size_t>(Counter::lost)];
  }

  std::string path(int number) const { return fmt::format("{}/out/web_{:05}", directory, number); }

  Texts read_back() const {
    Texts events;
    for (int number = 0; std::filesystem::exists(path(number)); ++number) {
      apache::thrift::transport::TFileTransport file(path(number), true);
      file.setChunkSize(chunk_size);
      std::array<std::uint8_t, chunk_size> event{};
      while (const std::uint32_t size = file.read(event.data(), event.size())) {
        events.emplace_back(event.begin(), event.begin() + size);
      }
    }
    return events;
  }

  std::string directory = testing::TempDir() + "scribed-XXXXXX";
  std::uint64_t lost = 0;
};

TEST_F(ThriftFile, ThriftReadsEveryMessageAcrossChunksAndFiles) {
  run(every_size());
  EXPECT_TRUE(std::filesystem::exists(path(3)));
  EXPECT_EQ(read_back(), every_size());
}

TEST_F(ThriftFile, WhatTheFormatCannotHoldIsCountedAndHarmsNoOtherMessage) {
  run({"one", "", std::string(max_event_size + 1, 'x'), "two"});
  EXPECT_EQ(read_back(), (Texts{"one", "two"}));
  EXPECT_EQ(lost, 2);
}

TEST_F(ThriftFile, AnEventTornByKill9IsCompleted) {
  Texts texts = every_size();
  texts.resize(100);
  EXPECT_EXIT(run(texts,
                  [&] {
                    while (read_back().size() < texts.size()) std::this_thread::sleep_for(1ms);
                    std::raise(SIGKILL);
                  }),
              testing::KilledBySignal(SIGKILL), "");
  // As if the signal had come during the write.
  std::filesystem::resize_file(path(0), std::filesystem::file_size(path(0)) - 30);
  texts.emplace_back("after");
  run({texts.back()});
  EXPECT_EQ(read_back(), texts);
}

}  // namespace
}  // namespace scribed
