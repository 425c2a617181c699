#include "support/memory_file_system.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "util/error.h"

namespace scribed {
namespace {

std::string get_parent_directory(const std::string& path) { return path.substr(0, path.rfind('/')); }

void write_into(std::string& file, std::uint64_t offset, std::string_view bytes) {
  if (file.size() < offset + bytes.size()) file.resize(offset + bytes.size());
  std::ranges::copy(bytes, file.begin() + static_cast<std::ptrdiff_t>(offset));
}

template <class Names>
void apply_names(Names& names, const Names& change) {
  for (const auto& [path, node] : change) {
    node ? void(names[path] = node) : void(names.erase(path));
  }
}

template <class Names>
auto below(Names& names, const std::string& directory) {
  return std::ranges::subrange(names.lower_bound(directory + '/'),
                               names.lower_bound(directory + char{'/' + 1}));
}

}  // namespace

class MemoryFileSystem::MemoryFile final : public File {
 public:
  MemoryFile(MemoryFileSystem& disk, std::shared_ptr<Node> node, std::string path, OpenMode mode)
      : disk_(disk), node_(std::move(node)), path_(std::move(path)), mode_(mode) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    disk_.check(Operation::read, path_);
    if (mode_ == OpenMode::append) throw std::logic_error(path_ + " is not open for reading");
    return offset < node_->cached.size() ? node_->cached.copy(into.data(), into.size(), offset) : 0;
  }

  void write(std::uint64_t offset, std::span<const std::string_view> pieces) override {
    std::string bytes;
    for (const std::string_view piece : pieces) bytes += piece;
    if (mode_ == OpenMode::append) offset = node_->cached.size();
    const bool grows = offset + bytes.size() > node_->cached.size();
    const std::size_t cut = disk_.dice_.one_in(2) ? 0 : disk_.dice_.below(bytes.size());
    if (cut > 0) add(offset, bytes.substr(0, cut));
    disk_.check(grows ? Operation::grow : Operation::overwrite, path_);
    add(offset + cut, std::move(bytes.erase(0, cut)));
  }

  void reserve(std::uint64_t size) override {
    disk_.check(Operation::grow, path_);
    add(size, "");
  }

  // Takes effect on the durable copy at once, which is one of the outcomes that a real disk may show.
  void truncate(std::uint64_t size) override {
    disk_.check(Operation::overwrite, path_);
    const auto shorten = [](std::string& bytes, std::uint64_t length) {
      bytes.resize(std::min<std::uint64_t>(bytes.size(), length));
    };
    shorten(node_->cached, size);
    shorten(node_->durable, size);
    std::erase_if(node_->unsynced, [&](const Write& write) { return write.offset >= size; });
    for (Write& write : node_->unsynced) shorten(write.bytes, size - write.offset);
    node_->modified = ++disk_.serial_;
  }

  // What is written while it runs is not covered.
  void sync() override {
    const std::uint64_t last = disk_.serial_;
    if (disk_.permit && !disk_.permit(Operation::sync, path_)) {
      disk_.keep_some_writes(*node_);
      throw Error("cannot sync {}: simulated failure", path_);
    }
    for (auto& writes = node_->unsynced; !writes.empty() && writes.front().serial <= last;
         writes.pop_front()) {
      write_into(node_->durable, writes.front().offset, writes.front().bytes);
    }
  }

  FileInfo info() override { return info_of(*node_); }

 private:
  void add(std::uint64_t offset, std::string bytes) {
    write_into(node_->cached, offset, bytes);
    node_->modified = ++disk_.serial_;
    node_->unsynced.push_back({node_->modified, offset, std::move(bytes)});
  }

  MemoryFileSystem& disk_;
  std::shared_ptr<Node> node_;
  std::string path_;
  OpenMode mode_;
};

void MemoryFileSystem::keep_some_writes(Node& node) {
  const std::deque<Write> writes = std::exchange(node.unsynced, {});
  if (dice_.one_in(3)) return;
  const bool in_any_order = (!node.is_appended || appends_leave_holes) && dice_.one_in(2);
  const std::size_t torn = dice_.below(writes.size() + 1);
  for (std::size_t i = 0; i < writes.size() && (in_any_order || i <= torn); ++i) {
    std::string_view bytes = writes[i].bytes;
    if (in_any_order ? dice_.one_in(3) : i == torn) bytes = bytes.substr(0, dice_.below(bytes.size()));
    write_into(node.durable, writes[i].offset, bytes);
  }
}

void MemoryFileSystem::lose_power() {
  const bool keeps_names = dice_.one_in(2);
  for (const Names& names : std::exchange(unsynced_names_, {})) {
    if (keeps_names && dice_.one_in(2)) apply_names(durable_names_, names);
  }
  names_.clear();
  for (const auto& [path, node] : durable_names_) {
    if (const std::string directory = get_parent_directory(path);
        !directory.empty() && !names_.contains(directory))
      continue;
    names_.emplace(path, node);
    keep_some_writes(*node);
    node->cached = node->durable;
  }
  durable_names_ = names_;
}

