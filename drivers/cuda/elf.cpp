#include "drivers/cuda/elf.hpp"

#include <algorithm>

#include "drivers/system/error.hpp"

namespace lt {
namespace {

std::string_view name_at(std::string_view table, std::uint32_t offset) {
  const std::size_t end = table.find('\0', offset);
  if (end == std::string_view::npos) refuse_damaged_cubin("a name lies outside its table");
  return table.substr(offset, end - offset);
}

ElfSection& section_at(Elf& elf, std::size_t index) {
  if (index >= elf.sections.size()) refuse_damaged_cubin("it refers to a section that it lacks");
  return elf.sections[index];
}

// Others need not lie within the file: NVIDIA has types of its own for memory that starts empty.
bool holds_bytes(const Elf64_Shdr& header) {
  constexpr std::uint32_t cuda_info = SHT_LOPROC;
  return (header.sh_type >= SHT_PROGBITS && header.sh_type <= SHT_RELA) || header.sh_type == SHT_REL ||
         header.sh_type == cuda_info;
}

void read_sections(Elf& elf, std::string_view bytes) {
  const std::string_view table = checked_slice(bytes, elf.header.e_shoff, elf.header.e_shnum * sizeof(Elf64_Shdr));
  for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Shdr)) {
    const auto header = record_at<Elf64_Shdr>(table, offset);
    elf.sections.push_back(
        {.header = header, .bytes = holds_bytes(header) ? checked_slice(bytes, header.sh_offset, header.sh_size) : ""});
  }
  const std::string_view names = section_at(elf, elf.header.e_shstrndx).bytes;
  for (std::size_t index = 0; index < elf.sections.size(); ++index) {
    ElfSection& section = elf.sections[index];
    section.name = name_at(names, section.header.sh_name);
    // Older toolkits do not set SHF_INFO_LINK on these.
    const bool belongs_to_code = section.name.starts_with(".nv.info.") || section.name.starts_with(".nv.shared.") ||
                                 section.name.starts_with(".nv.constant");
    if (belongs_to_code && section.header.sh_info != 0)
      section_at(elf, section.header.sh_info).attached.push_back(index);
  }
}

void read_symbols(Elf& elf) {
  const auto table = std::ranges::find(elf.sections, ".symtab", &ElfSection::name);
  if (table == elf.sections.end()) refuse_damaged_cubin("it has no symbol table");
  const std::string_view names = section_at(elf, table->header.sh_link).bytes;
  for (std::size_t offset = 0; offset < table->bytes.size(); offset += sizeof(Elf64_Sym)) {
    const auto entry = record_at<Elf64_Sym>(table->bytes, offset);
    const std::size_t section = entry.st_shndx < elf.sections.size() ? entry.st_shndx : 0;
    elf.symbols.push_back({name_at(names, entry.st_name), entry, section});
  }
}

void read_relocations(Elf& elf) {
  for (const ElfSection& table : elf.sections) {
    const bool has_addends = table.header.sh_type == SHT_RELA;
    if (!has_addends && table.header.sh_type != SHT_REL) continue;
    const std::size_t stride = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (std::size_t offset = 0; offset < table.bytes.size(); offset += stride) {
      const auto entry = record_at<Elf64_Rel>(table.bytes, offset);
      if (ELF64_R_SYM(entry.r_info) >= elf.symbols.size()) refuse_damaged_cubin("it refers to a symbol that it lacks");
      const std::int64_t addend = has_addends ? record_at<Elf64_Rela>(table.bytes, offset).r_addend : 0;
      section_at(elf, table.header.sh_info)
          .relocations.push_back({entry.r_offset, ELF64_R_TYPE(entry.r_info), ELF64_R_SYM(entry.r_info), addend});
    }
  }
  for (ElfSection& section : elf.sections) std::ranges::sort(section.relocations);
}

}  // namespace

void refuse_damaged_cubin(std::string_view reason) { refuse({}, "the cubin is damaged: {}; compile it again", reason); }

std::string_view checked_slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse_damaged_cubin("a part of it is cut short");
  return bytes.substr(offset, size);
}

Elf read_elf(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG)) refuse({}, "this is not a cubin; make one with nvcc -cubin");
  Elf elf{.header = record_at<Elf64_Ehdr>(bytes, 0)};
  if (elf.header.e_machine != EM_CUDA || elf.header.e_ident[EI_CLASS] != ELFCLASS64) {
    refuse({}, "this is an ELF file, but not a 64-bit cubin; make one with nvcc -cubin");
  }
  // Nothing here reads the program headers, but they come last, and the driver does.
  checked_slice(bytes, elf.header.e_phoff, elf.header.e_phnum * sizeof(Elf64_Phdr));
  read_sections(elf, bytes);
  read_symbols(elf);
  read_relocations(elf);
  return elf;
}

}  // namespace lt
