#pragma once

#include <string>
#include <string_view>

#include "tuner/plugin/messages/messages.hpp"

// Naming a program's kernels, and adding up their launches.
namespace lt::plugin {

// "blas::scale<4>", of the symbol of "void blas::scale<4>(float*, int)".
std::string short_name(const std::string& symbol);

// `name` may be the symbol, the name in C++, or whole words of that. The parameters count only if it has a bracket.
NameMatch name_match(const std::string& symbol, std::string_view name);
inline bool is_called(const std::string& symbol, std::string_view name) {
  return name_match(symbol, name) != NameMatch::none;
}

KernelTotal total_of(const cuda::KernelRun& run);
// The sum takes bounded room, however many launches and shapes go into it.
void add(KernelTotal& sum, const KernelTotal& more);
}  // namespace lt::plugin
