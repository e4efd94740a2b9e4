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

}  // namespace

std::vector<std::string_view> ptx_entries_at(const void* image) {
  const auto* const start = static_cast<const char*>(image);
  if (start == nullptr || strnlen(start, 4) < 4) return {};
  const auto magic = record_in<std::uint32_t>(start);
  if (magic == 0x466243b1) return ptx_entries_at(record_in<FatbinWrapper>(start).fatbin);
  if (magic != 0xba55ed50) {
    const std::string_view text = start;
    return text.find(".entry") != std::string_view::npos ? std::vector{text} : std::vector<std::string_view>();
  }
  const auto header = record_in<FatbinHeader>(start);
  std::vector<std::string_view> entries;
  for (std::string_view rest(start + header.header_bytes, header.bytes); rest.size() >= sizeof(FatbinEntry);) {
    const auto entry = record_at<FatbinEntry>(rest, 0);
    if (entry.header_bytes < sizeof entry) break;
    const std::string_view whole =
        rest.substr(0, entry.header_bytes + std::min<std::uint64_t>(entry.padded_bytes, rest.size()));
    if (entry.kind == 1) entries.push_back(whole);
    rest.remove_prefix(whole.size());
  }
  return entries;
}

}  // namespace lt
