#include "tests/gpu/gpu_test.hpp"

namespace lt::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::string kernel(const std::string& body) {
  return "__global__ void k(float* out, const float* in, int n) {\n" + thread_index + body + "\n}";
}

class Verify : public GpuTest {
 protected:
  // `out` and `in` lie in a pool, with more numbers of the same range before, between and after them.
  static std::string pooled(const std::string& range) {
    return arguments({"name='pool';type='float32';count='32 * n';range=" + range}, "buffers") +
           arguments({"name='out';into='pool';skip_bytes='8 * n'", "name='in';into='pool';skip_bytes='16 * n'",
                      "name='n';value='n'"});
  }
};

TEST_F(Verify, GivesEveryKindOfFaultItsStatusAndGoesOn) {
  tune(kernel(R"(
    if (v == 1 && i % 2) return;
    out[i] = v == 2 && i == 77 ? nanf("") : in[i] + 1;
    if (i > 0) return;
    if (v == 3) out[n + 5] = 1;
    if (v == 4) out[-2] = 1;
    if (v == 5) ((float*)in)[n - 1] = 9;
    if (v == 6) ((volatile float*)out)[1LL << 45] = 1;
    if (v == 7) for (long long start = clock64(); clock64() - start < 6000000000LL;) {}
    if (v == 8) out[n] = in[n];
    if (v == 10) out[0] = fmaf(in[0], n > 0, 1);
    static_assert(v != 9);)"),
       variants(11) + out_in_n() + "[measure]\ntimeout_s = 0.5");
  EXPECT_EQ(statuses(), "ok wrong wrong wrong wrong wrong crashed timed_out wrong compile_failed ok");
  EXPECT_THAT(with_v(2).detail, ContainsRegex(R"(out\[77\] is nan, not 1\.[0-9]+ \(1 of 100003 differ\))"));
  EXPECT_THAT(with_v(3).detail, HasSubstr("writes out[100008]"));
  EXPECT_THAT(with_v(4).detail, HasSubstr("writes out[-2]"));
  EXPECT_THAT(with_v(5).detail, HasSubstr("changes in"));
}

// Small allocations share a page of 2 MiB, so the expected output lies in the same one.
TEST_F(Verify, RecoversFromAWriteFarBeyondTheGuards) {
  tune(kernel(R"(out[i] = in[i] + 1 + v * 1e-9f;
    float* page = (float*)((size_t)out >> 21 << 21);
    if (v % 2) for (int j = i; j < 1 << 19; j += n) page[j] = 7;)"),
       variants(6, "1000") + out_in_n());
  EXPECT_EQ(statuses(), "ok wrong ok wrong ok wrong");
}

