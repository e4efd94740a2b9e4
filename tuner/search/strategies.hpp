#pragma once

#include <cstdint>
#include <memory>

#include "tuner/search/strategy.hpp"

// The makers that the table in strategy.cpp names, each from a file of its own.
namespace lt {

std::unique_ptr<Strategy> make_bayes(const Space& space, const SearchOptions& options);
std::unique_ptr<Strategy> make_exhaustive(const Space& space, const SearchOptions& options);
std::unique_ptr<Strategy> make_random(const Space& space, const SearchOptions& options);

enum class NloptAlgorithm : std::uint8_t { sbplx, direct, crs, esch, isres };
std::unique_ptr<Strategy> make_nlopt(NloptAlgorithm algorithm, const Space& space, const SearchOptions& options);

}  // namespace lt
