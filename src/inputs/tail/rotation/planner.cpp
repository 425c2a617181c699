#include "inputs/tail/rotation/planner.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace scribed::tail {
namespace {

// From this offset on, an archive's decompressor is kept for the reader.
constexpr std::uint64_t min_reused_offset = 4'000'000;
// Beyond this, a name and a time are too weak to attribute a file to a log: `../archive/app` is three steps
// away.
constexpr std::size_t max_distance_without_content = 3;

NameMatch match_name(const Cursor& cursor, const Candidate& candidate) {
  return match_rotated_name(get_file_name(cursor.home), get_file_name(candidate.path));
}

bool has_related_name(const Cursor& cursor, const Candidate& candidate) {
  const std::string_view name = get_file_name(candidate.path);
  return match_name(cursor, candidate) != NameMatch::none ||
         name.starts_with(std::string(get_file_name(cursor.home)) + '.') ||
         strip_archive_suffix(name) == get_file_name(cursor.path);
}

/// Whether `fingerprint` covers more than a first line, which many files share.
bool is_distinctive(const Fingerprint& fingerprint) {
  constexpr std::size_t max_terminator_size = 4;
  return fingerprint.size > fingerprint.head_size + max_terminator_size;
}

bool needs_search(const Generation* file) {
  return file->location != Location::at_path && file->location != Location::missing;
}

/// An archive that a glob has matched, and that is not read.
bool is_skipped_archive(const Generation& file) {
  return file.is_unread() && has_archive_suffix(file.cursor.home);
}

/// Sorts the generations of one naming scheme by age. Rotators compress the oldest first, and some give an
/// archive the time of its compression, so the times of archives and other files are not comparable.
auto get_age_key(const Candidate& candidate) {
  const FileStatus& status = candidate.status;
  const bool is_archive = has_archive_suffix(candidate.path);
  const WallTime birth = status.id.get_birth_time();
  return std::tuple(get_timestamp(get_file_name(candidate.path)), !is_archive,
                    is_archive ? status.modified : birth, status.modified);
}

}  // namespace

const RotationPlan::Relocation* RotationPlan::find_relocation(const Generation& file) const {
  const auto found = std::ranges::find(relocations, &file, &Relocation::file);
  return found == relocations.end() ? nullptr : &*found;
}

bool may_have_rotated(const TailedLog& log, const Snapshot& snapshot) {
  const Generation& latest = log.get_latest();
  if (!latest.is_current()) return true;
  return latest.cursor.get_fingerprint().is_blank() && snapshot.home &&
         snapshot.home->status != latest.previewed_status &&
         is_at_or_after(snapshot.home->status.modified, latest.cursor.verified);
}

bool is_available(Context& context, const TailedLog& log, const Candidate& candidate) {
  const Generation* owner = context.files.find_by_id(candidate.status.id);
  if (!owner) return !context.is_own_file(candidate.path);
  if (owner->log == &log) return owner->location != Location::at_path;
  // A file that a glob has matched under a rotated name may have been renamed again since.
  return owner->is_unread() &&
         (owner->location == Location::at_path ||
          match_rotated_name(get_file_name(log.home), get_file_name(owner->cursor.home)) != NameMatch::none);
}

RotationPlan RotationPlanner::make_plan() {
  RotationPlan plan;
  std::vector<Generation*> remaining;
  for (Generation* file : log_.generations) {
    if (file->location == Location::at_path) continue;
    if (auto relocation = find_same_file(*file, plan)) {
      plan.relocations.push_back(std::move(*relocation));
    } else {
      remaining.push_back(file);
    }
  }
  for (Generation* file : remaining) {
    auto relocation = needs_search(file) ? find_copy(*file, plan) : std::nullopt;
    if (!relocation && file == &latest_) relocation = find_replacement();
    if (relocation) {
      plan.relocations.push_back(std::move(*relocation));
    } else if (needs_search(file)) {
      plan.not_found.push_back(file);
    }
  }
  if (may_have_unseen_generations()) plan.unseen = find_unseen(plan);
  return plan;
}

