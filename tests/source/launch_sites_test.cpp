#include "tuner/source/launch/launch_sites.hpp"

#include "drivers/system/text.hpp"
#include "tests/source/sources.hpp"

namespace lt {
namespace {

using ::testing::ElementsAre;

std::vector<LaunchSite> sites_in(std::string_view code, const SiteOptions& options = {}) {
  const Source source = testing::source_of(code);
  return find_launch_sites(source, find_kernels(source).at(0), options);
}

std::string rules_text(const std::vector<SiteRule>& rules) {
  return join(rules, "; ", [](const SiteRule& rule) { return rule.value_or("?"); });
}

// "GRID | BLOCK" of a launch in a function that is given `count`.
std::string launch_in(std::string_view body, std::string_view before = "") {
  const LaunchSite site = sites_in(fmt::format("__global__ void k(float* p, int n) {{}}\n{}\n"
                                               "void run(float* p, int count) {{\n{}\n}}",
                                               before, body))
                              .at(0);
  return rules_text(site.grid) + " | " + rules_text(site.block);
}

TEST(LaunchSites, KnowsEveryWayToRoundUp) {
  constexpr std::string_view helpers = R"(
    #define BLOCKS(a, b) (((a) + (b) - 1) / (b))
    template <class T> T tiles(T a, T b) { T whole = a / b; return a % b == 0 ? whole : whole + 1; })";
  for (const char* grid :
       {"(count + 127) / 128", "(count + threads - 1) / threads", "(count - 1) / threads + 1",
        "count / threads + (count % threads != 0)", "(int)ceil((float)count / threads)", "std::ceil(count / 128.0)",
        "BLOCKS(count, threads)", "tiles(count, threads)", "cuda::ceil_div(count, threads)"}) {
    EXPECT_EQ(launch_in(fmt::format("int threads = 128; k<<<{}, threads>>>(p, count);", grid), helpers),
              "ceil_div(n, block_x) | 128")
        << grid;
  }
  EXPECT_EQ(launch_in("int blocks = count / 64; if (count % 64) blocks++; k<<<blocks, 64>>>(p, count);"),
            "ceil_div(n, block_x) | 64");
  EXPECT_EQ(launch_in("k<<<count / 64 + 1, 64>>>(p, count);"), "n // block_x + 1 | 64");
  EXPECT_EQ(launch_in("k << <count >> 2, 64 >> > (p, count);"), "n >> 2 | 64");
}

TEST(LaunchSites, FollowsAssignmentsAndScopes) {
  EXPECT_EQ(launch_in("dim3 b(32, 4), g; g.x = count / b.x; g.y = 3; k<<<g, b>>>(p, count);"),
            "n // block_x; 3 | 32; 4");
  EXPECT_EQ(launch_in("int g = count; if (g > 99) g = 99; { int g = 1; g = 2; } k<<<g, 8>>>(p, count);"),
            "min(n, 99) | 8");
  EXPECT_EQ(launch_in("cudaDeviceProp d; k<<<4 * d.multiProcessorCount, 8>>>(p, count);"), "4 * sm_count | 8");
  EXPECT_EQ(launch_in("int t = 64; if (p) t = atoi(getenv(\"T\")); k<<<1, t>>>(p, count);"), "1 | 64");
  EXPECT_EQ(launch_in("int t = 0, g; pick(&g, &t); k<<<(count + t - 1) / t, t>>>(p, count);"),
            "ceil_div(n, block_x) | ?");
  EXPECT_EQ(launch_in("k<<<plan().blocks, 8>>>(p, count);"), "? | 8");
}

TEST(LaunchSites, TellsApartSizesThatOnlyStartEqual) {
  const LaunchSite site = sites_in(R"(
    __global__ void k(float* p, int h, int w, int all) {}
    static void launch(float* p, int rows, int columns, int side) {
      dim3 block(side, side);
      k<<<dim3(columns / side, rows / side), block, side * sizeof(double)>>>(p, rows, columns, rows * columns);
    }
    int main() {
      const int height = 512, width = 512;
      float* data;
      CHECK(cudaMalloc((void**)&data, sizeof(float) * width * height));
      launch(data, height, width, 16);
    })",
                                   {.types = {{.name = "float*", .is_pointer = true, .element_bytes = 4}, {}, {}, {}}})
                              .at(0);
  EXPECT_EQ(rules_text(site.grid), "w // block_x; h // block_y");
  EXPECT_EQ(rules_text(site.block), "16; 16");
  EXPECT_EQ(site.shared_bytes, "8 * block_x");
  EXPECT_EQ(site.arguments.at(0).count, "w * h");
  EXPECT_EQ(site.arguments.at(1).value, "512");
  EXPECT_EQ(site.arguments.at(3).value, "h * w");
  EXPECT_EQ(site.location.line, 5);
}

TEST(LaunchSites, ReadsTemplateArgumentsThroughADispatch) {
  const std::vector<LaunchSite> sites = sites_in(R"(
    template <class T, int THREADS> __global__ void sum(const T* in, int n) {}
    #define CASE(N) case N: sum<T, N><<<(n + threads - 1) / threads, threads>>>(in, n); break;
    template <class T> void dispatch(const T* in, int n, int threads) { switch (threads) { CASE(512) CASE(128) } }
    void run(int n) { double* in; dispatch(in, n, 128); })",
                                                 {.spellings = {{"THREADS", "THREADS"}}});
  ASSERT_EQ(sites.size(), 2);
  EXPECT_THAT(sites[0].template_arguments, ElementsAre("double", "128"));
  EXPECT_THAT(sites[1].template_arguments, ElementsAre("double", "512"));
  EXPECT_EQ(rules_text(sites[0].grid), "ceil_div(n, THREADS)");
  EXPECT_EQ(rules_text(sites[0].block), "THREADS");
}

TEST(LaunchSites, NamesTheHostVariablesThatTheKernelDoesNotTake) {
  const LaunchSite site =
      sites_in("__global__ void k(int w) {} void run(int rows, int w) { k<<<rows, w>>>(w); }").at(0);
  EXPECT_EQ(rules_text(site.grid) + " | " + rules_text(site.block), "rows | w");
  EXPECT_THAT(site.host_variables, ElementsAre("rows"));
}

TEST(LaunchSites, EndsOnDefinitionsThatNameThemselves) {
  constexpr std::string_view circles = R"(
    #define A (B + B)
    #define B (A + A)
    typedef U V; typedef V U;
    int again(int x) { return again(x) + again(x); })";
  for (const char* grid : {"A", "again(count)", "(U)count", "sizeof(V)", "1 / 0", "1 << 900", "", "((", "? :"})
    EXPECT_NO_THROW(
        sites_in(fmt::format("__global__ void k() {{}}{}\nvoid run() {{ k<<<{}, 1>>>(); run(); }}", circles, grid)));
}

}  // namespace
}  // namespace lt
