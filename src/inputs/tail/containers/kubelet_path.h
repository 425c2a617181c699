#pragma once

#include <array>
#include <string_view>

#include "api/metadata.h"

namespace scribed::tail {

/// `namespace`, `pod` and `container`, from .../NAMESPACE_POD_UID/CONTAINER/N.log or
/// .../POD_NAMESPACE_CONTAINER-ID.log. The values point into `path`, and are empty if it is neither.
std::array<Attribute, 3> parse_kubelet_path(std::string_view path);

}  // namespace scribed::tail
