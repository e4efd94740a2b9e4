#include <numeric>

#include "drivers/cuda/handles.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tuner/formats/npy.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

class SpecData : public GpuTest {
 protected:
  // v = 0 tests `holds` in each thread, and v = 1 writes what that gives where it is true.
  void expect_that(const std::string& holds, const std::string& parameters, const std::string& tables,
                   const std::string& n = "1000", const std::string& head = "") {
    tune(fmt::format("{}\n__global__ void k(int* out, int n, {}) {{ {} out[i] = v == 1 || ({}) ? 1000 : 2000; }}", head,
                     parameters, thread_index, holds),
         variants(2, n) + arguments({"name='out';count='n'", "name='n';value='n'"}) + tables);
    EXPECT_EQ(statuses(), "ok ok") << holds;
  }

  template <class T>
  void save(const std::string& file, Scalar scalar, const std::vector<T>& numbers) const {
    const std::string_view bytes(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
    scratch.write(file, to_npy({scalar, {std::ssize(numbers)}, bytes}));
  }

  void tune_drafted(const std::string& source) {
    const ProcessOutput drafted = launchtune({"init", scratch.write("k.cu", source), "-o", scratch / "k.toml"});
    ASSERT_EQ(drafted.exit_status, 0) << drafted.err;
    last = launchtune({"tune", scratch / "k.toml", "--metrics", "none", "--budget", "1"});
    ASSERT_EQ(last.exit_status, 0) << last.err;
    for (const Trial& trial : trials()) EXPECT_NE(trial.measurement.status, Status::wrong) << trial.measurement.detail;
  }
};

// It works in place, so it is right only if the surface is restored before each launch.
const std::string doubling_surface = "__global__ void k(cudaSurfaceObject_t image, int n) {" + thread_index + R"(
  const int x = i % 101, y = i / 101;
  if (v == 2 && i == n - 1) return;
  const float old = surf2Dread<float>(image, 4 * x, y);
  surf2Dwrite(v == 1 ? old + old : 2 * old, image, 4 * x, y);
})";

TEST_F(SpecData, ASurfaceIsRestoredAndVerified) {
  tune(doubling_surface,
       variants(3, "5050") + arguments({"name='image';surface=[101,50];fill='iota'", "name='n';value=5050"}));
  EXPECT_EQ(statuses(), "ok ok wrong");
  EXPECT_THAT(with_v(2).detail, HasSubstr("image[5049] is 5049, not 10098"));
}

