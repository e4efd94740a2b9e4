#include "drivers/cuda/cubin_info.hpp"

namespace lt {

// A record is a byte for its format, one for its key, and two for its value or for the length of one that follows.
std::vector<InfoRecord> info_records(const ElfSection& section) {
  constexpr char value_follows = 4;
  std::vector<InfoRecord> records;
  for (std::size_t offset = 0; offset < section.bytes.size();) {
    const std::string_view head = checked_slice(section.bytes, offset, 4);
    offset += head.size();
    InfoRecord record{.key = static_cast<InfoKey>(head[1]), .value = head.substr(2)};
    if (head[0] == value_follows) {
      record.value = checked_slice(section.bytes, offset, record.half(0));
      offset += record.value.size();
    }
    records.push_back(record);
  }
  return records;
}

std::vector<InfoRecord> info_records_of(const Elf& elf, const ElfSection& code) {
  for (const std::size_t index : code.attached) {
    if (elf.sections[index].name.starts_with(".nv.info.")) return info_records(elf.sections[index]);
  }
  return {};
}

}  // namespace lt
