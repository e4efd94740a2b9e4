#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "drivers/system/files.hpp"

// The readers of bytes that launchtune did not write, or that may have been damaged since.
namespace lt::testing {

struct FuzzTarget {
  std::string_view name;
  // Reads the bytes and uses what they held. It may throw Error; any other way to fail is a finding.
  void (*read)(std::string_view bytes);
  std::vector<std::string> seeds;  // each is read with no error
};

std::vector<FuzzTarget> fuzz_targets(const Path& checkout);

}  // namespace lt::testing
