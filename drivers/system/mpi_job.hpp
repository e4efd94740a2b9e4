#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "drivers/system/mpi.hpp"
#include "drivers/system/wire.hpp"
#include "drivers/system/worker_link.hpp"

// Workers under the other ranks of an MPI job. A rank only relays: its workers are its children, so that one can crash
// or be killed without ending the job.
namespace lt {

// Rank 0's side. Any thread may use it. The other ranks end when it does.
class MpiJob {
 public:
  explicit MpiJob(Mpi& mpi);
  MpiJob(const MpiJob&) = delete;
  MpiJob& operator=(const MpiJob&) = delete;
  ~MpiJob();

  int size() const { return mpi_.size(); }
  std::unique_ptr<WorkerLink> start(int rank, const std::string& kind);
  // Sends a file to a rank, once, and gives its path there.
  std::string copy(int rank, const std::string& file);

  struct Note {
    enum class Kind : std::uint8_t { start, message, end, file, quit };
    Kind kind = Kind::message;
    std::uint64_t link = 0;
    std::string bytes;
  };

 private:
  class RemoteLink;

  void post(int rank, const Note& note);
  void pump();

  Mpi& mpi_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::pair<int, std::string>> outbox_;
  std::map<std::uint64_t, RemoteLink*> links_;
  std::uint64_t next_link_ = 0;
  std::map<std::pair<int, std::string>, std::string> copies_;
  std::jthread pump_;  // last, so that it ends before what it uses
};
LT_WIRE(MpiJob::Note, kind, link, bytes)

// Every other rank's side: starts the workers that rank 0 asks for and passes messages on, until it is told to quit.
void relay(Mpi& mpi, const std::function<Command(const std::string& kind)>& worker_command);

}  // namespace lt
