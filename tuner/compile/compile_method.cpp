#include "tuner/compile/route.hpp"

#include <algorithm>
#include <sstream>

#include "drivers/toolkit.hpp"
#include "tuner/compile/declarations.hpp"
#include "tuner/compile/pitfalls.hpp"
#include "tuner/compile/spelling.hpp"
#include "tuner/model/text.hpp"

namespace lt {
namespace {

class Router {
 public:
  Router(const Problem& problem, const Config& config, const CompilePool::Compile& compile)
      : problem_(problem), config_(config), compile_(compile) {}

  // The code, or the log of a source that this route cannot compile. Refuses where the spec is at fault.
  Code attempt(Recipe& recipe) const {
    Code code = build_with(recipe);
    if (code.output.ok || recipe.route == Route::ptx) return code;
    if (std::optional<Code> specific = try_specific_target(recipe, code.output.log)) return *std::move(specific);
    CompileOutput bare = compile_(bare_job(recipe, variant_of(recipe, problem_, config_)));
    if (!bare.ok) return {.output = std::move(bare)};
    if (bare.cubin.empty()) return code;
    if (std::optional<Code> overload = choose_overload(recipe, read_cubin(bare.cubin))) return *std::move(overload);
    return code;
  }

  Routed settle(Recipe recipe, Code code) const {
    const auto signature_with = [&](const Spec& spec) {
      Recipe asking = recipe;
      asking.spec = spec;
      return build_with(asking).signature;
    };
    look_for_pitfalls(recipe, code, signature_with);
    std::string().swap(code.output.ptx);
    return {std::move(recipe), std::move(code)};
  }

 private:
  Code build_with(const Recipe& recipe) const {
    Variant variant = variant_of(recipe, problem_, config_);
    variant.keep_ptx = true;
    return build(recipe, variant, compile_);
  }

  // Instructions such as wgmma exist only on "sm_90a", whose code runs on no later GPU.
  std::optional<Code> try_specific_target(Recipe& recipe, const std::string& log) const {
    const std::string target = arch_name(problem_.device.arch);
    const bool lacks_instruction = log.find(fmt::format("not supported on .target '{}'", target)) != std::string::npos;
    if (!lacks_instruction || names_arch(recipe.spec.kernel.options)) return std::nullopt;
    Recipe specific = recipe;
    specific.spec.kernel.options.push_back(fmt::format("-arch={}a", target));
    Code code = build_with(specific);
    if (!code.output.ok) return std::nullopt;
    specific.notes.push_back(
        fmt::format("the kernel needs instructions of {0}a, so it is compiled with -arch={0}a", target));
    recipe = std::move(specific);
    return code;
  }

  bool fits(const Code& code) const {
    try {
      return code.output.ok && (candidate_of(problem_, config_, code), true);
    } catch (const Error&) {
      return false;
    }
  }

  std::optional<Code> choose_overload(Recipe& recipe, const Cubin& cubin) const {
    const std::string name = recipe.spec.kernel.name;
    std::vector<std::string> overloads;
    for (const CubinKernel& kernel : cubin.kernels) {
      const FunctionName function = split_function(demangle(kernel.symbol));
      if (function.name != name || !function.parameters) continue;
      overloads.push_back(fmt::format("{}({})", name, join(*function.parameters, ", ", usual_spelling)));
    }
    if (overloads.size() < 2) return std::nullopt;
    std::ranges::sort(overloads);

    std::vector<std::string> fitting;
    for (const std::string& overload : overloads) {
      recipe.spec.kernel.name = overload;
      if (fits(build_with(recipe))) fitting.push_back(overload);
    }
    if (fitting.size() != 1) {
      refuse(recipe.spec.kernel.name_location, "the arguments fit {} overload of '{}'; name one of {}",
             fitting.empty() ? "no" : "more than one", name, join(overloads, ", ", in_quotes));
    }
    recipe.spec.kernel.name = fitting.front();
    return build_with(recipe);
  }

