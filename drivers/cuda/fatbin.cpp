#include "drivers/cuda/fatbin.hpp"

#include <cstring>

#include "drivers/cuda/elf.hpp"

namespace lt {
namespace {

struct FatbinHeader {
  std::uint32_t magic = 0;
  std::uint16_t version = 0;
  std::uint16_t header_bytes = 0;
  std::uint64_t bytes = 0;
};

struct FatbinWrapper {
  std::uint32_t magic = 0;
  std::uint32_t version = 0;
  const char* fatbin = nullptr;
};

template <class Record>
Record record_in(const char* memory) {
  return record_at<Record>({memory, sizeof(Record)}, 0);
}

constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

bool starts_with(const void* image, std::string_view magic) {
  const auto* const start = static_cast<const char*>(image);
  return start != nullptr && std::string_view(start, strnlen(start, magic.size())) == magic;
}

std::size_t elf_bytes(const char* start) {
  const auto header = record_in<Elf64_Ehdr>(start);
  std::size_t end = std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                             header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const auto section = record_in<Elf64_Shdr>(start + header.e_shoff + index * sizeof(Elf64_Shdr));
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB || section.sh_type == SHT_SYMTAB)
      end = std::max(end, section.sh_offset + section.sh_size);
  }
  return end;
}

}  // namespace

bool is_fatbin_wrapper(const void* image) { return starts_with(image, "\xb1\x43\x62\x46"); }

std::string_view image_at(const void* image) {
  const auto* const start = static_cast<const char*>(image);
  if (is_fatbin_wrapper(image)) return image_at(record_in<FatbinWrapper>(start).fatbin);
  if (starts_with(image, fatbin_magic)) {
    const auto header = record_in<FatbinHeader>(start);
    return {start, header.header_bytes + header.bytes};
  }
  if (starts_with(image, ELFMAG)) return {start, elf_bytes(start)};
  return start != nullptr ? start : "";
}

std::vector<std::string_view> fatbin_entries(std::string_view image) {
  if (!image.starts_with(fatbin_magic)) return {};
  const auto header = record_at<FatbinHeader>(image, 0);
  std::vector<std::string_view> entries;
  for (std::string_view rest = checked_slice(image, header.header_bytes, header.bytes);
       rest.size() >= sizeof(FatbinEntry);) {
    const auto entry = record_at<FatbinEntry>(rest, 0);
    if (entry.header_bytes < sizeof entry) break;
    entries.push_back(rest.substr(0, entry.header_bytes + std::min<std::uint64_t>(entry.padded_bytes, rest.size())));
    rest.remove_prefix(entries.back().size());
  }
  return entries;
}

std::vector<std::string_view> ptx_entries_at(const void* image) {
  if (starts_with(image, ELFMAG)) return {};
  const std::string_view bytes = image_at(image);
  if (!bytes.starts_with(fatbin_magic) && bytes.find(".entry") != std::string_view::npos) return {bytes};
  std::vector<std::string_view> entries = fatbin_entries(bytes);
  std::erase_if(entries, [](std::string_view entry) { return record_at<FatbinEntry>(entry, 0).kind != 1; });
  return entries;
}

}  // namespace lt
