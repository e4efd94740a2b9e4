#include "tuner/tune/range/decision_tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tuner/tune/range/predict_losses.hpp"

namespace lt {
namespace {

using Indices = std::vector<std::size_t>;

// Costs are in units of one row that loses just what is allowed.
constexpr double cost_of_a_split = 0.5;
constexpr double cost_of_a_config = 1;

class TreeFitter {
 public:
  // The `predicted` rows count as the others do, but no leaf lists them or rests on them alone.
  TreeFitter(const std::vector<SizeLosses>& table, double max_loss, const std::vector<SizeLosses>& predicted = {})
      : table_(table), measured_(table.size()) {
    table_.insert(table_.end(), predicted.begin(), predicted.end());
    constexpr double noise = 0.02;
    constexpr double unusable = 1e3;
    constexpr double weight_of_predictions = 3;  // all together, in tables
    const double unit = max_loss > 0 ? max_loss : noise;
    for (const SizeLosses& row : table_) {
      const double weight = is_measured(costs_.size()) ? 1
                                                       : weight_of_predictions * static_cast<double>(measured_) /
                                                             static_cast<double>(predicted.size());
      std::vector<double>& costs = costs_.emplace_back();
      for (const double loss : row.losses) {
        // One row over the limit outweighs many that are just inside it.
        const double share = std::min(loss / unit, unusable);
        costs.push_back(weight * share * share *
                        (max_loss > 0 && share > 1 ? static_cast<double>(table.size()) * share : 1));
      }
    }
  }

  // Adds the config that helps most, and then swaps configs for as long as that helps.
  void add_a_config() {
    configs_.push_back(0);
    for (bool has_improved = true; has_improved;) {
      has_improved = false;
      for (std::size_t place = configs_.size(); place-- > 0;) has_improved |= improve(place);
    }
  }

  std::vector<Leaf> leaves(const SizeRanges& ranges) {
    Indices all(table_.size());
    std::iota(all.begin(), all.end(), 0);
    for (split_cost_ = cost_of_a_split;; split_cost_ *= 2) {
      std::vector<Leaf> found;
      grow(ranges, all, found);
      if (found.size() <= std::clamp<std::size_t>(measured_ / 4, std::max<std::size_t>(8, configs_.size()), 32))
        return found;
    }
  }

  double cost_of(const std::vector<Leaf>& leaves) const {
    std::set<std::size_t> used;
    double cost = 0;
    for (const Leaf& leaf : leaves) {
      used.insert(leaf.config);
      cost += cost_of_a_split + cost_with(leaf.config, leaf.rows);
    }
    return cost + cost_of_a_config * static_cast<double>(used.size());
  }

 private:
  struct Split {
    std::size_t axis = 0;
    Indices below;
    Indices above;
  };

  bool is_measured(std::size_t row) const { return row < measured_; }

  // If each row could have the best of the chosen configs.
  double cost_without_a_tree() const {
    double total = 0;
    for (const std::vector<double>& costs : costs_)
      total += costs[std::ranges::min(configs_, {}, [&](std::size_t config) { return costs[config]; })];
    return total;
  }

  bool improve(std::size_t place) {
    const std::size_t before = configs_[place];
    std::pair least(cost_without_a_tree(), before);
    for (configs_[place] = 0; configs_[place] < costs_.front().size(); ++configs_[place]) {
      if (const double cost = cost_without_a_tree(); cost < least.first) least = {cost, configs_[place]};
    }
    configs_[place] = least.second;
    return least.second != before;
  }

  double cost_with(std::size_t config, const Indices& rows) const {
    double total = 0;
    for (const std::size_t row : rows) total += costs_[row][config];
    return total;
  }

  std::size_t best_config(const Indices& rows) const {
    return std::ranges::min(configs_, {}, [&](std::size_t config) { return cost_with(config, rows); });
  }

  // For each count of leading rows, from none to all, what they cost under their best config.
  std::vector<double> costs_of_prefixes(auto first, const auto& last) const {
    std::vector<double> totals(configs_.size());
    std::vector<double> least{0};
    for (; first != last; ++first) {
      for (std::size_t place = 0; place < configs_.size(); ++place) totals[place] += costs_[*first][configs_[place]];
      least.push_back(std::ranges::min(totals));
    }
    return least;
  }

  // The cheapest tree of at most `depth` levels: its cost, and its first split if it has one.
  std::pair<double, std::optional<Split>> best_split(Indices rows, int depth) const {
    std::pair<double, std::optional<Split>> best{cost_with(best_config(rows), rows), std::nullopt};
    for (std::size_t axis = 0; best.first > split_cost_ && axis < table_.front().point.size(); ++axis) {
      const auto size_of = [&](std::size_t row) { return table_[row].point[axis]; };
      std::ranges::stable_sort(rows, {}, size_of);
      const std::vector<double> below = costs_of_prefixes(rows.begin(), rows.end());
      const std::vector<double> above = costs_of_prefixes(rows.rbegin(), rows.rend());
      const auto measured = [this](std::size_t row) { return is_measured(row); };
      const auto first = static_cast<std::size_t>(std::ranges::find_if(rows, measured) - rows.begin());
      const auto end =
          static_cast<std::size_t>(rows.rend() - std::ranges::find_if(rows.rbegin(), rows.rend(), measured));
      // Looking ahead from every one of so many rows would take seconds.
      const std::size_t stride = depth > 1 && table_.size() > measured_ ? 1 + rows.size() / 16 : 1;
      for (std::size_t count = first + 1, next = 0; count < end; ++count) {
        if (count < next || size_of(rows[count]) == size_of(rows[count - 1])) continue;
        next = count + stride;
        const auto cut = rows.begin() + static_cast<std::ptrdiff_t>(count);
        const double cost = split_cost_ + (depth == 1 ? below[count] + above[rows.size() - count]
                                                      : best_split({rows.begin(), cut}, depth - 1).first +
                                                            best_split({cut, rows.end()}, depth - 1).first);
        if (cost < best.first) best = {cost, Split{axis, {rows.begin(), cut}, {cut, rows.end()}}};
      }
    }
    return best;
  }

