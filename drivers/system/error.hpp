#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace lt {

// Why work stopped. The values are the program's exit statuses.
enum class Cause : std::uint8_t { failed = 1, bad_input = 2, no_gpu = 3, interrupted = 130 };

constexpr bool is_enumerator(Cause cause) {
  return (cause >= Cause::failed && cause <= Cause::no_gpu) || cause == Cause::interrupted;
}

// The one exception. Its message says where, what, and what to do.
class Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

template <class... Args>
[[noreturn]] void fail(Cause cause, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(cause, fmt::format(message, std::forward<Args>(args)...));
}

// A place in one of the user's files. Lines and columns count from 1; 0 is unknown.
struct Location {
  std::string file;
  int line = 0;
  int column = 0;
};

// "saxpy.toml:14:1", less what is unknown.
std::string to_string(const Location& location);

// Refuses bad input, as "saxpy.toml:14:1: message".
template <class... Args>
[[noreturn]] void refuse(const Location& location, fmt::format_string<Args...> message, Args&&... args) {
  const std::string text = fmt::format(message, std::forward<Args>(args)...);
  throw Error(Cause::bad_input, location.file.empty() ? text : to_string(location) + ": " + text);
}

}  // namespace lt
