#include "drivers/cuda/nvrtc.hpp"

#include <nvJitLink.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/shared_library.hpp"
#include "drivers/system/text.hpp"

namespace lt {
namespace {

struct JitLink {
  SharedLibrary library{fmt::format("libnvJitLink.so.{}", nvrtc_version() / 1000), toolkit_library_folders()};

  // Before 12.4 the functions have only these longer names, which all of CUDA 12 keeps.
  template <class Function>
  Function* find(const std::string& name) const {
    return library.find<Function>((nvrtc_version() < 13'000 ? "__" + name + "_12_0" : name).c_str());
  }

  decltype(&nvJitLinkCreate) create = find<decltype(nvJitLinkCreate)>("nvJitLinkCreate");
  decltype(&nvJitLinkDestroy) destroy = find<decltype(nvJitLinkDestroy)>("nvJitLinkDestroy");
  decltype(&nvJitLinkAddData) add_data = find<decltype(nvJitLinkAddData)>("nvJitLinkAddData");
  decltype(&nvJitLinkComplete) complete = find<decltype(nvJitLinkComplete)>("nvJitLinkComplete");
};

const JitLink& jit_link() {
  static const JitLink functions;
  return functions;
}

struct DestroyLinker {
  void operator()(nvJitLinkHandle linker) const { jit_link().destroy(&linker); }
};
using Linker = std::unique_ptr<std::remove_pointer_t<nvJitLinkHandle>, DestroyLinker>;

void check(nvJitLinkResult result) {
  if (result != NVJITLINK_SUCCESS) fail(Cause::failed, "nvJitLink failed with error {}", static_cast<int>(result));
}

// Every output has a pair of calls: nvJitLinkGetInfoLogSize and nvJitLinkGetInfoLog, for one.
std::string fetch(const Linker& linker, const std::string& output) {
  const std::string getter = "nvJitLinkGet" + output;
  std::size_t size = 0;
  check(jit_link().find<decltype(nvJitLinkGetInfoLogSize)>(getter + "Size")(linker.get(), &size));
  std::string bytes(size, '\0');
  if (size > 0) check(jit_link().find<decltype(nvJitLinkGetInfoLog)>(getter)(linker.get(), bytes.data()));
  return bytes;
}

Linker create_linker(const CompileRequest& request) {
  // A linker that refuses its options cannot be asked why, or even destroyed.
  if (std::ranges::count(supported_archs(), request.arch) == 0) {
    refuse({}, "CUDA {} cannot compile for sm_{}", version_text(nvrtc_version()), request.arch);
  }
  std::vector<std::string> options{"-arch=" + ptx_target_for(request), "-Xptxas=-v"};
  if (nvrtc_version() >= 12'080) options.emplace_back("-no-cache");  // else it starts the driver, to use its cache
  std::ranges::copy_if(request.options, std::back_inserter(options),
                       [](const std::string& option) { return option.starts_with("-Xptxas="); });
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  nvJitLinkHandle linker = nullptr;
  check(jit_link().create(&linker, static_cast<std::uint32_t>(words.size()), words.data()));
  return Linker(linker);
}

}  // namespace

std::string ptx_target_for(const CompileRequest& request) {
  std::string target = fmt::format("sm_{}", request.arch);
  std::istringstream lines(request.files.front().text);
  for (std::string line; std::getline(lines, line);) {
    std::string directive;
    std::string written;
    std::istringstream(line) >> directive >> written;
    if (directive != ".target") continue;
    if (written.starts_with(target + "a")) return target + "a";
    return written.find('f') < written.find(',') ? target + "f" : target;
  }
  return target;
}

CompileOutput assemble_ptx(const CompileRequest& request) {
  const SourceFile& ptx = request.files.front();
  const Linker linker = create_linker(request);
  CompileOutput output{.ok = jit_link().add_data(linker.get(), NVJITLINK_INPUT_PTX, ptx.text.c_str(),
                                                 ptx.text.size() + 1, ptx.name.c_str()) == NVJITLINK_SUCCESS &&
                             jit_link().complete(linker.get()) == NVJITLINK_SUCCESS,
                       .log = fetch(linker, "ErrorLog") + fetch(linker, "InfoLog")};
  std::erase(output.log, '\0');
  output.log = replace_all(output.log, "ptxas application ptx input", ptx.name);
  if (output.ok) {
    output.cubin = fetch(linker, "LinkedCubin");
    output.ptx = ptx.text;
  }
  return output;
}

}  // namespace lt
