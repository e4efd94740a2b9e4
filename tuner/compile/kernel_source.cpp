#include "tuner/compile/recipe.hpp"

#include <algorithm>

#include "drivers/hash.hpp"
#include "tuner/compile/binary.hpp"
#include "tuner/compile/kernel_tuner.hpp"
#include "tuner/compile/probe.hpp"
#include "tuner/model/fingerprint.hpp"
#include "tuner/model/text.hpp"

namespace lt {
namespace {

bool reads(const std::optional<Expression>& rule, const std::string& name) {
  return rule && std::ranges::count(rule->names(), name) > 0;
}

// Whether the kernel gets a parameter's value through a define, an argument or a constant.
bool is_handed_over(const Spec& spec, const std::string& name) {
  const auto by_define = [&](const Rule& define) { return reads(define.expression, name); };
  for (const auto& [full_name, argument] : all_arguments(spec)) {
    if (reads(argument->value, name) || reads(argument->fill_value, name)) return true;
  }
  return std::ranges::any_of(spec.kernel.defines, by_define);
}

// Whether a parameter reaches the launch, the arguments or the code through a rule. `where` only rules configs out.
bool is_read_by_a_rule(const Spec& spec, const std::string& name) {
  std::vector<std::optional<Expression>> rules{spec.launch.shared_bytes};
  const auto add = [&](const std::vector<Expression>& more) { rules.insert(rules.end(), more.begin(), more.end()); };
  add(spec.launch.extent);
  add(spec.launch.cluster);
  std::ranges::for_each(spec.launch.blocks, add);
  for (const Rule& define : spec.kernel.defines) rules.emplace_back(define.expression);
  for (const auto& [full_name, argument] : all_arguments(spec)) {
    rules.insert(rules.end(), {argument->value, argument->count, argument->fill_value});
    add(argument->range);
    for (const PointerRule& pointer : argument->pointers) rules.push_back(pointer.skip_bytes);
    if (argument->texture) add(argument->texture->shape);
  }
  return std::ranges::any_of(rules, [&](const auto& rule) { return reads(rule, name); });
}

void warn_if_idle(Recipe& recipe, const Rule& parameter, const std::string& reason) {
  if (takes(recipe.spec.kernel.name, parameter.name) || is_read_by_a_rule(recipe.spec, parameter.name)) return;
  recipe.warnings.push_back(fmt::format("{}: parameter '{}' changes neither the code nor the launch: {}",
                                        to_string(parameter.expression.location()), parameter.name, reason));
}

// A launch that follows a parameter while the code keeps a value of its own is seldom what was meant.
void warn_if_no_macro(Recipe& recipe, const Rule& parameter, const std::string& reason) {
  const Spec& spec = recipe.spec;
  std::vector<std::string> namesakes = find_fixed_namesakes(recipe.source, parameter.name);
  std::erase_if(namesakes, [&](const std::string& name) {
    return find(spec.kernel.defines, name) != nullptr ||
           (name != parameter.name && find(spec.parameters, name) != nullptr);
  });
  const bool is_a_global = std::erase(namesakes, parameter.name) > 0;
  const std::string explained = reason + did_you_mean(parameter.name, namesakes);
  warn_if_idle(recipe, parameter, explained);
  if ((!is_a_global && namesakes.empty()) || !is_read_by_a_rule(spec, parameter.name) ||
      is_handed_over(spec, parameter.name))
    return;
  recipe.warnings.push_back(fmt::format("{}: parameter '{}' changes the launch but not the code: {}",
                                        to_string(parameter.expression.location()), parameter.name, explained));
}

void admit_macro(Recipe& recipe, const std::string& name, const Mention& mention) {
  if (mention.kind == Mention::Kind::stuck) {
    refuse(mention.location,
           "the source fixes '{0}' here in a way that cannot be overridden; to tune it, make this a "
           "macro under '#ifndef {0}'",
           name);
  }
  if (mention.kind == Mention::Kind::fixed) {
    recipe.notes.push_back(fmt::format("{} fixes '{}', and tuning overrides it; put the winner's value there",
                                       to_string(mention.location), name));
  }
  if (mention.is_switch) {
    recipe.notes.push_back(
        fmt::format("the source only tests whether '{}' is defined, so false and 0 mean that it is not", name));
  }
}

void choose_macros(Recipe& recipe, const Problem& problem) {
  const KernelRules& kernel = recipe.spec.kernel;
  for (const Rule& define : kernel.defines) {
    // A reference kernel sees one value of each parameter, and may well fix another.
    const auto varies = [&](const Rule& parameter) {
      return parameter.name == define.name && values_of(parameter, scope_of(problem)).size() > 1;
    };
    if (std::ranges::any_of(recipe.spec.parameters, varies) && !reads(define.expression, define.name)) {
      refuse(define.expression.location(),
             "kernel.defines fixes '{}', so the parameter of that name would never change it; remove one of the two",
             define.name);
    }
    admit_macro(recipe, define.name, find_mention(recipe.source, define.name));
  }
  if (kernel.macros) {
    Bindings known = scope_of(problem, {});
    for (const Rule& parameter : recipe.spec.parameters) assign(known, parameter.name, {});
    for (const std::string& name : *kernel.macros) {
      if (find(known, name) == nullptr) {
        std::vector<std::string> names(known.size());
        std::ranges::transform(known, names.begin(), &Binding::name);
        refuse(kernel.name_location, "kernel.macros names '{}', which is no parameter or size{}", name,
               did_you_mean(name, names));
      }
      admit_macro(recipe, name, find_mention(recipe.source, name));
    }
    recipe.macro_names = *kernel.macros;
  }
  for (const Rule& parameter : recipe.spec.parameters) {
    if (takes(kernel.name, parameter.name) || std::ranges::count(recipe.macro_names, parameter.name) > 0) continue;
    const Mention mention = find_mention(recipe.source, parameter.name);
    if (kernel.macros) {
      warn_if_idle(recipe, parameter, "kernel.macros leaves it out");
    } else if (mention.kind == Mention::Kind::none) {
      warn_if_no_macro(recipe, parameter, "the device code never mentions it");
    } else if (mention.kind == Mention::Kind::variable) {
      warn_if_no_macro(recipe, parameter, to_string(mention.location) + " declares it, so it is no macro");
    } else if (find(kernel.defines, parameter.name) == nullptr) {
      admit_macro(recipe, parameter.name, mention);
      recipe.macro_names.push_back(parameter.name);
    }
  }
}

// The texts that `#include MACRO` may come to.
std::vector<std::string> macro_texts(const Problem& problem) {
  std::vector<std::string> texts;
  const Bindings scope = scope_of(problem);
  for (const Rule& parameter : problem.spec.parameters) {
    for (const Value& value : values_of(parameter, scope)) {
      if (const auto* text = value.get_if<std::string>()) texts.push_back(*text);
    }
  }
  for (const Rule& define : problem.spec.kernel.defines) {
    if (define.expression.names().empty()) texts.push_back(to_plain_text(define.expression.evaluate({})));
  }
  return texts;
}

// A folder in `options` would let headers in that no hash covers, so it joins `include`.
void move_include_options(Spec& spec) {
  std::vector<std::string> kept;
  std::vector<std::string>& options = spec.kernel.options;
  for (const std::string& option : options) {
    const std::string_view flag = option.starts_with("-I") ? "-I" : "--include-path";
    if (!option.starts_with(flag)) {
      kept.push_back(option);
      continue;
    }
    std::string folder = option.substr(flag.size());
    folder.erase(0, folder.find_first_not_of("= "));
    spec.kernel.include.push_back(spec.path.parent_path() / folder);
  }
  options = std::move(kept);
}

void read_cuda(Recipe& recipe, const Problem& problem) {
  move_include_options(recipe.spec);
  for (const Path& folder : recipe.spec.kernel.include) {
    if (std::error_code ignored; !is_directory(folder, ignored))
      recipe.warnings.push_back(fmt::format("there is no folder {} to include from", folder.string()));
  }
  recipe.source =
      read_source(recipe.spec.kernel.source, recipe.spec.kernel.include, macro_texts(problem), recipe.spec.kernel.text);
  recipe.source_hash = device_code_hash(recipe.source);
  add_kernel_tuner_defines(recipe);
  recipe.device_code = without_host_code(recipe.source);
  choose_macros(recipe, problem);
}

void read_binary(Recipe& recipe, const Problem& problem) {
  const Path& path = recipe.spec.kernel.source;
  std::string bytes = recipe.spec.kernel.text ? *recipe.spec.kernel.text : read_file(path);
  if (recipe.route == Route::ptx) {
    bytes = code_of(SourceFile{.text = bytes});
    std::erase(bytes, '\r');
  }
  recipe.source_hash = Hash().add(bytes).hex();
  recipe.source = {.files = {{path.filename(), std::move(bytes)}}, .paths = {path}};
  for (const Rule& parameter : recipe.spec.parameters) warn_if_idle(recipe, parameter, "compiled code takes no macros");
  for (const Rule& knob : recipe.spec.launch.knobs) {
    const bool needs_compiler = knob.name == "max_registers" || knob.name == "load_cache";
    if (recipe.route == Route::cubin && needs_compiler && values_of(knob, scope_of(problem)) != List{{"default"}}) {
      refuse(knob.expression.location(), "'{}' cannot change a cubin; tune its PTX or its source", knob.name);
    }
  }
}

Job job_of(const Recipe& recipe, const Variant& variant, const Probe& probe) {
  Job job{.request = {.arch = variant.arch, .options = variant.options, .names = probe.names}};
  std::vector<SourceFile>& files = job.request.files;
  files =
      instantiate(recipe.route == Route::device_code ? recipe.device_code : recipe.source, variant.macros, probe.code);
  if (recipe.route == Route::nvcc) {
    job.tool = Tool::nvcc;
  } else {
    // NVRTC refuses host functions, and takes one without an attribute, a constexpr one say, to be such.
    job.request.options.insert(job.request.options.begin(), {"-default-device", "--device-int128"});
    // The probe and the stand-ins need C++14, and Kernel Tuner's files usually ask for C++11.
    for (std::string& option : job.request.options) {
      if (option == "-std=c++11" || option == "--std=c++11") option = "--std=c++14";
    }
    files.insert(files.end(), stand_in_headers().begin(), stand_in_headers().end());
  }
  return job;
}

Cubin read_cubin_for(const Recipe& recipe, const std::string& bytes) {
  try {
    return read_cubin(bytes);
  } catch (const Error& error) {
    refuse({recipe.spec.kernel.source}, "{}", error.what());
  }
}

bool runs_on(const Cubin& cubin, int arch) { return cubin.arch / 10 == arch / 10 && cubin.arch <= arch; }

// An -arch among the user's options takes the place of the target's.
Cubin runnable_cubin(const Recipe& recipe, const Variant& variant, const CompileOutput& output) {
  const auto refuse_options = [&](const std::string& outcome) {
    refuse(recipe.spec.kernel.name_location, "kernel.options ({}) give {}; leave the architecture out, and {} is used",
           join(recipe.spec.kernel.options, " "), outcome, arch_name(variant.arch));
  };
  if (output.cubin.empty()) refuse_options("no machine code");
  Cubin cubin = read_cubin_for(recipe, output.cubin);
  const std::string specific = arch_name(cubin.arch) + "a";
  const bool is_specific = output.ptx.find(".target " + specific) != std::string::npos;
  if (!runs_on(cubin, variant.arch) || (is_specific && cubin.arch != variant.arch)) {
    refuse_options(fmt::format("code for {}, which does not run on {}", is_specific ? specific : arch_name(cubin.arch),
                               arch_name(variant.arch)));
  }
  return cubin;
}

Code build_binary(const Recipe& recipe, const Variant& variant, const CompilePool::Compile& compile) {
  const SourceFile& file = recipe.source.files.front();
  CompileOutput output{.ok = true, .cubin = file.text};
  if (recipe.route == Route::ptx) {
    output =
        compile({.tool = Tool::ptxas, .request = {.arch = variant.arch, .files = {file}, .options = variant.options}});
    if (!output.ok) return {.output = std::move(output)};
    output.ptx = file.text;
  }
  const Cubin cubin = read_cubin_for(recipe, output.cubin);
  if (!runs_on(cubin, variant.arch)) {
    refuse(recipe.spec.kernel.source_location, "{} is built for {}, and does not run on {}", file.name,
           arch_name(cubin.arch), arch_name(variant.arch));
  }
  const CubinKernel& kernel = find_kernel(cubin, variant.kernel, recipe.spec.kernel.name_location);
  return code_of(std::move(output), cubin, kernel, signature_of_binary(recipe.spec, cubin, kernel));
}

Code build_cuda(const Recipe& recipe, const Variant& variant, const CompilePool::Compile& compile) {
  // Asking for a variable keeps it in the code where a config does not use it, but NVRTC cannot name a managed one.
  const auto has_managed = [](const SourceFile& file) { return file.text.find("__managed__") != std::string::npos; };
  const bool ask_for_constants = std::ranges::none_of(recipe.source.files, has_managed);
  CompileOutput output = compile(job_of(recipe, variant, make_probe(variant.kernel, recipe.spec, ask_for_constants)));
  if (!output.ok) return {.output = std::move(output)};
  const Cubin cubin = runnable_cubin(recipe, variant, output);
  const auto kernel = std::ranges::find(cubin.kernels, output.symbols.front(), &CubinKernel::symbol);
  if (kernel == cubin.kernels.end()) {
    refuse(recipe.spec.kernel.name_location, "the source declares '{}' but does not define it as a kernel",
           variant.kernel);
  }
  Signature signature = read_probe(variant.kernel, recipe.spec, output.symbols);
  for (std::size_t index = 0; !ask_for_constants && index < signature.constants.size(); ++index) {
    signature.constants[index].symbol = find_variable(cubin, recipe.spec.constants[index]).symbol;
  }
  return code_of(std::move(output), cubin, *kernel, std::move(signature));
}

}  // namespace

Recipe read_recipe(const Problem& problem) {
  const KernelRules& kernel = problem.spec.kernel;
  require_cuda(kernel);
  if (std::error_code error; !kernel.text && !std::filesystem::is_regular_file(kernel.source, error)) {
    refuse(kernel.source_location, "there is no file {}; paths are relative to the spec", kernel.source.string());
  }
  const Path extension = kernel.source.extension();
  Recipe recipe{.spec = problem.spec,
                .route = extension == ".ptx"     ? Route::ptx
                         : extension == ".cubin" ? Route::cubin
                                                 : Route::device_code};
  (recipe.route == Route::device_code ? read_cuda : read_binary)(recipe, problem);
  recipe.fingerprint = fingerprint(recipe.spec, recipe.source_hash);
  return recipe;
}

Variant variant_of(const Recipe& recipe, const Problem& problem, const Config& config) {
  const KernelRules& kernel = recipe.spec.kernel;
  const Bindings scope = scope_of(problem, config);
  Variant variant{.arch = problem.device.arch, .kernel = kernel_name_in(kernel.name, scope), .options = kernel.options};
  for (const std::string& name : recipe.macro_names)
    variant.macros.push_back({name, to_plain_text(*find(scope, name))});
  for (const auto& [name, expression] : kernel.defines) {
    variant.macros.push_back({name, to_plain_text(expression.evaluate(scope))});
  }
  if (config.max_registers) {
    // Given to ptxas, a cap makes the same code as __maxnreg__ does. The override lets it beat the source's own.
    variant.options.push_back(fmt::format("-Xptxas=--maxrregcount={}", *config.max_registers));
    variant.options.emplace_back("-Xptxas=--override-directive-values");
  }
  if (config.load_cache != LoadCache::unset)
    variant.options.push_back(fmt::format("-Xptxas=-dlcm={}", to_string(config.load_cache)));
  return variant;
}

Job bare_job(const Recipe& recipe, const Variant& variant) { return job_of(recipe, variant, {}); }

Code build(const Recipe& recipe, const Variant& variant, const CompilePool::Compile& compile) {
  const Clock::time_point start = Clock::now();
  const bool is_binary = recipe.route == Route::ptx || recipe.route == Route::cubin;
  Code code = (is_binary ? build_binary : build_cuda)(recipe, variant, compile);
  code.compile_s = Seconds(Clock::now() - start).count();
  if (!variant.keep_ptx) std::string().swap(code.output.ptx);
  return code;
}

}  // namespace lt
