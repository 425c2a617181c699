#pragma once

#include <string>
#include <string_view>

namespace scribed {

/// The `topic` key: a name in which `{category}` stands for a message's category.
class TopicPattern {
 public:
  struct Topic {
    std::string name;
    bool tells_category = false;  // the name holds the category unchanged
  };

  TopicPattern() = default;
  /// Throws Error if no category could make a legal name of it.
  explicit TopicPattern(std::string text);

  /// Always a legal name. One that had to be changed ends in a hash of the category, so that two categories
  /// do not share it. `forces_hash` asks for that form.
  Topic topic_for(std::string_view category, bool forces_hash = false) const;

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Kafka refuses to create a topic whose name differs from an existing one only in '.' and '_'.
bool topic_names_collide(std::string_view first, std::string_view second);

}  // namespace scribed
