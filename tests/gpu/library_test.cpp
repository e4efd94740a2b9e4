#include <dlfcn.h>
#include <launchtune/launchtune.hpp>

#include <deque>
#include <thread>

#include "drivers/cuda/handles.hpp"
#include "drivers/system/text.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tuner/formats/npy.hpp"

namespace lt::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const launchtune::Error& error) {
    return error.what();
  }
  return "(no error)";
}

class LiveKernel : public GpuTest {
 protected:
  static constexpr int n = 100'003;

  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    context_.emplace(cuda::device_at(0));
    stream_.emplace();
    stream = stream_->get();
  }

  launchtune::Kernel kernel(const std::string& source, const std::string& spec,
                            launchtune::Options options = {}) const {
    options.metrics = launchtune::Metrics::none;
    return {launchtune::Spec::parse("[kernel]\nsource = 'k.cu'\nname = 'k'\n" + spec, source), scratch / "k.tuned.toml",
            options};
  }

  // Twice n numbers.
  float* filled(float value) {
    const std::vector<float> numbers(std::size_t{2} * n, value);
    const CUdeviceptr address = memory_.emplace_back(numbers.size() * sizeof(float)).span().address;
    stream_->copy(address, {reinterpret_cast<CUdeviceptr>(numbers.data()), numbers.size() * sizeof(float)});
    return reinterpret_cast<float*>(address);  // NOLINT(performance-no-int-to-ptr): as the runtime spells an address
  }

  std::vector<float> read(const void* data, int count = 2 * n) const {
    std::vector<float> numbers(static_cast<std::size_t>(count));
    cuda::check(cuda::api().context_synchronize());
    stream_->download(std::span(numbers), reinterpret_cast<CUdeviceptr>(data));
    return numbers;
  }

  std::string live_statuses() {
    last.exit_status = 0;
    return statuses();
  }

  CUstream stream = nullptr;

 private:
  std::optional<cuda::Context> context_;
  std::optional<cuda::Stream> stream_;
  std::deque<cuda::Memory> memory_;
};

TEST_F(LiveKernel, RunsThePlainCodeWhereAGuardFails) {
  launchtune::Kernel tuned =
      kernel(dividing_kernel, "rewrite = true\n" + variants(1) +
                                  arguments({"name='y';count='n'", "name='n';value='n'", "name='d';value=3"}));
  float* y = filled(9);
  tuned.tune(stream, {{"n", n}}, y, n, 7U);
  ASSERT_TRUE(best().rewritten);
  for (const unsigned d : {7U, 5U}) {
    tuned.select({{"n", n}})(stream, y, n, d);
    EXPECT_THAT(read(y, n), ::testing::Each(12 / d));
  }
  EXPECT_THAT(tuned.warnings(), ::testing::Not(::testing::Contains(HasSubstr("left out"))));
}

const std::string doubler = "__global__ void k(float* out, const float* in, int n) {" + thread_index;

TEST_F(LiveKernel, TunesOnTheProgramsDataAndLeavesItAndTheContextAlone) {
  // The spec's own numbers are below 1, and would let v = 1 pass.
  launchtune::Kernel k =
      kernel(doubler + "if (v == 2) *(volatile int*)8 = 0; out[i] = v == 1 && in[i] > 5 ? 0 : 2 * in[i]; }",
             variants(3) + out_in_n());
  float* out = filled(-1);
  const float* in = filled(7);
  EXPECT_EQ(k.select({{"n", n}}).match(), launchtune::Match::untuned);
  EXPECT_EQ(k.tune(stream, {{"n", n}}, out, in, n).best().size(), 1);
  EXPECT_EQ(live_statuses(), "ok wrong crashed");
  EXPECT_EQ(std::ranges::count(read(out), -1), 2 * n);
  EXPECT_EQ(std::ranges::count(read(in), 7), 2 * n);

  EXPECT_EQ(k.select({{"n", n}}).match(), launchtune::Match::exact);
  const launchtune::Launch launch = k.select({{"n", 777}});
  EXPECT_EQ(launch.match(), launchtune::Match::nearest_size);
  std::thread([&] { launch(nullptr, out, in, 777); }).join();
  EXPECT_EQ(std::ranges::count(read(out), 14), 777);
  EXPECT_THAT(k.warnings(), ElementsAre());
}

