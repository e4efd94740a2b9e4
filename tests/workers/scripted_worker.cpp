// A worker with real compiles and a pretend GPU, which behaves and misbehaves as `Script` in project.hpp says.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "drivers/cuda/toolkit.hpp"
#include "tuner/compile/job.hpp"
#include "tuner/model/spec/problem.hpp"
#include "tuner/model/wire_types.hpp"
#include "tuner/workers/worker_bench.hpp"

namespace lt::testing {
namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) fail(Cause::bad_input, "{} is not set", name);
  return value;
}

std::string setting_or(const char* name, const std::string& usual) {
  return std::getenv(name) != nullptr ? setting(name) : usual;
}

std::vector<GpuIdentity> gpus() {
  std::vector<GpuIdentity> all;
  std::istringstream names(setting("SCRIPT_DEVICE"));
  for (std::string name; std::getline(names, name, '|');) all.push_back({name, std::to_string(all.size())});
  return all;
}

[[noreturn]] void hang() {
  while (true) pause();
}

void suspend_coordinator() {
  std::this_thread::sleep_for(Seconds(0.05));
  kill(getppid(), SIGSTOP);
  std::this_thread::sleep_for(Seconds(2.5));
  kill(getppid(), SIGCONT);
  std::this_thread::sleep_for(Seconds(0.1));
}

class ScriptedBench : public Bench {
 public:
  ScriptedBench(Channel& channel, int index, Deadline deadline)
      : channel_(channel), index_(index), deadline_(std::move(deadline)) {}

  Gpu gpu() override {
    LineAppender(folder_ / "workers").append("opened");
    if (exists(mark_of_loss())) fail(Cause::no_gpu, "the GPU has fallen off the bus");
    const std::string name = gpus().at(static_cast<std::size_t>(index_)).name;
    Device device = nearest_typical_device(name.starts_with("sm_") ? parse_arch(name) : 90);
    device.name = name;
    return {.device = device,
            .driver_version = "99.9",
            .driver_build = setting_or("SCRIPT_DRIVER_BUILD", ""),
            .admits_several_processes = !setting_or("SCRIPT_SPARES", "").empty()};
  }

  void wait_for_context() override {
    if (setting("SCRIPT_SPARES") == "fail") fail(Cause::failed, "no room for a context");
    if (setting("SCRIPT_SPARES") == "die") _exit(7);
  }

  Reference prepare(const Setup& setup) override {
    sizes_ = setup.sizes;
    if (!setup.audit_check.empty()) {
      deadline_(setup.timeout_s);
      return {.measurement = play_audit(setup.reference, "audit_reference", setup.audit_check)};
    }
    replace_file(folder_ / "reference", wire::encode(setup.reference), /*durable=*/false);
    for (const Buffer& buffer : setup.reference.arguments.buffers) {
      if (!buffer.file.empty()) replace_file(folder_ / "reference-data", read_file(buffer.file), /*durable=*/false);
    }
    deadline_(setup.timeout_s);
    return {play(setup.reference, "reference")};
  }

  Measurement measure(const Candidate& candidate, const SamplingPolicy& policy) override {
    deadline_(policy.timeout_s);
    const std::string stage(to_string(policy.stage));
    if (is_of_energy(policy.stage) && setting_or("SCRIPT_POWER_W", "").empty())
      return {Status::skipped, "the script has no counter"};
    return policy.audit_check.empty() ? play(candidate, stage) : play_audit(candidate, stage, policy.audit_check);
  }

  GpuLoad gpu_load() override {
    const std::string others = setting_or("SCRIPT_OTHER_PROCESSES", "0");
    return {std::stod(setting_or("SCRIPT_PREEMPTED", "0")),
            others.empty() ? std::nullopt : std::optional(std::stoi(others))};
  }

  std::optional<std::string> counters_error(const std::vector<std::string>& /*extra*/) override {
    const std::string reason = setting_or("SCRIPT_NO_COUNTERS", "");
    return reason.empty() ? std::nullopt : std::optional(reason);
  }

