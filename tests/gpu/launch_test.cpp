#include <set>

#include "tests/gpu/gpu_test.hpp"
#include "tuner/formats/common_fields.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using Launches = GpuTest;

const std::string doubling =
    "__global__ void k(float* out, const float* in, int n) {" + thread_index + "out[i] = 2 * in[i]; }";

TEST_F(Launches, HaveTheLimitsThatAreAssumedWithoutAGpu) {
  const Device real = read_device(device());
  Device assumed = typical_device(real.arch);
  assumed.name = real.name;
  assumed.sm_count = real.sm_count;
  assumed.l2_bytes = real.l2_bytes;
  assumed.memory_bytes = real.memory_bytes;
  EXPECT_EQ(to_json(to_document(assumed)), to_json(to_document(real)));
}

TEST_F(Launches, HaveTheDriversOccupancyUnderEveryKnob) {
  const std::string source = R"(__global__ void k(float* out, const float* in, int n) {
    extern __shared__ float staged[];
    __shared__ float fixed[700];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    fixed[threadIdx.x % 700] = 1;
    __syncthreads();
    float live[40], sum = fixed[0];
    for (int j = 0; j < 40; j++) live[j] = in[(i + j * 31) % n];
    for (int j = 0; j < 80; j++) live[j % 40] = live[j % 40] * live[(j + 9) % 40] + 0.1f;
    for (float part : live) sum += part;
    if (i < n) out[i] = sum; })";
  for (const std::string split :
       {"carveout = ['default', 0, 10, 33, 60, 100]", "cache = ['none', 'shared', 'l1', 'equal']"}) {
    tune(source,
         "[sizes]\nn = 20011\n[parameters]\nkib = [0, 9, 60]\n[launch]\nthreads = ['n']\nblock = [[32], [160], [768]]\n"
         "shared_bytes = 'kib * 1024'\nmax_registers = ['default', 32, 72]\n" +
             split + "\n" + out_in_n());
    std::set<int> answers;
    for (const Trial& trial : trials()) {
      ASSERT_TRUE(trial.ok()) << to_string(trial.config) << trial.measurement.detail;
      EXPECT_EQ(trial.usage->occupancy.blocks_per_sm, trial.measurement.driver_blocks_per_sm)
          << to_string(trial.config);
      answers.insert(*trial.measurement.driver_blocks_per_sm);
    }
    EXPECT_GT(answers.size(), 5U);
  }
}

TEST_F(Launches, OptInToAllTheSharedMemoryAndSkipMore) {
  tune(
      "__global__ void k(float* out, const float* in, int n) { extern __shared__ char s[]; s[60000] = 1; "
      "__syncthreads();" +
          thread_index + "out[i] = in[i] + s[60000]; }",
      variants(3, "100003", "shared_bytes = '[61000, max_shared_bytes, max_shared_bytes + 1][v]'") + out_in_n());
  EXPECT_EQ(statuses(), "ok ok skipped");
}

TEST_F(Launches, TakeBlocksOfThreeDimensionsAndLoadCaching) {
  tune(R"(__global__ void k(float* out, const float* in, int n) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < n && y < n && z < n) out[(z * n + y) * n + x] = in[(x * n + y) * n + z]; })",
       "[sizes]\nn = 67\n[launch]\nthreads = ['n', 'n', 'n']\ncarveout = 'default'\nmax_registers = 'default'\n"
       "load_cache = ['default', 'cg']\nwhere = ['block_x <= 16']\n" +
           arguments({"name='out';count='n**3'", "name='in';count='n**3'", "name='n';value='n'"}));
  std::set<std::string> codes;
  for (const Trial& trial : trials()) {
    EXPECT_TRUE(trial.ok()) << to_string(trial.config) << trial.measurement.detail;
    codes.insert(trial.code_hash);
  }
  EXPECT_EQ(codes.size(), 2U);
  EXPECT_EQ(trials().front().config.block, (Dim3{8, 8, 4}));
}

TEST_F(Launches, FormClusters) {
  if (read_device(device()).arch < 90) GTEST_SKIP() << "clusters need sm_90";
  tune("#include <cooperative_groups.h>\n__global__ void k(float* out, const float* in, int n) {" + thread_index +
           "out[i] = in[i] + (cooperative_groups::this_cluster().num_blocks() == 2 << v ? 1 : v + 2); }",
       variants(3, "100003", "cluster = ['2 << v']") + out_in_n());
  EXPECT_EQ(statuses(), "ok ok ok");
}

