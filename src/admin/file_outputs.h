#pragma once

#include <scribed_admin_types.h>

#include "api/routes.h"

namespace scribed {

/// The local files that `category` reaches, without spools. Each element is one copy of its messages: a file
/// store, or all file stores of a bucket store. Touches no file.
std::vector<std::vector<admin::FileOutput>> find_file_outputs(const Routes& routes,
                                                              std::string_view category);

}  // namespace scribed
