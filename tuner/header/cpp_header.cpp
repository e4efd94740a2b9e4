#include <algorithm>
#include <sstream>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"
#include "tuner/header/cpp_parts.hpp"
#include "tuner/header/header.hpp"

namespace lt {
namespace {

struct Part {
  std::string_view name;
  std::string_view text;
};

// Each needs only those before it.
constexpr std::array runtime_parts{Part{
                                       "value",
#include "tuner/header/runtime/value.hpp.inc"
                                   },
                                   Part{
                                       "closest",
#include "tuner/header/runtime/closest.hpp.inc"
                                   },
                                   Part{
                                       "config",
#include "tuner/header/runtime/config.hpp.inc"
                                   },
                                   Part{
                                       "lists",
#include "tuner/header/runtime/lists.hpp.inc"
                                   },
                                   Part{
                                       "runtime_api",
#include "tuner/header/runtime/runtime_api.hpp.inc"
                                   },
                                   Part{
                                       "arguments",
#include "tuner/header/runtime/arguments.hpp.inc"
                                   },
                                   Part{
                                       "target",
#include "drivers/cuda/runtime/target.hpp.inc"
                                   },
                                   Part{
                                       "modules",
#include "tuner/header/runtime/modules.hpp.inc"
                                   },
                                   Part{
                                       "guards",
#include "tuner/header/runtime/guards.hpp.inc"
                                   },
                                   Part{
                                       "launcher",
#include "tuner/header/runtime/launcher.hpp.inc"
                                   }};

constexpr std::string_view with_runtime_api = "#if defined(__CUDACC__) || defined(__CUDA_RUNTIME_API_H__)\n";

// Named after its own text, so that headers from different releases can meet in one program.
std::string runtime_namespace() {
  Hash hash;
  for (const Part& part : runtime_parts) hash.add(part.text);
  return "launchtune_" + hash.hex().substr(0, 8);
}

// The parts that one header needs. Each has a guard of its own, since another header may have brought it.
class Runtime {
 public:
  void add(std::string_view name, std::string_view condition = "") {
    std::string includes;
    std::string code;
    std::istringstream lines{std::string(std::ranges::find(runtime_parts, name, &Part::name)->text)};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("#include <")) includes += line + "\n";
      if (!line.starts_with('#') && !line.starts_with("// NOLINT") && !(line.empty() && code.empty()))
        code += line + "\n";
    }
    const std::string end = condition.empty() ? "" : "#endif\n";
    text_ += fmt::format("{0}#ifndef LAUNCHTUNE_HAS_{1}_{2}\n#define LAUNCHTUNE_HAS_{1}_{2}\n{3}\n{4}#endif\n{5}\n",
                         condition, name_.substr(name_.find('_') + 1), name, includes,
                         replace_all(code, "launchtune_runtime", name_), end);
  }

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }

 private:
  std::string name_ = runtime_namespace();
  std::string text_;
};

std::string runtime_api_helpers(bool is_embedded) {
  return fmt::format(
      R"({}{}// Gives a kernel of your own build the config's carve-out, and allows it the shared memory and cluster that it needs.
template <class Function>
cudaError_t apply(Function* kernel, const Config& config, const Sizes& sizes) {{
  return runtime::set_attributes(reinterpret_cast<const void*>(kernel), config, config.shape(sizes));
}}
#endif

)",
      with_runtime_api,
      is_embedded ? "" : "inline Device current_device() { return runtime::device_of_runtime<Device>(); }\n\n");
}

std::string define_line(const std::string& name, std::string value) {
  std::ranges::replace_if(value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  // The empty line ends a value that ends with a backslash.
  return fmt::format("#define {} {}\n{}", name, value, value.find('\\') != std::string::npos ? "\n" : "");
}

std::string macros_text(const HeaderModel& model, int arch) {
  const auto build = std::ranges::find(model.builds, arch, &Build::arch);
  const HeaderEntry& entry = build != model.builds.end() ? build->entries.front() : model.first_default();
  std::string text = fmt::format("\n// build<{}> as macros.\n", arch);
  for (const auto& [name, value] : model.codes.at(static_cast<std::size_t>(entry.code)).macros)
    text += define_line(name, value);
  return text;
}

}  // namespace

