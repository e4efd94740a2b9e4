#include "tuner/workers/racecheck.hpp"

#include <cstdlib>

#include "drivers/cuda/toolkit.hpp"
#include "tuner/measure/devices.hpp"
#include "tuner/measure/loaded_kernel.hpp"
#include "tuner/model/wire_types.hpp"

namespace lt {
namespace {

// disturbances.cuh has this kernel.
constexpr std::string_view known_race = "launchtune_known_race";

// The worker first has to fill the buffers.
Seconds racecheck_limit_for(const Candidate& candidate) {
  std::size_t bytes = 0;
  for (const Buffer& buffer : candidate.arguments.buffers) bytes += buffer.bytes();
  return Seconds(static_cast<double>(5 + (bytes >> 28)));
}

struct RacecheckRequest {
  std::string harness_cubin;
  Candidate candidate;
};
LT_WIRE(RacecheckRequest, harness_cubin, candidate)

// In racecheck's log, a race between warps is an error, and one inside a warp is a warning.
std::vector<SharedMemoryRace> races_in(std::string_view log) {
  constexpr std::string_view opening = ": Race reported between ";
  std::vector<SharedMemoryRace> races;
  for (std::size_t at = log.find(opening); at != std::string_view::npos; at = log.find(opening, at + 1)) {
    const std::string_view rest = log.substr(at + opening.size());
    const std::size_t line_end = rest.find('\n');
    const std::size_t second = rest.find(" and ", line_end);
    races.push_back({
        .first_access = std::string(rest.substr(0, line_end)),
        .is_second_a_write = second == std::string_view::npos || rest.substr(second).starts_with(" and Write"),
        .is_between_warps = log.substr(0, at).ends_with("Error"),
    });
  }
  return races;
}

}  // namespace

std::string SharedMemoryRace::description() const {
  return fmt::format("one warp's {} and another's {} of the same shared memory have no barrier between them",
                     first_access.starts_with("Write") ? "write" : "read", is_second_a_write ? "write" : "read");
}

std::optional<Path> find_compute_sanitizer() {
  const char* named = std::getenv("LAUNCHTUNE_SANITIZER");
  if (named == nullptr) return find_toolkit_program("compute-sanitizer");
  return *named == '\0' ? std::nullopt : std::optional<Path>(named);
}

void Racecheck::start() {
  if (child_ || !sanitizer_) return;
  folder_.emplace();
  log_bytes_read_ = 0;
  Command command{"env",
                  "TMPDIR=" + folder_->path().string(),
                  "nice",
                  *sanitizer_,
                  "--tool",
                  "racecheck",
                  "--racecheck-num-workers",
                  "2",
                  "--print-limit",
                  "0",
                  "--log-file",
                  folder_->path() / "log"};
  // /proc/self/exe would be the sanitizer by then.
  command.push_back(std::filesystem::weakly_canonical(worker_.front()));
  command.insert(command.end(), worker_.begin() + 1, worker_.end());
  child_ = std::make_unique<Child>(command);
  child_->channel().send(wire::encode(device_index_));
}

void Racecheck::stop() {
  if (child_) stopping_ = std::async(std::launch::async, [child = std::move(child_)] { child->stop(); });
}

RacecheckReport Racecheck::give_up(std::string error) {
  child_.reset();
  return {.error = std::move(error)};
}

RacecheckReport Racecheck::run(const Candidate& candidate, const std::string& harness_cubin,
                               const Checkpoint& checkpoint) {
  constexpr Seconds poll_period{0.005};
  const Seconds racecheck_limit = racecheck_limit_for(candidate);
  start();
  child_->channel().send(wire::encode(RacecheckRequest{harness_cubin, candidate}));
  const Path log_file = folder_->path() / "log";
  for (Timeout timeout(racecheck_limit, poll_period); !timeout.has_expired(); checkpoint()) {
    // The worker speaks only to say why it ends.
    const bool has_ended = child_->channel().ready(poll_period);
    const std::string log = exists(log_file) ? read_file(log_file).substr(log_bytes_read_) : "";
    const std::size_t end = log.find(known_race);
    // Its report ends with a line that is all prefix.
    if (const std::size_t after = log.find("= \n", end); after != std::string::npos) {
      log_bytes_read_ += after;
      return {.races = races_in(std::string_view(log).substr(0, log.rfind('\n', end) + 1))};
    }
    if (has_ended) return give_up(child_->channel().receive().value_or("does not run on this GPU or driver"));
  }
  return give_up(fmt::format("did not finish within {:g} s", racecheck_limit.count()));
}

void serve_racecheck(Channel& channel) {
  try {
    const int index = wire::decode<int>(channel.receive().value());
    CUdevice device = cuda::device_at(index);
    // It would take the GPU from the worker that measures.
    if (cuda::attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT)
      fail(Cause::failed, "the GPU admits only one process");
    const cuda::Context context(device);
    std::optional<Harness> harness;
    while (const std::optional<std::string> message = channel.receive()) {
      const auto [harness_cubin, candidate] = wire::decode<RacecheckRequest>(*message);
      if (!harness) harness.emplace(harness_cubin, query_device(index));
      BufferSet buffers(*harness);
      buffers.allocate(candidate.arguments.buffers, candidate.randomness);
      const LoadedKernel kernel(candidate, load_module(candidate), buffers, harness->stream());
      kernel.launch();
      harness->stream().synchronize();
      harness->launch_known_race();
      harness->stream().synchronize();
    }
  } catch (const Error& error) {
    channel.send(fmt::format("could not run the kernel: {}", error.what()));
  }
}

}  // namespace lt
