#include "engine/delivery/survey.h"

#include <algorithm>
#include <ranges>

#include "api/output_pattern.h"

namespace scribed {
namespace {

/// Whose spool a copy of a model left at `output`, if any. Spools are often kept in the system's temporary
/// directory, where much is not ours to read.
std::optional<std::string> owner_of_spool(Environment& env, const Output& output) {
  try {
    const std::optional<std::string> category = category_for(output.base);
    Spool spool(env, spool_options_of(output, category.value_or("")));
    spool.open();
    if (category) return spool.empty() ? std::nullopt : category;
    // The file name of a long category is cut short, and only the messages have all of it.
    Spool::Cursor start;
    const SpoolBatch batch = spool.read(start, 1);
    if (!batch.messages.empty() && file_name_for(batch.messages.front().category) == output.base)
      return std::string(batch.messages.front().category);
  } catch (const std::exception& error) {
    env.log.debug("{}", error.what());
  }
  return std::nullopt;
}

/// The category for which the model's `model_path` becomes `path`. It is read from the first component in
/// which `any_category` is the only wildcard.
std::optional<std::string> find_output_owner(const std::string& model_path, std::string_view path) {
  for (const auto [model_part, part] :
       std::views::zip(std::views::split(model_path, '/'), std::views::split(path, '/'))) {
    const std::string_view pattern(model_part);
    const std::size_t start = pattern.find(any_category);
    if (start == std::string_view::npos || start != pattern.rfind(any_category) || has_wildcard(pattern))
      continue;
    const std::string_view name =
        std::string_view(part).substr(start, part.size() + any_category.size() - pattern.size());
    if (!can_overlap(replace_all(model_path, any_category, name), path)) break;
    return category_for(name);
  }
  return std::nullopt;
}

/// Copies are searched for on the loop thread, which must not wait for HDFS.
bool has_local_retention(const StoreStatus& store) {
  return store.output && store.output->has_retention && !store.remote;
}

}  // namespace

SpoolOptions spool_options_of(const Output& output, std::string category) {
  return {output.directory, output.base, {std::move(category), output.with_categories}};
}

std::set<std::string> find_spooled_categories(Environment& env, const StoreStatus& model,
                                              const std::set<std::string>& known) {
  std::set<std::string> found;
  model.walk([&](const StoreStatus& store) {
    if (!store.output || !store.output->is_spool) return;
    const std::size_t index = store.output->directory.find(any_category);
    if (index == std::string::npos) return;
    try {
      for (const std::string& name : env.files.list(store.output->directory.substr(0, index))) {
        const std::optional<std::string> category = category_for(name);
        if (category && (known.contains(*category) || found.contains(*category))) continue;
        Output output = *store.output;
        output.directory = replace_all(output.directory, any_category, name);
        output.base = name;
        if (const auto owner = owner_of_spool(env, output)) found.insert(*owner);
      }
    } catch (const std::exception& error) {
      env.log.warning("cannot search for the files of idle categories: {}", error.what());
    }
  });
  return found;
}

std::set<std::string> find_categories_with_retention(Environment& env, const StoreStatus& model,
                                                     const std::set<std::string>& known) {
  std::set<std::string> found;
  model.walk([&](const StoreStatus& store) {
    if (!has_local_retention(store)) return;
    Output pattern = *store.output;
    const std::string model_path = join_path(pattern.directory, pattern.base);
    if (!model_path.contains(any_category)) return;
    pattern.directory = replace_all(pattern.directory, any_category, any_value);
    pattern.base = replace_all(pattern.base, any_category, any_value);
    for (const Output& output : find_matching_outputs(env.files, env.log, pattern)) {
      const auto owner = find_output_owner(model_path, join_path(output.directory, output.base));
      if (owner && !known.contains(*owner)) found.insert(*owner);
    }
  });
  return found;
}

std::set<std::string> find_categories_on_disk(Environment& env, const StoreStatus& model,
                                              const std::set<std::string>& known) {
  std::set<std::string> found = find_spooled_categories(env, model, known);
  found.merge(find_categories_with_retention(env, model, known));
  return found;
}

StoreContext configure_file_creation(const StoreFactory& factory, StoreContext context) {
  if (!context.is_copy) return context;
  StoreContext description = context;
  description.queue.clear();
  factory(description)->get_status().walk([&](const StoreStatus& store) {
    context.defers_file_creation |= has_local_retention(store);
  });
  return context;
}

}  // namespace scribed
