#include "tuner/plugin/messages/kernels.hpp"

#include <algorithm>
#include <cctype>

#include "drivers/cuda/cpp_names.hpp"
#include "drivers/cuda/cubin.hpp"

namespace lt::plugin {
namespace {

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// With a space on both sides of every word and sign, and no others.
std::string spaced(std::string_view text) {
  std::string words = " ";
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ' ') continue;
    words += text[at];
    if (!in_word(text[at]) || at + 1 == text.size() || !in_word(text[at + 1])) words += ' ';
  }
  return words;
}

auto key_of(const LaunchShape& shape) {
  return std::tie(shape.grid, shape.block, shape.registers, shape.shared_bytes, shape.carveout);
}

// They stay sorted by their key. Past the limit, the half that took least time is forgotten.
void add(std::vector<LaunchShape>& shapes, const LaunchShape& more) {
  constexpr std::size_t most_shapes = 8192;
  auto place = std::ranges::lower_bound(shapes, key_of(more), {}, key_of);
  if (place != shapes.end() && key_of(*place) == key_of(more)) {
    place->time_ns += more.time_ns;
    return;
  }
  shapes.insert(place, more);
  if (shapes.size() <= most_shapes) return;
  std::ranges::sort(shapes, std::greater(), &LaunchShape::time_ns);
  shapes.resize(most_shapes / 2);
  std::ranges::sort(shapes, {}, key_of);
}

}  // namespace

std::string short_name(const std::string& symbol) { return split_function(demangle(symbol)).name; }

NameMatch name_match(const std::string& symbol, std::string_view name) {
  if (symbol == name) return NameMatch::symbol;
  const std::string words = spaced(name);
  const std::string own = spaced(short_name(symbol));
  if (words == own) return NameMatch::name;
  if (name.find('(') != std::string_view::npos && spaced(demangle(symbol)).find(words) != std::string::npos)
    return words.starts_with(own + "(") ? NameMatch::name : NameMatch::words;
  return own.find(words) != std::string::npos ? NameMatch::words : NameMatch::none;
}

KernelTotal total_of(const cuda::KernelRun& run) {
  return {.launches = 1,
          .graph_launches = run.in_graph ? 1U : 0U,
          .time_ns = run.time_ns,
          .shapes = {{run.grid, run.block, run.registers, run.shared_bytes, run.carveout, run.time_ns}}};
}

void add(KernelTotal& sum, const KernelTotal& more) {
  sum.launches += more.launches;
  sum.graph_launches += more.graph_launches;
  sum.time_ns += more.time_ns;
  for (const LaunchShape& shape : more.shapes) add(sum.shapes, shape);
}

}  // namespace lt::plugin
