#include "tuner/measure/crew.hpp"

#include <algorithm>
#include <atomic>

#include "tuner/measure/worker.hpp"

namespace lt {
namespace {

class Crew : public Bench {
 public:
  Crew(const Command& worker, const std::vector<Seat>& seats, CompilePool& pool, Checkpoint checkpoint)
      : checkpoint_(std::move(checkpoint)), members_(seats.size()) {
    // The caller's checkpoint belongs to the caller's thread.
    const Checkpoint until_dismissed = [this] {
      if (is_dismissed_) throw Error(Cause::interrupted, "interrupted");
    };
    std::vector<std::shared_future<Gpu>> gpus;
    for (std::size_t place = 0; place < seats.size(); ++place) {
      Member& member = members_[place];
      member.seat = seats[place];
      gpus.push_back(assign(member, [&member, &pool, worker, until_dismissed] {
        return (member.bench = make_worker_bench(worker, member.seat, pool, until_dismissed))->gpu();
      }));
    }
    try {
      for (const auto& gpu : gpus) wait_for(gpu, checkpoint_);
    } catch (...) {
      is_dismissed_ = true;
      throw;
    }
    gpu_ = gpus.front().get();
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() override { is_dismissed_ = true; }

  Gpu gpu() override { return gpu_; }

  // A GPU on which the reference does not run, for lack of memory say, sits this problem out.
  Reference prepare(const Setup& setup) override {
    std::vector<std::shared_future<Reference>> references;
    references.reserve(members_.size());
    for (Member& member : members_)
      references.push_back(assign(member, [&member, setup] { return member.bench->prepare(setup); }));
    Reference first = wait_for(references.front(), checkpoint_);
    for (std::size_t place = 1; place < members_.size(); ++place) {
      Member& member = members_[place];
      const std::optional<std::string> trouble = trouble_with(references[place]);
      member.sits_out = trouble.has_value();
      if (trouble)
        first.warnings.push_back(
            fmt::format("GPU {} of rank {} is left out: {}", member.seat.index, member.seat.host.rank, *trouble));
    }
    return first;
  }

  Measurement measure(const Candidate& candidate, const Effort& effort) override {
    return wait_for(start_on(members_.front(), candidate, effort), checkpoint_);
  }

  Metrics count(const Candidate& candidate, const std::vector<std::string>& extra) override {
    Member& first = members_.front();
    return wait_for(assign(first, [&first, candidate, extra] { return first.bench->count(candidate, extra); }),
                    checkpoint_);
  }

  std::size_t gpu_count() const override { return members_.size(); }
  bool can_start() const override { return std::ranges::any_of(members_, &Member::is_free); }

  std::shared_future<Measurement> start(const Candidate& candidate, const Effort& effort) override {
    const auto free = std::ranges::find_if(members_, &Member::is_free);
    return start_on(free != members_.end() ? *free : members_.front(), candidate, effort);
  }

 private:
  struct Member {
    Seat seat;
    std::unique_ptr<Bench> bench;
    bool sits_out = false;
    std::future<void> job;  // last, so that it ends before the bench does

    bool is_free() const { return !sits_out && job.wait_for(Seconds(0)) == std::future_status::ready; }
  };

  // On a thread of its own, once the member's earlier job is done.
  template <class Work>
  std::shared_future<std::invoke_result_t<Work>> assign(Member& member, Work work) {
    while (member.job.valid() && member.job.wait_for(Seconds(0.02)) != std::future_status::ready) checkpoint_();
    std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
    auto outcome = task.get_future().share();
    member.job = std::async(std::launch::async, std::move(task));
    return outcome;
  }

  std::shared_future<Measurement> start_on(Member& member, const Candidate& candidate, const Effort& effort) {
    return assign(member, [&member, candidate, effort] { return member.bench->measure(candidate, effort); });
  }

  std::optional<std::string> trouble_with(const std::shared_future<Reference>& reference) const {
    try {
      const Measurement measurement = wait_for(reference, checkpoint_).measurement;
      return measurement.status == Status::ok ? std::nullopt : std::optional(measurement.detail);
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      return error.what();
    }
  }

  Checkpoint checkpoint_;
  std::atomic<bool> is_dismissed_ = false;
  Gpu gpu_;
  std::vector<Member> members_;
};

}  // namespace

std::unique_ptr<Bench> make_crew(const Command& worker, const std::vector<Seat>& seats, CompilePool& pool,
                                 Checkpoint checkpoint) {
  if (seats.size() == 1) return make_worker_bench(worker, seats.front(), pool, std::move(checkpoint));
  return std::make_unique<Crew>(worker, seats, pool, std::move(checkpoint));
}

}  // namespace lt