TEST_F(LiveKernel, KeepsOverlapAndMisalignment) {
  const std::string source = doubler + R"(
    if (v == 1 && i == 0) { const float4 four = *(const float4*)in; if (four.x + four.y + four.z + four.w < 0) return; }
    volatile float* own = out + i;
    const float before = in[i];
    *own = v == 2 ? 0 : before;
    *own = 2 * *(const volatile float*)(in + i) + 0 * before; })";
  float* data = filled(3) + 1;
  kernel(source, variants(3) + out_in_n()).tune(stream, {{"n", n}}, data, data, n);
  EXPECT_EQ(live_statuses(), "ok crashed wrong");
}

TEST_F(LiveKernel, RefusesWrongArgumentsBeforeAnyLaunch) {
  launchtune::Kernel k = kernel(doubler + "out[i] = in[i] + v; }", variants(1) + out_in_n());
  float* out = filled(-1);
  const float* in = filled(7);
  const launchtune::Launch launch = k.select({{"n", n}});
  EXPECT_EQ(message_of([&] { launch(stream, out, in, 1.0F); }), "argument 3 'n' is float32 here, but k takes int");
  EXPECT_THAT(message_of([&] { launch(stream, out, in, std::size_t{1}); }), HasSubstr("is uint64 here"));
  EXPECT_THAT(message_of([&] { launch(stream, in, in, n); }), HasSubstr("a pointer to const float32"));
  EXPECT_THAT(message_of([&] { launch(stream, out, static_cast<double*>(nullptr), n); }),
              HasSubstr("a pointer to float64"));
  EXPECT_THAT(message_of([&] { launch(stream, out, in); }), HasSubstr("takes 3 arguments, not 2"));
  EXPECT_THAT(message_of([&] { k.tune(stream, {{"n", n}}, out, in, 1.0); }), HasSubstr("is float64 here"));
  EXPECT_THAT(message_of([&] { k.tune(stream, {{"n", 1000 * n}}, out, in, 1000 * n); }),
              HasSubstr("its allocation ends"));
  EXPECT_THAT(message_of([&] { k.tune(stream, {{"n", n}}, read(out).data(), in, n); }),
              HasSubstr("memory that CUDA allocated"));
  EXPECT_EQ(std::ranges::count(read(out), -1), 2 * n);
}

TEST_F(LiveKernel, SetsConstantsAndFollowsRulesThatReadTheConfig) {
  launchtune::Kernel k =
      kernel(R"(__constant__ float gain, length;
      __global__ void k(float* sums, int threads) { if (threadIdx.x == 0) sums[blockIdx.x] = v == 1 && gain > 1 ? 0 : gain * length + threads; })",
             variants(2) + arguments({"name='sums';count='grid_x'", "name='threads';value='block_x'"}) +
                 arguments({"name='gain';value=1", "name='length';value='n'"}, "constants"));
  float* sums = filled(0);
  const launchtune::Launch small = k.select({{"n", 1000}});
  const float gain = 3;
  k.set_constant("gain", &gain, sizeof gain);
  k.tune(stream, {{"n", n}}, sums, 0);
  EXPECT_EQ(live_statuses(), "ok wrong");

  EXPECT_EQ(small.count("sums"), 4);
  k.select({{"n", 2000}})(stream, sums, 0);
  small(stream, sums, 0);
  EXPECT_THAT(read(sums + 3, 2), ElementsAre(3256, 6256));
  EXPECT_THAT(read(small.address("length"), 1), ElementsAre(1000));
}