  const Problem& problem_;
  const Config& config_;
  const CompilePool::Compile& compile_;
};

// The kernel's name with no template arguments and no parameters.
std::string plain_name(const KernelRules& rules) {
  const std::string spelled = split_function(rules.name).name;
  return spelled.substr(0, spelled.find('<'));
}

// Another kernel of the file may need what this one does not, such as separate compilation.
std::optional<Routed> route_alone(Recipe recipe, const Router& router, const std::string& log) {
  const std::string name = last_part(plain_name(recipe.spec.kernel));
  if (find(recipe.spec.parameters, name) != nullptr) return std::nullopt;
  std::optional<Source> alone = without_other_kernels(recipe.device_code, name);
  if (!alone) return std::nullopt;
  recipe.route = Route::device_code;
  recipe.device_code = *std::move(alone);
  Code code = router.attempt(recipe);
  if (!code.output.ok) return std::nullopt;
  recipe.notes.push_back(fmt::format("NVRTC cannot compile the other kernels of {}, so they are left out ({})",
                                     recipe.spec.kernel.source.filename().string(), first_error(log)));
  return router.settle(std::move(recipe), std::move(code));
}

// Macros can declare kernels that the scanner does not see, so this is asked only once a compile has failed.
void refuse_unknown_names(const Recipe& recipe, const std::string& log) {
  const KernelRules& rules = recipe.spec.kernel;
  const std::string name = plain_name(rules);
  const auto blamed = [&](const std::string& word) {
    return log.find('"' + last_part(word) + '"') != std::string::npos;
  };

  const std::vector<KernelDeclaration> kernels = find_kernels(recipe.source);
  const auto same = std::ranges::find(kernels, name, &KernelDeclaration::name);
  if (same == kernels.end() && blamed(name)) {
    std::vector<std::string> names;
    for (const KernelDeclaration& kernel : kernels) {
      if (last_part(kernel.name) == last_part(name)) {
        refuse(rules.name_location, "there is no kernel '{}'; did you mean '{}'?", name, kernel.name);
      }
      names.push_back(kernel.name);
    }
    const std::string near = did_you_mean(name, names);
    refuse(rules.name_location, "{} has no kernel '{}'{}", rules.source.filename().string(), name,
           !near.empty() || names.empty() ? near : "; it has " + join(names, ", "));
  }
  if (same != kernels.end() && !same->template_parameters.empty() && name == split_function(rules.name).name) {
    refuse(rules.name_location, R"('{0}' is a template; give its arguments, as in "{0}<{1}>")", name,
           join(same->template_parameters, ", ", &TemplateParameter::name));
  }
  for (const Argument& constant : recipe.spec.constants) {
    if (blamed(constant.name) && find_mention(recipe.source, last_part(constant.name)).kind == Mention::Kind::none) {
      refuse(constant.location, "{} has no variable '{}'", rules.source.filename().string(), constant.name);
    }
  }
  if (first_error(log).starts_with("launchtune(") && log.find("using LaunchtuneKernel") < log.find('^') &&
      !kernels.empty()) {
    refuse(rules.name_location, "'{}' names no one kernel ({}); {} has:\n  {}", rules.name,
           first_error(log).substr(first_error(log).find(' ') + 1), rules.source.filename().string(),
           join(kernels, "\n  ", [](const KernelDeclaration& kernel) {
             return fmt::format("{}({})", kernel.name, join(kernel.parameters, ", ", &DeclaredParameter::type));
           }));
  }
}

std::string indented_head(const std::string& log) {
  constexpr int most_lines = 24;
  std::istringstream lines(log);
  std::string head;
  std::string line;
  for (int count = 0; count < most_lines && std::getline(lines, line);) {
    if (line.empty()) continue;
    head += "\n  " + line;
    ++count;
  }
  return head;
}

}  // namespace

Routed find_route(Recipe recipe, const Problem& problem, const Config& config, const CompilePool::Compile& compile) {
  const Router router(problem, config, compile);
  Code code = router.attempt(recipe);
  if (code.output.ok) return router.settle(std::move(recipe), std::move(code));
  const std::string log = code.output.log;
  const std::string file = recipe.spec.kernel.source.filename();
  if (log.starts_with(compiler_lost)) fail(Cause::failed, "{}: cannot compile the default: {}", file, log);
  std::string advice;

  if (recipe.route == Route::device_code) {
    recipe.route = Route::whole_file;
    if (code = router.attempt(recipe); code.output.ok) return router.settle(std::move(recipe), std::move(code));
    refuse_unknown_names(recipe, log);
    if (std::optional<Routed> alone = route_alone(recipe, router, log)) return *std::move(alone);
    if (find_toolkit_program("nvcc")) {
      recipe.route = Route::nvcc;
      recipe.notes.push_back(
          fmt::format("NVRTC cannot compile {}, so the slower nvcc does ({})", file, first_error(log)));
      if (code = router.attempt(recipe); code.output.ok) return router.settle(std::move(recipe), std::move(code));
      advice = "\nnvcc fails too: " + first_error(code.output.log);
    } else {
      advice =
          "\nIf that line is host code, put it under '#ifndef __CUDACC_RTC__', or install nvcc, which launchtune then "
          "uses.";
    }
  }
  if (!config.parameters.empty()) advice += "\nIf these parameters are the cause, give working ones under [default].";
  refuse(recipe.spec.kernel.source_location, "{} does not compile for {}{}:{}{}", file, arch_name(problem.device.arch),
         config.parameters.empty() ? "" : " with " + to_string(config.parameters), indented_head(log), advice);
}

}  // namespace lt
