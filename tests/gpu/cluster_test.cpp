#include "tests/gpu/gpu_test.hpp"
#include "tuner/formats/npy.hpp"

namespace lt::testing {
namespace {

using Ranks = GpuTest;

TEST_F(Ranks, TuneOnTheGpuOfAnotherRankAndSurviveACrashThere) {
  const std::vector<float> numbers(100'003, 2);
  scratch.write("in.npy", to_npy({Scalar::float32,
                                  {std::ssize(numbers)},
                                  {reinterpret_cast<const char*>(numbers.data()), 4 * numbers.size()}}));
  scratch.write("k.cu", "__global__ void k(float* out, const float* in, int n) {" + thread_index +
                            "if (v == 1) *(volatile int*)8 = 0; out[i] = v == 2 && in[i] == 2 ? 0 : in[i]; }");
  const Path spec =
      scratch.write("k.toml", "[kernel]\nsource = 'k.cu'\nname = 'k'\n" + variants(4) +
                                  arguments({"name='out';count='n'", "name='in';file='in.npy'", "name='n';value='n'"}));
  last = launchtune({"tune", spec, "--mpi", "--metrics", "none"}, {},
                    {"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4", "sh", "-c",
                     R"([ $OMPI_COMM_WORLD_RANK = 0 ] && export CUDA_VISIBLE_DEVICES=; exec "$@")", "sh"});
  EXPECT_EQ(statuses(), "ok crashed wrong ok");
}

using AllGpus = GpuTest;

TEST_F(AllGpus, AreFoundAndTuned) {
  tune("__global__ void k(float* out, const float* in, int n) {" + thread_index + "out[i] = in[i] + v; }",
       variants(2) + out_in_n());
  last = launchtune({"tune", scratch / "k.toml", "--device", "all", "--fresh", "--metrics", "none"});
  EXPECT_EQ(statuses(), "ok wrong");
}

}  // namespace
}  // namespace lt::testing
