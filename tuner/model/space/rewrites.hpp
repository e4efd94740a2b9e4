#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/cuda/launch.hpp"
#include "tuner/expression/value.hpp"

namespace lt {

// Changes to a kernel's PTX that keep its result. docs/rewrites.md describes them.
struct Rewrites {
  std::vector<std::string> specialise;  // "blockDim", "gridDim", and names of arguments
  bool read_only = false;
  std::optional<Dim3> reshape;
  bool swap_axes = false;  // a part of `reshape`
  int coarsen = 1;

  bool regroups_threads() const { return reshape || coarsen > 1; }
  bool operator==(const Rewrites&) const = default;
};
LT_WIRE(Rewrites, specialise, read_only, reshape, swap_axes, coarsen)

// As `kernel.rewrite` takes them.
const std::vector<std::string>& rewrite_names();

// Those that are in use, by name.
Bindings to_bindings(const Rewrites& rewrites);

}  // namespace lt
