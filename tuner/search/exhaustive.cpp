#include "tuner/search/history.hpp"
#include "tuner/search/strategies.hpp"

namespace lt {
namespace {

class Exhaustive : public StrategyWithHistory {
 public:
  Exhaustive(const Space& space, const SearchOptions& options)
      : StrategyWithHistory(space, options), next_(space.first()) {}

  bool settled() const override { return false; }

 protected:
  std::optional<Point> propose() override {
    while (next_ && taken(*next_)) next_ = space().next(*next_);
    return next_;
  }

 private:
  std::optional<Point> next_;
};

}  // namespace

std::unique_ptr<Strategy> make_exhaustive(const Space& space, const SearchOptions& options) {
  return std::make_unique<Exhaustive>(space, options);
}

}  // namespace lt
