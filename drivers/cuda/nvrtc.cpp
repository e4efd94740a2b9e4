#include "drivers/cuda/nvrtc.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <span>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/shared_library.hpp"

#define LT_NVRTC(function) nvrtc_library().find<decltype(function)>(#function)

namespace lt {
namespace {

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { LT_NVRTC(nvrtcDestroyProgram)(&program); }
};
using Program = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram>;

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) fail(Cause::failed, "NVRTC failed: {}", LT_NVRTC(nvrtcGetErrorString)(result));
}

Program create_program(std::span<const SourceFile> files) {
  std::vector<const char*> texts;
  std::vector<const char*> names;
  for (const SourceFile& header : files.subspan(1)) {
    texts.push_back(code_of(header));
    names.push_back(header.name.c_str());
  }
  nvrtcProgram program = nullptr;
  check(LT_NVRTC(nvrtcCreateProgram)(&program, code_of(files.front()), files.front().name.c_str(),
                                     static_cast<int>(texts.size()), texts.data(), names.data()));
  return Program(program);
}

std::vector<std::string> options_for(const CompileRequest& request) {
  std::vector<std::string> options{"-Xptxas=-v"};
  // Without --no-cache NVRTC starts the driver, and a hit in the driver's cache loses the report of ptxas. Older ones
  // have no cache, and their own headers need to find each other by relative paths.
  if (nvrtc_version() >= 12'090)
    options.insert(options.end(), {"--no-cache", "--frandom-seed=1", "--no-source-include"});
  if (!names_arch(request.options)) options.push_back(fmt::format("-arch=sm_{}", request.arch));
  options.insert(options.end(), request.options.begin(), request.options.end());
  for (const Path& folder : toolkit_include_folders()) options.push_back("-I" + folder.string());
  return options;
}

std::string fetch(const Program& program, auto get_size, auto get) {
  std::size_t size = 0;
  check(get_size(program.get(), &size));
  std::string bytes(size, '\0');
  if (size > 0) check(get(program.get(), bytes.data()));
  return bytes;
}

std::string fetch_text(const Program& program, auto get_size, auto get) {
  std::string text = fetch(program, get_size, get);
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

}  // namespace

const char* code_of(const SourceFile& file) { return read_text(file.text, file.name).data(); }

bool names_arch(const std::vector<std::string>& options) {
  return std::ranges::any_of(options, [](const std::string& option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  });
}

CompileOutput compile_with_nvrtc(const CompileRequest& request) {
  // NVRTC asks the loader for this by name, and the loader does not look beside NVRTC.
  static const SharedLibrary builtins("libnvrtc-builtins.so." + version_text(nvrtc_version()),
                                      toolkit_library_folders());
  const Program program = create_program(request.files);
  for (const std::string& name : request.names) check(LT_NVRTC(nvrtcAddNameExpression)(program.get(), name.c_str()));

  const std::vector<std::string> options = options_for(request);
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const nvrtcResult result = LT_NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(words.size()), words.data());

  if (result == NVRTC_ERROR_OUT_OF_MEMORY) check(result);
  CompileOutput output{.ok = result == NVRTC_SUCCESS,
                       .log = fetch_text(program, LT_NVRTC(nvrtcGetProgramLogSize), LT_NVRTC(nvrtcGetProgramLog))};
  if (!output.ok) {
    if (output.log.empty()) output.log = LT_NVRTC(nvrtcGetErrorString)(result);
    return output;
  }
  output.cubin = fetch(program, LT_NVRTC(nvrtcGetCUBINSize), LT_NVRTC(nvrtcGetCUBIN));
  output.ptx = fetch_text(program, LT_NVRTC(nvrtcGetPTXSize), LT_NVRTC(nvrtcGetPTX));
  for (const std::string& name : request.names) {
    const char* symbol = nullptr;
    check(LT_NVRTC(nvrtcGetLoweredName)(program.get(), name.c_str(), &symbol));
    output.symbols.emplace_back(symbol);
  }
  return output;
}

}  // namespace lt
