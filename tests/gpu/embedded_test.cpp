#include "drivers/cuda/toolkit.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/consumer.hpp"

namespace lt::testing {
namespace {

// `fill(n)` makes a buffer of zeros, and `show(y, n)` prints its first and last number and the one after.
constexpr std::string_view prelude = R"(#include <cuda_runtime.h>
#include <cstdio>
#include <thread>
#include "k.hpp"
namespace k = tuned::k;
#define OK(call) if (const int status = (call)) std::printf("%s: %d\n", #call, status)
float* fill(int n) { void* y = nullptr; OK(cudaMalloc(&y, 4 * n + 4)); OK(cudaMemset(y, 0, 4 * n + 4)); OK(cudaDeviceSynchronize()); return (float*)y; }
void show(const float* y, int n) {
  std::vector<float> got(n + 1);
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(got.data(), y, 4 * n + 4, cudaMemcpyDefault));
  std::printf("%g %g %g;", got[0], got[n - 1], got[n]);
}
)";

class Embedded : public GpuTest {
 protected:
  std::string run(const std::string& body) {
    const ProcessOutput made = launchtune({"header", scratch / "k.tuned.toml", "--embed", "-o", scratch / "k.hpp"});
    if (last.exit_status != 0 || made.exit_status != 0) return last.err + made.err;
    Command command{"g++", "-std=c++17", "-pthread", "-lcuda", "-lcudart"};
    for (const Path& folder : toolkit_library_folders()) {
      command.insert(command.end(), {"-L", folder, "-L", folder / "stubs", "-Wl,-rpath," + folder.string()});
    }
    return made.err + output_of(command, scratch, fmt::format("{}int main() {{ {} }}", prelude, body));
  }

  void tune_adder() {
    tune("__global__ void k(float* y, int n) {" + thread_index + "y[i] += 1 + 0 * v; }",
         variants(2) + arguments({"name='y';count='n'", "name='n';value='n'"}));
  }
};

TEST_F(Embedded, LaunchesFromManyThreadsInGraphsAndAfterAReset) {
  tune_adder();
  EXPECT_EQ(run(R"(
    float* y = fill(1001);
    cudaStream_t stream; cudaGraph_t graph; cudaGraphExec_t ready;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(k::launch(stream, {1001}, y, 1001));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&ready, graph));
    for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(ready, stream));
    show(y, 1001);

    std::vector<std::thread> threads;
    for (int t = 0; t < 8; ++t) threads.emplace_back([=] { for (int i = 0; i < 100; ++i) OK(k::launch(nullptr, {1001 - i % 2}, y, 1001 - i % 2)); });
    for (std::thread& thread : threads) thread.join();
    OK(k::launch(nullptr, {0}, y, 0));
    show(y, 1001);

    OK(cudaDeviceReset());
    y = fill(1001);
    OK(k::launch(nullptr, {1001}, y, 1001));
    show(y, 1001);
    std::printf("%d", k::launch(nullptr, {1LL << 60}, y, 1) == CUDA_ERROR_INVALID_VALUE);)"),
            "3 3 0;803 403 0;1 1 0;1");
}

TEST_F(Embedded, RunsThePlainCodeWhereAGuardFails) {
  tune(dividing_kernel, "rewrite = ['specialise']\n" + variants(1, "9001") +
                            arguments({"name='y';count='n'", "name='n';value='n'", "name='d';value=7"}));
  ASSERT_TRUE(best().rewritten);
  EXPECT_EQ(run(R"(
    float* y = fill(9001);
    for (unsigned d : {7, 5, 7}) { OK(k::launch(nullptr, {9001}, y, 9001, d)); show(y, 9001); }
    y = fill(77);
    OK(k::launch(nullptr, {77}, y, 77, 7));
    show(y, 77);)"),
            "1 1 0;2 2 0;1 1 0;1 1 0;");
}

// A second context on one GPU needs all that a second GPU does: its own module, found from the stream.
TEST_F(Embedded, FollowsTheStreamIntoAnotherContext) {
  tune_adder();
  EXPECT_EQ(run(R"(
    float* first = fill(77);
    CUcontext other, current; CUstream stream;
    OK(cuCtxCreate(&other, nullptr, 0, 0));
    OK(cuStreamCreate(&stream, 0));
    float* second = fill(77);
    OK(cuCtxPopCurrent(&other));
    for (int i = 0; i < 2; ++i) { OK(k::launch(nullptr, {77}, first, 77)); OK(k::launch(stream, {77}, second, 77)); }
    OK(cuCtxGetCurrent(&current));
    show(first, 77);
    OK(cuCtxPushCurrent(other));
    show(second, 77);
    std::printf("%d", current != other);)"),
            "2 2 0;2 2 0;1");
}

