#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/common_fields.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/result/metrics.hpp"
#include "tuner/model/spec/launch_rules.hpp"
#include "tuner/tune/check.hpp"

namespace lt::cli {
namespace {

std::vector<std::string> dump(const Checked& checked, const Path& folder, const Path& name) {
  const Code& code = *checked.code;
  const Spec& spec = checked.problem.spec;
  std::vector inputs{spec.path, spec.kernel.source};
  if (spec.reference) inputs.push_back(spec.reference->kernel.source);
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  for (const char* extension : {".cubin", ".ptx", ".sass"}) check_output((folder / name).string() + extension, inputs);
  std::vector<std::string> written;
  const auto write = [&](const char* extension, const std::string& bytes) {
    replace_file(written.emplace_back((folder / name).string() + extension), bytes);
  };
  write(".cubin", code.output.cubin);
  if (!code.output.ptx.empty()) write(".ptx", code.output.ptx);

  const std::optional<Path> disassembler = find_toolkit_program("nvdisasm");
  const ProcessOutput listing =
      disassembler ? run_program({*disassembler, "--print-code", std::filesystem::absolute(written.front())})
                   : ProcessOutput{.exit_status = 1, .err = "the toolkit has no nvdisasm"};
  if (listing.exit_status == 0) {
    write(".sass", listing.out);
  } else {
    say("note", "no SASS was written: " + listing.err);
  }
  return written;
}

Usage usage_of(const Checked& checked) {
  const Candidate& candidate = checked.default_code->candidate;
  return lt::usage_of(checked.problem.device, candidate.launch, candidate.resources);
}

// Counts past 2^53 are not exact in JSON, and so are not written as integers.
Document count_of(double count) {
  return count < 0x1p53 ? Document(static_cast<std::int64_t>(count)) : Document(count);
}

Document json_of(const KernelAnalysis& analysis) {
  return Document()
      .set("block_independent", !analysis.why_block_matters)
      .set("why", analysis.why_block_matters)
      .set("reads", analysis.reads)
      .set("writes", analysis.writes)
      .set("addresses", analysis.addresses)
      .set("loop_counts", analysis.loop_counts)
      .set("branches", analysis.branches);
}

Document json_of(const Checked& checked, const std::vector<std::string>& dumped) {
  Document default_table;
  add_config(default_table, checked.default_config);
  Document json;
  json.set("kernel", checked.problem.spec.kernel.name).set("arch", arch_name(checked.problem.device.arch));
  json.set("sizes", checked.problem.sizes).set("cartesian", count_of(checked.cartesian)).set("valid", checked.valid);
  if (checked.default_code) {
    const Launch& launch = checked.default_code->candidate.launch;
    default_table.set("grid", to_value(launch.grid)).set("shared_bytes", launch.shared_bytes);
    default_table.set("resources", to_document(usage_of(checked))).set("code_hash", checked.code->hash);
  }
  json.set("default", default_table);
  if (checked.analysis) json.set("analysis", json_of(*checked.analysis));
  return dumped.empty() ? json : json.set("dumped", dumped);
}

std::string listed_text(const Checked& checked) {
  if (checked.cartesian == 1) return "one config, since the spec lists no values to try";
  const std::string all = checked.cartesian < 0x1p53
                              ? counted(static_cast<std::uint64_t>(checked.cartesian), "combination")
                              : fmt::format("{:.3g} combinations", checked.cartesian);
  return all + ", " + (checked.valid ? counted(*checked.valid, "valid config") : "too many valid configs to count") +
         (checked.ignores_block_conditions ? ", before the conditions on the block" : "");
}

std::string automatic_knobs(const Checked& checked) {
  std::vector<std::string> knobs;
  if (checked.problem.spec.launch.blocks.empty())
    knobs.push_back(counted(checked.default_code->blocks.size(), "block shape"));
  if (checked.default_code->derives_caps) knobs.emplace_back("register caps");
  if (checked.default_code->derives_carveouts) knobs.emplace_back("carve-outs");
  return knobs.empty() ? "none" : join(knobs, ", ");
}

std::string text_of(const Checked& checked, const std::vector<std::string>& dumped) {
  const Problem& problem = checked.problem;
  std::vector<std::vector<std::string>> rows;
  if (!problem.sizes.empty()) {
    rows.push_back({"sizes", to_string(problem.sizes) +
                                 (checked.size_count > 1 ? fmt::format(", and {} more", checked.size_count - 1) : "")});
  }
  rows.push_back({"listed", listed_text(checked)});
  if (checked.default_code) rows.push_back({"\"auto\" adds", automatic_knobs(checked)});
  rows.push_back({"default", to_string(checked.default_config)});
  if (checked.default_code) {
    const Signature& signature = checked.code->signature;
    const Usage usage = usage_of(checked);
    const Launch& launch = checked.default_code->candidate.launch;
    rows.push_back({"kernel", fmt::format("{}({})", split_function(signature.kernel).name,
                                          join(signature.parameters, ", ", &Type::name))});
    rows.push_back({"grid", to_string(launch.grid)});
    rows.push_back({"resources", fmt::format("{} registers, {} B spilled, {} B shared", usage.registers,
                                             usage.spill_bytes, usage.static_shared_bytes + launch.shared_bytes)});
    rows.push_back({"occupancy", percent_text(usage.occupancy.percent) + ", " + limiter_text(usage.occupancy)});
  }
  if (const std::optional<KernelAnalysis>& analysis = checked.analysis) {
    rows.push_back({"block", analysis->why_block_matters ? "may change the result: " + *analysis->why_block_matters
                                                         : "any shape gives the same result"});
    for (const auto& [label, names] : {std::pair("reads", analysis->reads),
                                       {"writes", analysis->writes},
                                       {"addresses depend on", analysis->addresses},
                                       {"loop counts depend on", analysis->loop_counts},
                                       {"branches depend on", analysis->branches}}) {
      if (!names.empty()) rows.push_back({label, join(names, ", ")});
    }
  }
  if (!dumped.empty()) rows.push_back({"wrote", join(dumped, ", ")});
  return fmt::format("{} is valid for {}{}.\n{}", problem.spec.path.string(), arch_name(problem.device.arch),
                     checked.default_code ? "" : " (not compiled)", table_text(rows, "ll"));
}

}  // namespace

void run(const CheckCommand& command) {
  const Spec spec = load_spec(command.spec);
  CheckOptions options{.device = device_for(command.arch), .sizes = size_overrides(spec, command.sizes)};
  if (!command.no_compile) options.compiling = usual_pool_options();
  const Checked checked = check(spec, options, console_listener());
  const std::vector<std::string> dumped =
      command.dump ? dump(checked, *command.dump, command.spec.stem()) : std::vector<std::string>();
  if (command.json) return print_json(json_of(checked, dumped));
  print(text_of(checked, dumped));
}

}  // namespace lt::cli
