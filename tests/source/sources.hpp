#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"
#include "tuner/source/source.hpp"

namespace lt::testing {

inline Source source_of(std::string_view text) { return read_source(Scratch().write("main.cu", text), {}, {}); }

inline Source sample_program(const std::string& name) {
  return read_source(source_folder() / "tests/source/programs" / name, {}, {});
}

inline CompileOutput compile_device_code(const Source& source, const std::vector<Macro>& macros = {},
                                         const std::string& epilogue = "") {
  std::vector<SourceFile> files = instantiate(without_host_code(source), macros, epilogue);
  add_stand_in_headers(files);
  return compile_with_nvrtc({.arch = 90, .files = files, .options = {"-default-device"}});
}

inline ::testing::AssertionResult compiles(const Source& source, const std::vector<Macro>& macros = {},
                                           const std::string& epilogue = "") {
  const CompileOutput output = compile_device_code(source, macros, epilogue);
  return output.ok ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << output.log;
}

}  // namespace lt::testing
