#pragma once

#include <string>
#include <string_view>

namespace lt {

// A 128-bit hash of a sequence of parts. It is stored in results and journals, so it must never change.
class Hash {
 public:
  Hash& add(std::string_view part);
  std::string hex() const;

 private:
  std::string digests_;
};

}  // namespace lt
