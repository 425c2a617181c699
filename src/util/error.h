#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace scribed {

/// A failure that an operator can act on. Its text names the object and the cause.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A failure that the config asks us not to show as WARNING.
class QuietError : public Error {
 public:
  using Error::Error;
};

}  // namespace scribed
