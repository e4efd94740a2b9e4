#include "tests/init/drafting.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/program.hpp"

namespace lt {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST_F(Drafting, GivesSaxpyInAProgramAThreadForEachElementAndTheProgramsBlock) {
  const Candidate saxpy = drafted(R"(
    #include <iostream>
    __global__ void saxpy(int n, float a, const float* x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
    int main() { int threads = 128; saxpy<<<(9 + threads) / threads, threads>>>(9, 2, 0, 0); std::cout << 1; })");
  EXPECT_THAT(draft.gaps, IsEmpty());
  EXPECT_EQ(threads_of(saxpy), size("n"));
  EXPECT_EQ(saxpy.arguments.buffers.at(1).count, size("n"));
  EXPECT_EQ(spec.arguments.at(0).value->text(), "n");
  EXPECT_EQ(saxpy.launch.block, Dim3{128});
  EXPECT_THAT(spec.launch.blocks, IsEmpty());
}

TEST_F(Drafting, TiesASquareBlockToItsTileEvenWhereTheSourceFixesIt) {
  write_draft(testing::source_folder() / "tests/source/programs/tutorial.cu");
  const Candidate multiply = default_candidate();
  EXPECT_EQ(values("TILE"), "[8, 16, 32]");
  EXPECT_EQ(multiply.launch.block, (Dim3{16, 16}));
  EXPECT_EQ(size("n"), 1024);  // the source's N, which the kernel indexes with too
  EXPECT_EQ(spec.arguments.at(3).value->text(), "n");
  EXPECT_EQ(multiply.arguments.buffers.at(2).count, 1024 * 1024);
}

TEST_F(Drafting, LeavesABlockThatFollowsOtherParametersToFollowThem) {
  write_draft(testing::source_folder() / "kernels/sgemm.cu", "sgemm");
  EXPECT_EQ(find(spec.parameters, "threads"), nullptr);
  EXPECT_THAT(spec.launch.blocks.at(0).at(0).names(), ElementsAre("TILE_M", "THREAD_M", "TILE_N", "THREAD_N"));
}

TEST_F(Drafting, MakesBuffersLargeEnoughForTheIndexing) {
  const auto count_for = [&](std::string_view statement) {
    const Candidate kernel = drafted(fmt::format(
        "__global__ void f(float* a, int n) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) {} }}",
        statement));
    return kernel.arguments.buffers.at(0).count;
  };
  const std::int64_t shifted = count_for("a[i] = a[i + 2];");
  EXPECT_GE(shifted, size("n") + 2);
  const std::int64_t interleaved = count_for("{ int at = 3 * i; a[at] = 0; }");
  EXPECT_GE(interleaved, 3 * size("n"));
  const std::int64_t vectors = count_for("reinterpret_cast<float4*>(a)[i].x = 0;");
  EXPECT_GE(vectors, 4 * size("n"));
  const std::int64_t square = count_for("for (int j = 0; j < n; ++j) a[i * n + j] = 0;");
  EXPECT_EQ(square, size("n") * size("n"));
}

TEST_F(Drafting, TakesEqualExtentsInThreeDimensions) {
  const Candidate kernel = drafted(R"(__global__ void f(float* a, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    a[((blockIdx.z * blockDim.z + threadIdx.z) * ny + y) * nx + x] = 0; })");
  EXPECT_EQ(size("nx"), size("nz"));
  EXPECT_EQ(threads_of(kernel), size("nx") * size("ny") * size("nz"));
  EXPECT_EQ(kernel.arguments.buffers.at(0).count, threads_of(kernel));
}

TEST_F(Drafting, TunesOnlyTheKernelsOwnMacrosAndGivesAReductionItsSharedMemory) {
  const Candidate sum = drafted(R"(
    #ifndef BLOCK_SIZE
    #define BLOCK_SIZE 128u
    #endif
    #ifndef OTHER
    #define OTHER 2
    #endif
    __global__ void other(int* a) { *a = OTHER; }
    __global__ void sum(double* sums, const double* in) {
      extern __shared__ double part[];
      part[threadIdx.x] = in[blockIdx.x * BLOCK_SIZE + threadIdx.x];
      __syncthreads();
      for (int i = 1; threadIdx.x == 0 && i < BLOCK_SIZE; ++i) part[0] += part[i];
      if (threadIdx.x == 0) sums[blockIdx.x] = part[0];
    })",
                                "sum");
  EXPECT_EQ(values("BLOCK_SIZE"), "[32, 64, 128, 256]");
  EXPECT_EQ(find(spec.parameters, "OTHER"), nullptr);
  EXPECT_EQ(sum.launch.block, Dim3{128});
  EXPECT_GE(sum.launch.shared_bytes, 128 * 8);
  EXPECT_EQ(threads_of(sum), sum.arguments.buffers.at(1).count);
  EXPECT_EQ(sum.arguments.buffers.at(0).compare, Compare::sum);
}

TEST_F(Drafting, FindsRealTypesBehindAliasesStructsTexturesAndConstants) {
  const Candidate kernel = drafted(R"(
    typedef unsigned short index_t;
    enum class Mode { fast };
    struct Point { double x, y; };
    struct Base { bool on; };
    struct View : Base { index_t* data; struct Range { int count; float ends[2]; } range; };
    __constant__ float weights[9], given[2] = {1, 2}, unused[3];
    __global__ void f(View view, Mode, void* raw, Point* points, cudaTextureObject_t image, int2 shift) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < view.range.count) points[view.data[i]].x = tex1Dfetch<float2>(image, i).x * weights[0] * given[1];
    })");
  const std::vector<Buffer>& buffers = kernel.arguments.buffers;
  EXPECT_THAT(draft.gaps, IsEmpty());
  ASSERT_EQ(buffers.size(), 5);
  EXPECT_EQ(buffers[0].scalar, Scalar::uint16);
  EXPECT_LE(buffers[0].high, size("count"));
  EXPECT_EQ(buffers[2].scalar, Scalar::float64);
  EXPECT_EQ(buffers[2].count, 2 * size("count"));
  EXPECT_EQ(buffers[3].texture->lanes, 2);
  EXPECT_EQ(buffers[4].name, "weights");
}

