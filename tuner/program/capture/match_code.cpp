#include <algorithm>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"
#include "tuner/program/capture/replayer.hpp"

namespace lt::plugin {
namespace {

// A binary does not record these.
std::vector<std::vector<std::string>> math_options() {
  return {{"--use_fast_math"},
          {"--ftz=true"},
          {"--prec-div=false"},
          {"--prec-sqrt=false"},
          {"--fmad=false"},
          {"--prec-div=false", "--prec-sqrt=false"},
          {"--ftz=true", "--prec-div=false", "--prec-sqrt=false"}};
}

std::optional<CaptureDraft> first_match(const std::vector<CaptureDraft>& drafts,
                                        const std::vector<std::optional<CubinKernel>>& kernels,
                                        const CubinKernel& own) {
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    if (kernels[index] && kernels[index]->instructions_hash == own.instructions_hash) return drafts[index];
  }
  return std::nullopt;
}

// `plain` compiles its own default.
std::optional<CaptureDraft> matching_draft(const CaptureDraft& plain, const CubinKernel& own, Replayer& replayer) {
  std::vector<CaptureDraft> drafts{plain};
  if (auto match = first_match(drafts, replayer.compile_each(drafts), own); match || plain.code != CodeKind::source)
    return match;

  for (const std::vector<std::string>& more : math_options())
    std::ranges::copy(more, std::back_inserter(drafts.emplace_back(plain).options));
  const std::vector<std::optional<CubinKernel>> kernels = replayer.compile_each(drafts);
  if (auto match = first_match(drafts, kernels, own); match || !find_toolkit_program("nvcc")) return match;

  // nvcc is slow, so beside the known options it gets only those that came nearest.
  const auto nearest = std::ranges::min_element(kernels, {}, [&](const std::optional<CubinKernel>& kernel) {
    return kernel ? std::max(kernel->instruction_bytes, own.instruction_bytes) -
                        std::min(kernel->instruction_bytes, own.instruction_bytes)
                  : SIZE_MAX;
  });
  std::vector<CaptureDraft> by_nvcc{plain};
  if (nearest != kernels.begin()) by_nvcc.push_back(drafts[static_cast<std::size_t>(nearest - kernels.begin())]);
  for (CaptureDraft& draft : by_nvcc) draft.compiler = CudaCompiler::nvcc;
  return first_match(by_nvcc, replayer.compile_each(by_nvcc), own);
}

// Every other config is compiled as `plain` is, so that must at least be the same kernel.
void compare_with_program(CaptureDraft& draft, const CaptureDraft& plain, Replayer& replayer) {
  constexpr double least_ratio = 1.1;
  constexpr double least_gap_us = 1;
  const char* const what = draft.code == CodeKind::source ? "the source" : "the program's PTX";
  const char* const advice =
      draft.code == CodeKind::source ? "; give your build's flags with --options or --compile-commands" : "";
  const double own_us = timing_of(replayer.probe(draft).samples_us).time_us;
  replayer.load(plain);
  const Measurement compiled = replayer.probe(plain);
  if (compiled.status != Status::ok)
    throw UnusableCode(fmt::format("{} does not give the program's output: {}{}", what, compiled.detail, advice));
  const double compiled_us = timing_of(compiled.samples_us).time_us;
  if (std::max(own_us, compiled_us) > least_ratio * std::min(own_us, compiled_us) + least_gap_us) {
    draft.warnings.push_back(fmt::format(
        "{} compiles to code that takes {}, where the program's takes {}. The default keeps the program's own code{}",
        what, time_text(compiled_us), time_text(own_us), advice));
  }
  replayer.load(draft);
}

}  // namespace

void match_program_code(CaptureDraft& draft, CaptureFolder& folder, Replayer& replayer) {
  if (!draft.has_default_code) return;
  const Cubin cubin = read_cubin(read_file(folder.path() / program_cubin_name));
  const CubinKernel& own = *std::ranges::find(cubin.kernels, draft.snapshot.symbol, &CubinKernel::symbol);
  CaptureDraft plain = draft;
  plain.has_default_code = false;
  const std::optional<CaptureDraft> match = matching_draft(plain, own, replayer);
  if (!match) return compare_with_program(draft, plain, replayer);

  // Equal instructions may still read other constants.
  replayer.load(*match);
  if (replayer.probe(*match).status != Status::ok) {
    replayer.load(draft);
    return compare_with_program(draft, plain, replayer);
  }
  draft = *match;
  folder.remove(program_cubin_name);
  std::vector<std::string> found(draft.options.begin() + std::ssize(plain.options), draft.options.end());
  if (draft.compiler != plain.compiler) found.insert(found.begin(), "nvcc");
  if (!found.empty())
    draft.notes.push_back(fmt::format("the source gives the program's machine code with {}", join(found, " ")));
}

}  // namespace lt::plugin
