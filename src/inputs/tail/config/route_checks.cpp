#include "inputs/tail/config/route_checks.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/output_pattern.h"

namespace scribed::tail {
namespace {

/// The series that a file would be part of, if a store wrote it. A dated name can be read in two ways.
std::vector<Output> series_of(const std::string& path) {
  static const RE2 plain(R"((.+)_(?:\d{5,}(?:\..*)?|current))", RE2::Latin1);
  static const RE2 dated(R"((.+)-\d{4}-\d\d-\d\d_\d{5,}(?:\..*)?)", RE2::Latin1);
  const std::string name(get_file_name(path));
  std::vector<Output> series;
  std::string base;
  if (RE2::FullMatch(name, plain, &base)) series.push_back({.directory = get_directory(path), .base = base});
  if (RE2::FullMatch(name, dated, &base))
    series.push_back({.directory = get_directory(path), .base = base, .dated = true});
  return series;
}

std::vector<Output> outputs_for(const std::string& category, const Routes& routes) {
  std::vector<Output> outputs;
  for (const auto& route : routes.find(category)) {
    routes.describe(*route, category).walk([&](const StoreStatus& store) {
      if (store.output) outputs.push_back(*store.output);
    });
  }
  return outputs;
}

/// A category for each route, and each that a name in the globs could stand for.
std::set<std::string> sample_categories(const Source& source, const Routes& routes) {
  std::set<std::string> categories{std::string(any_category), source.category_with(any_category)};
  for (const auto& route : routes.all()) {
    for (const std::string& pattern : route->patterns)
      categories.insert(replace_all(pattern, "*", any_category));
  }
  for (const Glob& glob : source.files.paths) {
    for (const Glob::Part& part : glob.parts()) {
      categories.insert(replace_all(part.text, "*", any_category));
      categories.insert(replace_all(part.text.substr(0, part.text.rfind('_')), "*", any_category));
    }
  }
  return categories;
}

/// The name of a file of `output` that the input would read.
std::optional<std::string> matched_file(const TailOptions& tail, const Output& output) {
  const std::string first = output.base + (output.dated ? "-2000-01-01_00000" : "_00000");
  const std::string directory = real_path(output.directory);
  for (const Glob& glob : tail.source.files.paths) {
    for (const std::string& name : {first, output.base + "_current"}) {
      std::string path = join_path(directory, name);
      if (glob.resolved().matches(path) && !tail.source.files.excludes(path) &&
          (name == first || tail.source.files.symlinks))
        return path;
    }
  }
  return std::nullopt;
}

void check_own_files(const TailOptions& tail, const Routes& routes, Options& options) {
  const std::set<std::string> samples = sample_categories(tail.source, routes);
  for (const std::string& category : samples) {
    for (const Output& pattern : outputs_for(category, routes)) {
      for (const std::string& value : samples) {
        Output output = pattern;
        output.directory = fill_wildcards(pattern.directory, value);
        output.base = fill_wildcards(pattern.base, value);
        if (const auto path = matched_file(tail, output)) {
          return options.error("paths",
                               fmt::format("paths matches {}, which the store of {} writes, so the server "
                                           "would read its own output; narrow paths or set exclude_files",
                                           *path, options.describe_line(output.line)));
        }
        if (!is_pattern(pattern)) break;
      }
    }
  }
}

/// Whether the store of `output`, whose path may have wildcards and `any_category`, could write `series`.
bool can_write(const Output& output, const Output& series) {
  // A model without placeholders names its files after the category.
  const std::string_view category = output.base == any_category ? series.base : any_value;
  return can_overlap(replace_all(output.base, any_category, category), series.base) &&
         can_overlap(real_path(replace_all(output.directory, any_category, category)), series.directory);
}

void check_destinations(const Source& source, const Routes& routes, Options& options) {
  const Glob::Part possible{source.category_with("*"), source.category_with("*") == source.category};
  bool is_routed = false;
  for (const std::string& category : sample_categories(source, routes)) {
    if (!possible.matches(category)) continue;
    is_routed |= !routes.find(category).empty();
  }
  if (!is_routed && possible.is_literal) {
    options.error("category",
                  fmt::format("no store takes category {}, so its lines would be dropped", source.category));
  }
}

}  // namespace

void check_against_routes(const TailOptions& tail, const Routes& routes, Options& options) {
  if (routes.all().empty() || tail.source.category.empty()) return;  // the config has other errors
  check_own_files(tail, routes, options);
  check_destinations(tail.source, routes, options);
}

OwnFiles::OwnFiles(const Routes& routes) : outputs_(routes.outputs()) {}

bool OwnFiles::contains(const std::string& path, Claims& claims) const {
  const std::string real = real_path(path);
  for (std::string directory = get_directory(real); directory != "/"; directory = get_directory(directory)) {
    if (claims.is_taken(Claims::of_directory(directory))) return true;
  }
  return std::ranges::any_of(series_of(real), [&](const Output& series) {
    const auto writes_it = [&](const Output& output) { return can_write(output, series); };
    return claims.is_taken(identity_of(series)) || std::ranges::any_of(outputs_, writes_it);
  });
}

}  // namespace scribed::tail
