
#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/result_file.hpp"

namespace lt::cli {
namespace {

// Empty where the result has none for that GPU and those sizes.
std::string entry_text(const Result& result, const Best& like) {
  const Best* entry = entry_for(result, like);
  return entry != nullptr ? to_toml(to_document(*entry)) : "";
}

}  // namespace

// An entry is taken whole from the side that changed it. Lines from both would make a launch that nobody measured.
void run(const MergeCommand& command) {
  // Git gives an empty one where both sides added the file.
  const std::string base_text = read_file(command.base);
  const Result base = base_text.empty() ? Result() : parse_result(base_text, command.base);
  const Result ours = parse_result(read_file(command.ours), command.ours);
  const Result theirs = parse_result(read_file(command.theirs), command.theirs);
  if (ours.kernel != theirs.kernel || ours.size_names != theirs.size_names)
    fail(Cause::failed, "the two results are for different kernels or name different sizes; keep one, and tune again");

  Result merged = ours.spec == base.spec && ours.journal == base.journal ? theirs : ours;
  merged.best.clear();
  for (const auto& [side, other] : {std::pair(&ours, &theirs), std::pair(&theirs, &ours)}) {
    for (const Best& best : side->best) {
      const std::string own = entry_text(*side, best);
      const std::string others = entry_text(*other, best);
      const std::string before = entry_text(base, best);
      if (others == before || others == own) {
        merge(merged, best);
      } else if (own != before) {
        fail(Cause::failed, "both sides changed the entry for {}; keep one, or tune again",
             gpu_and_sizes_text(best.device, best.sizes));
      }
    }
  }
  replace_file(command.ours, to_toml(merged));
}

}  // namespace lt::cli
