#include "simulation/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "util/error.h"
#include "util/text.h"

namespace scribed::simulation {

using Kind = Tree::Kind;

namespace {

bool uses_template(const Tree& tree, int leaf) {
  return (tree.kind == Kind::file && tree.id == leaf && tree.keys.contains(template_keys)) ||
         std::ranges::any_of(tree.children, [&](const Tree& child) { return uses_template(child, leaf); });
}

}  // namespace

std::vector<std::size_t> Model::add_call(Dice& dice, int sender, int server, int count,
                                         bool is_in_scribe_spool) {
  std::vector<std::size_t> ids;
  for (++calls_; count > 0; --count) {
    const int key = dice.between(0, 5);
    std::string padding(dice.below(dice.one_in(10) ? 600 : 60), 'x');
    if (!is_in_scribe_spool && dice.one_in(4)) padding += secret_text;
    ids.push_back(sent_.size());
    sent_.push_back({dice.pick({"web", "web", "ads"}), fmt::format("{}:{}:{};", key, ids.back(), padding),
                     key, sender, calls_, server, Answer::unknown, is_in_scribe_spool});
  }
  return ids;
}

/// A multi store gives a message to all of these, and any other store to one.
std::vector<const Tree*> Model::next_of(const Tree& tree, int key) const {
  if (tree.kind == Kind::key_bucket) return {&tree.children[key % tree.children.size()]};
  std::vector<const Tree*> next;
  next.reserve(tree.children.size() + tree.servers.size());
  for (const Tree& child : tree.children) next.push_back(&child);
  for (const int server : tree.servers) next.push_back(&plan_.servers[server].tree);
  return next;
}

std::set<Model::Leaves> Model::outcomes(const Tree& tree, int key) const {
  const std::vector<const Tree*> next = next_of(tree, key);
  if (next.empty()) return {{tree.id}};
  const auto get_outcomes = [&](std::size_t index) {
    const bool is_dropped =
        !tree.servers.empty() && plan_.servers[tree.servers[index]].excludes && key == filtered_key;
    return is_dropped ? std::set{Leaves()} : outcomes(*next[index], key);
  };
  std::set<Leaves> all = get_outcomes(0);
  for (std::size_t i = 1; i < next.size(); ++i) {
    std::set<Leaves> more = get_outcomes(i);
    if (tree.kind != Kind::multi) {
      all.merge(more);
      continue;
    }
    for (const Leaves& some : std::exchange(all, {})) {
      for (Leaves both : more) {
        both.insert(some.begin(), some.end());
        all.insert(std::move(both));
      }
    }
  }
  return all;
}

void Model::collect_paths(const Tree& tree, int key, std::uint64_t path, Paths& paths) const {
  const std::vector<const Tree*> next = next_of(tree, key);
  if (next.empty()) paths.emplace(tree.id, path);
  for (const Tree* child : next)
    collect_paths(*child, key, mix(path, std::hash<const Tree*>{}(child)), paths);
}

void Model::check(const Outputs& outputs, bool may_be_torn, std::string_view kept_spools) const {
  const auto arrivals = parse(outputs, may_be_torn);
  check_counts(arrivals, kept_spools);
  if (!plan_.may_repeat()) check_order(arrivals);
}

std::string Model::get_expected_line(const Sent& sent, bool has_template) const {
  std::string text =
      plan_.servers.front().redacts ? replace_all(sent.text, secret_text, "pin=[REDACTED]") : sent.text;
  if (!has_template) return text;
  if (sent.is_in_scribe_spool) return text + "- - - -";
  return fmt::format("{}{} {} {} 1970-01-01T00:00:00.{:09}Z", text, sent.get_host(), sent.category, sent.call,
                     sent.get_time());
}

std::vector<std::pair<int, std::size_t>> Model::parse(const Outputs& outputs, bool may_be_torn) const {
  std::vector<std::pair<int, std::size_t>> arrivals;
  for (const auto& [leaf, bytes] : outputs) {
    const bool has_template = std::ranges::any_of(
        plan_.servers, [&](const ServerPlan& server) { return uses_template(server.tree, leaf); });
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::size_t end = rest.find('\n');
      std::string_view line = rest.substr(0, end);
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      if (may_be_torn) line.remove_prefix(line.rfind('\0') + 1);  // a hole
      std::size_t id = sent_.size();
      if (line.size() > 2) std::from_chars(line.begin() + 2, line.end(), id);
      if (end != std::string::npos && id < sent_.size() &&
          line == get_expected_line(sent_[id], has_template)) {
        arrivals.emplace_back(leaf, id);
      } else if (!may_be_torn && (end == std::string::npos || !line.starts_with("scribe_meta<"))) {
        throw Error("leaf {} has a torn line: {}", leaf, printable(line.substr(0, 80)));
      }
    }
  }
  return arrivals;
}

