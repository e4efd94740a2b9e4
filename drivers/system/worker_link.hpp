#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "drivers/system/process.hpp"

namespace lt {

// A worker, here or on another machine. It ends with this object. The calls are those of a Child and its Channel.
class WorkerLink {
 public:
  virtual ~WorkerLink() = default;
  virtual void send(std::string message) = 0;
  virtual bool ready(Seconds limit) = 0;
  virtual std::optional<std::string> receive() = 0;
  virtual std::string stop() = 0;
  // What it takes of this machine's memory.
  virtual std::uint64_t resident_bytes() const { return 0; }
};

class MpiJob;

// Where a worker runs: under one rank of a cluster, or under this process, which is rank 0.
struct WorkerHost {
  MpiJob* mpi_job = nullptr;
  int rank = 0;

  // `worker` ends with its kind. Another rank starts a worker of that kind from its own program.
  std::unique_ptr<WorkerLink> start(const Command& worker) const;
  // Where a worker there finds the contents of one of our files.
  std::string path_of(const std::string& file) const;
};

}  // namespace lt
