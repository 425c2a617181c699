#include "protocols/redis/reply.h"

#include <hiredis/hiredis.h>

#include "util/error.h"

namespace scribed::redis {

std::optional<std::string_view> Value::error() const {
  if (node().kind != Kind::error) return std::nullopt;
  const std::string_view text = text_of(node());
  return text.substr(0, std::min(text.find(", with args beginning with"), text.find(" script: ")));
}

Value Value::operator[](std::size_t position) const {
  for (const Value element : *this) {
    if (position-- == 0) return element;
  }
  unexpected();
}

void Value::unexpected() const { throw Error("{}", error().value_or("a reply of an unexpected form")); }

/// The reader's callbacks. It makes the values of a reply in the order of the wire.
struct ReplyParser::Builder {
  using Kind = Replies::Kind;

  static void* add(const redisReadTask* task, Kind kind, std::int64_t number, std::string_view text = {}) {
    auto& parser = *static_cast<ReplyParser*>(task->privdata);
    Replies& replies = *parser.replies_;
    std::size_t depth = 0;
    for (; task->parent; task = task->parent) ++replies.nodes_[parser.open_arrays_[depth++]].span;
    try {
      if (depth == 0) parser.root_ = replies.nodes_.size();
      if (kind == Kind::array) {
        parser.open_arrays_.resize(depth);
        parser.open_arrays_.push_back(replies.nodes_.size());
      }
      replies.nodes_.push_back({kind, number, replies.text_.size()});
      replies.text_.append(text);
    } catch (const std::bad_alloc&) {
      return nullptr;  // an exception must not pass through C
    }
    return &parser;
  }

  /// By name and with `auto`, since the fields and their types differ between versions of hiredis.
  static constexpr redisReplyObjectFunctions functions() {
    redisReplyObjectFunctions table{};
    table.createString = [](const redisReadTask* task, char* text, std::size_t size) {
      return add(task, task->type == REDIS_REPLY_ERROR ? Kind::error : Kind::text,
                 static_cast<std::int64_t>(size), {text, size});
    };
    table.createArray = [](const redisReadTask* task, auto size) -> void* {
      return add(task, Kind::array, static_cast<std::int64_t>(size));
    };
    table.createInteger = [](const redisReadTask* task, long long value) {
      return add(task, Kind::integer, value);
    };
    table.createNil = [](const redisReadTask* task) { return add(task, Kind::nil, 0); };
    return table;
  }
};

ReplyParser::ReplyParser() : reader_(nullptr, redisReaderFree) {
  static constexpr redisReplyObjectFunctions functions = Builder::functions();
  reader_.reset(redisReaderCreateWithFunctions(const_cast<redisReplyObjectFunctions*>(&functions)));
  if (!reader_) throw std::bad_alloc();
  reader_->privdata = this;
}

void ReplyParser::feed(std::string_view bytes) {
  if (redisReaderFeed(reader_.get(), bytes.data(), bytes.size()) != REDIS_OK) throw std::bad_alloc();
}

bool ReplyParser::parse(Replies& replies) {
  replies_ = &replies;
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
    throw Error("its reply is not Redis's: {}", static_cast<const char*>(reader_->errstr));
  }
  if (!reply) return false;
  // Later versions of hiredis also read types of RESP3, which we never ask for and do not build.
  if (!root_) throw Error("its reply is not in RESP2");
  replies.roots_.push_back(*std::exchange(root_, std::nullopt));
  return true;
}

}  // namespace scribed::redis
