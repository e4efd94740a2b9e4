#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"

namespace lt {
namespace draft {
namespace {

// The names that the compiler calls undefined, and that a macro could stand for.
std::vector<std::string> undefined_names(const std::string& log, const SourceHints& hints) {
  constexpr std::string_view before = "error: identifier \"";
  std::vector<std::string> names;
  for (std::size_t at = log.find(before); at != std::string::npos; at = log.find(before, at)) {
    at += before.size();
    const std::string name = log.substr(at, log.find('"', at) - at);
    if (hints.uses(name) && !hints.has(name + " (|[") && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

SpecDraft typed_draft(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                      const DraftOptions& options, const CompilePool::Compile& compile,
                      const std::vector<std::string>& undefined = {}) {
  SpecDraft draft;
  for (const std::string& name : undefined) add_undefined_macro(name, kernel, hints, draft);
  guess_parameters(source, kernel, hints, draft);
  for (const std::string& name : find_constant_variables(source)) {
    if (hints.uses(last_part(name))) draft.constants.push_back({.name = name});
  }
  find_types(source, kernel, hints, options, compile, draft);
  return draft;
}

// A kernel that was written for a tuner, or for a build with -D, leaves some macros to it. They are offered only if the
// kernel then compiles.
SpecDraft with_undefined_macros(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                                const DraftOptions& options, const CompilePool::Compile& compile) {
  constexpr int most_rounds = 4;  // a log shows only its first errors
  const SpecDraft plain = typed_draft(source, kernel, hints, options, compile);
  SpecDraft draft = plain;
  std::vector<std::string> undefined;
  for (int round = 0; round < most_rounds && !draft.compiles; ++round) {
    const std::size_t known = undefined.size();
    for (const std::string& name : undefined_names(draft.gaps.front(), hints)) {
      if (std::ranges::count(undefined, name) == 0) undefined.push_back(name);
    }
    if (undefined.size() == known) break;
    draft = typed_draft(source, kernel, hints, options, compile, undefined);
  }
  if (!draft.compiles || undefined.empty()) return plain;
  draft.gaps.push_back(
      fmt::format("the source does not define {}; give your own values under [parameters] and [default]",
                  join(undefined, ", ", [](const std::string& name) { return "'" + name + "'"; })));
  return draft;
}

InitialSpec finished(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints,
                     const DraftOptions& options, SpecDraft draft) {
  if (!follow_site(kernel, hints, draft)) guess_sizes(kernel, hints, draft);
  guess_launch(kernel, hints, draft);
  std::string text = spec_text(source, kernel, hints, options, draft);
  return {.text = std::move(text), .gaps = draft.gaps, .compiles = draft.compiles};
}

// The other .cu files in a file's folder, and then those in the folder above.
std::vector<Path> possible_includers(const Path& file) {
  std::vector<Path> files;
  std::error_code ignored;
  for (const Path& folder : {file.parent_path() / ".", file.parent_path() / ".."}) {
    const std::size_t nearer = files.size();
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      const Path& other = entry.path();
      if (other.extension() == ".cu" && entry.is_regular_file(ignored) && !equivalent(other, file, ignored))
        files.push_back(other.lexically_normal());
    }
    std::ranges::sort(std::span(files).subspan(nearer));
  }
  return files;
}

std::optional<InitialSpec> draft_from_includer(const Path& includer, const Path& file, const KernelDeclaration& kernel,
                                               const DraftOptions& options, const CompilePool::Compile& compile) {
  try {
    if (MappedFile(includer).bytes().find(file.filename().string()) == std::string_view::npos) return std::nullopt;
    const Source source = read_source(includer, options.include, {});
    for (const KernelDeclaration& same : find_kernels(source)) {
      std::error_code ignored;
      if (same.location.line != kernel.location.line || last_part(same.name) != last_part(kernel.name) ||
          !equivalent(Path(same.location.file), Path(kernel.location.file), ignored))
        continue;
      const SourceHints hints(source, same);
      InitialSpec spec = finished(source, same, hints, options, typed_draft(source, same, hints, options, compile));
      spec.notes.push_back(fmt::format("{} includes {}, so the spec takes the kernel from there", includer.string(),
                                       file.filename().string()));
      return spec;
    }
  } catch (const Error& error) {
    // The user did not name this file, so it may be anything.
    if (error.cause() != Cause::bad_input) throw;
  }
  return std::nullopt;
}

}  // namespace
}  // namespace draft

InitialSpec draft_spec(const Source& source, const KernelDeclaration& kernel, const DraftOptions& options,
                       const CompilePool::Compile& compile) {
  using namespace draft;
  const Path& file = source.paths.front();
  const SourceHints hints(source, kernel);
  // A file of kernels alone often gets its macros, its types and its launches from the file that includes it.
  std::optional<InitialSpec> included;
  for (const Path& includer : hints.launch_sites({}).empty() ? possible_includers(file) : std::vector<Path>()) {
    std::optional<InitialSpec> spec = draft_from_includer(includer, file, kernel, options, compile);
    if (spec && spec->compiles) return *std::move(spec);
    if (!included) included = std::move(spec);
  }
  InitialSpec own =
      finished(source, kernel, hints, options, with_undefined_macros(source, kernel, hints, options, compile));
  // Where neither compiles, the includer's error is the one that the user's build would have too.
  return own.compiles || !included ? own : *included;
}

}  // namespace lt
