#pragma once

#include "inputs/tail/rotation/content_match.h"
#include "inputs/tail/rotation/naming.h"

namespace scribed::tail {

/// The files of one log on disk, as seen at `time`.
struct Snapshot {
  WallTime time;
  /// The regular file at the log's home.
  std::optional<Candidate> home{};
  /// Its first data, if it is new or was blank. Nothing if it cannot be read or is an archive.
  std::optional<Fingerprint> home_preview{};
  /// Nothing if no search was needed.
  std::optional<std::vector<Candidate>> candidates{};
};

/// What has happened to a log's generations.
struct RotationPlan {
  struct Relocation {
    Generation* file;
    Candidate target;
    ContentMatch match;
    /// An archive that has been decompressed up to the read offset.
    std::optional<ContentReader> content{};
  };

  /// The generations that are in another file, or under another name.
  std::vector<Relocation> relocations;
  /// Those whose content has not been found.
  std::vector<Generation*> not_found;
  /// Generations that were written and rotated without being seen, oldest first.
  std::vector<Candidate> unseen;

  const Relocation* find_relocation(const Generation& file) const;
};

/// Whether `log` may have been rotated since its latest generation was last verified.
bool may_have_rotated(const TailedLog& log, const Snapshot& snapshot);
/// Whether a file can become a generation of `log`: no cursor that has sent anything refers to it.
bool is_available(Context& context, const TailedLog& log, const Candidate& candidate);

/// Works out from a snapshot what rotation has done to one log. It changes nothing. Methods throw
/// StaleListing.
class RotationPlanner {
 public:
  /// With `is_derived`, the log is itself named like a rotated file of another, which all unseen files belong
  /// to.
  RotationPlanner(Context& context, const TailedLog& log, const Snapshot& snapshot, bool is_derived)
      : context_(context),
        log_(log),
        latest_(log.get_latest()),
        snapshot_(snapshot),
        is_derived_(is_derived) {}

  RotationPlan make_plan();

  /// Searches beyond the snapshot's candidates for what `plan` lacks. Returns the paths that another snapshot
  /// should include.
  std::vector<std::string> extend_search(const RotationPlan& plan, CandidateSearch& search);

 private:
  using Relocation = RotationPlan::Relocation;

  /// Whether `candidate` is available, and not used by `plan`, excluded, or an unfinished archive of another.
  bool is_eligible(const Candidate& candidate, const RotationPlan& plan) const;
  std::optional<Relocation> try_relocation(Generation& file, const Candidate& candidate) const;
  std::optional<Relocation> find_same_file(Generation& file, const RotationPlan& plan) const;
  std::optional<Relocation> find_copy(Generation& file, const RotationPlan& plan) const;
  std::optional<Relocation> find_replacement() const;

  bool may_have_unseen_generations() const;
  /// Whether the latest generation is still at home, so that only its timestamps suggest a rotation.
  bool is_rotation_in_doubt() const { return latest_.is_current(); }
  bool is_new_enough(const Candidate& candidate) const;
  std::vector<Candidate> find_unseen(const RotationPlan& plan) const;
  void filter_by_name(std::vector<Candidate>& candidates, const std::optional<Candidate>& predecessor) const;
  void remove_copies_in_progress(std::vector<Candidate>& candidates,
                                 const std::optional<Candidate>& predecessor) const;

  Context& context_;
  const TailedLog& log_;
  Generation& latest_;
  const Snapshot& snapshot_;
  bool is_derived_;
};

}  // namespace scribed::tail
