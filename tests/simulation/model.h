#pragma once

#include <map>
#include <set>

#include "simulation/plan.h"

namespace scribed::simulation {

/// The contents of each leaf's files, in the order of their names, by the leaf's id.
using Outputs = std::multimap<int, std::string>;

/// What the senders know, and what must follow from it. It shares no code with the product.
class Model {
 public:
  enum class Answer { unknown, ok, try_later };

  struct Sent {
    std::string category;
    std::string text;
    int key;
    int sender;
    int call;
    int server;
    Answer answer = Answer::unknown;
    /// It starts in one of Scribe's spools, and so has no metadata and skips the filters of its first server.
    bool is_in_scribe_spool = false;

    std::string get_host() const { return "host" + std::to_string(sender); }
    /// Nanoseconds within the first second of Unix time. Some calls have one time, and in others it also goes
    /// back.
    std::int64_t get_time() const { return call % 2 == 0 ? call : 1 + key * 100'000'000; }
  };

  /// `plan` must outlive it.
  explicit Model(const Plan& plan) : plan_(plan) {}

  /// Makes the messages of one call, and returns their ids. Each sender's calls follow one another.
  std::vector<std::size_t> add_call(Dice& dice, int sender, int server, int count,
                                    bool is_in_scribe_spool = false);
  Sent& operator[](std::size_t id) { return sent_[id]; }
  std::size_t size() const { return sent_.size(); }

  /// Throws an Error that describes the first broken promise. A file may end in a torn line only with
  /// `may_be_torn`. A message that is in `kept_spools` is not lost.
  void check(const Outputs& outputs, bool may_be_torn, std::string_view kept_spools) const;

 private:
  /// The leaves that one message reaches, each as often as it gets there.
  using Leaves = std::multiset<int>;
  /// For each leaf, the ways by which a message can get there.
  using Paths = std::multimap<int, std::uint64_t>;

  std::set<Leaves> outcomes(const Tree& tree, int key) const;
  void collect_paths(const Tree& tree, int key, std::uint64_t path, Paths& paths) const;
  std::vector<const Tree*> next_of(const Tree& tree, int key) const;
  std::string get_expected_line(const Sent& sent, bool has_template) const;
  std::vector<std::pair<int, std::size_t>> parse(const Outputs& outputs, bool may_be_torn) const;
  void check_counts(const std::vector<std::pair<int, std::size_t>>& arrivals,
                    std::string_view kept_spools) const;
  void check_order(const std::vector<std::pair<int, std::size_t>>& arrivals) const;

  const Plan& plan_;
  std::vector<Sent> sent_;
  int calls_ = 0;
};

}  // namespace scribed::simulation