  std::vector<Metrics> count(const std::vector<Candidate>& candidates, const std::vector<std::string>& extra) override {
    std::vector<Metrics> counted;
    for (const Candidate& candidate : candidates) {
      if (play(candidate, "counters").status != Status::ok) break;
      Metrics& metrics =
          counted.emplace_back(Metrics{{"achieved_occupancy", static_cast<double>(candidate.config.block.x) / 16}});
      for (const std::string& name : extra) metrics.push_back({name, 7});
    }
    if (counted.empty()) fail(Cause::failed, "the script forbids them");
    return counted;
  }

 private:
  Path mark_of_loss() const { return folder_ / fmt::format("lost-{}", index_); }

  Bindings scope_for(const Config& config, const std::string& stage) const {
    Bindings scope = scope_of({.sizes = sizes_}, config);
    for (const std::string& knob : knob_names()) assign(scope, knob, knob_of(config, knob));
    assign(scope, "stage", {stage});
    assign(scope, "gpu", {index_});
    assign(scope, "rewrites", {to_string(to_bindings(config.rewrites))});
    return scope;
  }

  Measurement play_audit(const Candidate& candidate, const std::string& stage, const std::string& check) {
    audits_.append(fmt::format("{} {} {}", stage, to_string(candidate.config), check));
    Bindings scope = scope_for(candidate.config, stage);
    assign(scope, "check", {check});
    assign(scope, "seed", {static_cast<std::int64_t>(candidate.randomness.seed)});
    assign(scope, "count", {candidate.arguments.buffers.empty() ? 0 : candidate.arguments.buffers.front().count});
    const std::string fate = to_plain_text(audit_fate_.evaluate(scope));
    misbehave(fate);
    const Status status = enum_from_name<Status>(fate).value_or(fate == "noisy" ? Status::wrong : Status::ok);
    if (status != Status::ok) {
      return {.status = status,
              .detail = "fails as scripted",
              .differences = {{.buffer = candidate.arguments.buffers.front().name,
                               .mismatches = 100,
                               .largest = fate == "noisy" ? 1e-3 : 1}}};
    }
    const double sum = fate == "low" ? -1 : fate == "high" ? 1 : 0;
    return {
        .samples_us = {fate == "long" ? 1e4 : 10},
        .differences = {{.buffer = candidate.arguments.buffers.empty() ? "" : candidate.arguments.buffers.front().name,
                         .sum = sum,
                         .outward_sum = sum,
                         .sum_of_squares = 0.01,
                         .unequal = 100,
                         .unequal_magnitudes = 100,
                         .all_magnitudes = 100}},
        .output_checksum = fate == "other_bits" ? 2 : 1};
  }

  Measurement play(const Candidate& candidate, const std::string& stage) {
    const Config& config = candidate.config;
    requests_.append(stage + " " + to_string(config));
    requests_.append(fmt::format("gpu-of-{} {}{}", stage, index_, setting_or("SCRIPT_LABEL", "")));
    Bindings scope = scope_for(config, stage);
    assign(scope, "step", {steps_++});
    assign_shape(scope, "grid", candidate.launch.grid);
    assign(scope, "shared", {candidate.launch.shared_bytes});
    std::size_t bytes = 0;
    for (const Buffer& buffer : candidate.arguments.buffers) bytes += buffer.bytes();
    assign(scope, "bytes", {static_cast<std::int64_t>(bytes)});
    if (setting("SCRIPT_FATE").find("turn") != std::string::npos)
      assign(scope, "turn", {std::ranges::count(read_file(folder_ / "requests"), '\n') / 2});

    const std::string fate = to_plain_text(fate_.evaluate(scope));
    misbehave(fate);
    if (fate == "dissent") return {.status = Status::wrong, .detail = "y[3] is 7, not 5", .symptom = "y[3] = 7"};
    if (fate == "rounding") {
      return {.status = Status::wrong,
              .detail = "y[3] is 1.0003, not 1",
              .symptom = to_string(config),
              .differences = {{.buffer = "y", .mismatches = 9, .largest = 3e-4, .magnitude = 1}}};
    }
    if (fate == "crowded")
      return {.status = Status::launch_failed, .detail = "CUDA_ERROR_OUT_OF_MEMORY", .is_transient = true};
    const Status status = enum_from_name<Status>(fate).value_or(Status::ok);
    if (status != Status::ok) return {.status = status, .detail = "fails as scripted", .symptom = to_string(config)};
    const auto figure = [&](const Expression& rule) { return std::vector{std::stod(to_string(rule.evaluate(scope)))}; };
    return {
        .samples_us = figure(time_us_),
        .power_w = stage.ends_with("energy") ? figure(Expression(setting("SCRIPT_POWER_W"))) : std::vector<double>(),
        .driver_blocks_per_sm = fate == "dispute" ? std::optional(99) : std::nullopt,
        .is_ungated = fate == "ungated"};
  }

