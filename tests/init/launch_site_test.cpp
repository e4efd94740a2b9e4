#include "tests/init/drafting.hpp"

namespace lt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(Drafting, GivesAsManyThreadsAsTheLaunchDoes) {
  constexpr std::string_view kernel = R"(
    __global__ void pairs(float* p, int n) {
      const int i = (blockIdx.x * blockDim.x + threadIdx.x) * 2;
      if (i < n) p[i] = p[i + 1];
    })";
  for (const char* grid : {"(n / 2 + 63) / 64", "(n + 127) / 128"}) {
    const Candidate pairs =
        drafted(fmt::format("{} void run(float* p, int n) {{ pairs<<<{}, 64>>>(p, n); }}", kernel, grid));
    EXPECT_EQ(threads_of(pairs), size("n") / 2);
    EXPECT_EQ(pairs.launch.block, Dim3{64});
    EXPECT_TRUE(spec.launch.counts_threads) << draft.text;
  }
}

TEST_F(Drafting, TakesTemplateArgumentsFromTheLaunchAndTiesTheBlockToThem) {
  const Candidate clear = drafted(R"(
    template <int SPAN, int WIDTH> __global__ void clear(int* p) {
      for (int i = threadIdx.x; i < SPAN; i += WIDTH) p[blockIdx.x * SPAN + i] = 0;
    }
    void run(int* p, int length) { constexpr int span = 512, width = 64; clear<span, width><<<length / span, width>>>(p); })");
  EXPECT_EQ(to_string(clear.config.parameters), "SPAN=512 WIDTH=64");
  EXPECT_EQ(spec.launch.blocks.at(0).at(0).text(), "WIDTH");
  EXPECT_EQ(spec.launch.extent.at(0).text(), "length // SPAN");
  EXPECT_GE(clear.arguments.buffers.at(0).count, size("length"));
}

TEST_F(Drafting, TakesSizesCountsAndSharedMemoryFromTheHostCode) {
  const Candidate scale = drafted(R"(
    __global__ void scale(float* out, const double* weights, int columns, float by) {
      extern __shared__ float staged[];
      for (int c = threadIdx.x; c < columns; c += blockDim.x) out[blockIdx.x * columns + c] = staged[threadIdx.x] = weights[c] * by;
    }
    void launch(float* out, double* weights, int rows, int columns, int threads) {
      scale<<<rows, threads, threads * sizeof(float)>>>(out, weights, columns, 0.25f);
    }
    int main(int, char** argv) {
      int rows = atoi(argv[1]), columns = 768;
      float* out; double* weights;
      cudaMalloc(&out, rows * columns * sizeof(float));
      cudaMalloc(&weights, columns * sizeof(double));
      launch(out, weights, rows, columns, 128);
    })");
  EXPECT_EQ(size("columns"), 768);
  EXPECT_EQ(scale.launch.grid, Dim3{size("rows")});
  EXPECT_EQ(spec.launch.shared_bytes->text(), "4 * block_x");
  EXPECT_EQ(scale.arguments.buffers.at(0).count, size("rows") * 768);
  EXPECT_EQ(scale.arguments.buffers.at(1).count, 768);
  EXPECT_THAT(draft.text, ::testing::ContainsRegex("rows = [0-9_]+ +# a guess\ncolumns = 768 +# as kernel.cu:7"));
}

TEST_F(Drafting, ShrinksAGuessedSizeUntilTheLaunchFits) {
  const Candidate copy = drafted(R"(
    __global__ void copy(float* p, int n) { p[blockIdx.x * blockDim.x + threadIdx.x] = n; }
    void run(float* p, int n) { copy<<<64, n>>>(p, n); })");
  EXPECT_EQ(copy.launch.block, Dim3{1024});
  EXPECT_GE(copy.arguments.buffers.at(0).count, threads_of(copy));
}

TEST_F(Drafting, OffersUndefinedNamesAsParameters) {
  const Candidate kernel = drafted(R"(__global__ void f(real* y, int n) {
    real held[items];
    for (int j = 0; j < items; ++j) y[threadIdx.x * items + j] = held[j] = n; })");
  EXPECT_THAT(draft.gaps, ElementsAre(::testing::AllOf(HasSubstr("'items'"), HasSubstr("[parameters]"))));
  EXPECT_EQ(values("items"), "[2, 4, 8]");
  EXPECT_EQ(kernel.arguments.buffers.at(0).scalar, Scalar::float32);
}

