#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

// The container of a cubin. All views point into the bytes that were read.
namespace lt {

struct ElfRelocation {
  std::uint64_t offset = 0;
  std::uint64_t type = 0;
  std::size_t symbol = 0;  // a valid index
  std::int64_t addend = 0;

  auto operator<=>(const ElfRelocation&) const = default;
};

struct ElfSection {
  std::string_view name;
  Elf64_Shdr header{};
  std::string_view bytes;                  // empty for one that takes no room in the file
  std::vector<ElfRelocation> relocations;  // those that patch it, by offset
  std::vector<std::size_t> attached;       // the sections that belong to it, as a kernel's constants do to its code
};

struct ElfSymbol {
  std::string_view name;
  Elf64_Sym entry{};
  std::size_t section = 0;  // a valid index; 0 where it lies in none
};

struct Elf {
  Elf64_Ehdr header{};
  std::vector<ElfSection> sections;
  std::vector<ElfSymbol> symbols;
};

// Refuses anything but a 64-bit ELF file for a CUDA GPU.
Elf read_elf(std::string_view bytes);

[[noreturn]] void refuse_damaged_cubin(std::string_view reason);

// As `substr`, but a range that is not wholly there is damage.
std::string_view checked_slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size);

template <class Record>
Record record_at(std::string_view bytes, std::uint64_t offset) {
  const std::string_view source = checked_slice(bytes, offset, sizeof(Record));
  Record record;
  std::memcpy(&record, source.data(), source.size());
  return record;
}

}  // namespace lt
