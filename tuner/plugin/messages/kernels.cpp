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

bool look_alike(const LaunchShape& a, const LaunchShape& b) {
  return std::tie(a.grid, a.block, a.registers, a.shared_bytes, a.carveout) ==
         std::tie(b.grid, b.block, b.registers, b.shared_bytes, b.carveout);
}

// A newcomer inherits the time of the shape that it evicts, so one that takes a large share in small pieces stays.
void add(std::vector<LaunchShape>& shapes, LaunchShape more) {
  constexpr std::size_t most_shapes = 16;
  auto place = std::ranges::find_if(shapes, [&](const LaunchShape& shape) { return look_alike(shape, more); });
  if (place == shapes.end() && shapes.size() < most_shapes) return shapes.push_back(more);
  if (place == shapes.end()) place = std::ranges::min_element(shapes, {}, &LaunchShape::time_ns);
  more.time_ns += place->time_ns;
  *place = more;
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