TEST_F(Drafting, DividesTheThreadsOfAKernelForKernelTunerByTheWorkOfEach) {
  const Candidate kernel = drafted(R"(__global__ void f(float* y, int n) {
    const int first = (blockIdx.x * block_size_x + threadIdx.x) * per_thread;
    for (int j = 0; j < per_thread; ++j) if (first + j < n) y[first + j] = 1; })");
  EXPECT_EQ(values("per_thread"), "[2, 4, 8]");
  EXPECT_EQ(threads_of(kernel), size("n") / 4);
}

TEST_F(Drafting, TakesTemplatesThatDifferOnlyInTheirConstraints) {
  const Candidate kernel = drafted(R"(#include <type_traits>
    template <class T, typename std::enable_if<std::is_same<T, int>::value, int>::type = 0>
    __global__ void f(T* y) { y[threadIdx.x] <<= 1; }
    template <class T, typename std::enable_if<!std::is_same<T, int>::value, int>::type = 0>
    __global__ void f(T* y) { y[threadIdx.x] *= 2; })",
                                   "f");
  EXPECT_EQ(kernel.arguments.buffers.at(0).scalar, Scalar::float32);
}

TEST_F(Drafting, TakesOneBranchOfParametersUnderAnIf) {
  write_draft(scratch.write("k.cu", R"(__global__ void f(
    #ifdef PRECISE
      double* values,
    #else
      float* values,
    #endif
      int n) { values[0] = missing(n); })"));
  EXPECT_THAT(draft.gaps, ElementsAre(HasSubstr("missing")));
  EXPECT_EQ(spec.arguments.size(), 2);
}

TEST_F(Drafting, TakesAFileOfKernelsThroughTheFileThatIncludesIt) {
  scratch.write("main.cu", R"(
    struct Cell { float heat; };
    #include "cool.cu"
    void run(Cell* cells, int n) { cool<<<(n + 95) / 96, 96>>>(cells, n); })");
  write_draft(scratch.write("cool.cu",
                            "__global__ void cool(Cell* cells, int n) { cells[blockIdx.x * blockDim.x].heat = n; }"));
  EXPECT_THAT(draft.gaps, IsEmpty());
  EXPECT_THAT(draft.notes, ElementsAre(HasSubstr("main.cu includes cool.cu")));
  EXPECT_EQ(default_candidate().launch.block, Dim3{96});
}

TEST_F(Drafting, FindsAHeaderInTheProjectsIncludeFolder) {
  scratch.write("include/cell.h", "struct Cell { float heat; };");
  write_draft(scratch.write("src/k.cu", "#include \"cell.h\"\n__global__ void f(Cell* cells) { cells->heat = 0; }"));
  EXPECT_THAT(draft.gaps, IsEmpty());
  EXPECT_THAT(draft.notes, ElementsAre(HasSubstr("cell.h is in")));
  EXPECT_EQ(default_candidate().arguments.buffers.at(0).scalar, Scalar::float32);
}

TEST_F(Drafting, TriesIntegersForATemplatesUnknownTypes) {
  EXPECT_EQ(
      drafted("template <class Key> __global__ void f(Key* keys) { keys[0] %= 7; }").arguments.buffers.at(0).scalar,
      Scalar::int32);
}

TEST_F(Drafting, NamesTextureReferencesAsTheCause) {
  write_draft(scratch.write("k.cu", "texture<float, 1> old; __global__ void f(float* p) { *p = tex1Dfetch(old, 0); }"));
  EXPECT_THAT(draft.gaps, ::testing::Contains(HasSubstr("texture references")));
}

TEST_F(Drafting, ReadsAStructOfManyFields) {
  std::string fields;
  for (int i = 0; i < 60; ++i) fields += fmt::format("float field_{};", i);
  drafted("struct Many {" + fields +
          "}; __constant__ int shift; __global__ void f(float* p, Many m) { p[shift] = m.field_0; }");
  EXPECT_EQ(spec.arguments.at(1).fields.size(), 60);
}

TEST_F(Drafting, GivesAPairItsFields) {
  drafted(
      "#include <utility>\n__global__ void f(float* p, std::pair<int, float> both) { p[both.first] = both.second; }");
  EXPECT_THAT(draft.gaps, IsEmpty());
}

}  // namespace
}  // namespace lt
