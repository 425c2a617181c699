#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/clock.h"

namespace scribed::redis {

/// A Lua script, and the digest by which Redis knows it. `text` must outlive it.
struct Script {
  explicit Script(std::string_view lua);

  std::string_view text;
  std::string digest;
};

/// The words of a command. It copies those that it is made from or given by add(), and borrows the others.
class Command {
 public:
  Command(std::initializer_list<std::string_view> words);

  Command& add(std::string_view word);
  Command& add(std::uint64_t number) { return add(std::to_string(number)); }
  /// For the many or large words that come last. They must outlive the command.
  void borrow(std::string_view word) { borrowed_.push_back(word); }

  void append_to(std::string& wire) const;

 private:
  std::vector<std::string> own_;
  std::vector<std::string_view> borrowed_;
};

/// Commands that go to one node in one write. When Redis redirects any of them or lacks the script, all are
/// sent again, so all but the last must bear repeating.
class Request {
 public:
  /// A command, or a transaction.
  struct Part {
    std::size_t offset = 0;
    std::size_t size = 0;
    std::size_t replies = 0;
  };

  /// All keys must be in the slot of `key`. `script` is the one that any EVALSHA names.
  explicit Request(std::string_view key, const Script* script = nullptr) : key_(key), script_(script) {}

  Request& add(const Command& command);
  /// Its last reply is that of EXEC.
  Request& add_transaction(std::initializer_list<const Command*> commands);
  /// Says how long Redis may stay silent, on top of the timeout.
  Request& blocks_for(Duration time);

  /// The same request with EVAL and the script's text for each EVALSHA outside a transaction.
  Request inline_script() const;

  const std::string& key() const { return key_; }
  const Script* script() const { return script_; }
  std::string_view wire() const { return wire_; }
  std::span<const Part> parts() const { return parts_; }
  Duration blocking_time() const { return blocking_time_; }

 private:
  std::string key_;
  const Script* script_;
  std::string wire_;
  std::vector<Part> parts_;
  Duration blocking_time_{};
};

}  // namespace scribed::redis
