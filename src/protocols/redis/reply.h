#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct redisReader;

namespace scribed::redis {

class Value;

/// Any number of replies, kept flat so that no element costs an allocation.
class Replies {
 public:
  /// Whole replies only.
  std::size_t size() const { return roots_.size(); }
  Value operator[](std::size_t index) const;
  Value back() const;

  /// Of all strings together.
  std::size_t bytes() const { return text_.size(); }
  void reserve(std::size_t bytes) { text_.reserve(bytes); }

 private:
  friend class Value;
  friend class ReplyParser;

  enum class Kind : std::uint8_t { text, error, integer, nil, array };

  /// An array is followed by its elements.
  struct Node {
    Kind kind;
    std::int64_t number = 0;  // an integer, or the length of a text or an array
    std::size_t offset = 0;   // of a text
    std::size_t span = 1;     // the nodes of this value, with all that it holds
  };

  std::vector<Node> nodes_;
  std::vector<std::size_t> roots_;
  std::string text_;
};

/// A view into Replies. Asking for what it is not throws Error.
class Value {
 public:
  class Iterator {
   public:
    Value operator*() const { return {*replies_, index_}; }
    Iterator& operator++() {
      index_ += replies_->nodes_[index_].span;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    friend class Value;
    Iterator(const Replies& replies, std::size_t index) : replies_(&replies), index_(index) {}
    const Replies* replies_;
    std::size_t index_;
  };

  bool is_nil() const { return node().kind == Kind::nil; }
  bool is_array() const { return node().kind == Kind::array; }
  /// The text of an error reply, without the arguments that Redis may quote in it, or the place in a script.
  std::optional<std::string_view> error() const;

  std::string_view text() const { return text_of(as(Kind::text)); }
  std::int64_t integer() const { return as(Kind::integer).number; }

  std::size_t size() const { return as(Kind::array).number; }
  Iterator begin() const { return {*replies_, index_ + 1}; }
  Iterator end() const { return {*replies_, index_ + as(Kind::array).span}; }
  /// Takes time in proportion to `position`.
  Value operator[](std::size_t position) const;

 private:
  friend class Replies;
  using Kind = Replies::Kind;

  Value(const Replies& replies, std::size_t index) : replies_(&replies), index_(index) {}
  const Replies::Node& node() const { return replies_->nodes_[index_]; }
  const Replies::Node& as(Kind kind) const {
    if (node().kind != kind) unexpected();
    return node();
  }
  std::string_view text_of(const Replies::Node& text) const {
    return {replies_->text_.data() + text.offset, static_cast<std::size_t>(text.number)};
  }
  [[noreturn]] void unexpected() const;

  const Replies* replies_;
  std::size_t index_;
};

inline Value Replies::operator[](std::size_t index) const { return {*this, roots_.at(index)}; }
inline Value Replies::back() const { return (*this)[size() - 1]; }

/// hiredis's reader, building Replies. After it has thrown it is of no more use.
class ReplyParser {
 public:
  ReplyParser();
  ReplyParser(const ReplyParser&) = delete;
  ReplyParser& operator=(const ReplyParser&) = delete;

  void feed(std::string_view bytes);

  /// Adds the next reply to `replies`, or returns false if it needs more bytes.
  bool parse(Replies& replies);

  /// While this holds, parse() must be given the same Replies again.
  bool is_inside_reply() const { return root_.has_value(); }

 private:
  struct Builder;

  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  Replies* replies_ = nullptr;
  std::optional<std::size_t> root_;
  std::vector<std::size_t> open_arrays_;
};

}  // namespace scribed::redis
