#include "programs/scribed/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fstream>
#include <thread>

#include "config/syntax.h"
#include "config/values.h"
#include "engine/delivery/journal_inspection.h"
#include "fs/path.h"

namespace scribed {
namespace {

namespace fs = boost::filesystem;

// Another server holds the lock for an instant when it checks whether the directory is in use.
constexpr int lock_attempt_count = 20;
constexpr Duration lock_retry_interval = std::chrono::milliseconds(5);

Descriptor lock_directory(const std::string& path) {
  boost::system::error_code error;
  if (fs::create_directories(parse_path(path), error)) fs::permissions(path, fs::owner_all, error);
  if (error)
    throw_system_error("create the state_dir directory", path,
                       error.value() == EEXIST ? ENOTDIR : error.value());
  Descriptor lock(::open((path + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock) throw_system_error("write to the state_dir directory", path);
  for (int attempt = 0; attempt < lock_attempt_count; ++attempt) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) throw_system_error("lock the state_dir directory", path);
    std::this_thread::sleep_for(lock_retry_interval);
  }
  throw Error("the state_dir directory {} is locked: another scribed uses it", path);
}

/// False also for another user's directory.
bool is_unlocked(const std::string& path) {
  const Descriptor lock(::open((path + "/lock").c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  return lock ? flock(lock.get(), LOCK_SH | LOCK_NB) == 0 : errno == ENOENT;
}

/// Changes whenever a server starts or stops in the directory; 0 if none ever has, or it is gone.
std::int64_t get_version(const std::string& path) {
  struct stat status{};  // fs::last_write_time() has a resolution of one second
  if (::stat((path + "/journal/state").c_str(), &status) != 0) return 0;
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

/// The port in a name of the form PORT or PORT-NUMBER.
std::optional<std::uint16_t> parse_directory_name(const std::string& name) {
  const std::size_t dash = name.find('-');
  const std::optional<std::int64_t> port = parse_number(name.substr(0, dash));
  if (!port || (dash != std::string::npos && !parse_number(name.substr(dash + 1)))) return std::nullopt;
  return static_cast<std::uint16_t>(*port);
}

/// Whether the config file at `path` now sets a port other than `port`.
bool has_moved_from_port(const std::string& path, std::uint16_t port) {
  boost::system::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  std::ifstream file(path);
  Diagnostics ignored("");
  const Block root = parse_config(std::string(std::istreambuf_iterator<char>(file), {}), ignored);
  const auto setting = root.settings.find("port");
  return setting != root.settings.end() && parse_number(setting->second.value) != port;
}

bool has_spool_files(const std::string& directory) {
  return fs::exists(directory) &&
         std::any_of(fs::recursive_directory_iterator(directory), {},
                     [](const fs::directory_entry& entry) { return fs::is_regular_file(entry.status()); });
}

}  // namespace

StateDirectory::StateDirectory(Environment& env, std::string state_dir, const std::string& config_path,
                               std::uint16_t port)
    : env_(env),
      state_dir_(std::move(state_dir)),
      // Links stay unresolved: deployment tools point the same path at a new file for each release.
      owner_{port, normalize_path(config_path)},
      path_(select_directory()),
      lock_(lock_directory(path_)) {
  if (list_directories(state_dir_)[path_] != owner_) save_owner();
}

std::map<std::string, StateDirectory::Owner> StateDirectory::list_directories(const std::string& state_dir) {
  std::map<std::string, Owner> directories;
  boost::system::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(state_dir, error)) {
    const std::string name = entry.path().filename().string();
    const std::optional<std::uint16_t> port = parse_directory_name(name);
    if (!port || !fs::is_directory(entry.status(error))) continue;
    Owner owner;
    std::string recorded_name;
    std::ifstream file((entry.path() / "owner").string());
    std::getline((file >> recorded_name >> owner.port).ignore(), owner.config_path, '\0');
    if (!file || recorded_name != name) owner = {*port};  // of version 0.1.0, or renamed or copied by hand
    directories.emplace(join_path(state_dir, name), std::move(owner));
  }
  return directories;
}

bool StateDirectory::has_same_config(const Owner& other) const {
  boost::system::error_code error;
  return other.config_path == owner_.config_path ||
         fs::equivalent(other.config_path, owner_.config_path, error);
}

std::string StateDirectory::select_directory() const {
  enum class Match { none, same_port, same_config, same_port_without_owner, same_port_and_config };
  const std::map<std::string, Owner> directories = list_directories(state_dir_);
  const std::string preferred_path = join_path(state_dir_, std::to_string(owner_.port));
  std::tuple<Match, std::int64_t, std::string> best{};
  for (const auto& [path, owner] : directories) {
    Match match = Match::none;
    if (owner.port != owner_.port) {
      // One config file can serve several servers, each with its own -p.
      if (has_same_config(owner) && is_unlocked(path)) match = Match::same_config;
    } else if (owner.config_path.empty()) {
      if (path == preferred_path) match = Match::same_port_without_owner;
    } else if (has_same_config(owner)) {
      match = Match::same_port_and_config;
    } else if (!is_unlocked(path) || !has_moved_from_port(owner.config_path, owner.port)) {
      match = Match::same_port;  // the config file was moved or copied
    }
    if (match != Match::none) best = std::max(best, {match, get_version(path), path});
  }
  if (std::get<Match>(best) != Match::none) return std::get<std::string>(best);
  std::string path = preferred_path;
  for (int suffix = 2; directories.contains(path); ++suffix)
    path = fmt::format("{}-{}", preferred_path, suffix);
  return path;
}

void StateDirectory::save_owner() {
  FileSystem& files = env_.journal_files;
  const std::string temporary_path = join_path(path_, "owner.new");
  try {
    files.remove(temporary_path);
    const auto file = files.open(temporary_path, OpenMode::create);
    file->write(
        0, fmt::format("{} {} {}", fs::path(path_).filename().string(), owner_.port, owner_.config_path));
    file->sync();
    files.rename(temporary_path, join_path(path_, "owner"));
    files.sync_directory(path_);
  } catch (const std::exception& error) {
    // A full volume must not prevent the start that drains it. The next start tries again.
    env_.log.warning("cannot record the config file of {}: {}", path_, error.what());
  }
}

void StateDirectory::report_abandoned_directories(const std::string& default_state_dir) {
  for (const auto& [path, owner] : list_directories(state_dir_)) report_if_abandoned(path, owner);
  boost::system::error_code error;
  if (fs::equivalent(default_state_dir, state_dir_, error)) return;
  for (const auto& [path, owner] : list_directories(default_state_dir)) {
    if (has_same_config(owner)) report_if_abandoned(path, owner);
  }
}

void StateDirectory::report_if_abandoned(const std::string& path, const Owner& owner) {
  const std::int64_t version = get_version(path);
  if (version == 0 || !is_unlocked(path) || std::exchange(inspected_versions_[path], version) == version)
    return;
  std::string problem = "holds undelivered messages";
  try {
    if (!has_spool_files(path + "/parked") && !has_spool_files(path + "/spools") &&
        !has_undelivered_messages(env_.journal_files, path + "/journal")) {
      return;
    }
  } catch (const std::exception& error) {
    problem = fmt::format("may hold undelivered messages ({})", error.what());
  }
  env_.health.add_incident(
      fmt::format("the state directory {} {}, and no server uses it; to deliver them, run scribed with "
                  "state_dir={} and port={}{}",
                  path, problem, fs::path(path).parent_path().string(), owner.port,
                  owner.config_path.empty() ? "" : ", as " + owner.config_path + " had"),
      [path, version] { return get_version(path) == version; });
}

}  // namespace scribed
