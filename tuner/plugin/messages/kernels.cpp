#include "tuner/plugin/kernels.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "drivers/cubin.hpp"
#include "tuner/compile/spelling.hpp"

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

bool look_alike(const Shape& a, const Shape& b) {
  return std::tie(a.grid, a.block, a.registers, a.shared_bytes, a.carveout) ==
         std::tie(b.grid, b.block, b.registers, b.shared_bytes, b.carveout);
}

// A newcomer inherits the time of the shape that it evicts, so one that takes a large share in small pieces stays.
void add(std::vector<Shape>& shapes, Shape more) {
  constexpr std::size_t most_shapes = 16;
  auto place = std::ranges::find_if(shapes, [&](const Shape& shape) { return look_alike(shape, more); });
  if (place == shapes.end() && shapes.size() < most_shapes) return shapes.push_back(more);
  if (place == shapes.end()) place = std::ranges::min_element(shapes, {}, &Shape::time_ns);
  more.time_ns += place->time_ns;
  *place = more;
}

}  // namespace

std::string short_name(const std::string& symbol) { return split_function(demangle(symbol)).name; }

Fit fit_of(const std::string& symbol, std::string_view name) {
  if (symbol == name) return Fit::symbol;
  const std::string words = spaced(name);
  const std::string own = spaced(short_name(symbol));
  if (words == own) return Fit::name;
  if (name.find('(') != std::string_view::npos && spaced(demangle(symbol)).find(words) != std::string::npos)
    return words.starts_with(own + "(") ? Fit::name : Fit::words;
  return own.find(words) != std::string::npos ? Fit::words : Fit::none;
}

KernelTotal total_of(const cuda::KernelRun& run) {
  return {
      .launches = 1,
      .graph_launches = run.in_graph ? 1U : 0U,
      .time_ns = run.time_ns,
      .shapes = {{dim3_of(run.grid), dim3_of(run.block), run.registers, run.shared_bytes, run.carveout, run.time_ns}}};
}

void add(KernelTotal& sum, const KernelTotal& more) {
  sum.launches += more.launches;
  sum.graph_launches += more.graph_launches;
  sum.time_ns += more.time_ns;
  for (const Shape& shape : more.shapes) add(sum.shapes, shape);
}

const Shape& main_shape(const KernelTotal& kernel) {
  return *std::ranges::max_element(kernel.shapes, {}, &Shape::time_ns);
}

std::vector<KernelTotal> kernels_of(const std::vector<Report>& reports) {
  std::map<std::pair<std::string, cuda::TracedGpu>, std::size_t> places;
  std::vector<KernelTotal> kernels;
  for (const Report& report : reports) {
    for (const KernelTotal& kernel : report.kernels) {
      const auto [place, is_new] = places.try_emplace({kernel.symbol, kernel.gpu}, kernels.size());
      if (is_new) kernels.push_back({kernel.symbol, kernel.gpu});
      add(kernels[place->second], kernel);
    }
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelTotal::time_ns);
  return kernels;
}

}  // namespace lt::plugin
