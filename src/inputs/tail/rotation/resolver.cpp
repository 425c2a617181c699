#include "inputs/tail/rotation/resolver.h"

#include <algorithm>
#include <ranges>

#include "inputs/tail/files/link_check.h"
#include "inputs/tail/rotation/log_update.h"

namespace scribed::tail {
namespace {

using namespace std::chrono_literals;

constexpr Duration stale_retry_interval = 5ms;
constexpr Duration retry_interval = 1s;
constexpr Duration max_pass_interval = 1s;

bool needs_candidates(const TailedLog& log, const Snapshot& snapshot) {
  return !log.generations.empty() &&
         (may_have_rotated(log, snapshot) || std::ranges::any_of(log.generations, [](const Generation* file) {
            return file->location != Location::at_path && file->location != Location::missing;
          }));
}

/// Whether the open `file` still has the content of its cursor.
bool is_intact(Generation& file) {
  return file.content->is_archive() || file.cursor.get_fingerprint().matches(*file.content);
}

bool is_at_path(const std::string& path, const Identity& id) {
  const auto status = try_get_path_status(path);
  return status && status->id == id;
}

std::optional<ContentReader> open_generation(const Context& context, const Generation& file) {
  return open_candidate(context, {file.cursor.path, {.id = file.cursor.id}});
}

/// Whether `file` was a copy of another log's generation, and that log has claimed the copy's archive
/// instead.
bool is_superseded_copy(const Context& context, const Generation& file) {
  const Fingerprint& fingerprint = file.cursor.get_fingerprint();
  if (!file.is_unread() || file.location == Location::at_path || fingerprint.is_blank()) return false;
  const WallTime created = std::max(file.cursor.id.get_birth_time(), file.cursor.modified);
  for (const TailedLog* original : find_original_logs(context.files, file.cursor.home)) {
    for (const Generation* other : original->generations) {
      if (other->location != Location::at_path || other->cursor.role == Role::matched ||
          !is_at_or_after(created, other->cursor.since))
        continue;
      if (auto content = open_generation(context, *other); content && fingerprint.matches(*content))
        return true;
    }
  }
  return false;
}

/// Whether `file` may be a copy or an archive of another log's generation, which that log has yet to claim.
bool may_be_copy(const Context& context, const Generation& file) {
  if (!file.is_unread() || file.location != Location::at_path) return false;
  const std::vector<TailedLog*> originals = find_original_logs(context.files, file.cursor.home);
  auto copy = originals.empty() ? std::nullopt : open_generation(context, file);
  if (!copy || (copy->is_archive() && !context.options.read_archives)) return false;
  for (const TailedLog* original : originals) {
    for (Generation* source : original->generations) {
      if (!source->is_readable() || (!copy->is_archive() && source != &original->get_latest())) continue;
      auto reopened = source->content ? std::nullopt : open_generation(context, *source);
      auto& content = source->content ? source->content : reopened;
      if (!content || content->is_archive()) continue;
      const Fingerprint& fingerprint = source->cursor.get_fingerprint();
      // In this order, a truncation between the two checks is not missed.
      if (is_copy_in_progress(*content, *copy, context.env.clock.wall_time()) ||
          !fingerprint.matches(*content) ||
          (source->is_current() && fingerprint.is_blank() &&
           content->get_status() != source->previewed_status))
        return true;
    }
  }
  return false;
}

}  // namespace

std::vector<TailedLog*> find_original_logs(const FileTable& files, const std::string& home) {
  std::vector<TailedLog*> logs;
  const std::string directory = get_directory(home);
  for (const std::string& name : get_original_names(get_file_name(home)))
    logs.append_range(files.find_logs_by_file_name(join_path(directory, name)));
  return logs;
}

std::vector<std::string> Resolver::resolve_due_logs() {
  const TimePoint start = context_.get_time();
  if (start < get_due_time()) return {};
  FileTable& files = context_.files;
  // A log claims its rotated files before they are taken for logs of their own. Its name is the shorter one.
  std::vector<TailedLog*> logs = files.get_due_logs();
  for (TailedLog* log : files.get_due_logs()) logs.append_range(find_original_logs(files, log->home));
  std::ranges::sort(logs, {}, [](const TailedLog* log) {
    return std::pair(get_file_name(log->home).size(), std::string_view(log->home));
  });
  logs.erase(std::ranges::unique(logs).begin(), logs.end());

  std::vector<std::pair<TailedLog*, Snapshot>> snapshots;
  std::set<const TailedLog*> postponed_logs;
  CandidateSearch first_search(context_);
  for (TailedLog* log : logs) {
    const Outcome outcome = run_step(*log, [&] {
      snapshots.emplace_back(log, take_snapshot(*log, first_search));
      return Outcome::resolved;
    });
    if (outcome == Outcome::stale) postponed_logs.insert(log);
  }

  // New logs come last, since a file of any name may be another log's copy.
  std::ranges::stable_partition(snapshots,
                                [](const auto& entry) { return !entry.first->generations.empty(); });
  CandidateSearch second_search(context_);
  bool is_searching = false;
  for (const auto& [log, snapshot] : snapshots) {
    const Outcome outcome = run_step(*log, [&] {
      const auto is_postponed = [&](const TailedLog* original) { return postponed_logs.contains(original); };
      const bool must_wait = (is_searching && log->generations.empty()) ||
                             (!postponed_logs.empty() &&
                              std::ranges::any_of(find_original_logs(files, log->home), is_postponed));
      return must_wait ? Outcome::stale : resolve(*log, snapshot, second_search);
    });
    if (outcome == Outcome::stale || outcome == Outcome::searching) postponed_logs.insert(log);
    is_searching |= outcome == Outcome::searching;
  }
  for (TailedLog* log : logs) {
    if (log->state == TailedLog::State::resolved) files.remove_log_if_empty(*log);
  }
  // However fast logs rotate, most of the time is left for reading.
  const TimePoint now = context_.get_time();
  earliest_pass_ = now + std::min(2 * (now - start), max_pass_interval);
  return std::exchange(released_paths_, {});
}

Resolver::Outcome Resolver::run_step(TailedLog& log, const std::function<Outcome()>& step) {
  if (context_.stop.stop_requested()) throw Interrupted();
  Outcome outcome = Outcome::stale;
  try {
    outcome = step();
  } catch (const StaleListing&) {  // ignored: it is retried
  } catch (const Error& error) {
    context_.health.raise_error(log.home, error.what());
    outcome = Outcome::failed;
  }
  context_.files.limit_open_files();
  if (outcome != Outcome::resolved) {
    context_.files.request_resolution(log);
    context_.files.schedule_resolution(
        log, context_.get_time() + (outcome == Outcome::failed ? retry_interval : stale_retry_interval));
  }
  return outcome;
}

Snapshot Resolver::take_snapshot(TailedLog& log, CandidateSearch& search) {
  Snapshot snapshot{context_.get_file_time()};
  const auto status = get_path_status(log.home);
  if (status && status->kind == FileStatus::Kind::file) snapshot.home = {log.home, *status};
  // The link's later targets are left to the next resolution.
  if (snapshot.home && !name_leads_to_home(log)) snapshot.time = std::min(snapshot.time, status->created);
  for (Generation* file : std::vector(log.generations)) update_location(*file);

  const Generation* current =
      !log.generations.empty() && log.get_latest().is_current() ? &log.get_latest() : nullptr;
  if (snapshot.home && (!current || current->cursor.get_fingerprint().is_blank())) {
    if (auto content = open_candidate(context_, *snapshot.home); content && !content->is_archive())
      snapshot.home_preview =
          Fingerprint::compute_preview(*content, current ? current->cursor.get_offset() : 0);
  }
  if (needs_candidates(log, snapshot)) snapshot.candidates = search.find_related_files(log);
  return snapshot;
}

void Resolver::update_location(Generation& file) {
  FileTable& files = context_.files;
  Cursor& cursor = file.cursor;
  const auto is_same_file = [&](const std::optional<FileStatus>& status) {
    if (!status || status->kind != FileStatus::Kind::file || !status->id.is_compatible_with(cursor.id))
      return false;
    const Generation* owner = files.find_by_id(status->id);
    return !owner || owner->log != file.log || owner == &file;
  };
  std::string path = cursor.path;
  auto status = get_path_status(path);
  if (!is_same_file(status) && file.content) {
    path = file.content->get_current_path().value_or(path);
    status = try_get_path_status(path);
  }

  if (is_same_file(status)) {
    const bool needs_check = file.location != Location::at_path || path != cursor.path ||
                             status->id != cursor.id || &file == &file.log->get_latest();
    files.move(file, path, status->id);
    if (!needs_check || cursor.role == Role::complete) return;
    try {
      if (!files.open(file)) throw StaleListing();
    } catch (const Error&) {
      return;  // the reader reports it
    }
    if (!is_intact(file)) return files.set_location(file, Location::overwritten);
  } else if (file.content && is_intact(file) && !(file.is_unread() && file.content->is_archive())) {
    files.set_location(file, Location::unlinked);
    if (std::exchange(cursor.path, path) != path) context_.cursors.save(cursor);
  } else {
    files.close(file);
    if (file.location != Location::missing) files.set_location(file, Location::displaced);
    return;
  }
  // Its archive can be recognized only by content that has been seen.
  if (!file.is_current() && cursor.get_fingerprint().is_blank() && !file.content->is_archive()) {
    cursor.preview = Fingerprint::compute_preview(*file.content, cursor.get_offset());
    if (cursor.preview.size > 0) context_.cursors.save(cursor);
  }
}

Resolver::Outcome Resolver::resolve(TailedLog& log, const Snapshot& snapshot, CandidateSearch& search) {
  for (Generation* file : std::vector(log.generations)) {
    if (is_superseded_copy(context_, *file)) context_.files.remove(*file);
  }
  RotationPlan plan;
  if (needs_candidates(log, snapshot)) {
    if (snapshot.candidates != search.find_related_files(log)) return Outcome::stale;
    const std::string directory = get_directory(log.home);
    const bool is_derived =
        std::ranges::any_of(find_original_logs(context_.files, log.home), [&](const TailedLog* original) {
          return get_directory(original->home) == directory &&
                 match_rotated_name(get_file_name(original->home), get_file_name(log.home)) >=
                     NameMatch::inserted;
        });
    RotationPlanner planner(context_, log, snapshot, is_derived);
    plan = planner.make_plan();
    if (!log.search_results) {
      std::vector<std::string> paths = planner.extend_search(plan, search);
      if (!paths.empty()) {
        log.search_results = std::move(paths);
        return Outcome::searching;
      }
    }
    // A file may have been renamed or compressed since it was last examined, and appear twice or not at all.
    const auto is_listed = [](const Candidate& candidate) {
      return is_at_path(candidate.path, candidate.status.id);
    };
    const auto has_moved = [](const Generation* file) {
      return file->location == Location::at_path && !is_at_path(file->cursor.path, file->cursor.id);
    };
    if (std::ranges::any_of(log.generations, has_moved) ||
        (!plan.not_found.empty() && !std::ranges::all_of(*snapshot.candidates, is_listed)))
      return Outcome::stale;
  }
  if (!log.generations.empty() && !is_home_unchanged(log, snapshot)) return Outcome::stale;

  LogUpdate update(context_, log, snapshot);
  if (log.generations.empty()) {
    update.add_first_generation(search);
  } else {
    released_paths_.append_range(update.apply(std::move(plan)));
  }
  log.search_results.reset();
  log.preexisting_file.reset();
  log.was_unwatched = false;
  update_hold(log);
  context_.files.mark_resolved(log);
  if (std::ranges::contains(log.generations, Phase::held, &Generation::phase))
    context_.files.schedule_resolution(log, context_.get_time() + retry_interval);
  return Outcome::resolved;
}

bool Resolver::is_home_unchanged(const TailedLog& log, const Snapshot& snapshot) const {
  const auto status = get_path_status(log.home);
  if (!snapshot.home) return !status || status->kind != FileStatus::Kind::file;
  if (!status || status->id != snapshot.home->status.id) return false;
  const Generation* file = context_.files.find_by_path(log.home);
  if (file && file->cursor.id != status->id) return false;
  if (!snapshot.home_preview) return true;
  if (snapshot.home_preview->size == 0) return *status == snapshot.home->status;
  auto content = open_candidate(context_, *snapshot.home);
  return !content || snapshot.home_preview->matches(*content);
}

void Resolver::update_hold(TailedLog& log) {
  for (Generation* file : log.generations) {
    if (may_be_copy(context_, *file)) {
      file->phase = Phase::held;
    } else if (file->phase == Phase::held) {
      file->phase = Phase::catching_up;
    }
  }
}

}  // namespace scribed::tail
