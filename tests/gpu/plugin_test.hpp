#pragma once

#include <csignal>
#include <sstream>

#include "drivers/cuda/toolkit.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {

class Plugin : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && !find_toolkit_program("nvcc")) GTEST_SKIP() << "nvcc is not installed";
  }

  static Path source(const std::string& name = "launches") {
    return source_folder() / "tests/gpu/programs" / (name + ".cu");
  }

  // Each test is a process of its own, so they share the program through the disk.
  static Path program(const std::string& name = "launches", Command options = {"-arch=native"},
                      const std::string& suffix = "") {
    Path built = programs_folder() / (name + suffix);
    const Descriptor lock = lock_file(built.string() + ".lock");
    if (std::filesystem::exists(built) && last_write_time(built) >= last_write_time(source(name))) return built;
    options.insert(options.begin(), {*find_toolkit_program("nvcc"), "-std=c++20", source(name), "-o", built});
    const ProcessOutput nvcc = run_program(options);
    EXPECT_EQ(nvcc.exit_status, 0) << nvcc.err;
    return built;
  }

  static Path cupti_client() {
    Command options{"-arch=native", "-lcupti"};
    for (const Path& headers : toolkit_include_folders()) options.insert(options.end(), {"-I", headers});
    for (const Path& each : toolkit_library_folders())
      options.insert(options.end(), {"-L", each, "-Xlinker=-rpath=" + each.string()});
    return program("profiled", options);
  }

  // The kernels, by their names without parameters.
  std::map<std::string, Document> scan(const Words& scene, const Path& scanned = program()) {
    Words words{"scan", "--json", "-o", scratch / "scan.json", "--", scanned};
    words.insert(words.end(), scene.begin(), scene.end());
    last = launchtune(words);
    std::map<std::string, Document> kernels;
    const Document json = parse_json(read_file(scratch / "scan.json"), {}).value();
    for (const Document& kernel : json.at("kernels").items()) {
      const std::string& name = kernel.at("name").text();
      kernels[name.substr(0, name.find('('))] = kernel;
    }
    return kernels;
  }

  // Gives the spec, or the complaint. A capture succeeds only if its replay gives the program's output.
  std::string capture(const std::string& kernel, const std::string& scene, Words options = {},
                      const Path& captured = program()) {
    std::filesystem::remove_all(folder);
    options.insert(options.begin(), {"capture", "--kernel", kernel, "-o", folder});
    options.insert(options.end(), {"--", captured, scene});
    last = launchtune(options);
    EXPECT_EQ(last.out, "cudaSuccess\n") << kernel;
    return last.exit_status == 0 ? read_file(folder / "spec.toml") : last.err;
  }

  Path folder = scratch / "captured";
};

}  // namespace lt::testing
