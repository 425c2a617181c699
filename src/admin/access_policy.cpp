#include "admin/access_policy.h"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <limits>
#include <vector>

#include "config/values.h"

namespace scribed {
namespace {

struct User {
  std::string name;
  gid_t primary_group;
};

/// Calls `lookup`, a function like getpwuid_r(), for `key`. The strings of the result point into `buffer`.
template <class Entry, class Key>
std::optional<Entry> find_entry(int (*lookup)(Key, Entry*, char*, std::size_t, Entry**), Key key,
                                std::vector<char>& buffer) {
  Entry entry{};
  Entry* found = nullptr;
  buffer.resize(4096);
  while (lookup(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE)
    buffer.resize(2 * buffer.size());
  return found ? std::optional(entry) : std::nullopt;
}

std::optional<User> find_user(uid_t uid) {
  std::vector<char> buffer;
  return find_entry(getpwuid_r, uid, buffer).transform([](const passwd& entry) {
    return User{entry.pw_name, entry.pw_gid};
  });
}

/// `name` is a group's name or number.
std::optional<gid_t> find_group(const std::string& name) {
  std::vector<char> buffer;
  if (const auto entry = find_entry(getgrnam_r, name.c_str(), buffer)) return entry->gr_gid;
  const auto number = parse_number(name);
  if (!number || *number < 0 || *number >= std::numeric_limits<gid_t>::max()) return std::nullopt;
  return static_cast<gid_t>(*number);
}

bool is_group_member(uid_t uid, gid_t group) {
  const std::optional<User> user = find_user(uid);
  if (!user) return false;
  int group_count = NGROUPS_MAX;
  std::vector<gid_t> groups(group_count);
  if (getgrouplist(user->name.c_str(), user->primary_group, groups.data(), &group_count) < 0) return false;
  groups.resize(group_count);
  return std::ranges::contains(groups, group);
}

}  // namespace

AccessOptions read_access_options(Options& options) {
  const std::string name = options.text("admin_group", "",
                                        "A group, by name or number, whose members may use `tap`, `reload`, "
                                        "`stop` and `setOption`. Root and the server's user always may.");
  if (name.empty()) return {};
  const std::optional<gid_t> group = find_group(name);
  if (!group) options.error("admin_group", fmt::format("admin_group={} is not a group on this host", name));
  return {group};
}

void AccessPolicy::configure(const AccessOptions& options) {
  const std::scoped_lock lock(mutex_);
  options_ = options;
}

std::optional<std::string> AccessPolicy::find_denial_reason(const Peer& peer) const {
  if (!peer.is_local) return "is allowed only from loopback";
  if (!peer.uid) {
    return "needs the caller's uid, which sock_diag did not report; keep the connection open until a reply "
           "has arrived, or use scribe_ctrl --pid";
  }
  if (*peer.uid == 0 || *peer.uid == geteuid()) return std::nullopt;
  std::unique_lock lock(mutex_);
  const std::optional<gid_t> admin_group = options_.admin_group;
  lock.unlock();
  if (admin_group && is_group_member(*peer.uid, *admin_group)) return std::nullopt;
  return "is allowed only for root, the server's user and members of admin_group";
}

std::string describe_caller(const Peer& peer) {
  if (!peer.uid) return peer.name;
  const std::optional<User> user = find_user(*peer.uid);
  return fmt::format("uid {}{} at {}", *peer.uid, user ? fmt::format(" ({})", user->name) : "", peer.name);
}

}  // namespace scribed
