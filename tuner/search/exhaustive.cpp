#include "tuner/search/history.hpp"
#include "tuner/search/strategies.hpp"

namespace lt {
namespace {

class Exhaustive : public StrategyWithHistory {
 public:
  Exhaustive(const Space& space, const SearchOptions& options)
      : StrategyWithHistory(space, options), hinted_(fastest_first(options.hints)), next_(space.first()) {}

  bool learns() const override { return false; }
  bool settled() const override { return false; }

 protected:
  std::optional<Point> propose() override {
    // The order matters only to a run that is cut short.
    while (hint_ < hinted_.size() && (taken(hinted_[hint_].point) || !space().contains(hinted_[hint_].point))) ++hint_;
    if (hint_ < hinted_.size()) return hinted_[hint_].point;
    while (next_ && taken(*next_)) next_ = space().next(*next_);
    return next_;
  }

 private:
  std::vector<Outcome> hinted_;
  std::size_t hint_ = 0;
  std::optional<Point> next_;
};

}  // namespace

std::unique_ptr<Strategy> make_exhaustive(const Space& space, const SearchOptions& options) {
  return std::make_unique<Exhaustive>(space, options);
}

}  // namespace lt
