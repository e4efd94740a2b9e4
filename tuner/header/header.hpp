#pragma once

#include <optional>
#include <string>

#include "tuner/header/header_model.hpp"

namespace lt {

struct HeaderOptions {
  std::string title;                      // the result's file name
  std::optional<std::string> name_space;  // absent: "tuned", and the kernel's name
  std::optional<int> macros_for;          // the architecture whose build also becomes macros
};

// "tuned::saxpy", of "blas::saxpy<float>".
std::string namespace_of(const HeaderModel& model, const HeaderOptions& options);

std::string cpp_header(const HeaderModel& model, const HeaderOptions& options);
// Of a sweep: the winner's parameters as macros.
std::string program_header(const Result& result, const Path& file);
std::string fortran_module(const HeaderModel& model, const HeaderOptions& options);

// In Make's syntax.
std::string depfile(const Path& target, const std::vector<Path>& inputs);

}  // namespace lt