std::string namespace_of(const HeaderModel& model, const HeaderOptions& options) {
  if (!options.name_space) {
    const std::string function = split_function(model.spec().kernel.name).name;
    return "tuned::" + cpp::Scope()[last_part(function.substr(0, function.find('<')))];
  }
  const std::string path = *options.name_space + "::";
  for (std::size_t start = 0; start < path.size(); start = path.find("::", start) + 2) {
    const std::string word = path.substr(start, path.find("::", start) - start);
    if (word != "detail" && word != "runtime" && cpp::Scope()[word] != word) {
      refuse({"--namespace"}, "{} cannot name a namespace; write one such as my::saxpy", in_quotes(word));
    }
  }
  return *options.name_space;
}

std::string cpp_header(const HeaderModel& model, const HeaderOptions& options) {
  const bool is_embedded = !model.binaries.empty();
  cpp::Names names(model);
  std::string body = cpp::types(names);
  body += cpp::tables(names);
  if (is_embedded) body += cpp::embedding(names);
  body += runtime_api_helpers(is_embedded);

  Runtime runtime;
  for (const char* part : {"value", "closest", "config"}) runtime.add(part);
  if (body.find("runtime::generate(") != std::string::npos || body.find("runtime::range(") != std::string::npos)
    runtime.add("lists");
  runtime.add("runtime_api", with_runtime_api);
  for (const char* part : {"arguments", "target", "modules", "guards", "launcher"}) {
    if (is_embedded) runtime.add(part);
  }

  const std::string name_space = namespace_of(model, options);
  const std::string code = fmt::format(
      R"(#include <limits>

{runtime}namespace {name_space} {{
// Else the linker would take another header of this name, in another file, for this one.
inline namespace version_{hash} {{

namespace runtime = ::{runtime_name};
using runtime::Cache;
using runtime::Dim3;
using runtime::LoadCache;
using runtime::Match;
using runtime::Value;

inline constexpr std::string_view kernel_name = {kernel_literal};
inline constexpr int warp_size = {warp_size};

{body}}}  // namespace version_{hash}
}}  // namespace {name_space}
)",
      fmt::arg("name_space", name_space), fmt::arg("runtime", runtime.text()), fmt::arg("runtime_name", runtime.name()),
      fmt::arg("kernel_literal", cpp::string_literal(model.spec().kernel.name)),
      fmt::arg("warp_size", model.entries.front().problem.device.warp_size), fmt::arg("body", body),
      fmt::arg("hash", Hash().add(body).add(runtime.name()).add(model.spec().kernel.name).hex().substr(0, 12)));
  return fmt::format(R"(// Written by `launchtune header` from {}. Tune again instead of editing it.
// Support code, which all such headers share, comes first. This kernel's part is at `namespace {}`.
#pragma once

{}{})",
                     cpp::comment(options.title), name_space, cpp::without_user_macros(code, names),
                     options.macros_for ? macros_text(model, *options.macros_for) : "");
}

std::string program_header(const Result& result, const Path& file) {
  if (result.best.size() > 1)
    refuse({file}, "this holds the winners of {} devices, and macros can take only one; sweep with another -o",
           result.best.size());
  std::string text =
      fmt::format("// Written by `launchtune header` from {}. Sweep again instead of editing it.\n#pragma once\n\n",
                  cpp::comment(file.filename().string()));
  for (const auto& [name, value] : result.best.front().config.parameters)
    text += define_line(name, to_plain_text(value));
  return text;
}

std::string depfile(const Path& target, const std::vector<Path>& inputs) {
  const auto escaped = [](const Path& path) {
    std::string text = std::filesystem::absolute(path).lexically_normal();
    // Make would hand what follows these to a shell, and no escape serves both Make and Ninja.
    if (text.find_first_of(";\n\r") != std::string::npos || text.find("!=") != std::string::npos)
      refuse({text}, "a depfile cannot name a path with ';', '!=' or a line end in it; rename it");
    for (const auto& [from, to] : {std::pair{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}})
      text = replace_all(std::move(text), from, to);
    return text;
  };
  return escaped(target) + ": \\\n  " + join(inputs, " \\\n  ", escaped) + "\n";
}

}  // namespace lt
