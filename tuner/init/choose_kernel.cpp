#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/init.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt {
namespace {

std::string listing(const std::vector<KernelDeclaration>& kernels) {
  return join(kernels, "", [](const KernelDeclaration& kernel) {
    return fmt::format("\n  {}:{}  {}", kernel.location.file, kernel.location.line, signature_text(kernel));
  });
}

// Equal for "const float *x", "float const* __restrict__" and the like.
std::vector<std::string> type_words(const std::string& spelling, const std::string& name) {
  std::vector<std::string> words;
  for (const cxx::Token& token : cxx::lex(spelling)) {
    if (token != name && !token.is_any("__restrict__ __restrict")) words.emplace_back(token.text);
  }
  std::ranges::sort(words);
  return words;
}

bool has_parameters(const KernelDeclaration& kernel, const std::vector<std::string>& spellings) {
  return std::ranges::equal(kernel.parameters, spellings, [](const DeclaredParameter& own, const std::string& given) {
    return type_words(own.type, own.name) == type_words(given, own.name);
  });
}

std::vector<KernelDeclaration> kernels_named(std::vector<KernelDeclaration> kernels, const std::string& name) {
  const bool is_whole = std::ranges::count(kernels, name, &KernelDeclaration::name) > 0;
  std::erase_if(kernels, [&](const KernelDeclaration& kernel) {
    if (name.starts_with("::")) return "::" + kernel.name != name;
    return is_whole ? kernel.name != name : !kernel.name.ends_with("::" + name);
  });
  return kernels;
}

[[noreturn]] void refuse_name(const Location& file, const std::vector<KernelDeclaration>& kernels,
                              const std::string& name) {
  const bool is_qualified = name.find("::") != std::string::npos;
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const KernelDeclaration& kernel : kernels) {
    names.push_back(is_qualified ? kernel.name : last_part(kernel.name));
  }
  const std::string near = did_you_mean(name, names);
  refuse(file, "there is no kernel '{}'{}", name, near.empty() ? "; the kernels are:" + listing(kernels) : near);
}

}  // namespace

KernelDeclaration choose_kernel(const Source& source, const std::optional<std::string>& name) {
  const Location file{source.paths.front()};
  const std::vector<KernelDeclaration> kernels = find_kernels(source);
  if (kernels.empty()) refuse(file, "no __global__ function is defined here; name the .cu file that has the kernel");
  if (!name) {
    if (kernels.size() == 1) return kernels.front();
    refuse(file, "there are {} kernels; pick one with --kernel:{}", kernels.size(), listing(kernels));
  }

  const FunctionName wanted = split_function(*name);
  if (wanted.name.find('<') != std::string::npos) {
    refuse({"--kernel"}, "leave the template arguments out of '{}'; they become parameters of the spec", *name);
  }
  const std::vector<KernelDeclaration> namesakes = kernels_named(kernels, wanted.name);
  if (namesakes.empty()) refuse_name(file, kernels, wanted.name);
  std::vector<KernelDeclaration> fitting = namesakes;
  if (wanted.parameters) {
    std::erase_if(fitting,
                  [&](const KernelDeclaration& kernel) { return !has_parameters(kernel, *wanted.parameters); });
  }
  // No name tells apart templates that differ only in their constraints. The compiler picks by the template arguments.
  const auto is_like_first = [&](const KernelDeclaration& kernel) {
    return !kernel.template_parameters.empty() && kernel.name == fitting.front().name &&
           std::ranges::equal(kernel.parameters, fitting.front().parameters, {}, &DeclaredParameter::type,
                              &DeclaredParameter::type);
  };
  if (fitting.size() == 1 || (!fitting.empty() && std::ranges::all_of(fitting, is_like_first))) return fitting.front();
  refuse(file, R"-('{}' fits {} of these; name one in full, as in --kernel "{}({})":{})-", *name,
         fitting.empty() ? "none" : "more than one", namesakes.front().name,
         join(namesakes.front().parameters, ", ", &DeclaredParameter::type), listing(namesakes));
}

}  // namespace lt
