#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/metadata_factory.h"
#include "config/options.h"
#include "protocols/format/name_template.h"

namespace scribed {

/// What all entries of one input are made with.
struct EntrySettings {
  /// The input's type.
  std::string source{};
  /// Unset: the protocol's own category.
  std::optional<NameTemplate> category{};
  MetadataFactory metadata{};
  /// The value of the `category` key.
  std::string category_text{};
};

/// Declares `category`. `default_help` completes "Unset: ". The caller sets `metadata` when the input starts.
EntrySettings read_entry_settings(Options& options, std::string source, std::string_view default_help);

/// Declares `message_field`.
std::string read_message_field(Options& options);

/// Appends entries to a buffer. Consecutive entries with the same origin share their category and metadata.
/// All views that it is given must stay valid for as long as it and the entries are used.
class EntryBuilder {
 public:
  /// `receive_time` is for entries without a time of their own.
  EntryBuilder(const EntrySettings& settings, EntryBuffer& buffer, Timestamp receive_time)
      : settings_(settings), buffer_(buffer), receive_time_(receive_time) {}

  /// Applies to the entries that are added next. `default_category` is valid, and an empty `host` is the
  /// server's. Throws Error if the attributes exceed their limits.
  void set_origin(std::string_view default_category, std::string_view host,
                  std::span<const Attribute> attributes);
  /// Returns false instead of throwing.
  bool try_set_origin(std::string_view default_category, std::string_view host,
                      std::span<const Attribute> attributes);

  /// After set_origin(). A `time` of 0 is unknown.
  void add_entry(std::string_view text, Timestamp time = 0) {
    const Entry& entry =
        buffer_.entries.emplace_back(category_, text, time > 0 ? time : receive_time_, metadata_);
    total_weight_ += weight(entry);
  }

  /// Adds the field named `message_field` as an entry, with the other `fields` as its attributes, and removes
  /// it from `fields`. False if there is no such field, or the others exceed the limits.
  bool try_add_fields(std::string_view default_category, std::string_view host,
                      std::string_view message_field, std::vector<Attribute>& fields, Timestamp time = 0);

  Arena& get_arena() { return buffer_.arena; }
  std::size_t get_entry_count() const { return buffer_.entries.size(); }
  std::string_view get_category() const { return category_; }
  /// What the added entries count against `max_queue_size`.
  std::size_t get_total_weight() const { return total_weight_; }

 private:
  void update_category();

  const EntrySettings& settings_;
  EntryBuffer& buffer_;
  Timestamp receive_time_;
  std::size_t total_weight_ = 0;

  // The arguments of the last set_origin(), and what was made of them.
  std::string_view host_;
  std::vector<Attribute> attributes_;
  std::string_view category_;
  Metadata metadata_;
  std::string expanded_category_;
};

/// Throws an Error about `name`, such as "the tag", if `category` is empty or too long.
void check_category(std::string_view category, std::string_view name);

}  // namespace scribed
