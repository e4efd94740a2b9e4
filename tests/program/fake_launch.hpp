#pragma once

#include <gmock/gmock.h>

#include <map>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/nvrtc.hpp"
#include "tests/support/project.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/model/wire_types.hpp"
#include "tuner/plugin/messages/kernels.hpp"
#include "tuner/plugin/recorder.hpp"

namespace lt::testing {

using namespace plugin;
using Kind = cuda::Allocation::Kind;
namespace fs = std::filesystem;

constexpr std::string_view source = R"(
struct View { short step; const float* data; float scale; };
class Secret { char hidden; public: char shown; const float* data; };
__constant__ float weights[2];
__constant__ const float* table;
__device__ unsigned calls;
__device__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__global__ void scale(float* y, const int* x, float a, int n) { if (index() < n) y[index()] = a * x[index()]; }
__global__ void scale_rows(float* y, Secret x) { y[blockIdx.x] = x.data[threadIdx.x]; }
template <int Tile, class T> __global__ void blend(T* out, View view, const T* end) {
  out[blockIdx.x * Tile + threadIdx.x] = weights[1] * view.data[view.step] * view.scale + end[-1] + *table + ++calls;
}
namespace inner { __global__ void add(float* y, int n) { y[index()] += n; } }
__global__ void add(int* y, int n) { y[index()] += n; }
extern "C" __global__ void add(float* y, int n) { y[index()] += n; }
template __global__ void blend<64, float>(float*, View, const float*);
)";

inline std::string cubin_with(const std::string& text) {
  return compile_with_nvrtc({.arch = 90, .files = {{"k.cu", text}}}).cubin;
}

