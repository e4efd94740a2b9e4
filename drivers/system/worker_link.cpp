#include "drivers/system/worker_link.hpp"

#include "drivers/system/mpi_job.hpp"
#include "drivers/system/resource_limits.hpp"

namespace lt {
namespace {

class LocalLink : public WorkerLink {
 public:
  explicit LocalLink(const Command& worker) : child_(worker) {}
  void send(std::string message) override { child_.channel().send(message); }
  bool ready(Seconds limit) override { return child_.channel().ready(limit); }
  std::optional<std::string> receive() override { return child_.channel().receive(); }
  std::string stop() override { return child_.stop(); }
  std::uint64_t resident_bytes() const override { return resident_bytes_of(child_.pid()); }

 private:
  Child child_;
};

}  // namespace

std::unique_ptr<WorkerLink> WorkerHost::start(const Command& worker) const {
  return rank == 0 ? std::make_unique<LocalLink>(worker) : mpi_job->start(rank, worker.back());
}

std::string WorkerHost::path_of(const std::string& file) const {
  return rank == 0 || file.empty() ? file : mpi_job->copy(rank, file);
}

}  // namespace lt
