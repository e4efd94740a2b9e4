#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/plugin/exchange.hpp"

// Naming a program's kernels, and adding up their launches.
namespace lt::plugin {

// "blas::scale<4>", of the symbol of "void blas::scale<4>(float*, int)".
std::string short_name(const std::string& symbol);

// `name` may be the symbol, the name in C++, or whole words of that. The parameters count only if it has a bracket.
Fit fit_of(const std::string& symbol, std::string_view name);
inline bool is_called(const std::string& symbol, std::string_view name) { return fit_of(symbol, name) != Fit::none; }

KernelTotal total_of(const cuda::KernelRun& run);
// The sum takes no more room, however many launches and shapes go into it.
void add(KernelTotal& sum, const KernelTotal& more);
const Shape& main_shape(const KernelTotal& kernel);

// One for each kernel and kind of GPU, the longest first.
std::vector<KernelTotal> kernels_of(const std::vector<Report>& reports);

inline Dim3 dim3_of(const cuda::Extents& extents) { return {extents[0], extents[1], extents[2]}; }

}  // namespace lt::plugin
