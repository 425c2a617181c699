#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/diagnostics.h"
#include "config/key_catalog.h"
#include "config/spelling.h"
#include "config/syntax.h"
#include "runtime/clock.h"
#include "util/hash.h"

namespace scribed {

/// One row of the configuration reference.
struct OptionDoc {
  std::string key;
  std::string kind;
  std::string fallback;
  std::string help;
};

/// How Scribe reads a yes-or-no key. Where we read a value the other way, the user is warned.
enum class ScribeReads { nothing, only_yes, only_no, a_number };

/// Reads the keys of one block. A function that calls these methods *is* the option table: each call declares
/// a key with its kind, default and help, and returns its value. The checker and the reference page run the
/// same function, so it must declare every key whatever the block holds. A bad value is reported and
/// replaced by the default.
class Options {
 public:
  /// `enclosing` lists the blocks around this one, outermost first. A key that `block` lacks is inherited
  /// from the nearest `TYPE::key`.
  Options(const Block& block, std::vector<const Block*> enclosing, std::string type,
          Diagnostics& diagnostics);

  std::string text(std::string_view key, std::string_view fallback, std::string_view help);
  /// Text that may be in quotes, and can then hold '#'. No diagnostic repeats it, so it suits secrets.
  std::string quoted(std::string_view key, std::string_view help);
  /// Words between spaces, each of which may be in quotes.
  std::vector<std::string> words(std::string_view key, std::string_view help);
  /// As words(), but reports an error where a space or '#' outside quotes would change a regular expression.
  std::vector<std::string> patterns(std::string_view key, std::string_view help);
  bool flag(std::string_view key, bool fallback, std::string_view help,
            ScribeReads scribe = ScribeReads::nothing);
  std::int64_t number(std::string_view key, std::int64_t fallback, std::int64_t minimum, std::int64_t maximum,
                      std::string_view help);
  std::uint16_t port(std::string_view key, std::uint16_t fallback, std::string_view help);
  std::uint64_t size(std::string_view key, std::string_view fallback, std::string_view help);
  /// A bare number counts `unit`s.
  Duration duration(std::string_view key, std::string_view fallback, std::string_view help,
                    Duration unit = std::chrono::seconds(1));
  /// The first of `choices` is the default.
  std::string choice(std::string_view key, std::initializer_list<std::string_view> choices,
                     std::string_view help);
  /// Like choice(), for an enum whose values are in the order of `choices`.
  template <class Enum>
  Enum choice(std::string_view key, std::initializer_list<std::string_view> choices, std::string_view help) {
    return static_cast<Enum>(choice_index(key, choices, help));
  }
  /// The block's own keys that start with `prefix`, without it. Values are read as by quoted().
  std::map<std::string, std::string> prefixed(std::string_view prefix, std::string_view help);
  /// Accepts a key without listing it; returns whether it is set.
  bool tolerate(std::string_view key);

  bool has(std::string_view key) const { return find(key) != nullptr; }
  /// Where the key is set, or else where the block opens.
  int line(std::string_view key = {}) const;
  /// For a diagnostic that refers to another line, which may be in an included file.
  std::string describe_line(int number) const { return diagnostics_.describe_line(number); }
  void error(std::string_view key, std::string text) { diagnostics_.error(line(key), std::move(text)); }
  void warning(std::string_view key, std::string text) { diagnostics_.warning(line(key), std::move(text)); }
  bool is_check() const { return diagnostics_.get_purpose() == Diagnostics::Purpose::check; }
  /// Reports an error if the key is missing or empty.
  void require(std::string_view key);

  /// Reports each key of the block that was not declared; see KeyCatalog.
  void report_unknown_keys(const KeyCatalog& catalog);
  /// Reports an error for each words() or quoted() key that is set twice. Users repeat such a key to add a
  /// path or a pattern, and the last line would replace the others.
  void reject_repeated_lists();

  /// Equal for two blocks whose declared keys are set alike.
  std::uint64_t fingerprint() const { return fingerprint_; }
  /// Makes the fingerprint change with `value`, for a block whose meaning depends on others.
  void depend_on(std::uint64_t value) { fingerprint_ = mix(fingerprint_, value); }
  const std::vector<const Block*>& enclosing() const { return enclosing_; }
  const std::vector<OptionDoc>& declared() const { return declared_; }
  /// The keys that were declared or tolerated.
  const KeySet& get_known_keys() const { return known_; }

 protected:
  const Block& block_;
  std::vector<const Block*> enclosing_;
  std::string type_;
  Diagnostics& diagnostics_;
  std::uint64_t fingerprint_;

 private:
  const Setting* find(std::string_view key) const;
  const Setting* declare(std::string_view key, std::string kind, std::string fallback, std::string_view help);
  std::size_t choice_index(std::string_view key, std::initializer_list<std::string_view> choices,
                           std::string_view help);
  std::string unquote(std::string_view key, const Setting& setting);
  void reject(std::string_view key, std::string_view expected);

  std::vector<OptionDoc> declared_;
  KeySet known_;
};

}  // namespace scribed
