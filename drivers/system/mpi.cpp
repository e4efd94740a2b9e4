#include "drivers/system/mpi.hpp"

#include "drivers/system/error.hpp"

#ifdef LAUNCHTUNE_HAS_OPEN_MPI

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <list>

#include "drivers/system/shared_library.hpp"

#define LT_MPI(name) library.find<decltype(name)>(#name)

namespace lt {
namespace {

// Open MPI 3 to 5 share this name, and one binary interface.
SharedLibrary load() {
  try {
    return SharedLibrary("libmpi.so.40");
  } catch (const Error& error) {
    fail(Cause::bad_input, "--mpi needs Open MPI (Debian's openmpi-bin): {}", error.what());
  }
}

}  // namespace

// An error in any call ends the job, which is MPI's default.
struct Mpi::State {
  struct Sending {
    std::string message;
    MPI_Request request{};
  };

  SharedLibrary library = load();
  MPI_Comm world = library.find<ompi_communicator_t>("ompi_mpi_comm_world");
  MPI_Datatype byte = library.find<ompi_datatype_t>("ompi_mpi_byte");
  decltype(&MPI_Isend) start_sending = LT_MPI(MPI_Isend);
  decltype(&MPI_Test) test = LT_MPI(MPI_Test);
  decltype(&MPI_Iprobe) probe = LT_MPI(MPI_Iprobe);
  decltype(&MPI_Get_count) count = LT_MPI(MPI_Get_count);
  decltype(&MPI_Recv) receive = LT_MPI(MPI_Recv);
  decltype(&MPI_Finalize) finalize = LT_MPI(MPI_Finalize);
  std::list<Sending> sending;
};

Mpi::Mpi() : state_(std::make_unique<State>()) {
  const SharedLibrary& library = state_->library;
  int granted = 0;
  LT_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
  LT_MPI(MPI_Comm_rank)(state_->world, &rank_);
  LT_MPI(MPI_Comm_size)(state_->world, &size_);
}

Mpi::~Mpi() {
  while (!state_->sending.empty()) poll();
  state_->finalize();
}

void Mpi::send(int rank, std::string message) {
  auto& [bytes, request] = state_->sending.emplace_back(State::Sending{std::move(message)});
  state_->start_sending(bytes.data(), static_cast<int>(bytes.size()), state_->byte, rank, 0, state_->world, &request);
}

std::optional<std::pair<int, std::string>> Mpi::poll() {
  MPI_Status status{};
  int yes = 0;
  state_->sending.remove_if([&](State::Sending& each) { return state_->test(&each.request, &yes, &status), yes != 0; });
  state_->probe(MPI_ANY_SOURCE, 0, state_->world, &yes, &status);
  if (yes == 0) return std::nullopt;
  int bytes = 0;
  state_->count(&status, state_->byte, &bytes);
  std::string message(static_cast<std::size_t>(bytes), '\0');
  state_->receive(message.data(), bytes, state_->byte, status.MPI_SOURCE, 0, state_->world, &status);
  return std::pair(status.MPI_SOURCE, std::move(message));
}

}  // namespace lt

#else

namespace lt {

struct Mpi::State {};
Mpi::Mpi() {
  fail(Cause::bad_input, "--mpi needs a launchtune that was built with Open MPI (Debian's libopenmpi-dev)");
}
Mpi::~Mpi() = default;
void Mpi::send(int /*rank*/, std::string /*message*/) {}
std::optional<std::pair<int, std::string>> Mpi::poll() { return std::nullopt; }

}  // namespace lt

#endif
