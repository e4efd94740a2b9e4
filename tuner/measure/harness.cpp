#include "tuner/measure/harness.hpp"
#include "tuner/measure/loaded_kernel.hpp"

#include <algorithm>

namespace lt {
namespace {

constexpr std::string_view shared_header =
#include "tuner/measure/harness.cuh.inc"
    ;
constexpr std::string_view number_functions =
#include "tuner/measure/numbers.cuh.inc"
    ;
constexpr std::string_view kernels =
#include "tuner/measure/harness.cu.inc"
    ;

constexpr std::string_view disturbances =
#include "tuner/measure/disturbances.cuh.inc"
    ;

long long words_in(cuda::Span span) { return static_cast<long long>(span.bytes / 16); }

}  // namespace

CompileRequest harness_source(int arch) {
  return {.arch = arch,
          .files = {{"harness.cu", std::string(kernels)},
                    {"harness.cuh", std::string(shared_header)},
                    {"numbers.cuh", std::string(number_functions)},
                    {"disturbances.cuh", std::string(disturbances)}}};
}

Harness::Harness(const std::string& cubin, Device device) : module_(cubin), device_(std::move(device)) {
  // Loading a kernel on its first use would wait for the GPU, which `gate` may be holding.
  for (const char* kernel : {"fill", "store_pointers", "evict"}) module_.function(kernel);
}

template <class... Values>
void Harness::launch(const char* kernel, const Launch& shape, const cuda::Stream& stream, Values... values) const {
  CUfunction function = module_.function(kernel);
  set_attributes(function, shape);
  std::array<void*, sizeof...(values)> parameters{static_cast<void*>(&values)...};
  cuda::check(start(function, shape, stream.get(), parameters.data()));
}

// These kernels stride over their data, so `threads` is only how many could be of use.
template <class... Values>
void Harness::run(const char* kernel, long long threads, Values... values) const {
  constexpr long long block = 256;
  const long long most_threads = static_cast<long long>(device_.sm_count) * device_.max_threads_per_sm;
  launch(kernel, {.grid = {std::clamp(threads, block, most_threads) / block}, .block = {block}}, stream_, values...);
}

void Harness::fill(const View& view, Fill kind, std::uint64_t low, std::uint64_t high,
                   const Randomness& randomness) const {
  run("fill", view.count, view, static_cast<int>(kind), low, high, randomness.seed, randomness.jitter);
}

void Harness::store_pointers(CUdeviceptr holder, const StoredPointers& pointers, CUdeviceptr target) const {
  run("store_pointers", pointers.count, holder + static_cast<CUdeviceptr>(pointers.at_byte), pointers.count,
      pointers.every_bytes, target + static_cast<CUdeviceptr>(pointers.skip_bytes), pointers.stride_bytes);
}

void Harness::sort(const View& view) const {
  for (long long run_length = 2; run_length / 2 < view.count; run_length *= 2) {
    run("sort_step", view.count, view, run_length - 1);
    for (long long gap = run_length / 4; gap > 0; gap /= 2) run("sort_step", view.count, view, gap);
  }
}

void Harness::evict(cuda::Span zeroed) const { run("evict", words_in(zeroed), zeroed.address, words_in(zeroed)); }

void Harness::gate(harness::GateFlags* flags, std::uint64_t timeout_ns) const { run("gate", 1, flags, timeout_ns); }

void Harness::delay(std::int64_t cycles) const { run("delay", 1, cycles); }

void Harness::poison_shared(std::uint32_t pattern) const {
  const int bytes = device_.max_shared_bytes;
  launch("poison_shared", {.grid = {device_.sm_count}, .block = {256}, .shared_bytes = bytes}, stream_, pattern,
         bytes / 4);
}

void Harness::disturb_scheduling(int round, std::optional<int> carveout) const {
  constexpr std::uint64_t duration_ns = 1'000'000;
  side_stream_.synchronize();
  stream_.synchronize();
  launch("disturb_scheduling", {.grid = {device_.sm_count}, .block = {512}, .carveout = carveout.value_or(-1)},
         side_stream_, round, duration_ns, CUdeviceptr{0});
}

void Harness::launch_known_race() const { run("launchtune_known_race", 1); }

double Harness::preempted_share() const {
  constexpr std::uint64_t duration_ns = 12'000'000;
  const cuda::Memory result(sizeof(double));
  run("time_preemption", 1, duration_ns, result.span().address);
  double share = 0;
  stream_.download(std::span(&share, 1), result.span().address);
  return share;
}

void Harness::clear(std::size_t slots) {
  const std::vector<BufferStats> blank(slots_ = slots);
  const std::size_t bytes = slots * sizeof(BufferStats);
  if (stats_.span().bytes < bytes) stats_ = cuda::Memory(bytes);
  stream_.copy(address_of(0), {reinterpret_cast<CUdeviceptr>(blank.data()), bytes});
}

void Harness::checksum(cuda::Span span, std::size_t slot) const {
  // The fast kernel takes whole, aligned words of 16 bytes.
  const std::size_t head = std::min<std::size_t>(-span.address % 16, span.bytes);
  const cuda::Span words{span.address + head, (span.bytes - head) / 16 * 16};
  run("checksum", words_in(words), words.address, words_in(words), address_of(slot));
  for (const cuda::Span rest :
       {cuda::Span{span.address, head}, {words.address + words.bytes, span.bytes - head - words.bytes}}) {
    if (rest.bytes > 0) run("checksum_bytes", 1, rest.address, rest.bytes, address_of(slot));
  }
}

void Harness::check_guard(const View& guard, std::uint64_t pattern, long long first, std::size_t slot) const {
  run("check_guard", guard.count, guard, pattern, first, address_of(slot));
}

void Harness::compare(const View& actual, const View& expected, harness::Range range, const harness::Limits& limits,
                      std::size_t slot) const {
  range.end = std::min({range.end, actual.count, expected.count});
  run("compare", range.end - range.first, actual, expected, range, limits, address_of(slot));
}

void Harness::sum_differences(const View& actual, const View& expected, harness::Range range, std::size_t slot) const {
  range.end = std::min({range.end, actual.count, expected.count});
  run("sum_differences", range.end - range.first, actual, expected, range, address_of(slot));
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
