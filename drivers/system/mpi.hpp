#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace lt {

// This process's part in an MPI job, from MPI_Init to MPI_Finalize. The library is loaded at run time, so all else
// works without it. Any one thread at a time may use this, and no call waits for another rank.
class Mpi {
 public:
  Mpi();
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;
  ~Mpi();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Messages to one rank arrive in order.
  void send(int rank, std::string message);
  // The sender and the message. It also keeps earlier sends moving.
  std::optional<std::pair<int, std::string>> poll();

 private:
  struct State;
  std::unique_ptr<State> state_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace lt