  void misbehave(const std::string& fate) {
    if (fate == "lost") replace_file(mark_of_loss(), "", /*durable=*/false);
    if (fate == "abort" || fate == "lost") std::abort();
    if (fate == "exit") _exit(7);
    if (fate == "garbage") channel_.send("not a reply");
    if (fate == "slow") std::this_thread::sleep_for(Seconds(0.1));
    if (fate == "suspend") suspend_coordinator();
    if (fate == "killed") raise(SIGKILL);
    if (fate == "interrupt" || fate == "nudge") kill(getppid(), SIGINT);
    if (fate == "terminate") kill(getppid(), SIGTERM);
    if (fate == "kill") kill(getppid(), SIGKILL);
    if (fate == "hang" || fate == "interrupt" || fate == "terminate" || fate == "kill") hang();
  }

  Channel& channel_;
  std::int64_t index_;
  Deadline deadline_;
  Path folder_ = setting("SCRIPT_FOLDER");
  Expression time_us_{setting("SCRIPT_TIME_US")};
  Expression fate_{setting("SCRIPT_FATE")};
  Expression audit_fate_{setting_or("SCRIPT_AUDIT", "'ok'")};
  LineAppender audits_{folder_ / "audits"};
  LineAppender requests_{folder_ / "requests"};
  Bindings sizes_;
  std::int64_t steps_ = 0;
};

void misbehave_as_compiler(const std::string& fate) {
  if (fate == "abort") std::abort();
  if (fate == "hang") hang();
  constexpr std::size_t bytes = 600 << 20;
  void* const taken = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  std::this_thread::sleep_for(Seconds(0.5));
  munmap(taken, bytes);
}

// Passes each job to the real compiler, on a thread of this process, unless it is one to die on.
void relay_compiles(Channel& coordinator) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail(Cause::failed, "no socket pair");
  Channel theirs{Descriptor(ends[0])};
  const std::jthread compiler([&] { serve_compiles(theirs); });
  Channel ours{Descriptor(ends[1])};
  const std::string poison = setting("SCRIPT_COMPILER_DIES_ON");
  const bool compiles_once = !setting_or("SCRIPT_COMPILES_ONCE", "").empty();  // for each kernel, in a benchmark
  std::map<std::string, std::string> answers;
  while (const std::optional<std::string> job = coordinator.receive()) {
    if (!poison.empty() && job->find(poison) != std::string::npos)
      misbehave_as_compiler(setting_or("SCRIPT_COMPILER_FATE", "abort"));
    std::string& answer = answers[compiles_once ? join(wire::decode<Job>(*job).request.names, " ") : ""];
    if (answer.empty() || !compiles_once) {
      ours.send(*job);
      answer = ours.receive().value();
    }
    coordinator.send(answer);
  }
}

}  // namespace
}  // namespace lt::testing

// NOLINTNEXTLINE(bugprone-exception-escape): the coordinator reports a worker that ends
int main(int argc, char** argv) {
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  lt::Channel channel = lt::channel_to_parent();
  if (argc == 4) lt::use_toolkit_of(argv[2]);
  if (std::string_view(argv[argc - 1]) == "compile") {
    lt::testing::relay_compiles(channel);
  } else if (std::string_view(argv[argc - 1]) == "about") {
    channel.receive();
    channel.send(lt::wire::encode(
        lt::HostInfo{"here", lt::testing::setting_or("SCRIPT_NVRTC", lt::nvrtc_build()), lt::testing::gpus()}));
  } else {
    lt::serve_bench(
        channel,
        [&](int index, lt::Deadline deadline) {
          return std::make_unique<lt::testing::ScriptedBench>(channel, index, std::move(deadline));
        },
        [] {
          const std::string arch = lt::testing::setting_or("SCRIPT_LIKELY_ARCH", "");
          return arch.empty() ? std::nullopt : std::optional(std::stoi(arch));
        });
  }
}