std::vector<std::string> RotationPlanner::extend_search(const RotationPlan& plan, CandidateSearch& search) {
  std::vector<Generation*> files = plan.not_found;
  // A log that has only its header matches any successor, so its own copy takes precedence over a
  // replacement.
  const Relocation* relocation = plan.find_relocation(latest_);
  if (relocation && relocation->target.path == log_.home && needs_search(&latest_) &&
      latest_.cursor.get_offset() < Fingerprint::max_anchor_size)
    files.push_back(&latest_);
  std::erase_if(files, [](const Generation* file) {
    return file->cursor.role == Role::complete || is_skipped_archive(*file) ||
           (file->location == Location::unlinked && file->cursor.path != file->cursor.home);
  });
  const auto has_content = [&](const Candidate& candidate, std::size_t /*distance*/) {
    return std::ranges::any_of(files, [&](Generation* file) {
      const auto found = is_eligible(candidate, plan) ? try_relocation(*file, candidate) : std::nullopt;
      return found && found->match >= ContentMatch::copy;
    });
  };
  if (!files.empty()) {
    if (auto paths = search.search_nearby(log_, has_content); !paths.empty()) return paths;
  }

  // Retention deletes the oldest generation at every rotation, which is no reason for a wide search.
  std::erase_if(files, [&](const Generation* file) {
    return (file != &latest_ || is_derived_) && file->cursor.get_unread_size() == 0;
  });
  const bool is_empty = snapshot_.home && snapshot_.home->status.size == 0;
  const bool needs_name_search = may_have_unseen_generations() && plan.unseen.empty() &&
                                 (is_rotation_in_doubt() ? log_.was_unwatched || is_empty : !files.empty());
  if (files.empty() && !needs_name_search) return {};
  const std::size_t max_distance =
      files.empty() ? max_distance_without_content : std::numeric_limits<std::size_t>::max();
  return search.search_widely(log_, max_distance, [&](const Candidate& candidate, std::size_t distance) {
    if (std::ranges::contains(*snapshot_.candidates, candidate)) return false;
    return has_content(candidate, distance) ||
           (needs_name_search && distance <= max_distance_without_content &&
            match_name(latest_.cursor, candidate) >= NameMatch::inserted && is_new_enough(candidate) &&
            is_eligible(candidate, plan));
  });
}

bool RotationPlanner::is_eligible(const Candidate& candidate, const RotationPlan& plan) const {
  const auto is_target = [&](const Relocation& relocation) {
    return relocation.target.status.id == candidate.status.id;
  };
  if (std::ranges::any_of(plan.relocations, is_target)) return false;
  if (snapshot_.home && snapshot_.home->status.id == candidate.status.id) return false;
  const std::string source_path(strip_suffixes(candidate.path));
  const bool has_source =
      source_path != candidate.path &&
      std::ranges::binary_search(*snapshot_.candidates, source_path, {}, &Candidate::path);
  const Generation* owner = context_.files.find_by_id(candidate.status.id);
  return (!has_source || (owner && owner->log == &log_)) && is_available(context_, log_, candidate);
}

std::optional<RotationPlanner::Relocation> RotationPlanner::try_relocation(Generation& file,
                                                                           const Candidate& candidate) const {
  const Cursor& cursor = file.cursor;
  const bool is_same_inode = candidate.status.id.is_compatible_with(cursor.id);
  const bool is_related = has_related_name(cursor, candidate);
  const bool may_be_copy = is_at_or_after(candidate.get_last_write_time(), cursor.since) &&
                           (is_related || is_distinctive(cursor.get_fingerprint())) &&
                           !is_skipped_archive(file);
  if (!is_same_inode && !may_be_copy) return std::nullopt;
  std::optional<ContentReader> content = open_candidate(context_, candidate);
  if (!content)
    return is_same_inode ? std::optional(Relocation{&file, candidate, ContentMatch::same_file})
                         : std::nullopt;

  const ContentMatch match = match_content(file, candidate, *content);
  const bool is_conclusive =
      match == ContentMatch::same_file
          ? candidate.status.id.birth != 0 || !cursor.get_fingerprint().is_blank() || is_related
          : may_be_copy && (match >= ContentMatch::copy || is_related);
  if (match == ContentMatch::none || !is_conclusive) return std::nullopt;
  // Without content, nothing but the time ties an archive to this generation rather than an earlier one.
  if (match == ContentMatch::unreadable && !is_at_or_after(candidate.status.modified, cursor.modified))
    return std::nullopt;
  const bool is_reused =
      match == ContentMatch::copy && content->is_archive() && cursor.get_offset() >= min_reused_offset;
  return Relocation{&file, candidate, match, is_reused ? std::move(content) : std::nullopt};
}

std::optional<RotationPlanner::Relocation> RotationPlanner::find_same_file(Generation& file,
                                                                           const RotationPlan& plan) const {
  for (const Candidate& candidate : *snapshot_.candidates) {
    if (!candidate.status.id.is_compatible_with(file.cursor.id) || !is_eligible(candidate, plan)) continue;
    auto relocation = try_relocation(file, candidate);
    if (relocation && relocation->match == ContentMatch::same_file) return relocation;
  }
  return std::nullopt;
}