TEST_F(Launches, CooperateAndSkipAGridThatCannotBeResident) {
  tune(R"(#include <cooperative_groups.h>
    __global__ void k(float* out, float* in, int n) {
      const auto grid = cooperative_groups::this_grid();
      for (int i = grid.thread_rank(); i < n; i += grid.size()) in[i] += 1;
      grid.sync();
      for (int i = grid.thread_rank(); i < n; i += grid.size()) out[i] = in[n - 1 - i]; })",
       "[sizes]\nn = 1000003\n[parameters]\nv = 'range(3)'\n[launch]\ngrid = ['sm_count * [1, 2, 100][v]']\nblock = "
       "[256]\n"
       "cooperative = true\nmax_registers = 'default'\ncarveout = 'default'\n" +
           out_in_n());
  EXPECT_EQ(statuses(), "ok ok skipped");
}

TEST_F(Launches, ComeFromPtxAndCubinsToo) {
  const std::string rest = "name = 'k'\n[sizes]\nn = 100003\n[launch]\nthreads = ['n']\n" + out_in_n();
  scratch.write("k.cu", doubling);
  const Path spec = scratch.write("k.toml", "[kernel]\nsource = 'k.cu'\n" + rest);
  ASSERT_EQ(launchtune({"check", spec, "--arch", device().at("arch").text(), "--dump", scratch.path()}).exit_status, 0);
  for (const std::string source : {"k.ptx", "k.cubin"}) {
    ASSERT_EQ(tune_spec(fmt::format("[kernel]\nsource = '{}'\n{}", source, rest)).exit_status, 0) << last.err;
    EXPECT_GT(trials().size(), 32U);
    EXPECT_TRUE(std::ranges::all_of(trials(), &Trial::ok));
  }
}

TEST_F(Launches, AreCountedAndShowDivergenceInTheirActiveThreads) {
  if (!device().at("counters").truth()) GTEST_SKIP() << device().at("counters_error").text();
  const auto metrics = [&](const std::string& body) {
    tune("__global__ void k(float* out, const float* in, int n) { const int i = blockIdx.x * 256 + threadIdx.x;" +
             body + "}",
         variants(1, "'2**22'") + out_in_n() + "[measure]\nmetrics = ['smsp__inst_executed.sum']", "winner");
    return best().metrics;
  };
  const Metrics straight = metrics("out[i] += in[i];");
  ASSERT_NE(find(straight, "active_threads"), nullptr) << last.err;
  EXPECT_NEAR(*find(straight, "active_threads"), 32, 0.1);
  EXPECT_EQ(find(straight, "branch_efficiency"), nullptr);
  EXPECT_GT(*find(straight, "smsp__inst_executed.sum"), (1 << 22) / 32);

  const Metrics forked = metrics(
      "float x = in[i]; if (i % 2) for (int j = 0; j < n >> 15; j++) x = __sinf(x); "
      "else for (int j = 0; j < n >> 15; j++) x = __expf(-x); out[i] = x;");
  EXPECT_LT(*find(forked, "active_threads"), 20);
  EXPECT_LT(*find(forked, "branch_efficiency"), 100);
  EXPECT_GT(*find(forked, "achieved_occupancy"), 50);
}

TEST_F(Launches, RecordWhetherL2WasWarm) {
  tune(doubling, variants(1) + out_in_n() + "[measure]\nl2 = 'warm'");
  EXPECT_EQ(best().l2, L2::warm);
  tune(doubling, variants(1) + out_in_n());
  EXPECT_EQ(best().l2, L2::cold);
  EXPECT_THAT(last.err, HasSubstr("\"warm\""));
}

TEST_F(Launches, FollowFromAWholeProgramInTwoCommands) {
  const Path source = scratch.write("program.cu", R"(#include <iostream>
#include <vector>
__global__ void axpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
int main() {
  std::vector<float> host(1 << 20, 1);
  float *x, *y;
  cudaMalloc(&x, 4 << 20), cudaMalloc(&y, 4 << 20);
  axpy<<<4096, 256>>>(1 << 20, 2, x, y);
  std::cout << cudaGetErrorName(cudaDeviceSynchronize()) << std::endl;
})");
  ASSERT_EQ(launchtune({"init", source, "-o", scratch / "k.toml"}).exit_status, 0);
  last = launchtune({"tune", scratch / "k.toml"});
  ASSERT_EQ(last.exit_status, 0) << last.err;
  EXPECT_THAT(last.out, HasSubstr("axpy<<<"));
  EXPECT_TRUE(std::ranges::all_of(trials(), &Trial::ok));
}

}  // namespace
}  // namespace lt::testing
