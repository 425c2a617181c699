#include "programs/scribe_cat/sender.h"

#include <poll.h>

#include <array>
#include <thread>

#include "util/backoff.h"
#include "util/descriptor.h"
#include "util/text.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batch_size = 1024 * 1024;
constexpr std::size_t max_lines = 16384;
constexpr std::size_t max_message_size = 1000 * 1000 * 1000;

bool has_input() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace

Sender::Sender(Address address, std::string category)
    : destination_{std::move(address), {}, 60s}, category_(std::move(category)) {}

bool Sender::send_whole() {
  while (read_more()) {
  }
  return call(std::array{Message{category_, input_}});
}

void Sender::send_lines() {
  std::vector<Message> lines;
  const auto flush = [&] {
    for (Backoff backoff(5ms, 1s); !lines.empty() && !call(lines);)
      std::this_thread::sleep_for(backoff.next());
    stored_lines_ += lines.size();
    lines.clear();
  };
  for (bool has_more = true; has_more;) {
    std::size_t searched = input_.size();
    has_more = read_more();
    std::size_t start = 0;
    for (std::size_t end = 0; (end = input_.find('\n', searched)) != std::string::npos;
         searched = start = end + 1) {
      std::string_view line = std::string_view(input_).substr(start, end - start);
      if (line.ends_with('\r')) line.remove_suffix(1);
      lines.push_back({category_, line});
      if (lines.size() == max_lines) flush();
    }
    if (!has_more && start < input_.size())
      lines.push_back({category_, std::string_view(input_).substr(start)});
    flush();
    input_.erase(0, start);
  }
}

bool Sender::read_more() {
  if (input_.size() > max_message_size)
    throw Error("a message is longer than {}", human_bytes(max_message_size));
  std::array<char, 65536> buffer;
  for (const std::size_t start = input_.size();;) {
    const ssize_t got = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (got < 0) throw_system_error("read", "standard input");
    input_.append(buffer.data(), got);
    if (got == 0 || input_.size() - start >= batch_size || !has_input()) return got > 0;
  }
}

bool Sender::call(std::span<const Message> messages) {
  try {
    if (!channel_ || channel_->is_stale()) channel_.emplace(dialer_, destination_);
    return channel_->log(messages, std::nullopt);
  } catch (const std::exception& error) {
    throw Error("{}: {}{}", destination_.address.to_string(), error.what(),
                stored_lines_ > 0 ? fmt::format("; the first {} lines are stored", stored_lines_) : "");
  }
}

}  // namespace scribed
