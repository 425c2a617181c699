#pragma once

#include "programs/scribe_ctrl/category_files.h"
#include "programs/scribe_ctrl/output.h"

namespace scribed {

/// Prints the selected messages from a category's files, and returns the exit status.
int run_cat(const Selection& selection, bool follows, const ServerLocator& server, Format format);

}  // namespace scribed