TEST_F(Drafting, GivesASurfaceTheTypeAndTheShapeThatTheKernelWrites) {
  const Buffer image = drafted(R"(__global__ void f(cudaSurfaceObject_t image, int height, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) surf2Dwrite(make_uchar4(x, y, 0, 1), image, 4 * x, y);
  })")
                           .arguments.buffers.at(0);
  EXPECT_TRUE(image.texture.value().is_surface);
  EXPECT_EQ((NumberType{image.scalar, image.texture->lanes}), (NumberType{Scalar::uint8, 4}));
  EXPECT_EQ(spec.arguments.at(0).texture->shape.at(0).text(), "width");

  const Buffer row = drafted(R"(__global__ void f(cudaSurfaceObject_t row, const unsigned short* in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) surf1Dwrite(in[i], row, 2 * i);
  })")
                         .arguments.buffers.at(0);
  EXPECT_EQ(row.scalar, Scalar::uint16);
  EXPECT_EQ(row.texture.value().width, size("n"));
}

TEST_F(Drafting, KeepsEachTextureWithinTheLimitsOfItsKind) {
  const std::vector<Buffer> buffers = drafted(R"(
    __global__ void f(cudaTextureObject_t a, cudaTextureObject_t b, cudaTextureObject_t c, float* out, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = tex1D<float>(a, i) + tex2D<float2>(b, i, i).y + tex3D<int>(c, i, i, i);
    })")
                                          .arguments.buffers;
  EXPECT_EQ(buffers.at(0).texture.value().resource, Resource::array);
  EXPECT_EQ(buffers.at(1).texture.value().lanes, 2);
  EXPECT_GT(buffers.at(2).texture.value().depth, 1);
  for (const Buffer& buffer : buffers) EXPECT_LE(buffer.bytes(), 1 << 28);
}

TEST_F(Drafting, FillsFp8WithRandomNumbers) {
  const std::vector<Buffer> buffers = drafted(R"(#include <cuda_fp8.h>
    __global__ void f(__nv_fp8_e5m2* y, const __nv_fp8x4_e4m3* x, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] = __nv_fp8_e5m2(float4(x[i]).w);
    })")
                                          .arguments.buffers;
  EXPECT_EQ(buffers.at(0).scalar, Scalar::float8_e5m2);
  EXPECT_EQ(buffers.at(1).scalar, Scalar::float8_e4m3);
  EXPECT_EQ(buffers.at(1).fill, Fill::random);
  EXPECT_EQ(buffers.at(1).count, 4 * buffers.at(0).count);
}

