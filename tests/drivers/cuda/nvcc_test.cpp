#include <gmock/gmock.h>

#include "drivers/cuda/nvcc.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tests/drivers/cuda/compiling.hpp"
#include "tests/support/scratch.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

class Nvcc : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!nvcc_) GTEST_SKIP() << "nvcc is not installed";
  }
  CompileOutput compile(const CompileRequest& request) const { return compile_with_nvcc(*nvcc_, request); }

 private:
  std::optional<Path> nvcc_ = find_toolkit_program("nvcc");
};

CompileRequest request_with_names(int arch, const std::vector<std::string>& options = {}) {
  return {.arch = arch,
          .files = {{"names.cu", R"(
            namespace ns { template <class T, int n> __global__ void scale(T* y) { *y *= n; } }
            namespace probe { template <class...> struct List {}; template <class T> __device__ char tag; }
            __constant__ float filter[4];
            __managed__ int counter;
            __global__ void scale(float* y, int n) { y[n] = filter[n] + counter; }
            __global__ void scale(int* y) { *y = 1; }
            extern "C" __global__ void plain(char) {})"}},
          .options = options,
          .names = {"&ns::scale<float, 4>", "static_cast<void(*)(float*, int)>(&scale)", "plain", "&filter",
                    "&probe::tag<probe::List<decltype(&plain)>>"}};
}

TEST_F(Nvcc, GivesTheSymbolsAndTheKernelsThatNvrtcGives) {
  for (const CompileRequest& request : {request_with_names(80), request_with_names(120, {"-G"})}) {
    const CompileOutput ours = succeeded(compile(request));
    const CompileOutput nvrtcs = succeeded(compile_with_nvrtc(request));
    EXPECT_EQ(ours.symbols, nvrtcs.symbols);
    EXPECT_THAT(read_cubin(ours.cubin).kernels, SizeIs(4));
    EXPECT_THAT(read_cubin(ours.cubin).variables, SizeIs(3));
    EXPECT_THAT(ours.ptx, HasSubstr(".entry plain"));
  }
}

TEST_F(Nvcc, NamesSymbolsThatTheCubinHoldsEvenIfTheyAreLocalToTheFile) {
  const std::string text = R"(
    __managed__ int counter;
    namespace { __global__ void hidden() { ++counter; } })";
  const CompileOutput output =
      succeeded(compile({.arch = 100, .files = {{"a.cu", text}}, .names = {"&hidden", "&counter"}}));
  const Cubin cubin = read_cubin(output.cubin);
  EXPECT_EQ(output.symbols, (std::vector{cubin.kernels.at(0).symbol, cubin.variables.at(0).symbol}));
}

TEST_F(Nvcc, CompilesAWholeProgramToTheCodeThatNvrtcMakesOfItsKernel) {
  const std::vector<std::string> options{"-Xptxas=--maxrregcount=32", "--std=c++17", "-default-device", "--fmad=false"};
  const std::string program =
      "#include <vector>\n" + hungry_kernel() + "int main() { k<<<1, 1>>>(std::vector<float>(1).data(), 0); }";
  const CompileOutput output =
      succeeded(compile({.arch = 90, .files = {{"main.cu", program}}, .options = options, .names = {"&k"}}));
  EXPECT_EQ(kernel_in(output).code_hash, kernel_in(compiled(hungry_kernel(), 90, options)).code_hash);
  EXPECT_THAT(output.log, Not(HasSubstr("warning")));
  EXPECT_GT(spill_bytes_in(output.log, "k"), 0);
}

TEST_F(Nvcc, FindsHeadersByAnyNameAsNvrtcDoesAndWritesToNoneOfThem) {
  const Scratch scratch;
  const std::string absolute = scratch / "absolute.h";
  const std::string climbing = "../../../../../../.." + (scratch / "climbing.h").string();
  const std::string main = "\xef\xbb\xbf#include \"" + absolute + "\"\n #  include \"" + climbing + R"("
    #include <lib/outer.h>
    #include "math.h"
    #include CHOSEN
    #include "types.h"
    extern "C" __global__ void k(Pair<PAIR> pair, Bytes<a + b + c + d + e + sizeof(TEXT)> bytes) {})";
  const CompileRequest request{
      .arch = 90,
      .files = {{"src/main.cu", main},
                {absolute, "constexpr int a = 1;"},
                {climbing, "constexpr int b = 2;"},
                {"lib/outer.h", "#include \"inner.h\"\r\n"},
                {"inner.h", "constexpr int c = 4;"},
                {"lib/inner.h", "#error names are not relative to the file that includes them"},
                {"math.h", "constexpr int d = 8;"},
                {"chosen one.h", "constexpr int e = 16;"},
                {"types.h",
                 "template <class A, class B> struct Pair { A a; B b; };\n"
                 "template <int n> struct Bytes { char bytes[n]; };"}},
      .options = {"-DCHOSEN=\"chosen one.h\"", "--define-macro=PAIR=int, double", "-DTEXT=\"$HOME\""}};
  for (const CompileOutput& output : {succeeded(compile(request)), succeeded(compile_with_nvrtc(request))}) {
    EXPECT_EQ(kernel_in(output).parameters.at(0).bytes, 16U);
    EXPECT_EQ(kernel_in(output).parameters.at(1).bytes, 31 + sizeof("$HOME"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST_F(Nvcc, ReportsErrorsAtTheGivenNamesAndLines) {
  const auto log_of = [&](const std::string& header, const std::vector<std::string>& names = {}) {
    const CompileOutput output =
        compile({.arch = 90, .files = {{"main.cu", "#include \"lib/a.h\""}, {"lib/a.h", header}}, .names = names});
    return output.ok ? "(no error)" : output.log;
  };
  const auto hides_the_folder = Not(HasSubstr("launchtune"));
  EXPECT_THAT(log_of("\nint x = missing;"), AllOf(HasSubstr("lib/a.h(2): error"), hides_the_folder));
  EXPECT_THAT(log_of("\n\n#include \"absent.h\""), AllOf(HasSubstr("lib/a.h:3:"), hides_the_folder));
  EXPECT_THAT(log_of("", {"&unknown"}), HasSubstr("\"unknown\" is undefined"));
  EXPECT_THAT(log_of("", {"4"}), HasSubstr("'4' is not the address of a kernel"));
}

}  // namespace
}  // namespace lt::testing
