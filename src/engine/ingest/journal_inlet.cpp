#include "engine/ingest/journal_inlet.h"

namespace scribed {
namespace {

constexpr std::string_view cursor_prefix = "cursor/";

}  // namespace

std::optional<Receipt> JournalInlet::submit(std::span<const Entry> entries, std::vector<StateChange> cursors,
                                            Duration timeout) {
  for (StateChange& cursor : cursors) cursor.key.insert(0, cursor_prefix);
  const auto stored = std::make_shared<std::promise<void>>();
  std::optional<Receipt> receipt(stored->get_future());
  Task finish;
  IngestRequest request{.entries = entries,
                        .cursors = std::move(cursors),
                        .timeout = timeout,
                        .decided =
                            [&](bool is_accepted) {
                              if (!is_accepted) receipt.reset();
                              std::exchange(finish, nullptr)();
                            },
                        .done = [stored](bool) { stored->set_value(); }};
  sink_.prepare(request);
  scheduler_.await([&](Task on_decided) {
    finish = std::move(on_decided);
    sink_.submit(std::move(request));
  });
  return receipt;
}

StateTable JournalInlet::cursors(std::string_view prefix) {
  StateTable found;
  scheduler_.call([&] { found = entries_under(state_, std::string(cursor_prefix).append(prefix)); });
  return found;
}

}  // namespace scribed
