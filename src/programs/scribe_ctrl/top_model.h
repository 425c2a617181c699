#pragma once

#include <array>
#include <deque>
#include <map>

#include "programs/scribe_ctrl/output.h"

namespace scribed {

/// The server's last status, and the rates that the earlier ones give.
class TopModel {
 public:
  enum class View : std::uint8_t { categories, inputs, senders };
  /// In the order of the enum. These are also the keys of the status.
  static constexpr std::array<std::string_view, 3> view_names{"categories", "inputs", "senders"};

  /// The increase of a counter each second, the newest last.
  using Rates = std::deque<double>;

  struct Row {
    std::string name;
    const boost::json::value* item;
    const Rates* message_rates;
    /// Written by a category, or received from an input or a sender.
    const Rates* byte_rates;
  };

  /// Shows only rows whose names contain `match`.
  TopModel(std::string match, View view) : match_(std::move(match)), view_(view) {}

  void update(boost::json::value status);

  /// Switches between the view's own order and the order of names.
  void toggle_order();
  void select_next_view();

  const boost::json::value& get_status() const { return status_; }
  const Rates& get_message_rates() const { return total_.messages.rates; }
  const Rates& get_received_byte_rates() const { return total_.bytes.rates; }
  const Rates& get_written_byte_rates() const { return written_bytes_.rates; }
  const std::vector<Row>& get_rows() const { return rows_[std::to_underlying(view_)]; }
  View get_view() const { return view_; }
  bool is_by_name() const { return is_by_name_; }

 private:
  struct CounterHistory {
    std::uint64_t value = 0;
    Rates rates;

    void add_sample(std::uint64_t new_value, double seconds);
  };
  struct History {
    CounterHistory messages;
    CounterHistory bytes;
  };

  /// `had_all_rows`: the previous status listed every row, so the counters of a new row began at 0.
  void update_rows(View view, double seconds, bool had_all_rows);
  void sort_rows();

  std::string match_;
  View view_;
  boost::json::value status_;
  History total_;
  CounterHistory written_bytes_;
  std::array<std::map<std::string, History>, view_names.size()> histories_;
  std::array<std::vector<Row>, view_names.size()> rows_;
  bool is_by_name_ = false;
};

}  // namespace scribed
