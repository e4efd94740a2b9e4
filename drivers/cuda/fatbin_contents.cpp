// Apart from fatbin.cpp, so that the plugin needs no library to decompress.
#include <algorithm>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/fatbin.hpp"
#include "drivers/system/decompress.hpp"
#include "drivers/system/error.hpp"

namespace lt {
namespace {

std::string contents_of(std::string_view entry) {
  constexpr std::uint64_t lz4_flag = 0x2000;
  constexpr std::uint64_t zstd_flag = 0x8000;
  constexpr std::uint64_t most_bytes = 1 << 30;
  const auto header = record_at<FatbinEntry>(entry, 0);
  if (header.uncompressed_bytes > most_bytes) refuse({}, "a fatbin's entry has over 1 GiB");
  if ((header.flags & (lz4_flag | zstd_flag)) == 0)
    return std::string(checked_slice(entry, header.header_bytes, header.padded_bytes));
  const auto decompress = (header.flags & zstd_flag) != 0 ? decompress_zstd : decompress_lz4_block;
  return decompress(checked_slice(entry, header.header_bytes, header.compressed_bytes), header.uncompressed_bytes);
}

}  // namespace

std::string ptx_text_of(std::string_view entry) {
  const std::string text = entry.starts_with('\1') ? contents_of(entry) : std::string(entry);
  return text.substr(0, text.find('\0'));
}

std::string ptx_hash(std::string_view text) { return Hash().add(text).hex(); }

std::vector<std::string> kernel_hashes_in(std::string_view image, std::string_view symbol, int arch) {
  if (image.starts_with(ELFMAG)) {
    const Cubin cubin = read_cubin(image);
    const auto kernel = std::ranges::find(cubin.kernels, symbol, &CubinKernel::symbol);
    return kernel != cubin.kernels.end() ? std::vector{kernel->code_hash} : std::vector<std::string>();
  }
  const std::vector<std::string_view> entries = fatbin_entries(image);
  if (entries.empty()) return {ptx_hash(ptx_text_of(image))};
  // Any cubin that runs comes before PTX, and a later architecture before an earlier one.
  const auto rank = [&](std::string_view entry) {
    const auto header = record_at<FatbinEntry>(entry, 0);
    const auto own = static_cast<int>(header.arch);
    const bool runs =
        (header.kind == 1 || header.kind == 2) && runs_on({.arch = own, .is_ptx = header.kind == 1}, arch);
    return std::pair(runs ? header.kind : 0, own);
  };
  const auto best = rank(std::ranges::max(entries, {}, rank));
  std::vector<std::string> hashes;
  for (const std::string_view entry : entries) {
    if (best.first == 0 || rank(entry) != best) continue;
    std::ranges::copy(kernel_hashes_in(contents_of(entry), symbol, arch), std::back_inserter(hashes));
  }
  return hashes;
}

}  // namespace lt
