#include "simulation/plan.h"

#include <fmt/core.h>

#include <algorithm>

namespace scribed::simulation {
namespace {

using namespace std::chrono_literals;
using Kind = Tree::Kind;

constexpr std::string_view overtaking = "flush_streaming=yes\n";

std::string render(const Tree& tree, int version) {
  const auto block = [&](const std::string& name, std::size_t child) {
    return fmt::format("<{0}>\n{1}</{0}>\n", name, render(tree.children[child], version));
  };
  std::string text = tree.keys;
  switch (tree.kind) {
    case Kind::file:
      return text + fmt::format("type=file\nfile_path=/out/{}\nadd_newlines=1\n", tree.id);
    case Kind::flaky:
      return text + fmt::format("type=flaky\nid={}\n", tree.id);
    case Kind::network:
      text += "type=network\ntimeout=300\nservice_list=";
      for (const int server : tree.servers) text += fmt::format(" server{}", server);
      return text + "\n";
    case Kind::buffer:
      text += "type=buffer\nretry_interval=400ms\n" + block("primary", 0);
      if (tree.id == 0) return text;
      return text +
             fmt::format("<secondary>\ntype=file\nfile_path=/spool/{}\n{}</>\n", tree.id, tree.spool_keys);
    case Kind::failover:
      return "type=buffer\nreplay_buffer=no\nretry_interval=400ms\n" + block("primary", 0) +
             block("secondary", 1);
    case Kind::multi:
      for (std::size_t i = 0; i < tree.children.size(); ++i) text += block("store", i);
      return text + "type=multi\n";
    case Kind::key_bucket:
    case Kind::random_bucket:
      for (std::size_t i = 0; i < tree.children.size(); ++i) text += block(fmt::format("bucket{}", i + 1), i);
      return text + fmt::format("type=bucket\nnum_buckets={}\nbucket_type={}\n<bucket0>\ntype=null\n</>\n",
                                tree.children.size(),
                                tree.kind == Kind::key_bucket ? "key_modulo" : "random");
    case Kind::category:
      return "type=category\n" + block("model", 0);
    case Kind::changing:
      break;
  }
  return render(tree.children[version], version);
}

bool may_repeat(const Tree& tree) {
  return tree.kind == Kind::failover || tree.kind == Kind::changing || tree.servers.size() > 1 ||
         tree.keys.contains(overtaking) || std::ranges::any_of(tree.children, may_repeat);
}

struct TreeDrawer {
  Dice& dice;
  Kind leaf = Kind::file;
  bool may_repeat = false;
  int next_id = 1;
  // The servers that the present one may send to.
  int first_upstream = 0;
  int last_upstream = -1;

  Tree draw(int depth) {
    if (depth == 0 || dice.one_in(5)) return draw_leaf();
    if (may_repeat && dice.one_in(10)) return {Kind::failover, {draw(depth - 1), draw_leaf()}};
    const Kind kind = dice.pick({Kind::buffer, Kind::buffer, Kind::buffer, Kind::multi, Kind::multi,
                                 Kind::key_bucket, Kind::random_bucket, Kind::category});
    if (kind == Kind::buffer) return buffered(draw(depth - 1));
    if (kind == Kind::category) return {kind, {draw(depth - 1)}};
    return {kind, {draw(depth - 1), draw(dice.between(0, depth - 1))}};
  }

  Tree buffered(Tree primary) {
    Tree tree{Kind::buffer, {std::move(primary)}, dice.one_in(4) ? 0 : next_id++};
    if (may_repeat && dice.one_in(4)) tree.keys += overtaking;
    if (dice.one_in(6)) tree.keys += "buffer_send_rate=1\n";
    tree.spool_keys = fmt::format("max_size=2000\nmax_total_size={}\n", dice.pick({6000, 0, 0}));
    return tree;
  }

  Tree draw_leaf() {
    if (first_upstream <= last_upstream && !dice.one_in(3)) {
      Tree tree{Kind::network, {}, 0, {dice.one_in(4) ? last_upstream : first_upstream}};
      if (may_repeat && first_upstream < last_upstream && dice.one_in(4)) {
        tree.servers = {first_upstream, last_upstream};
      }
      if (dice.one_in(2)) tree.keys = "use_conn_pool=yes\n";
      return tree;
    }
    Tree tree{leaf, {}, next_id++};
    if (leaf != Kind::file) return tree;
    tree.keys = fmt::format("max_size={}\n", dice.pick({500, 3000, 0}));
    for (const char* key :
         {"max_write_size=200", "write_meta=yes", "rotate_on_reopen=yes", "rotate_period=4s"}) {
      if (dice.one_in(5)) tree.keys += fmt::format("{}\n", key);
    }
    if (dice.one_in(2)) tree.keys += template_keys;
    if (dice.one_in(8)) tree.keys += "compression=zstd\n";
    return tree;
  }

