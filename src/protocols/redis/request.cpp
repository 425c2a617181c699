#include "protocols/redis/request.h"

#include <fmt/format.h>
#include <hiredis/hiredis.h>
#include <openssl/sha.h>

#include <array>
#include <memory>

#include "util/error.h"

namespace scribed::redis {

Script::Script(std::string_view lua) : text(lua) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> sum{};
  SHA1(reinterpret_cast<const unsigned char*>(lua.data()), lua.size(), sum.data());
  digest = fmt::format("{:02x}", fmt::join(sum, ""));
}

Command::Command(std::initializer_list<std::string_view> words) : own_(words.begin(), words.end()) {}

Command& Command::add(std::string_view word) {
  own_.emplace_back(word);
  return *this;
}

void Command::append_to(std::string& wire) const {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  starts.reserve(own_.size() + borrowed_.size());
  sizes.reserve(starts.capacity());
  const auto list = [&](const auto& words) {
    for (const std::string_view word : words) {
      starts.push_back(word.empty() ? "" : word.data());
      sizes.push_back(word.size());
    }
  };
  list(own_);
  list(borrowed_);
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(starts.size()), starts.data(), sizes.data());
  const std::unique_ptr<char, void (*)(char*)> owner(bytes, redisFreeCommand);
  if (size < 0) throw Error("a command is too large to send");
  wire.append(bytes, size);
}

Request& Request::add(const Command& command) {
  const std::size_t offset = wire_.size();
  command.append_to(wire_);
  parts_.push_back({offset, wire_.size() - offset, 1});
  return *this;
}

Request& Request::add_transaction(std::initializer_list<const Command*> commands) {
  const std::size_t offset = wire_.size();
  Command{"MULTI"}.append_to(wire_);
  for (const Command* command : commands) command->append_to(wire_);
  Command{"EXEC"}.append_to(wire_);
  parts_.push_back({offset, wire_.size() - offset, commands.size() + 2});
  return *this;
}

Request Request::inline_script() const {
  const auto encode_words = [](std::string_view command, std::string_view argument) {
    return fmt::format("${}\r\n{}\r\n${}\r\n{}\r\n", command.size(), command, argument.size(), argument);
  };
  const std::string by_digest = encode_words("EVALSHA", script_->digest);
  Request result(key_, script_);
  result.blocking_time_ = blocking_time_;
  for (const Part& part : parts_) {
    const std::size_t offset = result.wire_.size();
    const std::string_view command = wire().substr(part.offset, part.size);
    const std::size_t name_offset = command.find('$');  // after the word count
    std::string_view rest = command.substr(name_offset);
    result.wire_.append(command.substr(0, name_offset));
    if (rest.starts_with(by_digest)) {
      result.wire_.append(encode_words("EVAL", script_->text));
      rest.remove_prefix(by_digest.size());
    }
    result.wire_.append(rest);
    result.parts_.push_back({offset, result.wire_.size() - offset, part.replies});
  }
  return result;
}

Request& Request::blocks_for(Duration time) {
  blocking_time_ = time;
  return *this;
}

}  // namespace scribed::redis
