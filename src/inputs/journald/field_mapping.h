#pragma once

#include <span>

#include "inputs/common/entry_builder.h"

namespace scribed::journald {

/// Adds one journal entry to `builder`. False if its own fields exceed the limits for attributes, and were
/// left out.
bool add_journal_entry(std::span<const Attribute> fields, Timestamp time, EntryBuilder& builder);

}  // namespace scribed::journald
