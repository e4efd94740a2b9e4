#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/init/nearby_files.hpp"
#include "tuner/init/spec_draft.hpp"

// The ways to get a kernel to compile, which `draft_spec` tries in turn.
namespace lt {
namespace draft {
namespace {

// The quoted names that follow `words` in a compiler's log.
std::vector<std::string> names_after(std::string_view words, const std::string& log) {
  std::vector<std::string> names;
  for (std::size_t at = log.find(words); at != std::string::npos; at = log.find(words, at)) {
    at += words.size();
    names.push_back(log.substr(at, log.find('"', at) - at));
  }
  return names;
}

class Drafter {
 public:
  Drafter(const Source& source, const KernelDeclaration& kernel, const DraftOptions& options,
          const CompilePool::Compile& compile)
      : source_(source), kernel_(kernel), hints_(source, kernel), options_(options), compile_(compile) {}

  // Other guesses are kept only if the kernel then compiles.
  InitialSpec write(bool offers_macros) const {
    SpecDraft draft = typed_draft({});
    if (!draft.compiles && offers_macros) draft = with_undefined_macros(draft).value_or(draft);
    if (!draft.compiles) draft = with_integer_types(draft).value_or(draft);
    if (!draft.compiles && hints_.has_texture_references())
      draft.gaps.emplace_back("CUDA 12 removed texture references, such as this file's; use cudaTextureObject_t");
    const bool follows_site = follow_site(kernel_, hints_, draft);
    if (!follows_site) guess_sizes(kernel_, hints_, draft);
    guess_launch(kernel_, hints_, draft);
    std::string text = spec_text(source_, kernel_, hints_, options_, draft);
    return {.text = std::move(text), .gaps = draft.gaps, .compiles = draft.compiles, .follows_site = follows_site};
  }

 private:
  SpecDraft typed_draft(const std::vector<std::string>& undefined) const {
    SpecDraft draft;
    for (const std::string& name : undefined) add_undefined_macro(name, kernel_, hints_, draft);
    guess_parameters(source_, kernel_, hints_, draft);
    for (const std::string& name : find_constant_variables(source_)) {
      if (hints_.uses(last_part(name))) draft.constants.push_back({.name = name});
    }
    find_types(source_, kernel_, hints_, options_, compile_, draft);
    return draft;
  }

  // A kernel that was written for a tuner, or for a build with -D, leaves some macros to it.
  std::optional<SpecDraft> with_undefined_macros(SpecDraft draft) const {
    constexpr int most_rounds = 4;  // a log shows only its first errors
    std::vector<std::string> undefined;
    for (int round = 0; round < most_rounds && !draft.compiles; ++round) {
      const std::size_t known = undefined.size();
      for (const std::string& name : names_after("error: identifier \"", draft.gaps.front())) {
        const bool may_be_a_macro = hints_.uses(name) && !hints_.has(name + " (|[");
        if (may_be_a_macro && std::ranges::count(undefined, name) == 0) undefined.push_back(name);
      }
      if (undefined.size() == known) break;
      draft = typed_draft(undefined);
    }
    if (!draft.compiles) return std::nullopt;
    draft.gaps.push_back(
        fmt::format("the source does not define {}; give your own values under [parameters] and [default]",
                    join(undefined, ", ", [](const std::string& name) { return "'" + name + "'"; })));
    return draft;
  }

  // A template's type may be that of a key or an index, where `float` was guessed.
  std::optional<SpecDraft> with_integer_types(SpecDraft draft) const {
    bool has_changed = false;
    for (Parameter& parameter : draft.parameters) {
      if (!parameter.is_guess || parameter.default_value != Value{std::string("float")}) continue;
      parameter.values = {parameter.default_value = Value{std::string("int")}};
      has_changed = true;
    }
    if (!has_changed) return std::nullopt;
    draft.gaps.clear();
    draft.compiles = true;
    find_types(source_, kernel_, hints_, options_, compile_, draft);
    return draft.compiles ? std::optional(draft) : std::nullopt;
  }