TEST_F(Embedded, RunsTheDefaultsPtxOnAGpuThatWasNeverTuned) {
  tune_adder();
  const std::string arch = arch_name(best().device.arch);
  scratch.write("k.tuned.toml", replace_all(read_file(scratch / "k.tuned.toml"), arch, "sm_75"));
  EXPECT_THAT(run(R"(float* y = fill(999); OK(k::launch(nullptr, {999}, y, 999)); show(y, 999);
                     std::printf("%d", k::select(k::current_device(), {999}).match == k::Match::untuned);)"),
              ::testing::EndsWith("\n1 1 0;1"));
}

TEST_F(Embedded, SetsConstantsAndTheArgumentsThatFollowTheConfig) {
  tune(R"(struct View { float* data; int threads; };
          __constant__ float bias, length, table[2]; __device__ int calls;
          __global__ void k(View view, int n) {)" +
           thread_index + R"(
            extern __shared__ float room[];
            room[20000 + threadIdx.x] = bias + length + table[1] + (view.threads == blockDim.x ? 0 : 1e6f) + 0 * v;
            view.data[i] = room[20000 + threadIdx.x];
            if (i == 0) ++calls;
          })",
       variants(1, "100003", "shared_bytes = 90000") +
           arguments({"name='view';fields=[{name='data',count='n'},{name='threads',value='block_x'}]",
                      "name='n';value='n'"}) +
           arguments({"name='bias';value=0.5", "name='length';value='n'", "name='table'", "name='calls';value=0"},
                     "constants"));
  EXPECT_EQ(run(R"(
    struct View { float* data; int threads; };
    float* y = fill(300);
    const float table[] = {0, 2000}, bias = 0.25f;
    int calls = 0;
    OK(k::launch(nullptr, {300}, View{y, 0}, 300)); show(y, 300);
    OK(k::constants::table.set(nullptr, table, sizeof table));
    OK(k::constants::table.set(nullptr, table, sizeof(float)));
    OK(k::launch(nullptr, {100}, View{y, 0}, 100)); show(y, 300);
    OK(k::constants::bias.set(nullptr, &bias, sizeof bias));
    OK(k::launch(nullptr, {300}, View{y, 0}, 300)); show(y, 300);
    OK(k::constants::calls.get(nullptr, {300}, &calls, sizeof calls));
    std::printf("%d %d", calls, k::constants::table.set(nullptr, y, 12));)"),
            "300.5 300.5 0;2100.5 300.5 0;2300.25 2300.25 0;2 1");
}

TEST_F(Embedded, TakesTheProgramsOwnValuesWhereTheSpecHasIntoAndBytes) {
  tune(viewing_kernel, variants(1) + out_view_n());
  EXPECT_EQ(run(R"(
    struct View { float scale; int shift; const float* data; };
    float *x = fill(300), *y = fill(300);
    OK(k::launch(nullptr, {300}, x, View{1, 5, y}, 300));
    OK(k::launch(nullptr, {300}, y, View{3, 1, x}, 300));
    show(y, 300);)"),
            "16 16 0;");
}

TEST_F(Embedded, LaunchesClustersAndCooperativeGrids) {
  if (parse_arch(device().at("arch").text()) < 90) GTEST_SKIP() << "clusters need sm_90";
  const std::string source =
      "#include <cooperative_groups.h>\nusing namespace cooperative_groups;\n__global__ void k(float* y, int n) {";
  const std::string body = "float* y = fill(700); OK(k::launch(nullptr, {700}, y, 700)); show(y, 700);";
  const std::string y_and_n = arguments({"name='y';count='n'", "name='n';value='n'"});
  tune(source + thread_index + "y[i] = 10 * this_cluster().num_blocks() + gridDim.x % 2 + v; }",
       variants(1, "1000", "cluster = [2]") + y_and_n);
  EXPECT_EQ(run(body), "20 20 0;");
  tune(source + "this_grid().sync();" + thread_index + "y[i] = 7 + v; }",
       variants(1, "1000", "cooperative = true") + y_and_n);
  EXPECT_EQ(run(body), "7 7 0;");
}

}  // namespace
}  // namespace lt::testing