  /// Gives one node a second version, as an operator's edit would.
  void add_change(Tree& tree) {
    if (!tree.children.empty() && dice.one_in(2))
      return add_change(tree.children[dice.below(tree.children.size())]);
    Tree other = tree;
    const bool fans_out = tree.kind == Kind::multi || tree.kind == Kind::key_bucket;
    if (fans_out && dice.one_in(2)) {
      other.children.push_back(draw_leaf());
    } else if (tree.kind == Kind::buffer && dice.one_in(2)) {
      other.id = next_id++;
    } else if (dice.one_in(2)) {
      other = buffered(tree);
    } else {
      other =
          dice.one_in(2) ? draw(1) : Tree{dice.pick({Kind::multi, Kind::key_bucket}), {tree, draw_leaf()}};
    }
    tree = {Kind::changing, {tree, other}};
  }
};

}  // namespace

std::string ServerPlan::config(int version) const {
  return fmt::format("check_interval=1\nnew_thread_per_category={}\n<store>\ncategory=default\n{}</store>\n",
                     is_shared[version] ? "no" : "yes", render(tree, version)) +
         (excludes ? fmt::format("<filter>\nexclude=^{}:\n</filter>\n", filtered_key) : "") +
         (redacts ? "<filter>\nredact=pin=(\\w+)\n</filter>\n" : "");
}

bool Plan::has(Fault fault) const { return std::ranges::count(faults, fault) > 0; }

bool Plan::may_repeat() const {
  return appends_leave_holes || has(Fault::restore) || has(Fault::clone) ||
         std::ranges::any_of(servers, [&](const ServerPlan& server) {
           // A sync that fails while a file is closed to make room is reported late, so it can leave a hole.
           if (server.max_open_files > 0 && (has(Fault::failed_sync) || has(Fault::broken_disk))) return true;
           return server.is_shared[0] != server.is_shared[1] || simulation::may_repeat(server.tree);
         });
}

Tree draw_local_tree(Dice& dice, Kind leaf) { return TreeDrawer{dice, leaf}.draw(dice.between(2, 4)); }

Plan draw_plan(Dice& dice) {
  Plan plan;
  TreeDrawer drawer{dice, Kind::file, dice.one_in(3)};
  // Each run has only some kinds of faults, so that it has many of each.
  for (const Fault fault :
       {Fault::kill, Fault::power_loss, Fault::power_loss, Fault::restart, Fault::failed_sync,
        Fault::full_disk, Fault::broken_disk, Fault::slow_disk, Fault::bad_network}) {
    if (dice.one_in(2)) plan.faults.push_back(fault);
  }
  if (plan.faults.empty()) plan.faults = {Fault::power_loss};
  const bool reloads = drawer.may_repeat && !dice.one_in(3);
  if (reloads || dice.one_in(4)) plan.faults.push_back(Fault::reload);
  if (drawer.may_repeat && dice.one_in(3)) plan.faults.push_back(dice.pick({Fault::restore, Fault::clone}));
  plan.appends_leave_holes = drawer.may_repeat && dice.one_in(3);
  plan.max_fault_interval = dice.pick<Duration>({1s, 3s, 10s});

  const int count = dice.pick({1, 2, 2, 3});
  drawer.last_upstream = count - 1;
  const bool redacts = dice.one_in(4);
  for (int i = 0; i < count; ++i) {
    drawer.first_upstream = i + 1;
    ServerPlan server{drawer.draw(dice.between(1, count == 1 ? 3 : 2))};
    server.is_shared[0] = server.is_shared[1] = dice.one_in(3);
    if (reloads && dice.one_in(4)) {
      server.is_shared[1] = !server.is_shared[0];
    } else if (reloads) {
      drawer.add_change(server.tree);
    }
    server.journal_sync = !dice.one_in(4);
    server.journal_max_size = dice.pick({8'000, 32'000, 1'000'000});
    server.max_memory = dice.pick({50'000, 100'000, 4'000'000});  // with the least, idle queues are retired
    server.max_queue_size = dice.pick({1'500, 100'000});
    server.max_open_files = dice.one_in(6) ? 2 : 0;
    server.has_scribe_spools = server.tree.kind == Kind::buffer && server.tree.id != 0 && dice.one_in(3);
    server.excludes = dice.one_in(5);
    server.redacts = redacts;
    plan.servers.push_back(std::move(server));
  }
  return plan;
}

}  // namespace scribed::simulation