std::optional<RotationPlanner::Relocation> RotationPlanner::find_copy(Generation& file,
                                                                      const RotationPlan& plan) const {
  const Cursor& cursor = file.cursor;
  if (cursor.role == Role::complete && has_archive_suffix(cursor.path)) return std::nullopt;
  // Generations may share their first lines. This one's copy is the first to end after its last known write.
  std::vector<const Candidate*> ranked;
  for (const Candidate& candidate : *snapshot_.candidates) {
    if (is_at_or_after(candidate.get_last_write_time(), cursor.since)) ranked.push_back(&candidate);
  }
  std::ranges::sort(ranked, {}, [&](const Candidate* candidate) {
    const WallTime modified = candidate->status.modified;
    return std::tuple(match_name(cursor, *candidate) == NameMatch::none,
                      !has_related_name(cursor, *candidate), !is_at_or_after(modified, cursor.modified),
                      std::chrono::abs(modified - cursor.modified), candidate->status.created,
                      -get_counter(get_file_name(candidate->path)));
  });
  std::optional<Relocation> best;
  for (const Candidate* candidate : ranked) {
    auto relocation = is_eligible(*candidate, plan) ? try_relocation(file, *candidate) : std::nullopt;
    if (relocation && relocation->match >= ContentMatch::copy) return relocation;
    if (relocation && (!best || relocation->match > best->match)) best = std::move(relocation);
  }
  return best;
}

std::optional<RotationPlanner::Relocation> RotationPlanner::find_replacement() const {
  const Cursor& cursor = latest_.cursor;
  const auto& home = snapshot_.home;
  if (!home || home->path != cursor.path || cursor.position.is_blank() ||
      !is_available(context_, log_, *home))
    return std::nullopt;
  // The same few bytes, written anew, are more likely a repeated message than a copy.
  const bool may_be_copy = home->status.size > cursor.get_offset() ||
                           cursor.get_offset() >= Fingerprint::max_anchor_size ||
                           home->status.modified < cursor.verified - timestamp_lag;
  auto content = may_be_copy ? open_candidate(context_, *home) : std::nullopt;
  if (!content || !cursor.position.matches(*content)) return std::nullopt;
  return Relocation{&latest_, *home, ContentMatch::copy};
}

bool RotationPlanner::may_have_unseen_generations() const {
  return !is_derived_ && !has_archive_suffix(log_.home) && may_have_rotated(log_, snapshot_);
}

bool RotationPlanner::is_new_enough(const Candidate& candidate) const {
  const bool is_legacy = is_rotation_in_doubt() && has_archive_suffix(candidate.path);
  const WallTime limit =
      std::max(latest_.cursor.verified, is_legacy ? log_.legacy_archive_limit : WallTime());
  return is_at_or_after(candidate.status.modified, limit) && is_at_or_after(candidate.status.created, limit);
}

std::vector<Candidate> RotationPlanner::find_unseen(const RotationPlan& plan) const {
  std::vector<Candidate> unseen;
  for (const Candidate& candidate : *snapshot_.candidates) {
    if (candidate.status.size > 0 && is_new_enough(candidate) &&
        !context_.options.source.files.excludes(has_archive_suffix(candidate.path)
                                                    ? std::string(strip_archive_suffix(candidate.path))
                                                    : candidate.path) &&
        is_eligible(candidate, plan) &&
        !std::ranges::contains(unseen, candidate.status.id,
                               [](const Candidate& other) { return other.status.id; }))
      unseen.push_back(candidate);
  }
  if (unseen.empty()) return unseen;

  std::optional<Candidate> predecessor;
  if (const Relocation* relocation = plan.find_relocation(latest_)) {
    if (relocation->target.path == log_.home) return {};
    predecessor = relocation->target;
  } else if (const auto found =
                 std::ranges::find(*snapshot_.candidates, latest_.cursor.path, &Candidate::path);
             found != snapshot_.candidates->end() && latest_.location == Location::at_path) {
    predecessor = *found;
  }
  filter_by_name(unseen, predecessor);
  remove_copies_in_progress(unseen, predecessor);
  if (unseen.empty()) return unseen;

  // Within one tick of the clock, only the counter shows the order. It runs away from the predecessor's.
  const auto get_number = [](const Candidate& candidate) {
    return get_counter(get_file_name(candidate.path));
  };
  const bool is_ascending = predecessor
                                ? get_number(*predecessor) < get_number(unseen.front())
                                : !get_file_name(unseen.front().path)
                                       .starts_with(std::string(get_stem(get_file_name(log_.home))) + '.');
  std::ranges::sort(unseen, {}, [&](const Candidate& candidate) {
    return std::pair(get_age_key(candidate), is_ascending ? get_number(candidate) : -get_number(candidate));
  });
  return unseen;
}