  const Source& source_;
  const KernelDeclaration& kernel_;
  SourceHints hints_;
  const DraftOptions& options_;
  const CompilePool::Compile& compile_;
};

// The same kernel in a source that was read anew, or that includes its file.
std::optional<KernelDeclaration> same_kernel_in(const Source& source, const KernelDeclaration& kernel) {
  for (const KernelDeclaration& other : find_kernels(source)) {
    std::error_code ignored;
    if (other.location.line == kernel.location.line && last_part(other.name) == last_part(kernel.name) &&
        equivalent(Path(other.location.file), Path(kernel.location.file), ignored))
      return other;
  }
  return std::nullopt;
}

InitialSpec with_nearby_headers(const Source& source, const KernelDeclaration& kernel, DraftOptions options,
                                const CompilePool::Compile& compile, bool offers_macros) {
  const Path& file = source.paths.front();
  InitialSpec spec = Drafter(source, kernel, options, compile).write(offers_macros);
  std::vector<std::string> notes;
  while (!spec.compiles) {
    const std::optional<std::string> missing = missing_header_in(spec.gaps.front());
    const std::optional<Path> folder = missing ? folder_of_header(*missing, file) : std::nullopt;
    if (!folder || std::ranges::count(options.include, *folder) > 0) break;
    options.include.push_back(*folder);
    const Source fuller = read_source(file, options.include, {});
    const std::optional<KernelDeclaration> same = same_kernel_in(fuller, kernel);
    if (!same) break;
    notes.push_back(fmt::format("{} is in {}, so kernel.include has that folder", *missing, folder->string()));
    spec = Drafter(fuller, *same, options, compile).write(offers_macros);
  }
  spec.notes = std::move(notes);
  return spec;
}

std::optional<InitialSpec> draft_from_includer(const Path& includer, const Path& file, const KernelDeclaration& kernel,
                                               const DraftOptions& options, const CompilePool::Compile& compile) {
  try {
    const Source source = read_source(includer, options.include, {});
    const std::optional<KernelDeclaration> same = same_kernel_in(source, kernel);
    if (!same) return std::nullopt;
    InitialSpec spec = with_nearby_headers(source, *same, options, compile, false);
    spec.notes.push_back(fmt::format("{} includes {}, so the spec takes the kernel from there", includer.string(),
                                     file.filename().string()));
    return spec;
  } catch (const Error& error) {
    // The user did not name this file, so it may be anything.
    if (error.cause() != Cause::bad_input) throw;
    return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> missing_header_in(const std::string& log) {
  const std::vector<std::string> missing = names_after("cannot open source file \"", log);
  return missing.empty() ? std::nullopt : std::optional(missing.front());
}

}  // namespace draft

InitialSpec draft_spec(const Source& source, const KernelDeclaration& kernel, const DraftOptions& options,
                       const CompilePool::Compile& compile) {
  using namespace draft;
  const Path& file = source.paths.front();
  // A file of kernels often gets its macros, its types and its launches from the file that includes it.
  const std::vector<Path> includers = possible_includers(file);
  if (includers.empty()) return with_nearby_headers(source, kernel, options, compile, true);
  InitialSpec own = with_nearby_headers(source, kernel, options, compile, false);
  if (own.compiles && own.follows_site) return own;

  std::optional<InitialSpec> included;
  for (const Path& includer : includers) {
    std::optional<InitialSpec> spec = draft_from_includer(includer, file, kernel, options, compile);
    if (spec && spec->compiles && (spec->follows_site || !own.compiles)) return *std::move(spec);
    if (spec) included = std::move(spec);
  }
  if (!own.compiles) own = with_nearby_headers(source, kernel, options, compile, true);
  // Where neither compiles, the outermost file's error is the one that the user's build would have too.
  return own.compiles || !included ? own : *included;
}

}  // namespace lt
