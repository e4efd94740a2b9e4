#include "tuner/program/capture/capture_draft.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "drivers/cuda/cubin.hpp"

namespace lt::plugin {
namespace {

using namespace draft;

// Each is a size until `settle_sizes` finds that it decides nothing.
void add_integers(const Variable& variable, IntegerArgument place, CaptureDraft& draft) {
  const Type& type = variable.type;
  const ArgumentBytes& value = draft.snapshot.parameters[place.parameter];
  for (const Variable& field : is_all_fields(variable) ? variable.fields : std::vector<Variable>())
    add_integers(field, {place.name + "." + field.name, "", place.parameter, place.offset + field.type.offset}, draft);
  if (type.is_pointer || !is_integer(type) || type.bytes != bytes_of(type.number->scalar) ||
      std::ranges::count(value.pointers, place.offset, &Pointer::offset) > 0)
    return;
  place.scalar = type.number->scalar;
  place.size = draft.spec.free_name(place.name);
  if (place.value_in(value.bytes) < 0) return;
  draft.spec.sizes.push_back(
      {.name = place.size, .source_name = place.name, .value = place.value_in(value.bytes), .remark = "as captured"});
  draft.integers.push_back(std::move(place));
}

// ptxas records its options in the cubin, as in "-maxrregcount 40 -O 2 -arch sm_90 -dlcm cg".
void take_ptxas_options(const std::string& recorded, CaptureDraft& draft) {
  std::istringstream stream(recorded);
  for (std::string name, value; stream >> value; name = value) {
    if (name == "-maxrregcount") draft.spec.default_knobs.push_back({"max_registers", value});
    if (name == "-dlcm" && enum_from_name<LoadCache>(value))
      draft.spec.default_knobs.push_back({"load_cache", '"' + value + '"'});
    if (name == "-O" && value != "3") draft.options.push_back("-Xptxas=-O" + value);
    if (name == "-fmad" && value == "false" && draft.code == CodeKind::ptx)
      draft.options.emplace_back("-Xptxas=--fmad=false");
  }
}

}  // namespace

std::int64_t IntegerArgument::value_in(std::string_view parameter_bytes) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, parameter_bytes.substr(offset, bytes_of(scalar)).data(), bytes_of(scalar));
  const std::size_t unused_bits = is_signed_integer(scalar) ? 64 - 8 * bytes_of(scalar) : 0;
  return static_cast<std::int64_t>(bits << unused_bits) >> unused_bits;
}

bool is_all_fields(const Variable& variable) {
  std::size_t end = 0;
  for (const Variable& field : variable.fields) {
    const std::size_t alignment = field.type.alignment;
    if (field.type.offset != (end + alignment - 1) / alignment * alignment) return false;
    end = field.type.offset + field.type.bytes;
  }
  return end > 0 && variable.type.bytes - end < variable.type.alignment && !variable.has_hidden_fields;
}

void complete_draft(CaptureDraft& draft, CaptureFolder& folder) {
  const std::string cubin = read_file(cubin_file(snapshot_folder(folder.exchange(), draft.snapshot.match)));
  folder.write(program_cubin_name, cubin);
  const Cubin own = read_cubin(cubin);
  draft.code_hashes.push_back(std::ranges::find(own.kernels, draft.snapshot.symbol, &CubinKernel::symbol)->code_hash);
  draft.has_default_code = draft.code != CodeKind::cubin;
  if (draft.has_default_code) take_ptxas_options(own.ptxas_options, draft);

  const auto& [grid, block, shared_bytes, cluster, cooperative, carveout, cache] = draft.snapshot.launch;
  if (carveout) draft.spec.default_knobs.push_back({"carveout", std::to_string(*carveout)});
  const std::size_t rank = grid.z * block.z > 1 ? 3 : grid.y * block.y > 1 ? 2 : 1;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    draft.rule.grid.push_back(std::to_string(grid[axis]));
    draft.rule.block.push_back(std::to_string(block[axis]));
  }
  draft.rule.shared_bytes = std::to_string(shared_bytes);
  for (std::size_t index = 0; index < draft.spec.arguments.size(); ++index) {
    const Variable& argument = draft.spec.arguments[index];
    add_integers(argument, {.name = argument.name, .parameter = index}, draft);
  }
}

}  // namespace lt::plugin
