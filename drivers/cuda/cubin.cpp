#include "drivers/cuda/cubin.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "drivers/cuda/cubin_info.hpp"
#include "drivers/cuda/elf.hpp"

namespace lt {
namespace {

constexpr int no_cap = 255;

int checked_int(std::uint64_t value) {
  if (value > std::numeric_limits<int>::max()) refuse_damaged_cubin("a size is out of range");
  return static_cast<int>(value);
}

// Version 8 of the ABI, which came with Blackwell and is all that CUDA 13 writes, moved it up a byte.
int arch_of(const Elf64_Ehdr& header) {
  return static_cast<int>((header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff);
}

bool is_kernel(const ElfSymbol& symbol) {
  constexpr unsigned entry_point = 0x10;
  return ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC && (symbol.entry.st_other & entry_point) != 0 &&
         symbol.section != 0;
}

Dim3 shape_in(const InfoRecord& record) {
  return {checked_int(record.word(0)), checked_int(record.word(1)), checked_int(record.word(2))};
}

int volume_in(const InfoRecord& record) {
  int volume = 1;
  for (std::size_t axis = 0; axis < 3; ++axis)
    volume = checked_int(static_cast<std::uint64_t>(volume) * record.word(axis));
  return volume;
}

std::vector<CubinParameter> parameters_in(const std::vector<InfoRecord>& records) {
  std::map<std::size_t, CubinParameter> by_position;
  for (const InfoRecord& record : records) {
    if (record.key == InfoKey::parameter) by_position[record.half(2)] = {record.half(3), record.word(2) >> 18};
    // Lists of over 4 KiB take this form, which has more bits for the size.
    if (record.key == InfoKey::large_parameter) by_position[record.half(2)] = {record.half(3), record.half(4)};
  }
  std::vector<CubinParameter> parameters;
  for (const auto& [position, parameter] : by_position) {
    if (position != parameters.size()) refuse_damaged_cubin("a kernel's parameters have a gap");
    parameters.push_back(parameter);
  }
  return parameters;
}

void apply_kernel_record(CubinKernel& kernel, const InfoRecord& record) {
  switch (record.key) {
    case InfoKey::max_threads: kernel.max_threads = volume_in(record); break;
    case InfoKey::required_block: kernel.required_block = shape_in(record); break;
    case InfoKey::required_cluster: kernel.required_cluster = shape_in(record); break;
    case InfoKey::barriers: kernel.barriers = record.half(0); break;
    case InfoKey::warp_collectives: kernel.uses_warp_collectives = true; break;
    case InfoKey::max_registers:
      if (record.half(0) != no_cap) kernel.max_registers = record.half(0);
      break;
    default: break;
  }
}

// These records begin with the index of the symbol that they describe.
void apply_module_record(CubinKernel& kernel, std::size_t symbol, const InfoRecord& record) {
  constexpr std::uint32_t unknown_under_recursion = 0xffffffff;
  const bool is_stack = record.key == InfoKey::frame_bytes || record.key == InfoKey::stack_bytes;
  if ((!is_stack && record.key != InfoKey::registers) || record.word(0) != symbol) return;
  if (!is_stack) {
    kernel.registers = checked_int(record.word(1));
  } else if (record.word(1) != unknown_under_recursion) {
    kernel.stack_bytes = std::max(kernel.stack_bytes, checked_int(record.word(1)));
  }
}

int static_shared_bytes_of(const Elf& elf, const ElfSection& code) {
  // From sm_90 on, the section begins with the bytes that the system reserves.
  const int reserved_bytes = arch_of(elf.header) >= 90 ? 1024 : 0;
  for (const std::size_t index : code.attached) {
    const ElfSection& section = elf.sections[index];
    if (section.name.starts_with(".nv.shared."))
      return std::max(checked_int(section.header.sh_size) - reserved_bytes, 0);
  }
  return 0;
}

CubinKernel read_kernel(const Elf& elf, std::size_t symbol_index, const std::vector<InfoRecord>& module_records) {
  const ElfSymbol& symbol = elf.symbols[symbol_index];
  const ElfSection& code = elf.sections[symbol.section];
  const std::vector<InfoRecord> records = info_records_of(elf, code);
  CubinKernel kernel{.symbol = std::string(symbol.name),
                     .static_shared_bytes = static_shared_bytes_of(elf, code),
                     // Version 7 of the ABI keeps them here, and version 8 in a record.
                     .barriers = static_cast<int>(code.header.sh_flags >> 20 & 0x1f),
                     .parameters = parameters_in(records)};
  for (const InfoRecord& record : records) apply_kernel_record(kernel, record);
  for (const InfoRecord& record : module_records) apply_module_record(kernel, symbol_index, record);
  if (std::ranges::count(records, InfoKey::blocks_are_clusters, &InfoRecord::key) > 0)
    kernel.grid_unit = std::exchange(kernel.required_cluster, {});
  kernel.instructions_hash = Hash().add(code.bytes).hex();
  kernel.instruction_bytes = code.bytes.size();
  kernel.code_hash = hash_code(elf, symbol.section)
                         .add(fmt::format("{} {} {} {} {}", arch_of(elf.header), kernel.registers, kernel.stack_bytes,
                                          kernel.static_shared_bytes, kernel.barriers))
                         .hex();
  return kernel;
}

// Strings, tables of the maths library, a function's own statics, virtual tables, and the objects of CCCL's headers.
bool is_internal(const std::string& symbol) {
  if (symbol.find('$') != std::string::npos) return true;
  const auto starts = [&](std::string_view prefix) { return symbol.starts_with(prefix); };
  if (std::ranges::any_of(std::array{"__", "_ZZ", "_ZT", "_ZGV"}, starts)) return true;
  std::string name = demangle(symbol);
  if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);
  return name.starts_with("cuda::") || name.starts_with("thrust::") || name.starts_with("cub::") ||
         name.starts_with("nv::target::");
}

std::vector<CubinVariable> variables_of(const Elf& elf) {
  std::vector<CubinVariable> variables;
  for (const ElfSymbol& symbol : elf.symbols) {
    const std::string_view section = elf.sections[symbol.section].name;
    CubinVariable variable{std::string(symbol.name), symbol.entry.st_size, section == ".nv.constant3"};
    if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_OBJECT && (variable.constant || section.starts_with(".nv.global")) &&
        !is_internal(variable.symbol)) {
      const ElfSection& data = elf.sections[symbol.section];
      if (!data.bytes.empty())
        variable.initial_bytes = checked_slice(data.bytes, symbol.entry.st_value, variable.bytes);
      if (variable.initial_bytes.find_first_not_of('\0') == std::string::npos) variable.initial_bytes.clear();
      variable.is_relocated = std::ranges::any_of(data.relocations, [&](const ElfRelocation& each) {
        return each.offset - symbol.entry.st_value < variable.bytes;
      });
      variables.push_back(std::move(variable));
    }
  }
  return variables;
}

// They are one of the strings of a note: "-arch sm_90 -m 64 -fmad false".
std::string ptxas_options_of(const Elf& elf) {
  const auto note = std::ranges::find(elf.sections, ".note.nv.tkinfo", &ElfSection::name);
  const std::string_view bytes = note != elf.sections.end() ? note->bytes : "";
  const std::size_t inside = bytes.find("-arch ");
  if (inside == std::string_view::npos) return "";
  const std::string_view text = bytes.substr(bytes.rfind('\0', inside) + 1);
  return std::string(text.substr(0, text.find('\0')));
}

}  // namespace