void Model::check_counts(const std::vector<std::pair<int, std::size_t>>& arrivals,
                         std::string_view kept_spools) const {
  std::vector<Leaves> found(sent_.size());
  std::set<int> calls_taken;
  for (const auto& [leaf, id] : arrivals) {
    found[id].insert(leaf);
    calls_taken.insert(sent_[id].call);
  }
  std::map<std::pair<int, int>, std::set<Leaves>> allowed;
  const bool may_repeat = plan_.may_repeat();
  for (std::size_t id = 0; id < sent_.size(); ++id) {
    const Sent& sent = sent_[id];
    std::set<Leaves>& right = allowed[{sent.server, sent.key}];
    if (right.empty()) right = outcomes(plan_.servers[sent.server].tree, sent.key);
    const auto fail = [&](std::string_view what) {
      throw Error("message {} of {} to server{} {}: it is in leaves [{}], and belongs in such as [{}]", id,
                  sent.category, sent.server, what, fmt::join(found[id], " "),
                  fmt::join(*right.begin(), " "));
    };
    if (sent.key == filtered_key && plan_.servers[sent.server].excludes && !sent.is_in_scribe_spool) {
      if (!found[id].empty()) fail("was excluded and yet delivered");
      continue;
    }
    if (sent.answer == Answer::try_later) {
      if (!found[id].empty()) fail("was refused and yet delivered");
      continue;
    }
    // A call without an answer is taken whole or not at all, unless a restore has undone it halfway.
    if (sent.answer == Answer::unknown && (!calls_taken.contains(sent.call) || plan_.has(Fault::restore)))
      continue;
    if (std::ranges::none_of(right,
                             [&](const Leaves& one) { return std::ranges::includes(found[id], one); })) {
      if (!kept_spools.contains(get_expected_line(sent, false))) fail("is lost");
    }
    if (!may_repeat && !right.contains(found[id])) fail("is repeated");
  }
}

/// Order is promised among the messages of one sender and category that take the same way.
void Model::check_order(const std::vector<std::pair<int, std::size_t>>& arrivals) const {
  std::map<std::pair<int, int>, Paths> known_paths;
  std::map<std::tuple<std::uint64_t, int, std::string_view>, std::size_t> last;
  for (const auto& [leaf, id] : arrivals) {
    const Sent& sent = sent_[id];
    // A call that timed out may arrive after the next.
    if (sent.answer != Answer::ok) continue;
    Paths& paths = known_paths[{sent.server, sent.key}];
    if (paths.empty()) collect_paths(plan_.servers[sent.server].tree, sent.key, sent.server, paths);
    if (paths.count(leaf) != 1) continue;
    std::size_t& before = last[{paths.find(leaf)->second, sent.sender, sent.category}];
    if (before > id) throw Error("leaf {} has message {} of {} after {}", leaf, id, sent.category, before);
    before = id;
  }
}

}  // namespace scribed::simulation