void RotationPlanner::filter_by_name(std::vector<Candidate>& candidates,
                                     const std::optional<Candidate>& predecessor) const {
  const Cursor& cursor = latest_.cursor;
  const auto make_scheme = [&](const std::string& example) -> std::optional<NamingScheme> {
    if (example.empty()) return std::nullopt;
    NamingScheme scheme = NamingScheme::from_rotated_path(cursor.home, example);
    return scheme.is_numbered() ? std::optional(std::move(scheme)) : std::nullopt;
  };
  // The predecessor's new name shows the scheme. Failing that, an earlier rotation or the usual conventions
  // do.
  const auto observed = make_scheme(predecessor ? predecessor->path : "");
  const auto recorded = make_scheme(cursor.rotated_path);
  const auto linked =
      cursor.home == log_.home ? std::nullopt : NamingScheme::from_link_targets(cursor.home, log_.home);
  // Only rotators that rename produce ambiguous names, and none mixes them with others.
  const auto has_conventional_name = [&](const Candidate& candidate) {
    return match_name(cursor, candidate) >= NameMatch::inserted;
  };
  NameMatch min_match = NameMatch::ambiguous;
  if (is_rotation_in_doubt() || recorded) {
    min_match = NameMatch::appended;
  } else if (latest_.location == Location::overwritten ||
             std::ranges::any_of(candidates, has_conventional_name)) {
    min_match = NameMatch::inserted;
  }
  const bool has_new_home = snapshot_.home && snapshot_.home->status.id != cursor.id;

  // Another program's log can have such a name too, but it would not have been written just between two
  // generations.
  const auto fits_between_generations = [&](const Candidate& candidate) {
    if (has_archive_suffix(candidate.path)) return true;
    const WallTime start = predecessor && !has_archive_suffix(predecessor->path)
                               ? predecessor->status.modified
                               : cursor.modified;
    return is_at_or_after(candidate.status.created, start) &&
           (!has_new_home || is_at_or_after(snapshot_.home->status.created, candidate.status.modified));
  };
  const auto is_generation = [&](const Candidate& candidate) {
    if (linked && linked->matches(candidate.path)) {
      if (!linked->is_numbered()) return fits_between_generations(candidate);
      return !snapshot_.home || has_archive_suffix(candidate.path) ||
             candidate.status.id.birth <= snapshot_.home->status.id.birth;
    }
    const NameMatch match = match_name(cursor, candidate);
    if (observed) {
      if (!observed->matches(candidate.path)) return false;
      if (get_age_key(candidate) < get_age_key(*predecessor)) return false;
    } else if (match < min_match && !(recorded && recorded->matches(candidate.path))) {
      return false;
    }
    return match >= NameMatch::inserted || fits_between_generations(candidate);
  };
  std::erase_if(candidates, std::not_fn(is_generation));
}

void RotationPlanner::remove_copies_in_progress(std::vector<Candidate>& candidates,
                                                const std::optional<Candidate>& predecessor) const {
  // Other sources have the name of their archive, which is_eligible() covers.
  std::vector<Candidate> sources;
  if (snapshot_.home) sources.push_back(*snapshot_.home);
  if (predecessor && has_temporary_suffix(predecessor->path)) sources.push_back(*predecessor);
  std::ranges::copy_if(candidates, std::back_inserter(sources), has_temporary_suffix, &Candidate::path);
  for (const Candidate& source : sources) {
    auto source_content = candidates.empty() ? std::nullopt : open_candidate(context_, source);
    if (!source_content || source_content->is_archive()) continue;
    std::erase_if(candidates, [&](const Candidate& candidate) {
      // A generation that was renamed just before its successor was created has the same birth time.
      if (candidate == source ||
          (source.status.id != latest_.cursor.id && candidate.status.created <= source.status.created))
        return false;
      auto content = open_candidate(context_, candidate);
      return content && (content->is_archive() || candidate.status.size <= source.status.size) &&
             content->get_compression() != CompressionFormat::unsupported &&
             is_copy_in_progress(*source_content, *content, context_.env.clock.wall_time());
    });
  }
}

}  // namespace scribed::tail
