#include "tuner/search/history.hpp"
#include "tuner/search/strategies.hpp"

namespace lt {
namespace {

class Random : public StrategyWithHistory {
 public:
  using StrategyWithHistory::StrategyWithHistory;

  bool learns() const override { return false; }

 protected:
  std::optional<Point> propose() override { return std::nullopt; }
};

}  // namespace

std::unique_ptr<Strategy> make_random(const Space& space, const SearchOptions& options) {
  return std::make_unique<Random>(space, options);
}

}  // namespace lt
