#include "drivers/system/mpi_job.hpp"

#include <algorithm>
#include <fstream>

namespace lt {
namespace {

using Note = MpiJob::Note;
using Kind = Note::Kind;

// MPI has no call that waits without spinning, and the cores are needed for compiling. Pauses grow while all is quiet.
class Pauses {
 public:
  Seconds next(bool was_busy) {
    return pause_ = was_busy ? Seconds(0) : std::clamp(2 * pause_, Seconds(50e-6), Seconds(1e-3));
  }

 private:
  Seconds pause_{0};
};

class Relay {
 public:
  Relay(Mpi& mpi, const std::function<Command(const std::string&)>& worker_command)
      : mpi_(mpi), worker_command_(worker_command) {}

  void obey(const Note& note) {
    try {
      if (note.kind == Kind::start) workers_.try_emplace(note.link, worker_command_(note.bytes));
      if (note.kind == Kind::message && workers_.contains(note.link)) workers_.at(note.link).channel().send(note.bytes);
      if (note.kind == Kind::end) workers_.erase(note.link);
      if (note.kind == Kind::file) append(note);
    } catch (const Error& error) {
      tell({Kind::end, note.link, error.what()});
    }
  }

  // False if no worker had anything to say.
  bool listen() {
    for (auto& [link, worker] : workers_) {
      if (!worker.channel().ready(Seconds(0))) continue;
      const std::optional<std::string> message = worker.channel().receive();
      tell(message ? Note{Kind::message, link, *message} : Note{Kind::end, link, worker.stop()});
      if (!message) workers_.erase(std::uint64_t{link});
      return true;
    }
    return false;
  }

 private:
  void tell(const Note& note) { mpi_.send(0, wire::encode(note)); }

  void append(const Note& note) {
    const Path path = (folder_ ? *folder_ : folder_.emplace()).path() / fmt::format("{}.npy", note.link);
    if (!(std::ofstream(path, std::ios::binary | std::ios::app) << note.bytes << std::flush)) {
      fail(Cause::failed, "cannot write {}: {}", path.string(), system_error_text());
    }
    tell({Kind::message, note.link, path});
  }

  Mpi& mpi_;
  const std::function<Command(const std::string&)>& worker_command_;
  std::optional<TemporaryFolder> folder_;
  std::map<std::uint64_t, Child> workers_;
};

}  // namespace

class MpiJob::RemoteLink : public WorkerLink {
 public:
  RemoteLink(MpiJob& mpi_job, int rank) : mpi_job_(mpi_job), rank_(rank) {
    const std::scoped_lock lock(mpi_job_.mutex_);
    id_ = mpi_job_.next_link_++;
    mpi_job_.links_[id_] = this;
  }
  RemoteLink(const RemoteLink&) = delete;
  RemoteLink& operator=(const RemoteLink&) = delete;
  ~RemoteLink() override {
    post(Kind::end, "");
    const std::scoped_lock lock(mpi_job_.mutex_);
    mpi_job_.links_.erase(id_);
  }

  void post(Kind kind, std::string bytes) { mpi_job_.post(rank_, {kind, id_, std::move(bytes)}); }
  // With the cluster's lock held.
  void deliver(Note note) {
    inbox_.push_back(std::move(note));
    delivered_.notify_one();
  }

  void send(std::string message) override { post(Kind::message, std::move(message)); }

  bool ready(Seconds limit) override {
    std::unique_lock lock(mpi_job_.mutex_);
    return delivered_.wait_for(lock, limit, [this] { return !inbox_.empty(); });
  }

  std::optional<std::string> receive() override {
    std::unique_lock lock(mpi_job_.mutex_);
    delivered_.wait(lock, [this] { return !inbox_.empty(); });
    if (inbox_.front().kind == Kind::end) return std::nullopt;
    std::string message = std::move(inbox_.front().bytes);
    inbox_.pop_front();
    return message;
  }

  std::string stop() override {
    post(Kind::end, "");
    const std::scoped_lock lock(mpi_job_.mutex_);
    return fmt::format("{} on rank {}",
                       !inbox_.empty() && inbox_.back().kind == Kind::end ? inbox_.back().bytes : "a kill", rank_);
  }

 private:
  MpiJob& mpi_job_;
  int rank_;
  std::uint64_t id_ = 0;
  std::deque<Note> inbox_;
  std::condition_variable delivered_;
};

MpiJob::MpiJob(Mpi& mpi) : mpi_(mpi), pump_([this] { pump(); }) {}

MpiJob::~MpiJob() {
  for (int rank = 1; rank < size(); ++rank) post(rank, {Kind::quit});
}

void MpiJob::post(int rank, const Note& note) {
  std::string bytes = wire::encode(note);
  const std::scoped_lock lock(mutex_);
  outbox_.emplace_back(rank, std::move(bytes));
  posted_.notify_one();
}

// Each rank's last word is its own `quit`, so none is left sending to a rank that no longer listens.
void MpiJob::pump() {
  Pauses pauses;
  bool was_busy = false;
  for (int ranks_left = size() - 1; ranks_left > 0;) {
    std::unique_lock lock(mutex_);
    if (const Seconds pause = pauses.next(was_busy); pause > Seconds(0))
      posted_.wait_for(lock, pause, [this] { return !outbox_.empty(); });
    auto outgoing = std::exchange(outbox_, {});
    lock.unlock();
    for (auto& [rank, bytes] : outgoing) mpi_.send(rank, std::move(bytes));
    const auto incoming = mpi_.poll();
    was_busy = incoming || !outgoing.empty();
    if (!incoming) continue;
    auto note = wire::decode<Note>(incoming->second);
    lock.lock();
    if (note.kind == Kind::quit) {
      --ranks_left;
    } else if (const auto link = links_.find(note.link); link != links_.end()) {
      link->second->deliver(std::move(note));
    }
  }
}

std::unique_ptr<WorkerLink> MpiJob::start(int rank, const std::string& kind) {
  auto link = std::make_unique<RemoteLink>(*this, rank);
  link->post(Kind::start, kind);
  return link;
}

std::string MpiJob::copy(int rank, const std::string& file) {
  constexpr std::size_t piece_bytes = 16 << 20;
  if (const std::scoped_lock lock(mutex_); copies_.contains({rank, file})) return copies_.at({rank, file});
  const MappedFile contents(file);
  RemoteLink link(*this, rank);
  std::optional<std::string> path;
  for (std::size_t sent = 0; !path || sent < contents.bytes().size(); sent += piece_bytes) {
    link.post(Kind::file, std::string(contents.bytes().substr(sent, piece_bytes)));
    path = link.receive();
    if (!path) fail(Cause::failed, "cannot send {}: {}", file, link.stop());
  }
  const std::scoped_lock lock(mutex_);
  return copies_[{rank, file}] = *path;
}

void relay(Mpi& mpi, const std::function<Command(const std::string& kind)>& worker_command) {
  Relay relay(mpi, worker_command);
  for (Pauses pauses;;) {
    const auto incoming = mpi.poll();
    const std::optional<Note> note = incoming ? std::optional(wire::decode<Note>(incoming->second)) : std::nullopt;
    if (note && note->kind == Kind::quit) return mpi.send(0, incoming->second);
    if (note) relay.obey(*note);
    std::this_thread::sleep_for(pauses.next(relay.listen() || note));
  }
}

}  // namespace lt
