#include "storage/shutdown_manifest.h"

#include <algorithm>

#include "fs/path.h"
#include "runtime/sync_task.h"
#include "storage/damage_report.h"
#include "util/bytes.h"

namespace scribed {
namespace {

void verify_file(Environment& env, const ManifestEntry& entry) {
  const auto report = [&](std::uint64_t readable_size, std::string_view cause) {
    report_lost_bytes(env, entry.category, entry.durable_size - readable_size, entry.path, cause);
  };
  FileSystem& files = env.journal_files;
  if (!files.info(entry.path)) return report(0, "the file was removed while the server was stopped");
  const auto file = files.open(entry.path, OpenMode::overwrite);
  const std::optional<FileHeader> header = read_file_header(*file, entry.header.kind, entry.path);
  if (header && *header != entry.header)
    return report(0, "the file was replaced while the server was stopped");

  const std::uint64_t readable_size = find_readable_size(*file, entry.header.salt, entry.durable_size);
  if (!header) {
    if (readable_size <= file_header_size)
      return keep_damaged_file(env, entry.category, entry.durable_size, entry.path);
    file->write(0, encode_file_header(entry.header));
    file->sync();
    env.log.warning("restored the damaged header of {}", entry.path);
  }
  if (readable_size < entry.durable_size)
    report(readable_size, "the file was truncated or damaged while the server was stopped");
}

void try_verify_file(Environment& env, ManifestEntry entry, const FindAlternatePaths& find_alternate_paths) {
  try {
    const auto exists = [&](const std::string& path) { return env.journal_files.info(path).has_value(); };
    if (find_alternate_paths && !exists(entry.path)) {
      const std::vector<std::string> paths = find_alternate_paths(entry.path);
      if (const auto found = std::ranges::find_if(paths, exists); found != paths.end()) entry.path = *found;
    }
    verify_file(env, entry);
  } catch (const std::exception& error) {
    // Whoever opens the file next meets the same error, and reports it in the status.
    env.log.warning("cannot verify {}: {}", entry.path, error.what());
  }
}

}  // namespace

std::string encode_manifest(std::span<const ManifestEntry> entries, const std::string& state_directory) {
  const std::string prefix = state_directory + '/';
  ByteWriter out;
  for (const auto& [path, header, durable_size, category] : entries) {
    const bool is_in_state_directory = path.starts_with(prefix);
    out.varint((header.version - 1) << 1U | (is_in_state_directory ? 1U : 0U))
        .string(path.substr(is_in_state_directory ? prefix.size() : 0));
    out.word(header.kind).word(header.salt).word(header.fields).varint(durable_size).string(category);
  }
  return out.take();
}

std::vector<ManifestEntry> verify_state_files(Environment& env, std::string_view encoded,
                                              const std::string& state_directory) {
  std::vector<ManifestEntry> others;
  for (ByteReader in(encoded); !in.empty();) {
    const std::uint64_t version_and_flag = in.varint();
    const bool is_in_state_directory = (version_and_flag & 1U) != 0;
    ManifestEntry entry{
        join_path(is_in_state_directory ? state_directory : "", in.string()),
        {in.word<FileKind>(), in.word<std::uint64_t>(), in.word<decltype(FileHeader::fields)>(),
         static_cast<std::uint32_t>((version_and_flag >> 1U) + 1)},
        in.varint(),
        std::string(in.string())};
    is_in_state_directory ? try_verify_file(env, std::move(entry), {}) : others.push_back(std::move(entry));
  }
  return others;
}

void schedule_spool_verification(Environment& env, std::vector<ManifestEntry> entries,
                                 const FindAlternatePaths& find_alternate_paths) {
  constexpr Executor verification_executor{9, 4};
  std::map<std::pair<std::string, std::string>, std::vector<ManifestEntry>> spools;  // by base and directory
  for (ManifestEntry& entry : entries) {
    const boost::filesystem::path path = parse_path(entry.path);
    spools[{path.stem().string(), normalize_path(path.parent_path().string() + '/')}].push_back(
        std::move(entry));
  }
  for (auto& [key, files] : spools) {
    env.spool_verifications[key.first][key.second] =
        std::make_shared<SyncTask>([&env, files = std::move(files), find_alternate_paths] {
          for (const ManifestEntry& entry : files) try_verify_file(env, entry, find_alternate_paths);
        });
  }
  for (const auto& [base, directories] : env.spool_verifications) {
    for (const auto& entry : directories)
      env.scheduler.work(verification_executor, [task = entry.second] { task->run(); });
  }
}

void wait_for_spool_verification(Environment& env, const std::string& directory, const std::string& base) {
  const auto spools = env.spool_verifications.find(base);
  if (spools == env.spool_verifications.end()) return;
  const auto same = spools->second.find(normalize_path(directory + '/'));
  if (same != spools->second.end()) return same->second->wait(env.scheduler);
  for (const auto& [other_directory, task] : spools->second)
    task->wait(env.scheduler);  // its files may have been moved here
}

}  // namespace scribed
