#pragma once

#include <string>
#include <vector>

#include "drivers/system/wire.hpp"

namespace lt {

struct SourceFile {
  std::string name;
  std::string text;
};

// The file's text after any byte order mark, which editors on Windows write and NVRTC refuses.
const char* code_of(const SourceFile& file);

struct CompileRequest {
  int arch = 0;                   // 90 for sm_90
  std::vector<SourceFile> files;  // the main file, then every header that is not the toolkit's
  std::vector<std::string> options;
  std::vector<std::string> names;  // C++ expressions for kernels and variables, whose symbols are wanted
};

// A compiler that crashed or hung says nothing about the source.
enum class CompilerFault : std::uint8_t { none, crashed, hung };

struct CompileOutput {
  bool ok = false;
  std::string log;  // with the report of ptxas
  std::string cubin;
  std::string ptx;
  std::vector<std::string> symbols;  // one for each name
  CompilerFault fault = CompilerFault::none;
};

LT_WIRE(SourceFile, name, text)
LT_WIRE(CompileRequest, arch, files, options, names)
LT_WIRE(CompileOutput, ok, log, cubin, ptx, symbols, fault)

// Whether the options choose the target themselves, as "-arch=sm_90a" does. They then beat the request's `arch`.
bool names_arch(const std::vector<std::string>& options);

// Compiles CUDA C++ in this process. The toolkit's headers need no option, and equal requests give equal code.
CompileOutput compile_with_nvrtc(const CompileRequest& request);

// Turns the request's one file, which is PTX, into a cubin, through nvJitLink. Of the options, only those that start
// with "-Xptxas=" apply. It takes no names. nvJitLink compiles each function alone and then links, so a kernel that
// calls one that is not inlined may get more registers than ptxas would give it.
CompileOutput assemble_ptx(const CompileRequest& request);
// "sm_90". PTX for sm_90a or sm_100f assembles only for a target with that suffix.
std::string ptx_target_for(const CompileRequest& request);

}  // namespace lt
