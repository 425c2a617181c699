#include "programs/scribe_bench/load_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <exception>
#include <limits>
#include <stdexcept>
#include <vector>

#include "programs/scribe_bench/call_codec.h"
#include "programs/scribe_bench/call_pool.h"

namespace scribed {
namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using SteadyClock = std::chrono::steady_clock;

SteadyClock::duration ticks(Seconds seconds) {
  return std::chrono::duration_cast<SteadyClock::duration>(seconds);
}

// Asio's default condition would cut a call into writes of 64 KB.
std::size_t as_much_as_fits(const boost::system::error_code& error, std::size_t /*written*/) {
  return error ? 0 : std::numeric_limits<std::size_t>::max();
}

class LoadRun {
 public:
  explicit LoadRun(const LoadPlan& plan) : plan_(plan), pool_(plan) {}

  void connect(const Address& server) {
    const auto endpoints = tcp::resolver(io_).resolve(server.host, std::to_string(server.port));
    while (sockets_.size() < plan_.connections) {
      tcp::socket& socket = sockets_.emplace_back(io_);
      asio::async_connect(socket, endpoints, [](const auto& error, const tcp::endpoint&) {
        if (error) {
          throw std::runtime_error("cannot connect: " + error.message());
        }
      });
      if (!finishes_within_timeout()) {
        throw std::runtime_error("cannot connect: timed out");
      }
      socket.set_option(tcp::no_delay(true));
    }
  }

  LoadReport run() {
    report_.started_at = std::chrono::system_clock::now();
    start_ = SteadyClock::now();
    for (tcp::socket& socket : sockets_) {
      asio::co_spawn(io_, send_calls(&socket), [](const std::exception_ptr& failure) {
        if (failure) {
          std::rethrow_exception(failure);
        }
      });
    }
    for (std::uint64_t taken = 0; !finishes_within_timeout(); taken = report_.messages) {
      if (report_.messages == taken && calls_in_flight_ > 0) {
        throw std::runtime_error(fmt::format("the server took nothing for {} s", plan_.timeout.count()));
      }
    }
    report_.elapsed = SteadyClock::now() - start_;
    report_.bytes = report_.messages * plan_.message_size;
    return report_;
  }

 private:
  bool finishes_within_timeout() {
    io_.restart();
    io_.run_for(ticks(plan_.timeout));
    return io_.stopped();
  }

  [[nodiscard]] bool is_past_end(SteadyClock::time_point time) const {
    return plan_.duration && time - start_ >= *plan_.duration;
  }

  // At a fixed rate, latency counts from the schedule, so a stall is charged to every call it delays.
  [[nodiscard]] SteadyClock::time_point due_time(const EncodedCall& call, SteadyClock::time_point now) const {
    if (!plan_.rate) {
      return now;
    }
    return start_ + ticks(Seconds(static_cast<double>(call.messages_before) / *plan_.rate));
  }

  asio::awaitable<void> send_calls(tcp::socket* socket) {
    asio::steady_timer timer(io_);
    while (const auto call = pool_.next()) {
      const auto now = SteadyClock::now();
      const auto due = due_time(*call, now);
      if (is_past_end(std::max(now, due))) {
        break;
      }
      if (due > now) {
        timer.expires_at(due);
        co_await timer.async_wait(use_awaitable);
      }
      ++calls_in_flight_;
      LogReply reply = co_await exchange(socket, call->bytes);
      while (reply == LogReply::try_later) {
        ++report_.try_later;
        timer.expires_after(ticks(plan_.retry_delay));
        if (is_past_end(timer.expiry())) {
          break;
        }
        co_await timer.async_wait(use_awaitable);
        reply = co_await exchange(socket, call->bytes);
      }
      --calls_in_flight_;
      if (reply == LogReply::try_later) {
        break;
      }
      report_.messages += call->messages;
      if (!plan_.plain) {
        report_.latency.record(SteadyClock::now() - due);
      }
    }
  }

  asio::awaitable<LogReply> exchange(tcp::socket* socket, std::string_view call) {
    co_await asio::async_write(*socket, asio::buffer(call), as_much_as_fits, use_awaitable);
    if (plan_.plain) {
      co_return LogReply::ok;
    }
    std::array<char, ReplyDecoder::max_frame_size> frame;
    for (std::size_t size = 0;;) {
      size += co_await socket->async_read_some(asio::buffer(frame) + size, use_awaitable);
      if (const auto reply = decoder_.decode({frame.data(), size})) {
        co_return *reply;
      }
    }
  }

  LoadPlan plan_;
  CallPool pool_;
  ReplyDecoder decoder_;
  LoadReport report_;
  SteadyClock::time_point start_;
  std::size_t calls_in_flight_ = 0;
  asio::io_context io_{1};
  std::vector<tcp::socket> sockets_;
};

}  // namespace

LoadReport run_load(const Address& server, const LoadPlan& plan) {
  LoadRun load(plan);
  load.connect(server);
  try {
    return load.run();
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error("lost a connection: " + error.code().message());
  }
}

}  // namespace scribed