TEST_F(SpecData, ASurfaceTakesAFileAndAnExpectedOne) {
  std::vector<float> numbers(5050);
  std::iota(numbers.begin(), numbers.end(), 7);
  save("before.npy", Scalar::float32, numbers);
  for (float& number : numbers) number *= 2;
  save("after.npy", Scalar::float32, numbers);
  tune(doubling_surface,
       variants(3, "5050") +
           arguments({"name='image';surface=[101,50];file='before.npy';expected='after.npy'", "name='n';value=5050"}));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(SpecData, ACandidateMayNotChangeASurfaceThatIsAnInput) {
  tune("__global__ void k(float* out, cudaSurfaceObject_t row, int n) {" + thread_index +
           "out[i] = 2 + surf1Dread<float>(row, 4 * i); if (v == 1 && i == 5) surf1Dwrite(9.f, row, 4 * i); }",
       variants(3, "1000") + arguments({"name='out';count='n'", "name='row';surface=['n']", "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok wrong ok");
  EXPECT_THAT(with_v(1).detail, HasSubstr("changes row"));
}

TEST_F(SpecData, SurfacesAndTexturesHaveOneToThreeDimensions) {
  expect_that(
      "surf3Dread<int2>(cube, 8 * (i % 5), i / 5 % 10, i / 50).y == 2 * i + 1 && "
      "surf1Dread<uchar4>(row, 4 * 32767).w == 255 && tex3D<float4>(volume, i % 5, i / 5 % 10, i / 50).z == 4 * i + 2 "
      "&& "
      "tex1D<float>(line, 1e6f) == 131071",
      "cudaSurfaceObject_t cube, cudaSurfaceObject_t row, cudaTextureObject_t volume, cudaTextureObject_t line",
      arguments({"name='cube';type='int2';fill='iota';surface=[5,10,20]",
                 "name='row';type='uchar4';fill='iota';surface=[32768]",
                 "name='volume';type='float4';fill='iota';texture=[5,10,20]",
                 "name='line';fill='iota';texture={shape=[131072],resource='array'}"}));
}

TEST_F(SpecData, APitchedTextureTakesDenseRowsFromAFile) {
  std::vector<std::int16_t> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 3);
  save("rows.npy", Scalar::int16, numbers);
  expect_that("tex2D<short>(a, i % 25, i / 25) == i + 3 && tex2D<short>(b, i % 25, i / 25) == i + 3",
              "cudaTextureObject_t a, cudaTextureObject_t b",
              arguments({"name='a';file='rows.npy';texture={shape=[25,40],resource='pitched'}",
                         "name='b';file='rows.npy';texture={shape=[25,40],resource='pitched',pitch_bytes=96}"}));
}

TEST_F(SpecData, ASamplerHasAReadModeABorderAndAnAddressModeForEachAxis) {
  expect_that(
      "tex1Dfetch<float>(bytes, 3) == 1 && tex2D<float>(tiled, 1.125f, 7.f) == 12 && tex2D<float>(framed, -3, 0) == "
      "2.5f",
      "cudaTextureObject_t bytes, cudaTextureObject_t tiled, cudaTextureObject_t framed",
      arguments({"name='bytes';type='uint8';count=64;fill=255;texture={read='normalized'}",
                 "name='tiled';fill='iota';texture={shape=[4,4],address=['wrap','clamp'],normalized=true}",
                 "name='framed';texture={shape=[4,4],address='border',border=2.5}"}));
}

TEST_F(SpecData, RandomFp8IsFiniteAndWithinItsRange) {
  expect_that(
      "float(a[i]) >= 0 && float(a[i]) < 1 && float(b[i]) >= -448 && float(b[i]) < 448 && float(c[i]) >= 1024 && "
      "float(c[i]) < 57344 && d[i].__x == __nv_fp8_e4m3(float(i)).__x && e[i].__x == __nv_fp8_e5m2(float(i)).__x && "
      "float(scale) == -1.5f",
      "const __nv_fp8_e4m3* a, const __nv_fp8_e4m3* b, const __nv_fp8_e5m2* c, const __nv_fp8_e4m3* d, "
      "const __nv_fp8_e5m2* e, __nv_fp8_e4m3 scale",
      arguments({"name='a';count='n'", "name='b';count='n';range=[-448,448]", "name='c';count='n';range=[1024,57344]",
                 "name='d';count='n';fill='iota'", "name='e';count='n';fill='iota'", "name='scale';value=-1.5"}),
      "100003", "#include <cuda_fp8.h>");
}

TEST_F(SpecData, Fp8IsComparedAsNumbers) {
  // v = 1 is a step off, v = 2 has the other zero, and v = 3 is twice too large.
  for (const std::string type : {"__nv_fp8_e4m3", "__nv_fp8_e5m2"}) {
    tune(fmt::format("#include <cuda_fp8.h>\n__global__ void k({0}* out, const {0}* in, int n) {{ {1}"
                     "{0} y(i == 7 ? (v == 2 ? -0.f : 0.f) : (v == 3 && i == 9 ? 8 : 4) * float(in[i]));"
                     "if (v == 1 && i == 9) ++y.__x; out[i] = y; }}",
                     type, thread_index),
         variants(4) + arguments({"name='out';count='n'", "name='in';count='n';range=[1,2]", "name='n';value='n'"}));
    EXPECT_EQ(statuses(), "ok ok ok wrong") << type;
  }
}

TEST_F(SpecData, ABufferHoldsPointersToBuffers) {
  expect_that(
      "pair[0][i] == 5 && pair[1] == out && rows[i % 4][i] == i % 4 * n + i && items[2].data[0] == 7 && "
      "items[2].tag == 0 && table[0][i] == 5 && table[1] == nullptr",
      "const int* const* pair, const int** rows, const Item* items",
      arguments(
          {"name='pair';pointers=['fives','out']", "name='rows';pointers=[{into='all',count=4,stride_bytes='4 * n'}]",
           "name='items';pointers=[{into='all',at_byte=8,count=3,every_bytes=16,skip_bytes=4,stride_bytes=12}]"}) +
          arguments({"name='table';pointers=['fives']"}, "constants") +
          arguments({"name='fives';type='int32';count='n';fill=5", "name='all';type='int32';count='4 * n';fill='iota'"},
                    "buffers"),
      "1000", "struct Item { long long tag; const int* data; }; __constant__ const int* table[2];");
}

TEST_F(SpecData, WhatIsWrittenThroughAStoredPointerIsVerifiedAlsoWhereItsBufferFollowsTheConfig) {
  tune("__global__ void k(float** rows, int n) {" + thread_index +
           "rows[0][i] += rows[1][i] + (v == 1 && i == 3 ? 9 : 1); }",
       variants(3) + arguments({"name='rows';pointers=['y','x']", "name='n';value='n'"}) +
           arguments({"name='y';type='float32';count='n'", "name='x';type='float32';count='n + 1000000 * v'"},
                     "buffers"));
  EXPECT_EQ(statuses(), "ok wrong ok");
  EXPECT_THAT(with_v(1).detail, HasSubstr("y[3]"));
}

TEST_F(SpecData, BuffersTakeTheAddressesThatAnotherProcessHad) {
  std::uint64_t start = 0;
  {
    const cuda::Context context(cuda::device_at(0));
    const cuda::Memory before(6 << 20);
    start = cuda::Memory(8 << 20).span().address;
  }
  // All but `far` share a granule. `in` and `out` touch, at an address that is no multiple of 16.
  const std::uint64_t in = start + 516;
  const std::uint64_t out = in + 1001 * sizeof(float);
  const std::uint64_t far = start + (6 << 20) - 8;
  save("links.npy", Scalar::uint64, std::vector{in, out, far});
  tune("__global__ void k(int** links, int n) {" + thread_index +
           "links[1][i] += links[0][i] + links[2][3] + (v == 1 && i == 0); if (v == 2 && i == 0) links[1][-1] = 0; }",
       variants(4, "1001") +
           arguments({fmt::format("name='links';file='links.npy';address={:#x}", start), "name='n';value='n'"}) +
           arguments({fmt::format("name='in';type='int32';count='n';fill='iota';address={:#x}", in),
                      fmt::format("name='out';type='int32';count='n';fill=1;address={:#x}", out),
                      fmt::format("name='far';type='int32';count=4;fill=40;address={:#x}", far)},
                     "buffers"));
  EXPECT_EQ(statuses(), "ok wrong wrong ok");
  EXPECT_THAT(with_v(1).detail, HasSubstr("out[0] is 42, not 41"));
  EXPECT_THAT(with_v(2).detail, HasSubstr("changes in"));
}

TEST_F(SpecData, ABufferKeepsItsAddressWhileItsLengthFollowsTheConfig) {
  expect_that("(size_t)x == 0x7d5432600100 && x[i] == i", "const int* x",
              arguments({"name='x';count='n + 3000000 * v';fill='iota';address=0x7d5432600100"}));
}

TEST_F(SpecData, AnAddressThatCannotBeHadIsNamed) {
  tune("__global__ void k(int* out, int n) {" + thread_index + "out[i] = 1000 + v; }",
       variants(1) + arguments({"name='out';count='n';address=0x4000000000000000", "name='n';value='n'"}));
  EXPECT_EQ(last.exit_status, 2);
  EXPECT_THAT(last.err, HasSubstr("cannot place 'out' at the address 0x4000000000000000"));
}

TEST_F(SpecData, AKernelGetsTheHeapThatTheSpecAsksFor) {
  const std::string source = "__global__ void k(float* out, const float* in, int n) {" + thread_index + R"(
    if (i > 0) { out[i] = 2; return; }
    volatile float* scratch = (float*)malloc(32 << 20);
    scratch[n] = in[0] + 2;
    out[0] = scratch[n];
    free((void*)scratch);
  })";
  tune(source, variants(1, "1000") + out_in_n());
  EXPECT_NE(last.exit_status, 0);
  EXPECT_THAT(last.err, HasSubstr("launch.heap_bytes"));
  tune(source, variants(1, "1000", "heap_bytes = '256 * 2**20'") + out_in_n());
  EXPECT_EQ(statuses(), "ok");
}

