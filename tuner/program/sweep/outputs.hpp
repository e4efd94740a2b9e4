#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/model/spec/spec.hpp"

namespace lt::sweep {

// What the default gives, in parts: lines of text, or copies from the GPU.
class ExpectedOutput {
 public:
  enum class Kind : std::uint8_t { text, copies };

  // A part that differs between the two runs is left out.
  ExpectedOutput(Kind kind, std::string_view first_run, std::string_view second_run, const Tolerance& tolerance);

  // Leaves out the parts in which another run of the default differs. False if it has another number of parts.
  bool allow_for(std::string_view run);
  void leave_out_line(std::string_view line);

  // Says where it differs.
  std::optional<std::string> difference_from(std::string_view output) const;

  std::size_t compared() const;
  std::size_t left_out() const { return parts_.size() - compared(); }
  // Of the first few parts that are left out, counted from 1: "2, 5".
  std::string places_left_out() const;

 private:
  std::vector<std::string_view> parts_of(std::string_view output) const;

  Kind kind_;
  double rtol_;
  double atol_;
  std::vector<std::optional<std::string>> parts_;
};

}  // namespace lt::sweep
