#include <numeric>

#include "tests/gpu/gpu_test.hpp"
#include "tuner/formats/npy.hpp"

// In most of these, v = 0 computes its output from the arguments and v = 1 writes what that should come to, so both are
// correct only if the kernel was given what the spec says.
namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using Inputs = GpuTest;

std::string checking(const std::string& parameters, const std::string& holds) {
  return fmt::format("__global__ void k(int* out, int n, {}) {{ {} out[i] = v == 1 || ({}) ? 1000 : 2000; }}",
                     parameters, thread_index, holds);
}

std::string npy_of(const std::vector<float>& numbers) {
  return to_npy({Scalar::float32,
                 {std::ssize(numbers)},
                 {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)}});
}

const std::string out_n = "[[arguments]]\nname='out'\ncount='n'\n[[arguments]]\nname='n'\nvalue='n'\n";
const std::string half_headers = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n";

TEST_F(Inputs, AreCheckedByATestThatCanFail) {
  tune(checking("int a", "a == 4"), variants(2) + out_n + arguments({"name='a';value=5"}));
  EXPECT_EQ(statuses(), "ok wrong");
}

TEST_F(Inputs, PassScalarsOfEveryType) {
  tune(
      half_headers + "enum class Mode : short { a, b };" +
          checking("signed char a, unsigned short b, long long c, size_t d, bool e, __half f, __nv_bfloat16 g, double "
                   "h, float3 p, Mode m",
                   "a == -7 && b == 65535 && c == -(1LL << 40) && d == n && e && float(f) == 1.5f && float(g) == -2 && "
                   "h == 0.1 && p.z == 3 && m == Mode::b"),
      variants(2) + out_n +
          arguments({"name='a';value=-7", "name='b';value=65535", "name='c';value='-2**40'", "name='d';value='n'",
                     "name='e';value=true", "name='f';value=1.5", "name='g';value=-2", "name='h';value=0.1",
                     "name='p';value=[1,2,'1+2']", "name='m';value=1"}));
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Inputs, FillBuffersOfEveryTypeWithinTheirRange) {
  tune(half_headers +
           checking("const signed char* a, const __half* b, const __nv_bfloat16* c, const double* d, const float4* e, "
                    "const unsigned long long* f, const bool* g, const short* h, const float* z",
                    "a[i] >= -3 && a[i] < 2 && float(b[i]) >= 1 && float(b[i]) < 2 && float(c[i]) >= -1 && float(c[i]) "
                    "< 1 && "
                    "d[i] == i && e[i].w == 4 * i + 3 && f[i] >> 40 == 1 && *(const char*)&g[i] < 2 && h[i] == -9 && "
                    "z[i] == 0"),
       variants(2) + out_n +
           arguments({"name='a';count='n';range=[-3,2]", "name='b';count='n';range=[1,2]",
                      "name='c';count='n';range=[-1,1]", "name='d';count='n';fill='iota'",
                      "name='e';count='n';fill='iota'", "name='f';count='n';range=['2**40','2**41']",
                      "name='g';count='n'", "name='h';count='n';fill=-9;memory='managed'",
                      "name='z';count='n';fill='zeros'"}));
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Inputs, PassNestedStructsWithPointersInside) {
  tune("struct Row { char tag; const float* data; }; struct Table { short a; Row row; double w[2]; };" +
           checking("Table t", "t.a == 3 && t.row.tag == 7 && t.row.data[i] == i && t.w[1] == 2.5"),
       variants(2) + out_n +
           arguments({"name='t';fields=[{name='w',value=[1,2.5]},{name='a',value=3},"
                      "{name='row',fields=[{name='tag',value=7},{name='data',count='n',fill='iota'}]}]"}));
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Inputs, SetConstantAndDeviceSymbols) {
  tune(
      "namespace ns { __constant__ float taps[3][3]; } __constant__ int gain; __device__ const int* table;"
      "struct P { int a; float b; }; __constant__ P p; __device__ __managed__ int shared_level;" +
          checking("int unused",
                   "ns::taps[2][2] == 8 && gain == n && table[i] == i && p.b == 0.5f && shared_level == 4"),
      variants(2) + out_n + arguments({"name='unused';value=0"}) +
          arguments({"name='ns::taps';fill='iota'", "name='gain';value='n'", "name='table';count='n';fill='iota'",
                     "name='p';fields=[{name='a',value=1},{name='b',value=0.5}]", "name='shared_level';value=4"},
                    "constants"));
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Inputs, CompareADeviceSymbolThatTheKernelWrites) {
  tune("__device__ int total; __global__ void k(int n) {" + thread_index +
           "if (v != 2 || i > 0) atomicAdd(&total, v == 1 ? n > 0 : 1); }",
       variants(3) + arguments({"name='n';value='n'"}) + arguments({"name='total';value=0"}, "constants"));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(Inputs, RestoreAPersistentKernelsWorkCounterBeforeEveryLaunch) {
  tune(
      "__device__ int next; __global__ void k(int* out, int n) { for (int i; (i = atomicAdd(&next, 1)) < n;) out[i] = "
      "i + 1000; }",
      "[sizes]\nn = 100003\n[launch]\ngrid = ['sm_count']\nblock = [[64], [256]]\ncarveout = 'default'\n" + out_n);
  ASSERT_EQ(last.exit_status, 0) << last.err;
  for (const Trial& trial : trials()) EXPECT_TRUE(trial.ok()) << trial.measurement.detail;
}

TEST_F(Inputs, BindTextures) {
  tune(checking("cudaTextureObject_t row, cudaTextureObject_t image, cudaTextureObject_t smooth",
                "tex1Dfetch<int2>(row, i).y == 2 * i + 1 && tex2D<float>(image, i % 300, i / 300) == i && "
                "tex2D<float>(image, -4, 0) == 0 && tex1D<float>(smooth, 2) == 1.5f"),
       variants(2, "60000") + out_n +
           arguments({"name='row';count='n';type='int2';fill='iota';texture=true",
                      "name='image';fill='iota';texture=[300,200]",
                      "name='smooth';fill='iota';texture={shape=[64],filter='linear'}"}));
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Inputs, ComeFromNpyFilesAndAreRestoredForAKernelThatWorksInPlace) {
  std::vector<float> numbers(5003);
  std::iota(numbers.begin(), numbers.end(), 1);
  scratch.write("web/x.npy", npy_of(numbers));
  for (float& number : numbers) number *= 2;
  scratch.write("web/y.npy", npy_of(numbers));
  tune("__global__ void k(float* x, int n) {" + thread_index + "x[i] *= v + 1; }",
       "[sizes]\nset = 'web'\n[parameters]\nv = 'range(3)'\n[launch]\nthreads = ['len(x)']\nblock = [256]\ncarveout = "
       "'default'\n" +
           arguments({"name='x';file='{set}/x.npy';expected='{set}/y.npy'", "name='n';value='len(x)'"}));
  EXPECT_EQ(statuses(), "wrong ok wrong");
}

TEST_F(Inputs, MayBeLargerThanFourGibibytes) {
  if (device().at("memory_bytes").integer() < 16LL << 30) GTEST_SKIP() << "this needs a GPU with 16 GiB";
  tune("__global__ void k(unsigned char* out, long long n) {" + thread_index +
           "out[i] = 200 + (v == 1 && i == n - 1); }",
       variants(2, "'2**32 + 1001'") + out_n);
  EXPECT_EQ(statuses(), "ok wrong");
  EXPECT_THAT(with_v(1).detail, HasSubstr("out[4294968296] is 201, not 200"));
}

TEST_F(Inputs, AreRefusedWithTheBytesNeededWhenTheyDoNotFit) {
  tune(checking("const char* huge", "true"), variants(1) + out_n + arguments({"name='huge';count='2**45'"}));
  EXPECT_EQ(last.exit_status, 2);
  EXPECT_THAT(last.err, HasSubstr("(32 TiB), and the GPU has"));
}

TEST_F(Inputs, FollowATypeThatIsAParameter) {
  scratch.write("k.cu", "template <class T> __global__ void k(T* out, const T* in, int n) {" + thread_index +
                            "out[i] = in[i] * 3; }");
  tune_spec(
      "[kernel]\nsource = 'k.cu'\nname = 'k<T>'\n[sizes]\nn = 100003\n[parameters]\nT = ['double', 'float', 'int']\n"
      "[launch]\nthreads = ['n']\nblock = [256]\nmax_registers = 'default'\ncarveout = 'default'\n" +
      out_in_n());
  ASSERT_EQ(trials().size(), 3U) << last.err;
  for (const Trial& trial : trials()) EXPECT_EQ(trial.ok(), trial.config.parameters.front().value != Value{"int"});
}

}  // namespace
}  // namespace lt::testing
