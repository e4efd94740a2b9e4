#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/problem.hpp"

namespace lt {

// A program's own arguments, which take the place of those that the spec would make up.
struct LiveArguments {
  // Bytes of a parameter that stay the spec's, since they depend on the config.
  struct Kept {
    std::size_t parameter = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  std::vector<ArgumentBytes> parameters;
  std::vector<Buffer> buffers;
  std::vector<Kept> kept;
  std::map<std::size_t, std::string> constants;  // by their place among the spec's
  Bindings lengths;                              // of the buffers that the spec reads from files
  std::string hash;
};

Arguments with_live_data(const Arguments& made, const LiveArguments& live);

// Of the buffers that come from files, as "len(x)".
Bindings lengths_of(const Problem& problem);
// Makes those files count as so long.
void set_lengths(Problem& problem, const Bindings& lengths);

}  // namespace lt