TEST_F(LiveKernel, TakesEnumsAndTheProgramsOwnLengths) {
  enum Step { none, one };  // NOLINT(performance-enum-size): as the kernel declares it
  const Path file = scratch.write("y.npy", to_npy({Scalar::float32, {10}, std::string(40, '\0')}));
  launchtune::Kernel k = kernel(
      "enum Step { none, one }; __global__ void k(float* y, Step step, int n) {" + thread_index +
          "y[i] += step + (v == 1 && i > 500); }",
      replace_all(variants(2), "['n']", "['len(y)']") +
          arguments({"name='y';file='" + file.string() + "'", "name='step';value=1", "name='n';value='len(y)'"}));
  float* y = filled(0);
  EXPECT_THAT(message_of([&] { k.tune(stream, {{"n", 1}}, y, one, n); }), HasSubstr("'len(y)' is missing"));
  k.tune(stream, {{"n", 1}, {"len(y)", n}}, y, one, n);
  EXPECT_EQ(live_statuses(), "ok wrong");
  const launchtune::Launch launch = k.select({{"n", 1}, {"len(y)", n}});
  EXPECT_EQ(launch.match(), launchtune::Match::exact);
  launch(stream, y, one, n);
  EXPECT_EQ(std::ranges::count(read(y), 1), n);
}

TEST_F(LiveKernel, TakesTheProgramsOwnValuesWhereTheSpecHasIntoAndBytes) {
  struct View {
    float scale;
    int shift;
    const float* data;
  };
  launchtune::Kernel k = kernel(viewing_kernel, variants(2) + out_view_n());
  float* arena = filled(7);
  k.tune(stream, {{"n", n}}, arena + n, View{2, 1, arena}, n);
  EXPECT_EQ(live_statuses(), "ok wrong");
  EXPECT_EQ(std::ranges::count(read(arena), 7), 2 * n);
  k.select({{"n", n}})(stream, arena + n, View{2, 1, arena}, n);
  EXPECT_EQ(std::ranges::count(read(arena + n, n), 15), n);
  // The spec says that n numbers lie before `out`.
  EXPECT_THAT(message_of([&] { k.tune(stream, {{"n", 1000 * n}}, arena, View{2, 1, arena}, n); }),
              HasSubstr("'arena'"));
}

TEST_F(LiveKernel, IsSafeInGraphCapture) {
  const launchtune::Kernel k = kernel(doubler + "out[i] += in[i] + v; }", variants(1) + out_in_n());
  float* out = filled(0);
  const float* in = filled(1);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  CUgraph graph = nullptr;
  CUgraphExec ready = nullptr;
#define CALL(name, ...) cuda::check(reinterpret_cast<decltype(&(name))>(dlsym(driver, #name))(__VA_ARGS__))
  CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  k.select({{"n", n}})(stream, out, in, n);
  CALL(cuStreamEndCapture, stream, &graph);
  CALL(cuGraphInstantiateWithFlags, &ready, graph, 0);
  for (int turn = 0; turn < 3; ++turn) CALL(cuGraphLaunch, ready, stream);
  EXPECT_EQ(std::ranges::count(read(out), 3), n);
}

TEST_F(LiveKernel, TunesInProcessOnRequest) {
  float* out = filled(-1);
  const float* in = filled(7);
  CUcontext before = nullptr;
  CUcontext after = nullptr;
  cuda::api().stream_context(nullptr, &before);
  kernel(doubler + "out[i] = in[i] + v; }", variants(2) + out_in_n(), {.in_process = true})
      .tune(stream, {{"n", n}}, out, in, n);
  cuda::api().stream_context(nullptr, &after);
  EXPECT_EQ(live_statuses(), "ok wrong");
  EXPECT_EQ(after, before);
  EXPECT_EQ(std::ranges::count(read(out), -1), 2 * n);
}

}  // namespace
}  // namespace lt::testing
