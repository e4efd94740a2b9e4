#include "tuner/ptx/rewrite/share_variables.hpp"

#include <gmock/gmock.h>

#include "drivers/cuda/cubin.hpp"
#include "tests/ptx/kernels.hpp"
#include "tests/support/errors.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

ptx::Module with_variables(const std::string& body) {
  return compiled(R"(
    __constant__ float weights[8];
    __device__ float totals[8];
    __device__ int unused;
    __device__ float (*chosen)(int);
    __device__ __noinline__ float weight(int i) { return weights[i]; }
    __device__ __noinline__ float read(const float* p) { return *p; }
    extern "C" __global__ void k(float* y, int n) {)" +
                  body + "}");
}

// The variables that the assembled kernel has address constants for. No instruction may name one of them itself.
std::vector<std::string> shared_by(const std::string& body) {
  ptx::Module module = with_variables(body);
  ptx::share_variables(module, "k", "at_");
  const CompileOutput output = assemble_ptx({.arch = 90, .files = {{"k.ptx", to_string(module)}}});
  if (!output.ok) throw std::runtime_error(output.log);
  std::vector<std::string> names;
  for (const CubinVariable& variable : read_cubin(output.cubin).variables) {
    if (variable.symbol.starts_with("at_") && variable.constant && variable.is_relocated)
      names.push_back(variable.symbol.substr(3));
  }
  for (const ptx::Statement& statement : module.find("k")->body) {
    const std::string text = to_string(statement);
    EXPECT_TRUE(!statement.has_modifier("const") || text.find("[at_") != std::string::npos) << text;
    for (const std::string_view name : ptx::names_in(text)) EXPECT_EQ(std::ranges::count(names, name), 0) << text;
  }
  return names;
}

TEST(ShareVariables, ReachesEachVariableThroughAnAddressConstant) {
  EXPECT_THAT(shared_by("y[0] = weights[1] + weights[n];"), UnorderedElementsAre("weights"));
  EXPECT_THAT(shared_by("totals[2] += y[0]; atomicAdd(&totals[n], 1.0f);"), UnorderedElementsAre("totals"));
  EXPECT_THAT(shared_by("y[0] = read(n ? weights + 1 : totals);"), UnorderedElementsAre("weights", "totals"));
  EXPECT_THAT(shared_by("y[0] = weight(n);"), UnorderedElementsAre("weights"));
  EXPECT_THAT(shared_by("static int calls; y[0] = ++calls;"), UnorderedElementsAre(HasSubstr("calls")));
}

TEST(ShareVariables, LeavesWhatNeverChanges) {
  const std::string body = R"(printf("%f", sinf(y[0]));)";
  ptx::Module module = with_variables(body);
  ptx::share_variables(module, "k", "at_");
  EXPECT_EQ(to_string(module), to_string(with_variables(body)));
}

TEST(ShareVariables, RefusesWhatWouldTellTheTwoModulesApart) {
  const auto refusal = [](const std::string& body) { return error_of([&] { shared_by(body); }); };
  EXPECT_THAT(refusal("y[0] = chosen(n);"), HasSubstr("calls through a pointer"));
  EXPECT_THAT(refusal("if (n < 0) chosen = weight;"), HasSubstr("the address of a function"));
  EXPECT_THAT(refusal(R"(asm volatile("{ .reg .pred p; isspacep.const p, %0; }" :: "l"(y));)"),
              HasSubstr("constant memory"));
}

}  // namespace
}  // namespace lt::testing