TEST_F(Drafting, GivesAnArrayOfPointersARowForEach) {
  std::vector<Buffer> buffers = drafted(R"(__global__ void f(const double* const* rows, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = rows[0][i] + rows[2][i];
  })")
                                    .arguments.buffers;
  EXPECT_THAT(draft.gaps, IsEmpty());
  EXPECT_THAT(buffers.at(0).pointers, ElementsAre(StoredPointers{"rows_data", 0, 0, 3, 8, 8 * size("n")}));
  EXPECT_EQ(buffers.at(2).count, 3 * size("n"));

  buffers = drafted(R"(__global__ void f(float** __restrict__ rows, int n, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k < count && i < n; ++k) rows[k][i] += 1;
  })")
                .arguments.buffers;
  EXPECT_GE(buffers.at(0).pointers.at(0).count, size("count"));
  EXPECT_LE(buffers.at(1).bytes(), 1 << 28);
}

TEST_F(Drafting, SurvivesNamesThatASpecReservesAndOddPaths) {
  write_draft(scratch.write("a \"b\"\\ é\n/k.cu", R"(
    #ifndef warp_size
    #define warp_size 32
    #endif
    template <class in, int block>
    __global__ void f(in* lambda, int len) {
      int i = blockIdx.x * block + threadIdx.x;
      if (i < len) lambda[i] = warp_size;
    })"));
  EXPECT_EQ(spec.kernel.name, "f<in_, block_>");
  EXPECT_EQ(spec.kernel.defines.at(0).name, "warp_size");
  EXPECT_EQ(default_candidate().launch.block, Dim3{256});
}

TEST_F(Drafting, SaysWhatItCannotGuess) {
  write_draft(scratch.write("a.cu", "class Hidden { int x; }; __global__ void f(Hidden h, float*** rows) {}"));
  EXPECT_THAT(draft.gaps, ElementsAre(HasSubstr("give 'h'"), HasSubstr("'rows' holds pointers")));
  write_draft(scratch.write("b.cu", "__global__ void f(float* a, int n) { a[0] = MISSING(n); }"));
  EXPECT_THAT(draft.text, AllOf(HasSubstr("# TODO: make the kernel compile"), HasSubstr("MISSING")));
  EXPECT_TRUE(spec.arguments.at(0).count);
}

TEST_F(Drafting, ChoosesAKernelByNameNamespaceOrParameters) {
  const std::string code = R"(
    namespace blas { __global__ void scale(float* x) {} }
    __global__ void copy(const float* __restrict__ x) {}
    __global__ void copy(const int* x) {})";
  const Source source = read_source(scratch.write("kernel.cu", code), {}, {});
  const auto refusal = [&](const std::optional<std::string>& name) {
    return error_of([&] { choose_kernel(source, name); });
  };
  EXPECT_EQ(choose_kernel(source, "scale").name, "blas::scale");
  EXPECT_EQ(choose_kernel(source, "copy(float const *x)").location.line, 3);
  EXPECT_THAT(refusal({}), AllOf(HasSubstr("--kernel"), HasSubstr("kernel.cu:4  copy(const int* x)")));
  EXPECT_THAT(refusal("scael"), HasSubstr("did you mean 'scale'?"));
  EXPECT_THAT(refusal("copy"), AllOf(HasSubstr("more than one"), Not(HasSubstr("scale"))));
  EXPECT_THAT(refusal("copy(char*)"), HasSubstr("fits none"));
  EXPECT_EQ(drafted(code, "copy(const int*)").arguments.buffers.at(0).scalar, Scalar::int32);
}

TEST_F(Drafting, FitsEveryKernelOfTheGalleryAndTheSamplePrograms) {
  for (const char* folder : {"kernels", "tests/source/programs"}) {
    for (const auto& entry : std::filesystem::directory_iterator(testing::source_folder() / folder)) {
      const Path& file = entry.path();
      // That program leaves its macros for a spec to define.
      if (file.extension() != ".cu" || file.stem() == "libraries") continue;
      for (const KernelDeclaration& kernel : find_kernels(read_source(file, {}, {}))) {
        EXPECT_EQ(error_of([&] { write_draft(file, kernel.name), default_candidate(); }), "(no error)") << draft.text;
      }
    }
  }
}

}  // namespace
}  // namespace lt
