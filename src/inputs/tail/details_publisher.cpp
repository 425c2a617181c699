#include "inputs/tail/details_publisher.h"

#include <algorithm>
#include <ranges>

namespace scribed::tail {
namespace {

constexpr std::size_t max_listed_file_count = 100;
constexpr Duration min_publish_interval = std::chrono::milliseconds(250);
// The interval grows with the number of files, so that publishing takes at most this share of the time.
constexpr int publish_time_divisor = 500;

std::uint64_t get_unread_bytes(const Generation* file) {
  return file->is_readable() ? file->cursor.get_unread_size() : 0;
}

std::string format_glob(const Glob& glob) {
  std::string text;
  for (const Glob::Part& part : glob.parts()) text += "/" + part.text;
  return text;
}

}  // namespace

void DetailsPublisher::publish_if_due() {
  const TimePoint start = context_.get_time();
  is_stale_ = start < next_time_;
  if (is_stale_) return;
  InputDetails details = collect_details();
  next_time_ = start + std::max(min_publish_interval, (context_.get_time() - start) * publish_time_divisor);
  const std::scoped_lock lock(mutex_);
  details_ = std::move(details);
}

InputDetails DetailsPublisher::get_details() const {
  const std::scoped_lock lock(mutex_);
  return details_;
}

InputDetails DetailsPublisher::collect_details() const {
  InputDetails details;
  std::vector<const Generation*> files;
  for (const Generation& file : context_.files.get_all() | std::views::values) {
    if (file.is_readable()) files.push_back(&file);
    details.unread_bytes += get_unread_bytes(&file);
  }
  details.file_count = files.size();
  const auto has_match = [&](const Glob& glob) {
    return std::ranges::any_of(files, [&](const Generation* file) { return glob.matches(file->log->name); });
  };
  for (const Glob& glob : context_.options.source.files.paths) {
    if (!has_match(glob) && !has_match(glob.resolved())) details.unmatched_globs.push_back(format_glob(glob));
  }
  const auto listed = std::span(files).first(std::min(files.size(), max_listed_file_count));
  std::ranges::partial_sort(files, files.begin() + std::ssize(listed), [](const auto* a, const auto* b) {
    return get_unread_bytes(a) != get_unread_bytes(b) ? get_unread_bytes(a) > get_unread_bytes(b)
                                                      : a->cursor.path < b->cursor.path;
  });
  for (const Generation* file : listed)
    details.files.push_back({file->cursor.path, file->cursor.get_offset(), get_unread_bytes(file)});
  return details;
}

}  // namespace scribed::tail
