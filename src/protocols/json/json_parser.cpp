#include "protocols/json/json_parser.h"

#include <simdjson.h>

#include <boost/json/parse.hpp>
#include <new>

#include "util/error.h"

namespace scribed {

JsonParser::JsonParser() : parser_(std::make_unique<simdjson::dom::parser>()) {
  constexpr std::size_t initial_capacity = 1024;
  // simdjson counts the document as a level.
  if (parser_->allocate(initial_capacity, max_nesting_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}

JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser& JsonParser::operator=(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

void JsonParser::validate(std::string_view text) {
  const simdjson::error_code error = parser_->parse(text.data(), text.size()).error();
  if (error == simdjson::SUCCESS) return;
  if (error == simdjson::DEPTH_ERROR) throw Error("nesting exceeds {} levels", max_nesting_depth);
  if (error != simdjson::NUMBER_ERROR) throw Error("{}", simdjson::error_message(error));
  // JSON allows numbers beyond 64 bits, which simdjson refuses.
  boost::system::error_code fallback_error;
  boost::json::parse_options options;
  options.max_depth = max_nesting_depth;
  boost::json::parse({text.data(), text.size()}, fallback_error, {}, options);
  if (fallback_error) throw Error("{}", fallback_error.message());
}

bool JsonParser::read_fields(std::string_view text, Arena& arena, std::vector<Attribute>& fields) {
  fields.clear();
  simdjson::dom::object object;
  if (parser_->parse(text.data(), text.size()).get(object) != simdjson::SUCCESS) return false;
  for (const auto [name, value] : object) {
    std::string_view content;
    const bool is_string = value.get(content) == simdjson::SUCCESS;
    fields.push_back(
        {arena.copy(name), is_string ? arena.copy(content) : arena.copy(simdjson::minify(value))});
  }
  return true;
}

}  // namespace scribed
