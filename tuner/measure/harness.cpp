#include "tuner/measure/harness.hpp"

#include <algorithm>

namespace lt {
namespace {

constexpr std::string_view shared_header =
#include "tuner/measure/harness.cuh.inc"
    ;
constexpr std::string_view kernels =
#include "tuner/measure/harness.cu.inc"
    ;

long long words_in(cuda::Span span) { return static_cast<long long>(span.bytes / 16); }

}  // namespace

CompileRequest harness_source(int arch) {
  return {.arch = arch, .files = {{"harness.cu", std::string(kernels)}, {"harness.cuh", std::string(shared_header)}}};
}

Harness::Harness(const std::string& cubin, const Device& device)
    : module_(cubin), most_threads_(static_cast<long long>(device.sm_count) * device.max_threads_per_sm) {
  // Loading a kernel on its first use would wait for the GPU, which `gate` may be holding.
  for (const char* kernel : {"fill", "evict"}) module_.function(kernel);
}

// Every kernel strides over its data, so `threads` is only how many could be of use.
template <class... Values>
void Harness::run(const char* kernel, long long threads, Values... values) const {
  constexpr long long block = 256;
  const auto grid = static_cast<unsigned>(std::clamp(threads, block, most_threads_) / block);
  std::array<void*, sizeof...(values)> parameters{static_cast<void*>(&values)...};
  cuda::check(cuda::api().launch_plain(module_.function(kernel), grid, 1, 1, block, 1, 1, 0, stream_.get(),
                                       parameters.data(), nullptr));
}

void Harness::fill(const View& view, Fill kind, std::uint64_t low, std::uint64_t high, std::uint64_t seed) const {
  run("fill", view.count, view, static_cast<int>(kind), low, high, seed);
}

void Harness::sort(const View& view) const {
  for (long long run_length = 2; run_length / 2 < view.count; run_length *= 2) {
    run("sort_step", view.count, view, run_length - 1);
    for (long long gap = run_length / 4; gap > 0; gap /= 2) run("sort_step", view.count, view, gap);
  }
}

void Harness::evict(cuda::Span zeroed) const { run("evict", words_in(zeroed), zeroed.address, words_in(zeroed)); }

void Harness::gate(harness::GateFlags* flags, std::uint64_t timeout_ns) const { run("gate", 1, flags, timeout_ns); }

void Harness::clear(std::size_t slots) {
  const std::vector<BufferStats> blank(slots_ = slots);
  const std::size_t bytes = slots * sizeof(BufferStats);
  if (stats_.span().bytes < bytes) stats_ = cuda::Memory(bytes);
  stream_.copy(address_of(0), {reinterpret_cast<CUdeviceptr>(blank.data()), bytes});
}

void Harness::checksum(cuda::Span span, std::size_t slot) const {
  run("checksum", words_in(span), span.address, words_in(span), address_of(slot));
}

void Harness::check_guard(const View& guard, std::uint64_t pattern, long long first, std::size_t slot) const {
  run("check_guard", guard.count, guard, pattern, first, address_of(slot));
}

void Harness::compare(const View& actual, const View& expected, harness::Range range, const harness::Limits& limits,
                      std::size_t slot) const {
  range.end = std::min({range.end, actual.count, expected.count});
  run("compare", range.end - range.first, actual, expected, range, limits, address_of(slot));
}

void Harness::fold(const View& view, std::size_t slot) const { run("fold", view.count, view, address_of(slot)); }

std::vector<BufferStats> Harness::stats() const {
  std::vector<BufferStats> all(slots_);
  stream_.download(std::span(all), address_of(0));
  return all;
}

harness::ExponentHistogram Harness::count_exponents(const View& before, const View& after, harness::Range range) const {
  harness::ExponentHistogram histogram{};
  const cuda::Memory totals(sizeof histogram);
  fill(view_of(totals.span(), Scalar::uint64), Fill::zeros);
  run("count_exponents", range.end - range.first, before, after, range, totals.span().address);
  stream_.download(std::span(&histogram, 1), totals.span().address);
  return histogram;
}

std::uint64_t Harness::bits_at(const View& view, long long index) const {
  std::uint64_t bits = 0;
  const std::size_t bytes = bytes_of(scalar_of(view));
  stream_.download(std::as_writable_bytes(std::span(&bits, 1)).first(bytes),
                   view.address + static_cast<std::size_t>(index) * bytes);
  return bits;
}

}  // namespace lt
