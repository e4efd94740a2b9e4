#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/system/checkpoint.hpp"
#include "tuner/compile/pool.hpp"
#include "tuner/program/capture/build_flags.hpp"
#include "tuner/program/capture/folder.hpp"
#include "tuner/program/trace_program.hpp"

// From what the plugin left behind to a folder that `tune` takes. See docs/capture.md.
namespace lt::plugin {

struct CaptureOptions {
  CaptureRequest wanted;
  std::optional<Path> source;
  BuildFlags flags;
  PoolOptions compiling;
  Command measuring_worker;
  // The code is to run in the program's place: the spec keeps the launch as it is, and the PTX can use the program's
  // variables.
  bool is_for_swap = false;
};

// What a capture's kernel is compiled from. Each allows less than the one before.
enum class CodeKind : std::uint8_t { source, ptx, cubin };
constexpr auto enum_names(CodeKind) { return std::to_array<std::string_view>({"source", "ptx", "cubin"}); }

struct Capture {
  std::string symbol;
  Launch launch;
  int device = 0;      // as this process numbers them
  double time_us = 0;  // of the replay
  CodeKind code = CodeKind::cubin;
  std::string rule;  // of the grid, and how it was found
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<std::string> code_hashes;  // of the program's machine code, and of its PTX where that was used
  std::string why_no_ptx;
  bool is_verified = true;  // false where an output varies too much to be compared
};

// Writes the spec and its data, and runs it to see that it gives the program's output.
Capture finish_capture(const ProgramTrace& trace, const CaptureOptions& options, CaptureFolder& folder,
                       const Checkpoint& checkpoint);

}  // namespace lt::plugin