TEST_F(Verify, PassesSumsInAnyOrderButNotOneThatDropsABlock) {
  tune(kernel("if (v == 2 && blockIdx.x == 3) return; atomicAdd(out, in[v == 1 ? n - 1 - i : i]);"),
       variants(3) + arguments({"name='out';count=1;fill='zeros'", "name='in';count='n'", "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(Verify, PassesLongDotProductsThatCancelWhateverTheirOrder) {
  tune(kernel(R"(float sum = 0;
    for (int j = v == 2; j < 4096; j++) { int t = v == 1 ? 4095 - j : j; sum += in[(i + t) % n] * in[t]; }
    out[i] = sum;)"),
       variants(3, "1000003") +
           arguments({"name='out';count='n'", "name='in';count='n';range=[-1,1]", "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(Verify, IsNotBlindedByHugeMarkersInTheOutput) {
  tune(kernel("out[i] = i % 4 ? 1e30f : in[i] + (v == 1 ? 0.01f : 0);"), variants(2) + out_in_n());
  EXPECT_EQ(statuses(), "ok wrong");
}

TEST_F(Verify, IsNotBlindedByAMaskThatWritesOnlyMarkers) {
  tune(kernel("if (i % 4 == 0) out[i] = -1e30f; else if (v == 1 && i == 5001) out[i] += 0.5f;"),
       variants(2) + out_in_n());
  EXPECT_EQ(statuses(), "ok wrong");
}

TEST_F(Verify, PassesFloatsThatAMaskMadeTiny) {
  tune(kernel("out[i] = i % 4 ? in[i] : (v == 1 ? 1.000001e-37f : 1e-37f);"), variants(2) + out_in_n());
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Verify, JudgesATinyOutputInAPoolByItsOwnSize) {
  tune(kernel("out[i] = in[i] * 1e-6f * (v == 1 ? 1.000001f : v == 2 && i == 9 ? 2 : 1);"),
       variants(3) + pooled("[1,2]"));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(Verify, JudgesEachOutputInAPoolApart) {
  const std::string two_outputs = "__global__ void k(float* out, float* in, int n) {" + thread_index;
  tune(two_outputs + "out[i] = 1000 + i; if (i < 99) in[i] = v == 1 ? 0.02f : 0.01f; }", variants(2) + pooled("[1,2]"));
  EXPECT_EQ(statuses(), "ok wrong");
  tune(two_outputs + "out[i] = i; if (v != 1 || i % 2) in[i] += 1e-5f; }", variants(2) + pooled("[1,2]"));
  EXPECT_EQ(statuses(), "ok wrong");
}

TEST_F(Verify, GuardsTheInputsAndTheTinyNeighboursInAPool) {
  tune(kernel("out[i] = 1 + i; if (v == 1 && i == 0) out[n] = 0; if (v == 2 && i == 0) ((int*)in)[2 * n] += 1;"),
       variants(3) + pooled("[1e-9,2e-9]"));
  EXPECT_EQ(statuses(), "ok wrong wrong");
}

TEST_F(Verify, HoldsIntegersAmongFloatsExact) {
  tune(kernel(R"(out[i] = in[i] * (v == 1 ? 1.000001f : 1);
    ((int*)out)[n + i] = i == 7 ? -1 - (v == 2) : i == 0 ? v == 3 : i + (v == 4 && i == 90000);)"),
       variants(5) + pooled("[1,2]"));
  EXPECT_EQ(statuses(), "ok ok wrong wrong wrong");
}

TEST_F(Verify, PassesFloatsThatFadeToZeroOrRoundAwayFromWhatWasThere) {
  tune(kernel("out[i] = v == 1 ? __expf(-120 * in[i]) : expf(-120 * in[i]);"), variants(2) + out_in_n());
  EXPECT_EQ(statuses(), "ok ok");
  tune(kernel("out[i] = i % 2 && i > 999 ? in[i] : v * 1e-7f;"),
       variants(2) + arguments({"name='out';count='n';fill='zeros'", "name='in';count='n'", "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok ok");
  tune(kernel("out[i] += i < n / 2 ? v * 1e-7f : in[i];"), variants(2) + pooled("[-1,1]"));
  EXPECT_EQ(statuses(), "ok ok");
}

TEST_F(Verify, HoldsIntegersExactEvenAboveTwoToThe53) {
  tune("__global__ void k(long long* out, int n) {" + thread_index + "out[i] = (1LL << 60) + (v == 1 && i == 5); }",
       variants(2) + arguments({"name='out';count='n'", "name='n';value='n'"}) + "[verify]\nrtol = 0.1");
  EXPECT_EQ(statuses(), "ok wrong");
}

TEST_F(Verify, FoldsPartialResultsWhoseNumberFollowsTheBlock) {
  tune(R"(__global__ void k(float* sums, int* tops, float* lows, const int* in, int n) {
    if (threadIdx.x > 0) return;
    float sum = 0, low = 1e9; int top = -1;
    for (int i = blockIdx.x * blockDim.x; i < min(n, (blockIdx.x + 1) * blockDim.x); i++) {
      sum += in[i], top = max(top, in[i]), low = fminf(low, in[i]);
    }
    sums[blockIdx.x] = sum * (v == 1 ? 1.01f : 1), tops[blockIdx.x] = top + (v == 2), lows[blockIdx.x] = low - (v == 3); })",
       "[sizes]\nn = 100003\n[parameters]\nv = 'range(4)'\n[launch]\nthreads = ['n']\nblock = [[256], [96]]\n"
       "max_registers = 'default'\ncarveout = 'default'\n" +
           arguments({"name='sums';count='grid_x';compare='sum'", "name='tops';count='grid_x';compare='max'",
                      "name='lows';count='grid_x';compare='min'", "name='in';count='n';range=[-50,900]",
                      "name='n';value='n'"}));
  ASSERT_EQ(trials().size(), 8U) << last.err;
  for (const Trial& trial : trials()) {
    EXPECT_EQ(trial.ok(), trial.config.parameters.front().value == Value{std::int64_t{0}}) << to_string(trial.config);
  }
  EXPECT_THAT(with_v(2).detail, HasSubstr("the max of tops is 900, not 899"));
}

TEST_F(Verify, NoticesOneMissingBlockInASumOfMillions) {
  tune("__global__ void k(float* sums, const float* in, int n) {" + thread_index +
           "if (v != 2 || blockIdx.x != 9) atomicAdd(&sums[v == 1 ? blockIdx.x / 4 : blockIdx.x], in[i]); }",
       variants(3, "'2**26'") +
           arguments({"name='sums';count='grid_x';compare='sum'", "name='in';count='n'", "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(Verify, FailsACandidateThatWritesNoMaximumOrMinimum) {
  tune("__global__ void k(float* tops, int* lows, const float* in, int n) {" + thread_index +
           "if (v != 1) tops[i] = in[i]; if (v != 2) lows[i] = in[i] * 100; }",
       variants(3) + arguments({"name='tops';count='n';compare='max'", "name='lows';count='n';compare='min'",
                                "name='in';count='n'", "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok wrong wrong");
}

TEST_F(Verify, JudgesATinyUpdateInPlaceByItsOwnSize) {
  const std::string source = kernel("if (v != 2 || i % 2) out[i] -= v == 1 ? __fmul_rn(1e-5f, in[i]) : 1e-5f * in[i];");
  tune(source, variants(3) + out_in_n());
  EXPECT_EQ(statuses(), "ok ok wrong");
  EXPECT_THAT(last.err, Not(HasSubstr("warning")));
  tune(source, variants(3) + out_in_n() + "[verify]\nrtol = 0.01");
  EXPECT_THAT(last.err, HasSubstr("out would pass as correct if a candidate never wrote it"));
}

TEST_F(Verify, CatchesAnUpdateInPlacePastTheEndOfAnyFloatType) {
  for (const std::string type : {"double", "float", "__half", "__nv_bfloat16"}) {
    tune(fmt::format("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n__global__ void k({0}* out, int n) {{ n += v; "
                     "{1} out[i] *= {0}(3); }}",
                     type, thread_index),
         variants(2) + arguments({"name='out';count='n'", "name='n';value='n'"}));
    EXPECT_EQ(statuses(), "ok wrong") << type;
  }
}

TEST_F(Verify, SortsAnOutputWhoseOrderIsFreeAndIgnoresScratch) {
  tune("__global__ void k(float* out, int* next, float* junk, const float* in, int n) {" + thread_index +
           "out[atomicAdd(next, 1)] = v == 2 && i == 9 ? 5 : in[v == 1 ? n - 1 - i : i]; junk[i] = clock(); }",
       variants(3) + arguments({"name='out';count='n';compare='sorted'", "name='next';count=1;fill='zeros'",
                                "name='junk';count='n';compare='none'", "name='in';count='n';range=[-1,1]",
                                "name='n';value='n'"}));
  EXPECT_EQ(statuses(), "ok ok wrong");
}

TEST_F(Verify, TakesTheTruthFromAReferenceKernelEvenAgainstTheDefault) {
  tune(kernel("out[i] = in[i] * (v == 0 ? 3 : 2);") +
           "__global__ void plain(float* out, const float* in, int n) { for (int i = 0; i < n; i++) out[i] = 2 * "
           "in[i]; }",
       variants(2, "5003") + out_in_n() + "[verify.reference]\nname = 'plain'\ngrid = [1]\nblock = [1]");
  EXPECT_EQ(statuses(), "wrong ok");
  EXPECT_FALSE(best().default_us);
  EXPECT_THAT(last.out, HasSubstr("The default fails"));
}

TEST_F(Verify, BlamesTheReferenceOnceForItsOwnFaults) {
  const auto blame = [&](const std::string& body) {
    EXPECT_EQ(tune(kernel(body), variants(1) + out_in_n()).exit_status, 1);
    EXPECT_FALSE(std::filesystem::exists(scratch / "k.tuned.toml"));
    return last.err;
  };
  EXPECT_THAT(blame(""), HasSubstr("changes no buffer"));
  EXPECT_THAT(blame("out[i + 1] = 1;"), HasSubstr("writes out[100003], past the end"));
  EXPECT_THAT(blame("out[i] = clock() % 997;"), HasSubstr("disagrees with itself"));
  EXPECT_THAT(blame("out[i] = expf(1000 + in[i]);"), HasSubstr("only NaN and infinity"));
}

TEST_F(Verify, HintsAtRangeAndFileWhenRandomIndicesCrashTheReference) {
  tune(
      "__global__ void k(float* out, const int* rows, int n) {" + thread_index + "out[(long long)rows[i] << 38] = 1; }",
      variants(1) + arguments({"name='out';count='n'", "name='rows';count='n'", "name='n';value='n'"}));
  EXPECT_EQ(last.exit_status, 1);
  EXPECT_THAT(last.err, ContainsRegex("crashes.*rows.*'range'.*'file'"));
}

TEST_F(Verify, WarnsWhenMostCandidatesAgreeAgainstTheDefault) {
  tune(kernel("out[i] = in[i] * (v == 0 ? 3 : 2); if (n == v) out[0] = 0;"), variants(4) + out_in_n());
  EXPECT_EQ(statuses(), "ok wrong wrong wrong");
  EXPECT_THAT(last.err, HasSubstr("3 of 4 candidates agree with each other"));
}

TEST_F(Verify, EndsWithTheOnlyBlockThatIsCorrect) {
  const std::string source =
      "__global__ void k(float* out, const float* in, int n) { int i = blockIdx.x * 128 + threadIdx.x; "
      "if (i < n) out[i] = in[i] + threadIdx.x; }";
  const std::string spec =
      "[sizes]\nn = 100003\n[launch]\nthreads = ['n']\nblock = [[64], [128], [256]]\n" + out_in_n();
  ASSERT_EQ(tune(source, spec + "[default]\nblock = [128]").exit_status, 0) << last.err;
  EXPECT_EQ(best().config.block, Dim3{128});
  EXPECT_THAT(last.err, Not(HasSubstr("guess")));
  tune("__global__ void k(float* out, const float* in, int n) {" + thread_index + "out[i] = threadIdx.x; }", spec);
  EXPECT_TRUE(best().default_doubted);
  EXPECT_THAT(last.err, HasSubstr("set default.block"));
}

TEST_F(Verify, ClearsAWinnerForOtherSizesOnlyIfItHandlesARaggedOne) {
  const auto other_sizes = [&](const std::string& bound) {
    tune(kernel("if (v == 0) __nanosleep(50000); else if (i >= " + bound + ") return; out[i] = in[i];"),
         variants(2, "65536") + out_in_n());
    EXPECT_EQ(best().verdict, Verdict::faster);
    return best().other_sizes;
  };
  EXPECT_TRUE(other_sizes("n"));
  EXPECT_FALSE(other_sizes("n / 4 * 4"));
}

}  // namespace
}  // namespace lt::testing
