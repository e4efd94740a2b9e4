#pragma once

#include <cstdint>
#include <vector>

#include "tuner/source/syntax/outline.hpp"

namespace lt::cxx {

// Whether NVRTC could compile something, going by the names in it. Worse is greater.
enum class Portability : std::uint8_t {
  portable,
  unsure,  // it has a name from a header that is not the user's, or a macro that the spec is to set
  host,
};

struct UnitTraits {
  bool on_device = false;  // marked as __global__, __device__, __constant__ or the like
  bool is_kernel = false;
  bool is_constant = false;  // a constexpr function, or a const variable
  Portability portability = Portability::portable;
  Portability head_portability = Portability::portable;

  // A function that nvcc would compile for the host alone.
  bool is_plain_function(const Unit& unit) const {
    return unit.kind == Unit::Kind::function && !on_device && !is_constant;
  }
};

// One for each unit.
std::vector<UnitTraits> traits_of(const Program& program, const Outline& outline);

inline bool is_in_std(Tokens tokens, std::size_t index) {
  return tokens[index - 1] == "::" && tokens[index - 2] == "std" && tokens[index - 4] != "cuda";
}

inline bool is_member_access(Tokens tokens, std::size_t index) { return tokens[index - 1].is_any(". ->"); }

}  // namespace lt::cxx
