#include "tuner/api/set_option.hpp"

#include <charconv>

#include "drivers/system/error.hpp"
#include "drivers/system/text.hpp"

namespace launchtune::detail {
namespace {

template <class Number>
Number number_in(const std::string& text, const std::string& name) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    lt::refuse({name}, "'{}' is not a {}number", text, std::is_integral_v<Number> ? "fitting whole " : "");
  return number;
}

std::size_t place_among(const std::vector<std::string>& words, const std::string& text, const std::string& name) {
  const auto found = std::ranges::find(words, text);
  if (found == words.end()) lt::refuse({name}, "'{}' is none of {}", text, lt::join(words, ", "));
  return static_cast<std::size_t>(found - words.begin());
}

}  // namespace

void set_option(Options& options, const std::string& name, const std::string& text) {
  const auto truth = [&] { return place_among({"false", "true"}, text, name) == 1; };
  const auto add_size = [&] {
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos) lt::refuse({name}, "write a size as n=1024, not '{}'", text);
    options.sizes.emplace_back(text.substr(0, sign), text.substr(sign + 1));
  };
  const std::map<std::string, std::function<void()>> setters{
      {"strategy", [&] { options.strategy = text; }},
      {"budget", [&] { options.budget = number_in<std::size_t>(text, name); }},
      {"time-limit", [&] { options.time_limit_s = number_in<double>(text, name); }},
      {"seed", [&] { options.seed = number_in<std::uint64_t>(text, name); }},
      {"jobs", [&] { options.jobs = number_in<int>(text, name); }},
      {"device", [&] { options.device = number_in<int>(text, name); }},
      {"size", add_size},
      {"metrics", [&] { options.metrics = static_cast<Metrics>(place_among({"winner", "all", "none"}, text, name)); }},
      {"fresh", [&] { options.fresh = truth(); }},
      {"warm-start", [&] { options.warm_start = text; }},
      {"replay", [&] { options.replay = text; }},
      {"output", [&] { options.result = text; }},
      {"in-process", [&] { options.in_process = truth(); }}};
  if (const auto setter = setters.find(name); setter != setters.end()) return setter->second();
  lt::refuse({}, "there is no option '{}'; there are {}", name,
             lt::join(setters, ", ", [](const auto& each) { return each.first; }));
}

}  // namespace launchtune::detail
