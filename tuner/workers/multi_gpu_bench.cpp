#include "tuner/measure/crew.hpp"

#include <algorithm>
#include <atomic>

#include "tuner/measure/pace.hpp"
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
      for (std::size_t place = 0; place < seats.size(); ++place) {
        members_[place].trouble = trouble_in([&] { gpu_ = wait_for(gpus[place], checkpoint_); });
      }
      if (std::ranges::none_of(members_, &Member::is_open)) gpus.front().get();
    } catch (...) {
      is_dismissed_ = true;
      throw;
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() override { is_dismissed_ = true; }

  Gpu gpu() override { return gpu_; }

  // A GPU on which the reference does not run, for lack of memory say, sits this problem out.
  Reference prepare(const Setup& setup) override {
    std::vector<std::pair<Member*, std::shared_future<Reference>>> references;
    for (Member& member : members_) {
      if (member.is_open())
        references.emplace_back(&member, assign(member, [&member, setup] { return member.bench->prepare(setup); }));
    }
    std::optional<Reference> good;
    for (auto& [member, future] : references) {
      member->lags = false;
      member->trouble = trouble_in([&, &outcome = future] {
        const Reference reference = wait_for(outcome, checkpoint_);
        if (reference.measurement.status != Status::ok) throw Error(Cause::failed, reference.measurement.detail);
        if (!good) good = reference;
      });
    }
    if (!good) return references.front().second.get();
    for (const Member& member : members_) {
      if (member.trouble)
        good->warnings.push_back(fmt::format("GPU {} of rank {} is left out: {}", member.seat.index,
                                             member.seat.host.rank, *member.trouble));
    }
    return *good;
  }

  Measurement measure(const Candidate& candidate, const Effort& effort) override {
    if (effort.stage == Stage::control) return compare_paces(candidate, effort);
    return wait_for(start_on(leader(), candidate, effort), checkpoint_);
  }

  void expect_counting(const std::vector<std::string>& extra) override {
    ask_leader([extra](Bench& bench) { bench.expect_counting(extra); });
  }
  std::optional<std::string> obstacle_to_counting(const std::vector<std::string>& extra) override {
    return ask_leader([extra](Bench& bench) { return bench.obstacle_to_counting(extra); });
  }
  std::vector<Metrics> count(const std::vector<Candidate>& candidates, const std::vector<std::string>& extra) override {
    return ask_leader([candidates, extra](Bench& bench) { return bench.count(candidates, extra); });
  }

  std::size_t gpu_count() const override { return members_.size(); }
  bool can_start() const override { return std::ranges::any_of(members_, &Member::is_free); }

  std::shared_future<Measurement> start(const Candidate& candidate, const Effort& effort) override {
    const auto free = std::ranges::find_if(members_, &Member::is_free);
    return start_on(free != members_.end() ? *free : leader(), candidate, effort);
  }

 private:
  struct Member {
    Seat seat;
    std::unique_ptr<Bench> bench;
    std::optional<std::string> trouble;
    bool lags = false;        // behind the fastest, at the last control
    bool has_worked = false;  // since the control before
    std::future<void> job;    // last, so that it ends before the bench does

    bool is_open() const { return bench != nullptr; }
    bool is_fit() const { return !trouble && !lags; }
    bool is_free() const { return is_fit() && job.wait_for(Seconds(0)) == std::future_status::ready; }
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
    if (effort.stage != Stage::control) {
      for (Member& each : members_) each.has_worked &= !is_after_control_;
      member.has_worked = true;
    }
    is_after_control_ = effort.stage == Stage::control;
    return assign(member, [&member, candidate, effort] { return member.bench->measure(candidate, effort); });
  }

  Member& leader() {
    const auto fit = std::ranges::find_if(members_, &Member::is_fit);
    return fit != members_.end() ? *fit : *std::ranges::find_if(members_, &Member::is_open);
  }

  template <class Question>
  std::invoke_result_t<Question, Bench&> ask_leader(const Question& question) {
    Member& first = leader();
    return wait_for(assign(first, [&first, question] { return question(*first.bench); }), checkpoint_);
  }

  // Times the control on every GPU, and rests those that lag. It gives the slowest of those that have been at work, so
  // that what they timed comes into doubt.
  Measurement compare_paces(const Candidate& candidate, const Effort& effort) {
    std::vector<std::pair<Member*, std::shared_future<Measurement>>> controls;
    for (Member& member : members_) {
      if (!member.trouble) controls.emplace_back(&member, start_on(member, candidate, effort));
    }
    const auto timing = [this](const auto& control) {
      return timing_of(wait_for(control.second, checkpoint_).samples_us);
    };
    const auto time_us = [&](const auto& control) { return timing(control).time_us; };
    const Timing fastest = timing(*std::ranges::min_element(controls, {}, time_us));
    for (const auto& control : controls) control.first->lags = drift_between(fastest, time_us(control)) > 0;
    return std::ranges::max_element(
               controls, {}, [&](const auto& control) { return control.first->has_worked ? time_us(control) : 0; })
        ->second.get();
  }

  static std::optional<std::string> trouble_in(const std::function<void()>& action) {
    try {
      action();
      return std::nullopt;
    } catch (const Error& error) {
      if (error.cause() == Cause::interrupted) throw;
      return error.what();
    }
  }

  Checkpoint checkpoint_;
  std::atomic<bool> is_dismissed_ = false;
  Gpu gpu_;
  bool is_after_control_ = false;
  std::vector<Member> members_;
};

}  // namespace

std::unique_ptr<Bench> make_crew(const Command& worker, const std::vector<Seat>& seats, CompilePool& pool,
                                 Checkpoint checkpoint) {
  if (seats.size() == 1) return make_worker_bench(worker, seats.front(), pool, std::move(checkpoint));
  return std::make_unique<Crew>(worker, seats, pool, std::move(checkpoint));
}

}  // namespace lt
