#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"
#include "tuner/formats/journal_file.hpp"
#include "tuner/formats/result_file.hpp"

namespace lt::testing {

// Tunes a source and a spec with the real program on a real GPU, and skips where there is none.
class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const Document found = json_of(probe());
    if (const Document* error = found.find("error")) GTEST_SKIP() << error->text();
  }

  static Document device() { return json_of(probe()).at("devices").items().front(); }

  // The kernel is `k` in k.cu, and `spec` is all that follows its name.
  const ProcessOutput& tune(const std::string& source, const std::string& spec, const std::string& metrics = "none") {
    scratch.write("k.cu", source);
    return tune_spec("[kernel]\nsource = 'k.cu'\nname = 'k'\n" + spec, metrics);
  }

  const ProcessOutput& tune_spec(const std::string& spec, const std::string& metrics = "none") {
    return last = launchtune({"tune", scratch.write("k.toml", spec), "--metrics", metrics, "--fresh"});
  }

  Best best() const { return parse_result(read_file(scratch / "k.tuned.toml"), "result").best.at(0); }

  std::vector<Trial> trials() const {
    std::vector<Trial> all;
    const Journal journal = parse_journal(read_file(scratch / "k.trials.jsonl"), "journal");
    for (const Entry& entry : journal.back().entries) {
      if (entry.stage != Stage::trial) continue;
      // Beside other tests the GPU's pace drifts, and trials are repeated.
      std::erase_if(all, [&](const Trial& trial) { return trial.config == entry.trial.config; });
      all.push_back(entry.trial);
    }
    return all;
  }

  // The trial in which the parameter `v` has this value.
  Measurement with_v(std::int64_t value) const {
    for (const Trial& trial : trials()) {
      if (*find(trial.config.parameters, "v") == Value{value}) return trial.measurement;
    }
    throw std::out_of_range("no such trial");
  }

  // The statuses for v = 0, 1, ...: "ok wrong".
  std::string statuses() const {
    if (last.exit_status != 0) return last.err;
    std::vector<std::string> words;
    for (std::size_t value = 0; value < trials().size(); ++value) {
      words.emplace_back(to_string(with_v(static_cast<std::int64_t>(value)).status));
    }
    return join(words, " ");
  }

  // A launch of `n` threads with nothing to choose but `v`.
  static std::string variants(int count, const std::string& n = "100003", const std::string& launch = "") {
    return fmt::format(
        "[sizes]\nn = {}\n[parameters]\nv = 'range({})'\n[launch]\nthreads = ['n']\nblock = [256]\n"
        "max_registers = 'default'\ncarveout = 'default'\n{}\n",
        n, count, launch);
  }

  // Each item is one table, with semicolons between its keys.
  static std::string arguments(const std::vector<std::string>& items, const std::string& table = "arguments") {
    return join(items, "", [&](std::string item) {
      std::ranges::replace(item, ';', '\n');
      return fmt::format("[[{}]]\n{}\n", table, item);
    });
  }

  static std::string out_in_n() {
    return arguments({"name='out';count='n'", "name='in';count='n'", "name='n';value='n'"});
  }

  // For `viewing_kernel`: both pointers are into one buffer of 2n floats, and the struct is given as bytes.
  static std::string out_view_n() {
    return arguments({"name='arena';type='float32';count='2 * n'"}, "buffers") +
           arguments({"name='out';into='arena';skip_bytes='4 * n'",
                      "name='view';bytes='0000803f 00000000 00000000 00000000';pointers=[{at_byte=8,into='arena'}]",
                      "name='n';value='n'"});
  }

  Scratch scratch;
  ProcessOutput last;

 private:
  static const ProcessOutput& probe() {
    static const ProcessOutput devices = launchtune({"devices", "--json"});
    return devices;
  }
};

inline const std::string thread_index =
    "const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; if (i >= n) return;\n";

// Far faster where `d` is a constant. With d = 7 it gives 1 and with d = 5 it gives 2.
inline const std::string dividing_kernel =
    "__global__ void k(float* y, int n, unsigned d) {" + thread_index +
    "unsigned a = i; for (int j = 0; j < 500; ++j) a = a % d + a / d + j; y[i] = (a < 9999) * (12 / d); }";

// With v = 1 it is right only at the spec's own scale of 1.
inline const std::string viewing_kernel =
    "struct View { float scale; int shift; const float* data; };\n__global__ void k(float* out, View view, int n) {" +
    thread_index + "out[i] = (v == 1 ? 1 : view.scale) * view.data[i] + view.shift; }";

}  // namespace lt::testing
