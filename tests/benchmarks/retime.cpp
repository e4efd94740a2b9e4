// Times the winners of several results in one final round, and prints a line of JSON for each set of sizes. It measures
// in its own process, so that a profiler can follow it.
//   retime PROGRAM SPEC RESULT...
#include <algorithm>
#include <cstdio>
#include <map>

#include "drivers/system/resource_limits.hpp"
#include "tuner/compile/cache.hpp"
#include "tuner/compile/default_code.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/tune/context.hpp"
#include "tuner/tune/final_round.hpp"
#include "tuner/workers/worker_bench.hpp"

namespace lt {
namespace {

constexpr double timeout_s = 60;

void retime(const std::string& program, const Spec& spec, const std::map<std::string, std::vector<Best>>& by_sizes) {
  const Checkpoint never = [] {};
  CompilePool pool({{program, "worker", "compile"}, usable_cores(), default_cache_folder()});
  const std::unique_ptr<Bench> bench = make_local_bench(0);
  ReferenceKernel reference(pool, never);
  for (const auto& [sizes, winners] : by_sizes) {
    const Problem problem = load_problem(spec, winners.front().sizes, bench->gpu().device);
    Compiler compiler = compiler_for(problem, pool, never);
    bench->prepare({problem.sizes, "",
                    reference.beside(problem, compile_default_code(problem, compiler, never).candidate), spec.tolerance,
                    spec.l2, timeout_s, compile_harness(bench->gpu(), pool).get()});
    TimeSpent spent;
    Evaluator evaluator(problem, compiler, *bench, spent,
                        {.finished = [](const Trial&) {}, .checkpoint = never, .prepare = [] { return timeout_s; }});
    std::vector<Finalist> finalists;
    for (const Best& winner : winners) finalists.push_back({evaluator.evaluate(winner.config)});
    time_in_turns(problem, finalists, evaluator);
    std::vector<double> times_us;
    std::ranges::transform(finalists, std::back_inserter(times_us),
                           [](const Finalist& each) { return each.trial.time_us(); });
    std::puts(to_json(Document().set("sizes", problem.sizes).set("times_us", times_us)).c_str());
  }
}

}  // namespace
}  // namespace lt

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: retime PROGRAM SPEC RESULT...");
  std::map<std::string, std::vector<lt::Best>> by_sizes;
  for (const char* file : std::span(argv + 3, argv + argc)) {
    for (const lt::Best& best : lt::parse_result(lt::read_file(file), file).best)
      by_sizes[to_string(best.sizes)].push_back(best);
  }
  lt::retime(argv[1], lt::load_spec(argv[2]), by_sizes);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
