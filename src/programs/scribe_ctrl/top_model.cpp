#include "programs/scribe_ctrl/top_model.h"

#include <algorithm>
#include <numeric>

namespace scribed {
namespace {

namespace json = boost::json;

constexpr std::size_t max_history = 30;

/// Higher ranks come first. It uses the mean rate, so that rows do not move with every sample.
std::tuple<bool, bool, double> get_row_rank(const TopModel::Row& row, TopModel::View view) {
  if (view == TopModel::View::senders) return {false, false, number_at(*row.item, "idle_ms") / 10'000};
  const TopModel::Rates& rates = *row.message_rates;
  const double mean =
      std::accumulate(rates.begin(), rates.end(), 0.0) / std::max(1.0, static_cast<double>(rates.size()));
  if (view == TopModel::View::inputs) return {false, false, mean};
  const json::value& state = row.item->at("state");
  return {state == "failing", state != "ok" && state != "no route", mean};
}

}  // namespace

void TopModel::CounterHistory::add_sample(std::uint64_t new_value, double seconds) {
  if (seconds > 0) rates.push_back(static_cast<double>(new_value - std::min(new_value, value)) / seconds);
  if (rates.size() > max_history) rates.pop_front();
  value = new_value;
}

void TopModel::update(json::value status) {
  const bool is_same_run = !status_.is_null() && status_.at("started_at") == status.at("started_at");
  const double seconds =
      is_same_run
          ? (status.at("uptime_ms").to_number<double>() - status_.at("uptime_ms").to_number<double>()) / 1000
          : 0;
  const bool had_all_categories =
      is_same_run && number_at(status_, "category_count") == status_.at("categories").as_array().size();
  status_ = std::move(status);
  total_.messages.add_sample(number_at(status_.at("counters"), "received_good"), seconds);
  total_.bytes.add_sample(number_at(status_, "received_bytes"), seconds);
  written_bytes_.add_sample(number_at(status_, "written_bytes"), seconds);
  update_rows(View::categories, seconds, had_all_categories);
  update_rows(View::inputs, seconds, true);
  update_rows(View::senders, seconds, true);
  sort_rows();
}

void TopModel::update_rows(View view, double seconds, bool had_all_rows) {
  const auto index = std::to_underlying(view);
  rows_[index].clear();
  auto previous = std::exchange(histories_[index], {});
  const json::value* items = status_.as_object().if_contains(view_names[index]);
  if (!items) return;  // version 0.1.0 has only categories
  const bool is_category = view == View::categories;
  for (const json::value& item : items->as_array()) {
    std::string name = text_at(item, view == View::senders ? "host" : "name");
    if (view == View::inputs) name.insert(0, text_at(item, "type") + " ");
    if (!name.contains(match_)) continue;
    const auto known = previous.find(name);
    History& history = histories_[index][name] =
        known == previous.end() ? History{} : std::move(known->second);
    const double interval = known != previous.end() || had_all_rows ? seconds : 0;
    history.messages.add_sample(
        is_category ? number_at(item.at("counters"), "received_good") : number_at(item, "messages"),
        interval);
    history.bytes.add_sample(number_at(item, is_category ? "written_bytes" : "bytes"), interval);
    rows_[index].push_back({name, &item, &history.messages.rates, &history.bytes.rates});
  }
}

void TopModel::toggle_order() {
  is_by_name_ = !is_by_name_;
  sort_rows();
}

void TopModel::select_next_view() {
  view_ = static_cast<View>((std::to_underlying(view_) + 1U) % view_names.size());
  sort_rows();
}

void TopModel::sort_rows() {
  std::ranges::sort(rows_[std::to_underlying(view_)], [&](const Row& a, const Row& b) {
    const auto order =
        is_by_name_ ? std::partial_ordering::equivalent : get_row_rank(a, view_) <=> get_row_rank(b, view_);
    return std::is_eq(order) ? a.name < b.name : std::is_gt(order);
  });
}

}  // namespace scribed
