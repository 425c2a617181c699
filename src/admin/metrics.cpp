#include "admin/metrics.h"

#include <prometheus/text_serializer.h>

#include <algorithm>

namespace scribed {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

class Families {
 public:
  /// Begins a family, to which add() then adds.
  void begin(const std::string& name, std::string_view help, MetricType type = MetricType::Gauge) {
    families_.push_back({"scribed_" + name, std::string(help), type, {}});
  }

  void add(auto value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  void gauge(const std::string& name, std::string_view help, auto value, Labels labels = {}) {
    begin(name, help);
    add(value, std::move(labels));
  }

  std::string text() {
    std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void add_server(Families& families, const ServerStatus& status) {
  families.gauge("build_info", "Always 1.", 1, {{"version", SCRIBED_VERSION}});
  families.gauge("start_time_seconds", "Unix time of start-up.",
                 std::chrono::system_clock::to_time_t(status.started_at));
  families.gauge("ready", "1 unless every call is refused.", status.engine.refusal.empty());
  families.gauge("complaints", "Things that are wrong now. The status is WARNING while there is one.",
                 status.warnings.size());
  families.gauge("last_reload_successful", "0 if the last reload was refused.", !status.has_stale_config);
  families.gauge("memory_bytes", "Held by queues and connections.", status.memory_bytes);
  families.gauge("memory_limit_bytes", "max_memory.", status.engine.options.max_memory);
  families.gauge("journal_bytes", "Size of the journal segments in use.", status.engine.journal_bytes);
  families.gauge("journal_limit_bytes", "journal_max_size.", status.engine.options.journal_max_size);
  families.gauge("backlog_bytes", "Not yet delivered: in queues, in spools, and unread in tailed files.",
                 status.backlog_bytes);
  families.gauge("backlog_age_seconds", "How long the oldest backlog has waited.", seconds(status.age));
  if (status.disk_free_bytes)
    families.gauge("disk_free_bytes", "Available on the volume of state_dir.", *status.disk_free_bytes);
  families.gauge("last_error_time_seconds", "Unix time of the last error, or 0.",
                 std::chrono::system_clock::to_time_t(status.last_error_time.value_or(WallTime{})));
  families.begin("received_bytes_total", "Message bytes accepted.", MetricType::Counter);
  families.add(status.received_bytes);
  families.begin("written_bytes_total", "Message bytes that queues wrote to their stores.",
                 MetricType::Counter);
  families.add(status.engine.written_bytes);
  families.gauge("categories", "Categories and shared queues that are known.", status.categories.size());
  for (std::size_t i = 0; i < counter_infos.size(); ++i) {
    families.begin(key_of(counter_infos[i]) + "_total", counter_infos[i].help, MetricType::Counter);
    families.add(status.counters[i]);
  }
}

void add_categories(Families& families, const std::map<std::string, const CategoryStatus*>& categories) {
  const auto gauge = [&](const std::string& name, std::string_view help, const auto& value_of) {
    families.begin("category_" + name, help);
    for (const auto& [label, category] : categories) families.add(value_of(*category), {{"category", label}});
  };
  gauge("backlog_bytes", "Accepted and not yet delivered, in its queues and spools.",
        [](const CategoryStatus& category) { return category.backlog_bytes; });
  gauge("backlog_age_seconds", "How long its backlog has waited.",
        [](const CategoryStatus& category) { return seconds(category.age); });
  gauge("failing", "1 while a store fails and no buffer store makes up for it.",
        [](const CategoryStatus& category) { return category.condition == Condition::failing; });
  families.begin("category_written_bytes_total", "Message bytes that its queues wrote to their stores.",
                 MetricType::Counter);
  for (const auto& [label, category] : categories)
    families.add(category->written_bytes, {{"category", label}});
  for (std::size_t i = 0; i < counter_infos.size(); ++i) {
    families.begin("category_" + key_of(counter_infos[i]) + "_total", counter_infos[i].help,
                   MetricType::Counter);
    for (const auto& [label, category] : categories) {
      if (category->counters[i] > 0) families.add(category->counters[i], {{"category", label}});
    }
  }
}

using LabelledTraffic = std::vector<std::pair<Labels, TrafficTotals>>;

void add_traffic_families(Families& families, const std::string& prefix, const LabelledTraffic& series) {
  families.begin(prefix + "_messages_total", "Messages accepted.", MetricType::Counter);
  for (const auto& [labels, traffic] : series) families.add(traffic.message_count, labels);
  families.begin(prefix + "_bytes_total", "Message bytes accepted.", MetricType::Counter);
  for (const auto& [labels, traffic] : series) families.add(traffic.byte_count, labels);
  families.begin(prefix + "_last_message_time_seconds", "Unix time of the last accepted message, or 0.");
  for (const auto& [labels, traffic] : series)
    families.add(std::chrono::system_clock::to_time_t(traffic.last_message_time), labels);
}

void add_input_families(Families& families, const std::vector<InputStatus>& inputs) {
  LabelledTraffic series;
  for (const InputStatus& input : inputs)
    series.emplace_back(Labels{{"type", input.type}, {"input", printable(input.name)}}, input.traffic);
  add_traffic_families(families, "input", series);
  const auto add_gauge = [&](const std::string& name, std::string_view help, const auto& get_value) {
    families.begin("input_" + name, help);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (const std::optional<std::uint64_t> value = get_value(inputs[i].details))
        families.add(*value, series[i].first);
    }
  };
  add_gauge("unread_bytes", "Bytes of its files that it has not read.",
            [](const InputDetails& details) { return details.unread_bytes; });
  add_gauge("unread_messages", "Items of its Redis list or stream that it has not read.",
            [](const InputDetails& details) { return details.unread_message_count; });
  add_gauge("files", "Files that it follows.",
            [](const InputDetails& details) { return details.file_count; });
  add_gauge("unmatched_globs", "Its globs that match no file.",
            [](const InputDetails& details) { return details.unmatched_globs.size(); });
}

/// Labels the senders with the most messages, so that one does not lose its series by falling silent.
void add_sender_families(Families& families, SenderTable::Snapshot snapshot, std::size_t max_count) {
  families.gauge("senders", "Hosts in the sender table.", snapshot.senders.size());
  std::ranges::sort(snapshot.senders, std::greater{},
                    [](const SenderTable::Sender& sender) { return sender.traffic.message_count; });
  LabelledTraffic series;
  std::set<std::string> hosts;
  for (const SenderTable::Sender& sender : snapshot.senders) {
    if (series.size() == max_count) break;
    if (const auto [host, is_new] = hosts.insert(printable(sender.host)); is_new)
      series.emplace_back(Labels{{"host", *host}}, sender.traffic);
  }
  add_traffic_families(families, "sender", series);
}

}  // namespace

std::string Metrics::render(const ServerStatus& status, std::size_t max_categories) {
  std::map<std::string, const CategoryStatus*> chosen;  // by label
  const auto choose = [&](const auto& is_expected) {
    for (const CategoryStatus& category : status.categories) {
      if (chosen.size() < max_categories && is_expected(category))
        chosen.emplace(printable(category.name), &category);
    }
  };
  choose([](const CategoryStatus& category) { return category.condition >= Condition::behind; });
  choose([&](const CategoryStatus& category) { return labelled_.contains(category.name); });
  choose([](const CategoryStatus&) { return true; });
  labelled_.clear();
  for (const auto& [label, category] : chosen) {
    if (category->condition != Condition::no_route) labelled_.insert(category->name);
  }

  Families families;
  add_server(families, status);
  families.gauge("unlabelled_categories", "Categories left out by metrics_max_categories.",
                 status.categories.size() - chosen.size());
  add_categories(families, chosen);
  add_input_families(families, status.inputs);
  add_sender_families(families, status.senders, max_categories);
  return families.text();
}

}  // namespace scribed
