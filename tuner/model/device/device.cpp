#include "tuner/model/device/device.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr int kib = 1024;

// The limits hold for every GPU of the architecture. The last three figures are those of the one named beside them.
struct Architecture {
  int arch;
  int threads_per_sm;
  int blocks_per_sm;
  int shared_kib_per_sm;
  int sm_count;
  std::int64_t l2_kib;
  std::int64_t memory_gib;
};

constexpr auto architectures = std::to_array<Architecture>({
    {50, 2048, 32, 64, 5, 2048, 2},          // GTX 750 Ti
    {52, 2048, 32, 96, 24, 3072, 12},        // M40
    {53, 2048, 32, 64, 2, 256, 4},           // Jetson TX1
    {60, 2048, 32, 64, 56, 4096, 16},        // P100
    {61, 2048, 32, 96, 28, 2816, 11},        // GTX 1080 Ti
    {62, 2048, 32, 64, 2, 512, 8},           // Jetson TX2
    {70, 2048, 32, 96, 80, 6144, 16},        // V100
    {72, 2048, 32, 96, 8, 512, 32},          // Jetson AGX Xavier
    {75, 1024, 16, 64, 40, 4096, 16},        // T4
    {80, 2048, 32, 164, 108, 40960, 80},     // A100
    {86, 1536, 16, 100, 82, 6144, 24},       // RTX 3090
    {87, 1536, 16, 164, 16, 4096, 64},       // Jetson AGX Orin
    {88, 1536, 16, 100, 12, 1024, 12},       // an estimate: NVIDIA names no GPU
    {89, 1536, 24, 100, 128, 73728, 24},     // RTX 4090
    {90, 2048, 32, 228, 132, 51200, 80},     // H100
    {100, 2048, 32, 228, 148, 129024, 180},  // B200
    {101, 1536, 24, 228, 20, 32768, 128},    // Jetson Thor, as CUDA 12 numbers it
    {103, 2048, 32, 228, 148, 129024, 270},  // B300
    {107, 1024, 16, 228, 148, 129024, 270},  // the last three are estimates
    {110, 1536, 24, 228, 20, 32768, 128},    // Jetson Thor
    {120, 1536, 24, 100, 170, 98304, 32},    // RTX 5090
    {121, 1536, 24, 100, 48, 24576, 128},    // GB10
});

}  // namespace

std::string arch_name(int arch) { return fmt::format("sm_{}", arch); }

int parse_arch(std::string_view text) {
  std::string digits(text);
  if (digits.starts_with("sm_") || digits.starts_with("compute_")) digits.erase(0, digits.find('_') + 1);
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);

  int arch = 0;
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, arch).ptr != end || arch < 10 || arch > 999) {
    refuse({}, "'{}' is not an architecture; write one as sm_90 or 9.0", text);
  }
  return arch;
}

Device typical_device(int arch) {
  const auto* const known = std::ranges::find(architectures, arch, &Architecture::arch);
  if (known == architectures.end()) {
    refuse({}, "unknown architecture {}; the known ones are {}", arch_name(arch),
           join(architectures, ", ", [](const Architecture& each) { return arch_name(each.arch); }));
  }
  const int shared_bytes = known->shared_kib_per_sm * kib;
  const int plain_bytes = 48 * kib;
  const int reserved_bytes = arch >= 80 ? kib : 0;
  return {.name = arch_name(arch),
          .arch = arch,
          .sm_count = known->sm_count,
          .warp_size = 32,
          .max_threads_per_block = 1024,
          .max_threads_per_sm = known->threads_per_sm,
          .max_blocks_per_sm = known->blocks_per_sm,
          .max_block = {1024, 1024, 64},
          .max_grid = {2'147'483'647, 65'535, 65'535},
          .registers_per_sm = 65'536,
          .registers_per_block = arch == 53 || arch == 62 ? 32'768 : 65'536,
          .shared_bytes_per_sm = shared_bytes,
          .max_shared_bytes = arch >= 70 ? shared_bytes - reserved_bytes : plain_bytes,
          .plain_shared_bytes = plain_bytes,
          .reserved_shared_bytes = reserved_bytes,
          .l2_bytes = known->l2_kib * kib,
          .memory_bytes = known->memory_gib * kib * kib * kib};
}

Device nearest_typical_device(int arch) {
  const auto* const later = std::ranges::upper_bound(architectures, arch, {}, &Architecture::arch);
  Device device = typical_device(later != architectures.begin() ? (later - 1)->arch : arch);
  device.name = arch_name(device.arch = arch);
  return device;
}

}  // namespace lt