Cubin read_cubin(std::string_view bytes) {
  const Elf elf = read_elf(bytes);
  if (elf.header.e_type != ET_EXEC) {
    refuse({},
           "the cubin is not linked; compile it without relocatable device code, or link it with nvcc -dlink -cubin");
  }
  const auto info = std::ranges::find(elf.sections, ".nv.info", &ElfSection::name);
  const auto module_records = info == elf.sections.end() ? std::vector<InfoRecord>() : info_records(*info);

  Cubin cubin{.arch = arch_of(elf.header), .ptxas_options = ptxas_options_of(elf), .variables = variables_of(elf)};
  for (std::size_t index = 0; index < elf.symbols.size(); ++index) {
    if (is_kernel(elf.symbols[index])) cubin.kernels.push_back(read_kernel(elf, index, module_records));
  }
  return cubin;
}

// ptxas info    : Function properties for saxpy
//     24 bytes stack frame, 20 bytes spill stores, 28 bytes spill loads
Target target_of(const Cubin& cubin, std::string_view ptx) {
  for (const char suffix : {'a', 'f'}) {
    const std::string name = fmt::format(" sm_{}{}", cubin.arch, suffix);
    if (cubin.ptxas_options.find("-arch" + name) != std::string::npos ||
        ptx.find(".target" + name) != std::string::npos)
      return {cubin.arch, suffix};
  }
  return {cubin.arch};
}

int spill_bytes_in(std::string_view log, std::string_view symbol) {
  const std::size_t heading = log.find(fmt::format("Function properties for {}\n", symbol));
  const std::size_t end = log.find(" bytes spill stores", heading);
  if (end == std::string_view::npos) return 0;
  const std::size_t start = log.rfind(' ', end - 1) + 1;
  int bytes = 0;
  std::from_chars(&log[start], &log[end], bytes);
  return bytes;
}

std::string demangle(const std::string& symbol) {
  // Any other name would be read as a type: "f" as float.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : symbol;
}

}  // namespace lt
