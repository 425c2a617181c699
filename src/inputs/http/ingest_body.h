#pragma once

// The bodies of POST /ingest. The functions throw Error for an invalid body, and what RequestBudget throws.

#include "inputs/common/request_budget.h"

namespace scribed::http_input {

struct IngestTarget {
  EntryBuilder& builder;
  RequestBudget& budget;
  std::string_view category;
  std::string_view host;
};

std::string_view strip_byte_order_mark(std::string_view text);

/// Each line that is not empty is an entry, without its LF or CRLF.
void add_text_lines(std::string_view body, const IngestTarget& target);

/// Each value of a sequence or of one array is an entry. `message_field` may be empty.
void add_json_values(std::string_view body, std::string_view message_field, const IngestTarget& target);

}  // namespace scribed::http_input