template <class... Values>
std::string bytes_of(const Values&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

// As an H100's driver hands them out.
constexpr std::uint64_t first = 0x7f4e'5a00'0000;
constexpr std::uint64_t second = 0x7f4e'5a20'0000;
constexpr std::uint64_t third = 0x7f4e'5a40'0000;
constexpr std::uint64_t module_memory = 0x7f4e'6100'0000;
constexpr std::size_t allocation_bytes = 1024;

struct FakeLaunch : cuda::LiveLaunch {
  std::string_view symbol() const override { return name; }
  bool joins_a_graph() const override { return is_recorded; }
  cuda::LaunchFacts facts() const override { return known; }
  std::pair<Dim3, Dim3> grid_and_block() const override { return {known.launch.grid, known.launch.block}; }
  std::optional<cuda::TextureFacts> texture(std::uint64_t handle) const override {
    return textures.contains(handle) ? std::optional(textures.at(handle)) : std::nullopt;
  }
  std::string read_texture(std::uint64_t handle) const override { return std::string(textures.at(handle).bytes, 't'); }

  std::optional<cuda::Allocation> allocation_at(std::uint64_t address) const override {
    for (const auto& [start, data] : memory) {
      if (address - start < data.size())
        return cuda::Allocation{start, data.size(), start == second ? kind : Kind::device};
    }
    return std::nullopt;
  }

  std::optional<std::uint64_t> variable(const std::string& symbol) const override {
    return module_memory + (symbol == "weights" ? 0 : symbol == "table" ? 8 : 16);
  }

  std::string read(std::uint64_t address, std::size_t bytes) const override {
    const std::uint64_t start = allocation_at(address).value().address;
    largest_read = std::max(largest_read, bytes);
    return memory.at(start).substr(address - start, bytes);
  }

  std::string name;
  bool is_recorded = false;
  cuda::LaunchFacts known{.gpu_uuid = "0", .launch = {.grid = {4, 1, 1}, .block = {64, 1, 1}}};
  mutable std::size_t largest_read = 0;
  Kind kind = Kind::device;  // of the second allocation
  std::map<std::uint64_t, cuda::TextureFacts> textures;
  std::map<std::uint64_t, std::string> memory{{first, std::string(allocation_bytes, 'a')},
                                              {second, std::string(allocation_bytes, 'b')},
                                              {third, std::string(allocation_bytes, 'c')},
                                              {module_memory, bytes_of(0.5F, 2.0F, std::uint64_t{0}, 7U)}};
};

class Capture : public ::testing::Test {
 protected:
  // Starts a process of the program, with the module loaded.
  void want(const std::string& kernel, std::uint64_t number = 1, std::uint64_t max_bytes = 1 << 20) {
    wanted = {kernel, number, max_bytes};
    write_request(left.path(), {.wanted = wanted});
    recorder.emplace(left.path());
    recorder->loaded(0, 1, module);
  }

  void start_afresh() const {
    fs::remove_all(folder);
    for (const Path& file : fs::directory_iterator(left.path())) fs::remove_all(file);
  }

  static const std::string& cubin() {
    static const std::string compiled = cubin_with(std::string(source));
    return compiled;
  }

  // The kernel counts up the first byte of the first allocation, unless `effect` says otherwise.
  void launch(const std::string& kernel, std::vector<std::string> parameters,
              const std::function<void()>& effect = {}) {
    const auto fit = [&](const CubinKernel& each) { return name_match(each.symbol, kernel); };
    gpu.name = std::ranges::max(read_cubin(module).kernels, {}, fit).symbol;
    gpu.known.parameters = std::move(parameters);
    const bool is_followed = recorder->launching(gpu);
    effect ? effect() : void(++gpu.memory[first][0]);
    if (is_followed) recorder->launched(gpu, true);
    recorder->ran({.symbol = gpu.name, .in_graph = gpu.is_recorded});
    recorder->save(/*is_final=*/true);
  }

  void scale(std::uint64_t x = second, const std::function<void()>& effect = {}) {
    launch("scale", {bytes_of(first), bytes_of(x), bytes_of(0.1F), bytes_of(250)}, effect);
  }

  // All three pointers are into one allocation, and one is at its end.
  void blend() {
    gpu.memory[module_memory].replace(8, 8, bytes_of(third + 4));
    const std::string view = bytes_of(std::uint64_t{3}, first + 512, 0.25F, 0);
    launch("blend", {bytes_of(first), view, bytes_of(first + allocation_bytes)}, [this] {
      ++gpu.memory[first][0];
      ++gpu.memory[module_memory][16];
    });
  }

  // Its program hands over what the recorder left.
  ProcessOutput capture(Words options = {}, const std::string& fate = "'ok'") {
    options.insert(options.begin(), {"capture", "--kernel", wanted.kernel, "--launch", std::to_string(wanted.launch)});
    options.insert(options.end(),
                   {"-o", folder, "--", "sh", "-c", R"(cp -r "$0"/* "$LAUNCHTUNE_PLUGIN_FOLDER")", left.path()});
    return launchtune(options, scripted(fate));
  }

  ProcessOutput capture_with_source(const std::string& fate = "'ok'") {
    return capture({"--source", scratch.write("k.cu", source)}, fate);
  }

  Environment scripted(const std::string& fate) const {
    return {{"LAUNCHTUNE_WORKER", programs_folder() / "scripted_worker"},
            {"SCRIPT_FOLDER", scratch.path()},
            {"SCRIPT_TIME_US", "10000 / block_x"},
            {"SCRIPT_FATE", fate},
            {"SCRIPT_DEVICE", "Scripted GPU|Second GPU"},
            {"SCRIPT_COMPILER_DIES_ON", ""}};
  }

  // What a GPU would be handed.
  Candidate replayed() const { return wire::decode<Candidate>(read_file(scratch / "reference")); }
  std::string spec() const { return read_file(folder / "spec.toml"); }

  static std::string data_in(const std::string& file) { return std::string(parse_npy(read_file(file), file).data); }

  // The parameter's bytes, with the addresses that the program had.
  std::string restored(const ArgumentBytes& value) const {
    const std::vector<Buffer> buffers = replayed().arguments.buffers;
    std::string bytes = value.bytes;
    for (const auto& [offset, buffer, skip_bytes] : value.pointers) {
      const char fill = data_in(buffers.at(buffer).file).back();
      bytes.replace(offset, 8, bytes_of((fill == 'a' ? first : fill == 'b' ? second : third) + skip_bytes));
    }
    return bytes;
  }

  void expect_the_same_parameters() const {
    std::vector<std::string> parameters;
    for (const ArgumentBytes& value : replayed().arguments.parameters) parameters.push_back(restored(value));
    EXPECT_EQ(parameters, gpu.known.parameters) << spec();
  }

  void expect_refusal(const ProcessOutput& finished, int exit_status, const Words& phrases) const {
    EXPECT_TRUE(ends_with(finished, exit_status, phrases));
    EXPECT_FALSE(fs::exists(folder));
  }

  Scratch scratch;
  Scratch left;
  Path folder = scratch / "captured";
  std::string module = cubin();
  CaptureRequest wanted;
  FakeLaunch gpu;
  std::optional<Recorder> recorder;
};

}  // namespace lt::testing
