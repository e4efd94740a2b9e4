#include "tuner/program/capture_spec.hpp"

#include <algorithm>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/system/text.hpp"
#include "tuner/compile/binary.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/plugin/messages/kernels.hpp"

namespace lt::plugin {
namespace {

using namespace draft;

constexpr std::string_view cubin_name = "kernel.cubin";

std::vector<std::int64_t> extents_of(const Dim3& shape, std::size_t rank = 3) {
  std::vector<std::int64_t> extents{shape.x, shape.y, shape.z};
  extents.resize(rank);
  return extents;
}

std::size_t rank_of(const Launch& launch) {
  return launch.grid.z * launch.block.z > 1 ? 3 : launch.grid.y * launch.block.y > 1 ? 2 : 1;
}

std::vector<std::string> rules_of(const std::vector<std::int64_t>& extents) {
  std::vector<std::string> rules;
  std::ranges::transform(extents, std::back_inserter(rules), [](std::int64_t n) { return std::to_string(n); });
  return rules;
}

Block block_of(const Launch& launch) {
  return {rules_of(extents_of(launch.block, rank_of(launch))), false, "as captured"};
}

Line threads_line(const std::vector<std::string>& threads) {
  return {"threads", shape_text(threads), "as captured; the grid is rounded up to cover it"};
}

void add_rest_of_launch(const Launch& launch, SpecDraft& draft) {
  if (draft.block.is_required) draft.launch.push_back({"block", shape_text(draft.block.extents), draft.block.remark});
  if (const std::int64_t each = launch.shared_bytes / launch.block.volume(); each > 0) {
    draft.launch.push_back(
        {"shared_bytes", rule_text(fmt::format("max({}, {} * block_x * block_y * block_z)", launch.shared_bytes, each)),
         "never less than was captured, in all or for each thread"});
  } else if (launch.shared_bytes > 0) {
    draft.launch.push_back({"shared_bytes", std::to_string(launch.shared_bytes)});
  }
  if (launch.cluster) draft.launch.push_back({"cluster", shape_text(rules_of(extents_of(*launch.cluster)))});
  if (launch.cooperative) draft.launch.push_back({"cooperative", "true"});
  if (launch.carveout) draft.default_knobs.push_back({"carveout", std::to_string(*launch.carveout)});
}

Type opaque_type(const std::string& name, std::size_t bytes) {
  return {.name = name, .bytes = bytes, .element_bytes = bytes};
}

Type parameter_type(const std::string& spelling, const ArgumentBytes& value) {
  const std::size_t bytes = value.bytes.size();
  if (const std::optional<Type> spelled = spelled_type(spelling); spelled && spelled->bytes == bytes) return *spelled;
  const bool is_pointer = bytes == sizeof(std::uint64_t) && !value.pointers.empty();
  return is_pointer ? Type{.name = spelling, .bytes = bytes, .is_pointer = true} : opaque_type(spelling, bytes);
}

Variable variable_of(const Constant& constant, const Snapshot& snapshot) {
  Variable variable{name_of({constant.symbol}), opaque_type("", snapshot.regions[*constant.buffer].bytes)};
  variable.type.symbol = constant.symbol;
  return variable;
}

SpecDraft draft_of_cubin(const Snapshot& snapshot, const Cubin& cubin) {
  const FunctionName function = split_function(demangle(snapshot.symbol));
  const auto is_namesake = [&](const CubinKernel& kernel) { return short_name(kernel.symbol) == function.name; };
  // A spec would take a template argument called block_x for its own.
  const bool is_plain = kernel_name_in(function.name, scope_of(Problem(), {})) == function.name;
  SpecDraft draft{
      .kernel = is_plain && std::ranges::count_if(cubin.kernels, is_namesake) == 1 ? function.name : snapshot.symbol,
      .block = block_of(snapshot.launch)};

  std::vector<std::string> spellings = function.parameters.value_or(std::vector<std::string>());
  if (spellings.size() != snapshot.parameters.size()) spellings.assign(snapshot.parameters.size(), "");
  for (std::size_t index = 0; index < spellings.size(); ++index) {
    draft.arguments.push_back(
        {fmt::format("argument_{}", index + 1), parameter_type(spellings[index], snapshot.parameters[index])});
  }
  for (const Constant& constant : snapshot.constants) draft.constants.push_back(variable_of(constant, snapshot));

  const auto& [grid, block] = std::tie(snapshot.launch.grid, snapshot.launch.block);
  const Dim3 threads{grid.x * block.x, grid.y * block.y, grid.z * block.z};
  draft.launch.push_back(threads_line(rules_of(extents_of(threads, rank_of(snapshot.launch)))));
  return draft;
}

// How one axis of the captured grid follows the block and the parameters.
struct Axis {
  std::string grid;
  std::optional<std::string> threads;
};

Axis axis_of(char letter, std::int64_t blocks, std::int64_t threads, const SourceHints& hints, const SpecDraft& draft) {
  const auto scaled = [&](std::int64_t default_extent, const std::string& rule) {
    return integer_of(rule)
               ? std::to_string(default_extent)
               : fmt::format("ceil_div({}, {})", default_extent * *integer_of(rule, draft.defaults()), rule);
  };
  if (const auto tile = factor_after(fmt::format("blockIdx_{}", letter), hints, draft)) return {scaled(blocks, *tile)};
  const bool is_fixed =
      letter == 'x' && (takes_a_block_an_item(hints) || (hints.uses("threadIdx") && !hints.uses("blockIdx")));
  if (is_fixed) return {std::to_string(blocks)};
  const auto items = factor_after(fmt::format("blockIdx_{0} * blockDim_{0}", letter), hints, draft);
  const std::string total = scaled(blocks * threads, items.value_or("1"));
  return {fmt::format("ceil_div({}, block_{})", total, letter), total};
}

void add_extent(const Launch& launch, const SourceHints& hints, SpecDraft& draft) {
  std::vector<std::string> grid;
  std::vector<std::string> threads;
  std::vector<std::string> conditions;
  for (std::size_t index = 0; index < rank_of(launch); ++index) {
    const char letter = "xyz"[index];
    const std::int64_t side = extents_of(launch.block)[index];
    const Axis axis = axis_of(letter, extents_of(launch.grid)[index], side, hints, draft);
    grid.push_back(axis.grid);
    if (axis.threads) threads.push_back(*axis.threads);
    if (index > 0 && side == 1 && !hints.has(fmt::format("threadIdx_{}", letter)))
      conditions.push_back(fmt::format("block_{} == 1", letter));
  }
  draft.launch.push_back(threads.size() == grid.size() ? threads_line(threads)
                                                       : Line{"grid", shape_text(grid), "covers what was captured"});
  if (!conditions.empty()) draft.launch.push_back({"where", shape_text(conditions)});
}

bool is_captured_block(const Block& block, const Launch& launch, const SpecDraft& draft) {
  std::vector<std::int64_t> extents(3, 1);
  for (std::size_t axis = 0; axis < block.extents.size(); ++axis) {
    extents.at(axis) = integer_of(block.extents[axis], draft.defaults()).value_or(0);
  }
  return extents == extents_of(launch.block);
}

KernelDeclaration declaration_of(const Source& source, const FunctionName& function) {
  const std::string name = function.name.substr(0, function.name.find('<'));
  const bool is_overloaded = std::ranges::count(find_kernels(source), name, &KernelDeclaration::name) > 1;
  if (!is_overloaded || !function.parameters) return choose_kernel(source, name);
  return choose_kernel(source, fmt::format("{}({})", name, join(*function.parameters, ", ")));
}

void require_same_parameters(const Snapshot& snapshot, const SpecDraft& draft, const Location& location) {
  const auto has_size = [](const Variable& own, const ArgumentBytes& given) {
    return own.type.bytes == given.bytes.size();
  };
  if (!draft.gaps.empty()) {
    const std::string& gap = draft.gaps.front();
    refuse(location, "the kernel does not compile; give its headers with -I, or leave --source out. {}",
           gap.substr(gap.find(". ") + 2));
  }
  if (!std::ranges::equal(draft.arguments, snapshot.parameters, has_size)) {
    refuse(location, "this kernel takes other parameters than the program's {}; name the source that it was built from",
           demangle(snapshot.symbol));
  }
}

SpecDraft draft_of_source(const Snapshot& snapshot, const Source& source, const DraftOptions& options,
                          const PoolOptions& compiling) {
  const FunctionName function = split_function(demangle(snapshot.symbol));
  const KernelDeclaration kernel = declaration_of(source, function);
  const SourceHints hints(source, kernel);
  SpecDraft draft;
  guess_parameters(source, kernel, hints, draft, template_arguments(function.name));
  if (!draft.block.is_required || !is_captured_block(draft.block, snapshot.launch, draft))
    draft.block = block_of(snapshot.launch);
  add_extent(snapshot.launch, hints, draft);

  std::vector<std::string> symbols;
  for (const Constant& constant : snapshot.constants) {
    const std::string name = name_of({constant.symbol});
    if (!hints.uses(last_part(name))) continue;
    draft.constants.push_back({name});
    symbols.push_back(constant.symbol);
  }
  CompilePool pool(compiling);
  run_on(pool, [&](const CompilePool::Compile& compile) {
    find_types(source, kernel, hints, options, compile, draft);
  }).get();
  require_same_parameters(snapshot, draft, kernel.location);
  // A static variable's symbol differs from one compile to the next.
  for (std::size_t index = 0; index < symbols.size(); ++index) draft.constants[index].type.symbol = symbols[index];
  return draft;
}

}  // namespace

std::vector<std::string> write_spec(const Snapshot& snapshot, const CaptureOptions& options, CaptureFolder& folder) {
  folder.remove_written();
  const std::string bytes = read_file(cubin_file(snapshot_folder(folder.exchange(), snapshot.match)));
  const Cubin cubin = read_cubin(bytes);
  SpecDraft draft;
  std::vector<Line> kernel;
  if (options.source) {
    const DraftOptions drafting{folder.path(), options.include, typical_device(cubin.arch)};
    draft = draft_of_source(snapshot, *options.source, drafting, options.replay.compiling);
    kernel = kernel_lines(*options.source, draft, drafting);
  } else {
    folder.write(cubin_name, bytes);
    draft = draft_of_cubin(snapshot, cubin);
    kernel = {{"source", in_quotes(cubin_name), "the program's own machine code"}, {"name", in_quotes(draft.kernel)}};
  }
  add_rest_of_launch(snapshot.launch, draft);

  const DataTables data = write_data(snapshot, draft, folder);
  const std::string heading = fmt::format(
      "Launch {} of {}, captured from a running program.\nA config that gives the expected output is verified on this "
      "input only.",
      options.wanted.launch, demangle(snapshot.symbol));
  folder.write(spec_in_folder, fmt::format("{}\nformat = 1\n{}{}{}", comment(heading), table("[kernel]", "", kernel),
                                           tuning_tables(draft), data.text));
  return data.diagnostics;
}

}  // namespace lt::plugin
