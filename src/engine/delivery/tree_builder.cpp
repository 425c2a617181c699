#include "engine/delivery/tree_builder.h"

#include <algorithm>

#include "engine/delivery/survey.h"
#include "util/bytes.h"

namespace scribed {
namespace {

constexpr std::string_view spools_key = "spools";
constexpr std::string_view label_key = "label";
constexpr std::string_view route_key = "route";  // of the tree that listed the spools

enum class Role { serves_a_branch, serves_the_tree, unreferenced_spool };

struct KnownSpool {
  Output output;
  Role role;
  bool is_empty = false;
};

// An outer buffer's spool is newer than that of its primary, and is listed after it.
void collect_spools(const StoreStatus& store, Role role, std::vector<KnownSpool>& spools) {
  if (store.output && store.output->is_spool)
    spools.push_back({*store.output, role, store.backlog == 0 && !store.is_unread});
  for (const StoreStatus& child : store.children)
    collect_spools(child, store.fans_out ? Role::serves_a_branch : role, spools);
}

std::vector<KnownSpool> spools_of(const StoreStatus& tree) {
  std::vector<KnownSpool> spools;
  collect_spools(tree, Role::serves_the_tree, spools);
  return spools;
}

std::string encode(const std::vector<KnownSpool>& spools) {
  ByteWriter out;
  for (const KnownSpool& spool : spools) {
    out.string(spool.output.directory).string(spool.output.base).varint(spool.output.with_categories);
    out.varint(static_cast<std::uint64_t>(spool.role));
  }
  return out.take();
}

std::vector<KnownSpool> load_spools(const StoreHost& host) {
  const std::string encoded = host.get_value(spools_key).value_or("");
  std::vector<KnownSpool> spools;
  for (ByteReader in(encoded); !in.empty();) {
    Output output{std::string(in.string()), std::string(in.string())};
    output.is_spool = true;
    output.with_categories = in.varint() != 0;
    spools.push_back({std::move(output), static_cast<Role>(in.varint())});
  }
  return spools;
}

/// The remembered spools that are not among `present`, and still hold something.
std::vector<KnownSpool> forgotten_spools(const Route& route, const std::vector<KnownSpool>& present,
                                         const StoreContext& context) {
  std::vector<KnownSpool> remembered = load_spools(context.host);
  std::set<std::string> in_use;
  for (const KnownSpool& spool : remembered.empty() ? std::span<const KnownSpool>() : present)
    in_use.insert(identity_of(spool.output));
  std::erase_if(remembered, [&](const KnownSpool& old) {
    if (in_use.contains(identity_of(old.output))) return true;
    if (route.is_spool_reassigned && route.is_spool_reassigned(old.output)) return true;
    Spool spool(context.env, spool_options_of(old.output, context.category));
    spool.open();
    return spool.empty();
  });
  return remembered;
}

}  // namespace

std::unique_ptr<Store> build_tree(const Route& route, const StoreContext& context,
                                  const SpoolAttacher& attach) {
  std::unique_ptr<Store> tree = route.factory(configure_file_creation(route.factory, context));
  for (const KnownSpool& old : forgotten_spools(route, spools_of(tree->get_status()), context)) {
    if (old.role != Role::serves_the_tree) continue;
    tree = attach([&](const StoreContext&) { return std::move(tree); }, old.output, context);
  }
  return tree;
}

std::string get_default_spool_directory(const StoreContext& context) {
  return "spools/" + context.queue + context.path;
}

bool has_default_spool(const StoreContext& context) {
  const std::string infix = '/' + get_default_spool_directory(context) + '/';
  return std::ranges::any_of(load_spools(context.host), [&](const KnownSpool& spool) {
    return (spool.output.directory + '/').contains(infix);
  });
}

bool has_changed_since_spooling(const StoreContext& context) {
  const std::optional<std::string> route_id = context.host.get_value(route_key);
  return route_id && ByteReader(*route_id).word<std::uint64_t>() != context.route_fingerprint;
}

std::uint64_t track_spools(const Route& route, const StoreStatus& tree, const StoreContext& context,
                           HealthCondition& unreferenced_spool) {
  const std::string route_id = ByteWriter().word(route.fingerprint).varint(route.is_copied).take();
  const bool is_same_route = context.host.get_value(route_key) == route_id;
  const std::optional<std::string> saved_label = context.host.get_value(label_key);
  std::uint64_t label = saved_label ? ByteReader(*saved_label).varint() : 0;
  std::vector<KnownSpool> spools = spools_of(tree);
  const std::vector<KnownSpool> forgotten = forgotten_spools(route, spools, context);
  // A tree may have thousands of branches.
  std::erase_if(
      spools, [](const KnownSpool& spool) { return spool.is_empty && spool.role == Role::serves_a_branch; });
  for (const KnownSpool& old : forgotten) {
    // Under the same config it belongs to a child that a failure has kept from being made yet.
    spools.push_back({old.output, is_same_route ? old.role : Role::unreferenced_spool});
    if (is_same_route || old.role == Role::unreferenced_spool) continue;
    label = hash(identity_of(old.output), label);
    context.host.put_value(std::string(label_key), ByteWriter().varint(label).take());
  }
  context.host.put_value(std::string(spools_key), encode(spools));
  if (!spools.empty()) context.host.put_value(std::string(route_key), route_id);
  if (forgotten.empty()) {
    unreferenced_spool.clear();
  } else {
    const Output& first = forgotten.front().output;
    unreferenced_spool.raise(
        fmt::format("no buffer store uses the spool {} any more; it is kept until one does, as with "
                    "file_path={} and base_filename={} in its <secondary>",
                    join_path(first.directory, first.base), first.directory, first.base));
  }
  return label;
}

}  // namespace scribed