TEST_F(SpecData, ARecursiveKernelGetsTheStackThatTheSpecAsksFor) {
  const std::string source = R"(__device__ __noinline__ float descend(const float* in, int depth) {
    volatile float frame[64];
    frame[depth % 64] = in[0];
    return depth == 0 ? 2 : descend(in, depth - 1) * 0.5f + frame[depth % 64] + 2;
  }
  __global__ void k(float* out, const float* in, int n) {)" +
                             thread_index + "out[i] = descend(in + i, 30 + n % 2); }";
  tune(source, variants(1, "1000", "stack_bytes = 16384") + out_in_n());
  EXPECT_EQ(statuses(), "ok");
  tune(source, variants(1, "1000", "stack_bytes = '2**30'") + out_in_n());
  EXPECT_EQ(last.exit_status, 2);
  EXPECT_THAT(last.err, HasSubstr("the driver refuses launch.stack_bytes"));
}

TEST_F(SpecData, ADraftedSurfaceTunes) {
  tune_drafted(R"(__global__ void k(cudaSurfaceObject_t canvas, const float* shade, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) surf2Dwrite(1 - shade[y * width + x], canvas, 4 * x, y);
  })");
}

TEST_F(SpecData, ADraftedTextureAndPointerArrayOfFp8Tune) {
  tune_drafted(R"(#include <cuda_fp8.h>
  __global__ void k(__nv_fp8_e4m3* y, const __nv_fp8_e4m3* const* rows, cudaTextureObject_t map, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = __nv_fp8_e4m3(float(rows[0][i]) + float(rows[1][i]) + tex2D<float>(map, 0.5f * i, 3));
  })");
}

}  // namespace
}  // namespace lt::testing