  // It looks two levels ahead, since a config that wins only in the middle of a range takes two splits to pay.
  void grow(const SizeRanges& box, const Indices& rows, std::vector<Leaf>& found) const {
    const std::optional<Split> split = best_split(rows, 2).second;
    if (!split) {
      std::erase_if(found.emplace_back(Leaf{box, best_config(rows), rows}).rows,
                    [this](std::size_t row) { return !is_measured(row); });
      return;
    }
    const std::size_t axis = split->axis;
    const std::int64_t last_below = table_[split->below.back()].point[axis];
    const std::int64_t first_above = table_[split->above.front()].point[axis];
    SizeRanges below = box;
    SizeRanges above = box;
    below[axis].to =
        std::min(SizeRange{"", last_below, first_above, box[axis].step}.at(0.5), first_above - box[axis].step);
    above[axis].from = below[axis].to + box[axis].step;
    grow(below, split->below, found);
    grow(above, split->above, found);
  }

  std::vector<SizeLosses> table_;
  std::size_t measured_;                    // those rows come first
  std::vector<std::vector<double>> costs_;  // by row and config
  Indices configs_;
  double split_cost_ = cost_of_a_split;
};

// Makes one leaf of two that have the same config and together form a box.
bool join_two_leaves(std::vector<Leaf>& leaves) {
  for (auto first = leaves.begin(); first != leaves.end(); ++first) {
    for (auto second = first + 1; second != leaves.end(); ++second) {
      const auto [own, other] = std::ranges::mismatch(first->box, second->box);
      if (first->config != second->config || own->to + own->step != other->from ||
          !std::equal(own + 1, first->box.end(), other + 1))
        continue;
      own->to = other->to;
      std::ranges::copy(second->rows, std::back_inserter(first->rows));
      leaves.erase(second);
      return true;
    }
  }
  return false;
}

void give_ties_to(std::size_t preferred, const std::vector<SizeLosses>& table, double max_loss,
                  std::vector<Leaf>& leaves) {
  constexpr double tie = 0.01;
  std::set<std::size_t> better;
  for (const Leaf& leaf : leaves) {
    for (const std::size_t row : leaf.rows) {
      const double own = table[row].losses[leaf.config];
      const double other = table[row].losses[preferred];
      if (other > own + tie || (max_loss > 0 && other > std::max(own, max_loss))) better.insert(leaf.config);
    }
  }
  for (Leaf& leaf : leaves) {
    if (!better.contains(leaf.config)) leaf.config = preferred;
  }
}

}  // namespace

bool Leaf::holds(const SizePoint& point) const {
  return std::ranges::equal(box, point, [](const SizeRange& range, std::int64_t size) { return range.holds(size); });
}

std::vector<Leaf> fit_decision_tree(const SizeRanges& ranges, const std::vector<SizeLosses>& table, double max_loss,
                                    std::size_t max_configs, std::optional<std::size_t> preferred, bool predicts_gaps) {
  const auto is_within_limit = [&](const Leaf& leaf) {
    return std::ranges::all_of(leaf.rows, [&](std::size_t row) { return table[row].losses[leaf.config] <= max_loss; });
  };
  const auto leaves_of = [&](TreeFitter& fitter) {
    std::vector<Leaf> leaves = fitter.leaves(ranges);
    if (preferred) give_ties_to(*preferred, table, max_loss, leaves);
    while (join_two_leaves(leaves)) {
    }
    return leaves;
  };
  TreeFitter fitter(table, max_loss);
  std::vector<Leaf> best;
  std::size_t best_count = 0;
  for (std::size_t count = 1; count <= std::min(max_configs, table.front().losses.size()); ++count) {
    fitter.add_a_config();
    std::vector<Leaf> leaves = leaves_of(fitter);
    if (std::ranges::all_of(leaves, is_within_limit)) return leaves;
    if (!best.empty() && fitter.cost_of(leaves) >= fitter.cost_of(best)) continue;
    best = std::move(leaves);
    best_count = count;
  }
  // A rule that excludes a config at some sizes, the odd ones say, cannot be predicted from neighbours.
  const auto has_rule = [](const SizeLosses& row) { return std::isinf(std::ranges::max(row.losses)); };
  if (!predicts_gaps || ranges.size() == 1 || best_count == 1 || std::ranges::any_of(table, has_rule)) return best;

  // Several ranges leave wide gaps between the rows, and a tree that chases single rows may pick badly there.
  constexpr std::size_t predicted_rows = 1000;
  TreeFitter smoother(table, 0, predict_losses(ranges, table, predicted_rows));
  for (std::size_t count = 0; count < best_count; ++count) smoother.add_a_config();
  return leaves_of(smoother);
}

}  // namespace lt
