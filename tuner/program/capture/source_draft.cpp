#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/compile/binary.hpp"
#include "tuner/compile/compiler.hpp"
#include "tuner/init/nearby_files.hpp"
#include "tuner/program/capture/capture_draft.hpp"

namespace lt::plugin {
namespace {

using namespace draft;

KernelDeclaration declaration_of(const Source& source, const FunctionName& function) {
  const std::string name = function.name.substr(0, function.name.find('<'));
  std::vector<KernelDeclaration> overloads = find_kernels(source);
  std::erase_if(overloads, [&](const KernelDeclaration& kernel) { return kernel.name != name; });
  if (overloads.size() < 2 || !function.parameters) return choose_kernel(source, name);
  try {
    return choose_kernel(source, fmt::format("{}({})", name, join(*function.parameters, ", ")));
  } catch (const Error& error) {
    // Typedefs and templates spell types in another way. The compiler picks among such overloads.
    std::erase_if(overloads, [&](const KernelDeclaration& kernel) {
      return kernel.parameters.size() != function.parameters->size();
    });
    if (overloads.empty()) throw UnusableCode(error.what());
    return overloads.front();
  }
}

// A macro that the build defines may be one to tune.
void take_defaults_of_build(std::vector<std::string>& options, const SourceHints& hints, SpecDraft& spec) {
  for (Parameter& parameter : spec.parameters) {
    const std::string start = "-D" + parameter.source_name + "=";
    std::erase_if(options, [&](const std::string& option) {
      if (!parameter.is_macro || !(option + "=").starts_with(start)) return false;
      set_default(parameter, option.size() < start.size() ? "1" : option.substr(start.size()), hints);
      return true;
    });
  }
}

// The most likely one first. Their rules read the integer arguments by the names of their sizes.
std::vector<LaunchSite> sites_of(const KernelDeclaration& kernel, const SourceHints& hints, const CaptureDraft& draft) {
  if (!draft.spec.site || draft.spec.arguments.size() != kernel.parameters.size()) return {};
  SiteOptions options{.spellings = draft.spec.spellings()};
  for (const IntegerArgument& integer : draft.integers) {
    if (integer.name == draft.spec.arguments[integer.parameter].name)
      options.spellings[kernel.parameters[integer.parameter].name] = integer.size;
  }
  for (const Variable& argument : draft.spec.arguments) options.types.push_back(argument.type);
  std::vector<LaunchSite> sites = hints.launch_sites(options);
  std::swap(sites.front(), sites.at(*draft.spec.site));
  return sites;
}

void tie_block_to_parameters(CaptureDraft& draft) {
  std::vector<std::string> extents = draft.spec.block.extents;
  const std::vector<std::string>& captured = draft.rule.block;
  if (!draft.spec.block.is_required || extents.size() > captured.size()) return;
  extents.resize(captured.size(), "1");
  const auto is_captured = [&](const std::string& rule, const std::string& number) {
    return integer_of(rule, draft.spec.defaults()) == integer_of(number);
  };
  if (std::ranges::equal(extents, captured, is_captured)) draft.rule.block = extents;
}

// A draft that does not compile has its log in `spec.gaps`.
CaptureDraft draft_with(const Snapshot& snapshot, const Path& file, DraftOptions options, CompilePool& pool,
                        CaptureFolder& folder) {
  const Source source = read_source(file, options.include, {});
  const FunctionName function = split_function(demangle(snapshot.symbol));
  const KernelDeclaration kernel = declaration_of(source, function);
  const SourceHints hints(source, kernel);
  CaptureDraft draft{.snapshot = snapshot, .code = CodeKind::source};
  SpecDraft& spec = draft.spec;
  guess_parameters(source, kernel, hints, spec, template_arguments(function.name));
  take_defaults_of_build(options.compiler_options, hints, spec);

  std::vector<std::string> symbols;
  for (const Constant& constant : snapshot.constants) {
    const std::string name = name_of({constant.symbol});
    if (!hints.uses(last_part(name))) continue;
    spec.constants.push_back({name});
    symbols.push_back(constant.symbol);
  }
  run_on(pool, [&](const CompilePool::Compile& compile) {
    find_types(source, kernel, hints, options, compile, spec);
  }).get();
  if (!spec.compiles) return draft;

  const auto has_size = [](const Variable& own, const ArgumentBytes& given) {
    return own.type.bytes == given.bytes.size();
  };
  if (!std::ranges::equal(spec.arguments, snapshot.parameters, has_size)) {
    refuse(kernel.location,
           "this kernel takes other parameters than the program's {}; name the source that it was built from, and give "
           "its macros with --options",
           demangle(snapshot.symbol));
  }
  // A static variable's symbol differs from one compile to the next.
  for (std::size_t index = 0; index < symbols.size(); ++index) spec.constants[index].type.symbol = symbols[index];
  draft.kernel = kernel_lines(source, spec, options);
  draft.options = options.compiler_options;
  complete_draft(draft, folder);
  tie_block_to_parameters(draft);
  draft.sites = sites_of(kernel, hints, draft);
  return draft;
}

}  // namespace

CaptureDraft draft_of_source(const Snapshot& snapshot, const CaptureOptions& options, CompilePool& pool,
                             CaptureFolder& folder) {
  const int arch = read_cubin(read_file(cubin_file(snapshot_folder(folder.exchange(), snapshot.match)))).arch;
  DraftOptions drafting{folder.path(), options.flags.include, nearest_typical_device(arch), options.flags.options};
  while (true) {
    CaptureDraft draft = draft_with(snapshot, *options.source, drafting, pool, folder);
    if (draft.spec.compiles) {
      if (options.flags.file) draft.notes.push_back("the build's flags are from " + options.flags.file->string());
      return draft;
    }
    const std::string& gap = draft.spec.gaps.front();
    const std::optional<std::string> header = missing_header_in(gap);
    const std::optional<Path> nearby = header ? folder_of_header(*header, *options.source) : std::nullopt;
    if (!nearby || std::ranges::count(drafting.include, *nearby) > 0) {
      throw UnusableCode("it does not compile; give its headers with -I, and its macros with --options. " +
                         gap.substr(gap.find(". ") + 2));
    }
    drafting.include.push_back(*nearby);
  }
}

}  // namespace lt::plugin
