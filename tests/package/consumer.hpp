#pragma once

#include <gmock/gmock.h>

#include "drivers/system/error.hpp"
#include "drivers/system/resource_limits.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {

inline Path build_folder() { return programs_folder().parent_path(); }

// Standard output. Throws, with all that it printed, unless the command succeeds.
inline std::string output_of(const Command& command) {
  const ProcessOutput finished = run_program(command);
  if (finished.exit_status != 0) fail(Cause::failed, "{} failed:\n{}{}", command[0], finished.out, finished.err);
  return finished.out;
}

// A package holds no toolkit. Where this build fetched its own, this puts that where pip would.
inline void lend_fetched_toolkit(const Path& prefix) {
  if (const Path fetched = build_folder() / "cuda"; exists(fetched))
    create_directory_symlink(fetched, prefix / "lib/launchtune");
}

// Somebody's CMake project, outside the checkout, with spaces in every path.
class Consumer : public Project {
 public:
  static constexpr std::string_view result_file = "my app/my results/scale.tuned.toml";

  Consumer() : Project(R"(kernel.source = "my app/my kernels/scale.cu")") {
    write("my app/my kernels/scale.cu",
          "#include \"outer part.cuh\"\n__global__ void scale(float* y, int n) {\n"
          "  if (threadIdx.x < n) y[threadIdx.x] *= factor;\n}\n");
    write("my app/my kernels/outer part.cuh", "#include \"inner part.cuh\"\n");
    write("my app/my kernels/inner part.cuh", "constexpr float factor = 2;\n");
    write("my app/main.cpp", R"(#include <cstdio>
      #include "scale_tuned.hpp"
      int main() { std::printf("%u", tuned::scale::select({90, "Scripted GPU"}, {4096}).block.x); })");
  }

  Path prefix() const { return path() / "my prefix"; }
  Path built() const { return path() / "my build"; }

  void install() const {
    output_of({"cmake", "--install", build_folder(), "--component", "launchtune", "--prefix", prefix()});
    lend_fetched_toolkit(prefix());
  }

  void make_result() const { tuned({"-o", path() / result_file}); }

  // `body` follows the call of project().
  ProcessOutput configure(std::string_view body, const std::string& generator = "Ninja") const {
    write("my app/CMakeLists.txt", fmt::format("cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n{}\n", body));
    return run_program({"cmake", "-S", path() / "my app", "-B", built(), "-G", generator, "-C",
                        build_folder() / "same_settings.cmake", "-DCMAKE_PREFIX_PATH=" + prefix().string()});
  }

  // The program that the build runs measures with the scripted worker.
  Command build_command(const std::string& target = "all") const {
    return with_environment(scripted_environment(),
                            {"cmake", "--build", built(), "--target", target, "-j", std::to_string(usable_cores())});
  }
  std::string build(const std::string& target = "all") const { return output_of(build_command(target)); }
};

}  // namespace lt::testing
