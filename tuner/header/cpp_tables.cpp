#include <algorithm>

#include "tuner/emit/header/cpp_parts.hpp"
#include "tuner/emit/table.hpp"
#include "tuner/formats/parts.hpp"
#include "tuner/model/text.hpp"

namespace lt::cpp {
namespace {

std::string shape_literal(const Dim3& shape) { return fmt::format("{{{}, {}, {}}}", shape.x, shape.y, shape.z); }

std::string values_literal(const Bindings& values) {
  return "{" + join(values, ", ", [](const Binding& binding) { return literal(binding.value); }) + "}";
}

std::string load_cache_literal(LoadCache mode) {
  return fmt::format("LoadCache::{}", mode == LoadCache::unset ? "unset" : to_string(mode));
}

// No architecture has a lower cap, and __maxnreg__ warns of one.
int cap_of(const Config& config) { return config.max_registers ? std::max(*config.max_registers, 24) : 0; }

std::string row(const Offer& offer) {
  const Device& device = offer.problem.device;
  const Config& config = offer.config;
  const std::string knobs =
      fmt::format("{{Match::{}, {}, {}, {}, Cache::{}, {}, {}, {}, {}, {}, {}, {}}}",
                  offer.is_default ? "untuned" : "exact", shape_literal(config.block), cap_of(config),
                  config.carveout.value_or(-1), to_string(config.cache), load_cache_literal(config.load_cache),
                  offer.problem.spec.launch.cooperative, shape_literal(offer.own_cluster.value_or(Dim3{0, 0, 0})),
                  offer.static_shared_bytes, offer.code, device.sm_count, device.max_shared_bytes);
  const std::string place = offer.is_default ? place_text({.name = "the default"}, offer.problem.sizes)
                                             : place_text(device, offer.problem.sizes);
  return fmt::format("    // {}\n    {{{{{}, {}, {}, {}}}, {}, {}, {},\n     {{{}, {}}}}},\n",
                     comment(place + ": " + to_string(config)), offer.is_default ? 0 : device.arch,
                     string_literal(offer.is_default ? "" : device.name), device.sm_count, device.max_shared_bytes,
                     values_literal(offer.problem.sizes), offer.other_sizes, literal({offer.time_us}), knobs,
                     values_literal(config.parameters));
}

// With no cap, the most registers that leave the measured occupancy, so that __maxnreg__ always has a number to take.
int registers_for(const Offer& offer) {
  constexpr int step = 8;
  if (offer.config.max_registers) return cap_of(offer.config);
  return std::clamp((offer.registers + step - 1) / step * step, 24, 255);
}

std::string build_members(Names& names, const Offer& offer) {
  std::string text;
  for (const auto& [name, value] : names.shipment.codes.at(static_cast<std::size_t>(offer.code)).values) {
    const Value shown = value.get_if<List>() != nullptr ? Value{to_string(value)} : value;
    text += fmt::format("  static constexpr {} {} = {};\n", type_of({shown}), names.choices[name], literal(shown));
  }
  return text + fmt::format(R"(  static constexpr bool has_register_cap = {};
  static constexpr int max_registers = {};
  static constexpr LoadCache load_cache = {};
)",
                            offer.config.max_registers.has_value(), registers_for(offer),
                            load_cache_literal(offer.config.load_cache));
}

std::string build_select(std::string_view table, int code) {
  return fmt::format(R"(  static constexpr Config select(const Device& device, const Sizes& sizes) {{
    return runtime::select({}, device, sizes, {});
  }}
)",
                     table, code);
}

std::string tuned_build(Names& names, const Build& build) {
  const Offer& leader = build.offers.front();
  std::string rows = join(build.offers, "", row);
  // A cap changes no result, so the default's launch also fits code that differs only in that, if its registers do.
  const auto choices_of = [&](const Offer& offer) {
    return names.shipment.codes.at(static_cast<std::size_t>(offer.code)).values;
  };
  for (Offer offer : names.shipment.offers) {
    // Registers are dealt out to four warps at a time.
    const std::int64_t warps = (offer.config.block.volume() + 127) / 128 * 4;
    const bool has_room = warps * 32 * registers_for(leader) <= leader.problem.device.registers_per_block;
    if (!offer.is_default || (offer.code != leader.code && (choices_of(offer) != choices_of(leader) || !has_room)))
      continue;
    offer.code = leader.code;
    offer.config.max_registers = leader.config.max_registers;
    offer.config.load_cache = leader.config.load_cache;
    rows += row(offer);
  }
  const std::string table = fmt::format("entries_of_sm_{}", build.arch);
  return fmt::format(R"(namespace detail {{
inline constexpr Entry {0}[] = {{
{1}}};
}}  // namespace detail

{2}template <>
struct build<{3}> {{
{4}  static constexpr double cost = {5};
{6}}};

)",
                     table, rows, build.account.empty() ? "" : "// Note: " + comment(build.account) + ".\n", build.arch,
                     build_members(names, leader), literal({rounded(build.cost.value_or(0))}),
                     build_select("detail::" + table, leader.code));
}

}  // namespace

std::string tables(Names& names) {
  const Shipment& shipment = names.shipment;
  const Offer& today = shipment.first_default();
  std::string text =
      fmt::format(R"(inline constexpr Entry entries[] = {{
{}}};

// The same GPU's winner, else the same architecture's, else the default; of those, the nearest size that may serve.
constexpr Config select(const Device& device, const Sizes& sizes) {{ return runtime::select(entries, device, sizes); }}

// For a build of your own: one set of compile-time choices, and only the launches that fit it. `cost` is its time over
// the winner's at the tuned size where that is worst, or 0 if unknown. An untuned architecture gets the default.
template <int Arch>
struct build {{
{}  static constexpr double cost = 0.0;
{}}};

)",
                  join(shipment.offers, "", row), build_members(names, today), build_select("entries", today.code));
  for (const Build& build : shipment.builds) text += tuned_build(names, build);
  return text;
}

}  // namespace lt::cpp