std::map<std::string, std::string> MemoryFileSystem::files_under(const std::string& directory) const {
  std::map<std::string, std::string> files;
  for (const auto& [path, node] : below(names_, directory)) {
    if (node->kind == Kind::file) files.emplace(path, node->cached);
  }
  return files;
}

void MemoryFileSystem::put(const std::string& path, const std::string& bytes) {
  ++serial_;
  names_[path] = std::make_shared<Node>(Node{Kind::file, serial_, bytes, bytes, {}, serial_});
  for (std::string name = path; !name.empty(); name = get_parent_directory(name)) {
    if (!names_.contains(name)) names_[name] = std::make_shared<Node>(Node{Kind::directory, ++serial_});
    durable_names_[name] = names_[name];
    std::erase_if(unsynced_names_, [&](const Names& names) { return names.contains(name); });
  }
}

void MemoryFileSystem::put_directory(const std::string& directory,
                                     const std::map<std::string, std::string>& files) {
  for (Names* names : {&names_, &durable_names_}) {
    const auto old = below(*names, directory);
    names->erase(old.begin(), old.end());
  }
  std::erase_if(unsynced_names_, [&](const Names& names) { return !below(names, directory).empty(); });
  for (const auto& [path, bytes] : files) put(path, bytes);
}

std::unique_ptr<File> MemoryFileSystem::open(const std::string& path, OpenMode mode) {
  check(Operation::look, path);
  const auto found = names_.find(path);
  std::shared_ptr<Node> node = found == names_.end() ? nullptr : found->second;
  if (node && mode == OpenMode::create) throw Error("cannot open {}: it exists", path);
  if (node && node->kind != Kind::file) throw Error("cannot open {}: it is not a regular file", path);
  if (!node && mode != OpenMode::create && mode != OpenMode::append) throw Error("there is no {}", path);
  if (!node) node = make(Kind::file, path);
  node->is_appended |= mode == OpenMode::append;
  return std::make_unique<MemoryFile>(*this, std::move(node), path, mode);
}

std::optional<FileInfo> MemoryFileSystem::info(const std::string& path) {
  check(Operation::look, path);
  const auto found = names_.find(path);
  return found == names_.end() ? std::nullopt : std::optional(info_of(*found->second));
}

std::vector<std::string> MemoryFileSystem::list(const std::string& directory) {
  check(Operation::look, directory);
  const std::string bare = directory.ends_with('/') ? get_parent_directory(directory) : directory;
  std::vector<std::string> names;
  for (const auto& [path, node] : below(names_, bare)) {
    if (path.rfind('/') == bare.size()) names.push_back(path.substr(bare.size() + 1));
  }
  if (dice_.one_in(2)) std::ranges::reverse(names);
  return names;
}

void MemoryFileSystem::create_directories(const std::string& directory) {
  if (directory.empty() || names_.contains(directory)) return;
  create_directories(get_parent_directory(directory));
  make(Kind::directory, directory);
}

void MemoryFileSystem::sync_directory(const std::string& directory) {
  check(Operation::sync_directory, directory);
  std::erase_if(unsynced_names_, [&](const Names& names) {
    if (get_parent_directory(names.begin()->first) != (directory == "/" ? "" : directory)) return false;
    apply_names(durable_names_, names);
    return true;
  });
}

void MemoryFileSystem::rename(const std::string& from, const std::string& to) {
  check(Operation::change_name, from);
  if (!names_.contains(from)) throw Error("there is no {}", from);
  change({{from, nullptr}, {to, names_[from]}});
}

void MemoryFileSystem::remove(const std::string& path) {
  check(Operation::change_name, path);
  if (names_.contains(path)) change({{path, nullptr}});
}

void MemoryFileSystem::link(const std::string&, const std::string& path) { make(Kind::link, path); }

void MemoryFileSystem::check(Operation operation, const std::string& path) const {
  if (permit && !permit(operation, path)) throw Error("cannot use {}: simulated failure", path);
}

std::shared_ptr<MemoryFileSystem::Node> MemoryFileSystem::make(Kind kind, const std::string& path) {
  check(Operation::grow, path);
  const std::string directory = get_parent_directory(path);
  if (!directory.empty() && !names_.contains(directory)) throw Error("there is no {}", directory);
  auto node = std::make_shared<Node>(Node{kind, ++serial_});
  change({{path, node}});
  return node;
}

void MemoryFileSystem::change(Names names) {
  apply_names(names_, names);
  unsynced_names_.push_back(std::move(names));
}

FileInfo MemoryFileSystem::info_of(const Node& node) {
  return {
      {1, node.inode}, node.cached.size(), static_cast<std::int64_t>(node.modified), node.kind == Kind::file};
}

}  // namespace scribed
