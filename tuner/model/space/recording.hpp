#pragma once

#include <optional>
#include <vector>

#include "tuner/expression/value.hpp"
#include "tuner/model/space/space.hpp"

namespace lt {

struct Outcome {
  Point point;
  std::optional<double> time_us;  // absent: it failed
};

// How some configs did, from any source. No two rows have the same point.
struct Recording {
  std::vector<Dimension> dimensions;
  std::vector<Outcome> rows;
};

struct RecordedConfig {
  Bindings parameters;
  std::optional<double> time_us;  // absent: it failed
};

// Keeps the order of the configs; of those that are the same, the first. Numbers and lists of numbers are sorted within
// their dimension. A parameter that only some configs have is empty text in the others.
Recording make_recording(const std::vector<RecordedConfig>& configs);

// The recorded points, and no others.
Space space_of(const Recording& recording);

// The rows as distinct valid points of another space, matched by the names and values of parameters. A number that the
// space lacks becomes the nearest that it has, and a parameter that the recording lacks takes any valid value. Rows
// that fit no point are left out, and all are if no parameter is shared.
std::vector<Outcome> hints_for(const Space& space, const Recording& earlier);

// The outcomes that have a time, fastest first.
std::vector<Outcome> fastest_first(std::vector<Outcome> outcomes);

// A number or a boolean as one number, a list of them as several, and anything else as none.
std::vector<double> numbers_in(const Value& value);

}  // namespace lt
