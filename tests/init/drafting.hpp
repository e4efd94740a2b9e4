#pragma once

#include <gmock/gmock.h>

#include "tests/support/scratch.hpp"
#include "tuner/compile/kernel_source.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/init/init.hpp"
#include "tuner/model/space/baselines.hpp"

namespace lt {

inline CompileOutput compile_here(const Job& job) { return compile_with_nvrtc(job.request); }

class Drafting : public ::testing::Test {
 protected:
  void write_draft(const Path& file, const std::optional<std::string>& name = {}) {
    const Source source = read_source(file, {}, {});
    draft = draft_spec(source, choose_kernel(source, name), {scratch.path(), {}, typical_device(90)}, compile_here);
    spec = parse_spec(draft.text, scratch / "spec.toml");
  }

  // The default of the spec, as a GPU would get it.
  Candidate default_candidate() const {
    const Problem problem = load_problem(spec, expand_sizes(spec, {}).front(), typical_device(90));
    const Config config = make_default_config(problem, problem.device.max_threads_per_block);
    return candidate_of(problem, config,
                        find_compile_method(read_kernel_source(problem), problem, config, compile_here).code);
  }

  Candidate drafted(std::string_view code, const std::optional<std::string>& name = {}) {
    write_draft(scratch.write("kernel.cu", code), name);
    return default_candidate();
  }

  std::int64_t size(std::string_view name) const { return find(spec.size_tables.front(), name)->integer({}); }
  std::string values(std::string_view name) const { return to_string(find(spec.parameters, name)->evaluate({})); }

  testing::Scratch scratch;
  InitialSpec draft;
  Spec spec;
};

inline std::int64_t threads_of(const Candidate& candidate) {
  return candidate.launch.grid.volume() * candidate.launch.block.volume();
}

}  // namespace lt
