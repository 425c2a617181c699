#pragma once

#include <string>
#include <string_view>

namespace scribed::otlp {

/// Converts an ExportLogsServiceRequest from OTLP's JSON encoding to protobuf, so that one decoder serves
/// both. Unknown fields are ignored. Throws an Error that names the field.
std::string convert_json_request(std::string_view json);

}  // namespace scribed::otlp
