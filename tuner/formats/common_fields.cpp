#include "tuner/formats/common_fields.hpp"

#include <array>
#include <cmath>
#include <utility>

namespace lt {
namespace {

constexpr auto device_limits = std::to_array<std::pair<const char*, int Device::*>>({
    {"sm_count", &Device::sm_count},
    {"warp_size", &Device::warp_size},
    {"max_threads_per_block", &Device::max_threads_per_block},
    {"max_threads_per_sm", &Device::max_threads_per_sm},
    {"max_blocks_per_sm", &Device::max_blocks_per_sm},
    {"registers_per_sm", &Device::registers_per_sm},
    {"registers_per_block", &Device::registers_per_block},
    {"shared_bytes_per_sm", &Device::shared_bytes_per_sm},
    {"max_shared_bytes", &Device::max_shared_bytes},
    {"plain_shared_bytes", &Device::plain_shared_bytes},
    {"reserved_shared_bytes", &Device::reserved_shared_bytes},
});

Limiter read_limiter(const Document& part) {
  using enum Limiter;
  for (const Limiter limiter : {warps, registers, shared_memory, blocks, barriers}) {
    if (to_string(limiter) == part.text()) return limiter;
  }
  part.wrong_type("the name of what limits occupancy");
}

void read_setting(const Document& part, bool& is_on) { is_on = part.truth(); }
void read_setting(const Document& part, std::vector<std::string>& names) { names = part.texts(); }

void read_setting(const Document& part, int& count) {
  count = part.small_integer();
  if (count < 1 || count > 64) part.wrong_type("a number from 1 to 64");
}

void read_setting(const Document& part, std::optional<Dim3>& block) {
  const auto [x, y, z] = block.emplace(read_dim3(part));
  if (std::min({x, y, z}) < 1 || std::max({x, y, z}) > 1024) part.wrong_type("a block");
}

Rewrites read_rewrites(const Document& table) {
  Rewrites rewrites;
  std::vector<std::string> keys;
  for_each_setting(rewrites, [&](std::string_view, std::string_view key, auto& member) {
    if (const Document* setting = table.find(keys.emplace_back(key))) read_setting(*setting, member);
  });
  table.only(keys);
  return rewrites;
}

}  // namespace

double rounded(double number) { return std::round(number * 1e3) / 1e3; }

std::optional<double> rounded(std::optional<double> number) {
  return number ? std::optional(rounded(*number)) : std::nullopt;
}

Document& add_config(Document& table, const Config& config) {
  if (config.block != unknown_block) table.set("block", to_value(config.block));
  for (const auto& [name, value] : knobs_of(config)) table.set(name, value);
  if (config.rewrites != Rewrites()) table.set("rewrites", to_bindings(config.rewrites));
  return table.set("parameters", config.parameters);
}

Config read_config(const Document& table, bool has_block) {
  Config config{.block = has_block || table.find("block") != nullptr ? read_dim3(table.at("block")) : unknown_block};
  table.read("rewrites", config.rewrites, read_rewrites);
  table.read("parameters", config.parameters, &Document::bindings);
  for (const std::string& name : knob_names()) {
    if (const Document* knob = table.find(name)) set_knob(config, name, knob->value(), knob->location());
  }
  return config;
}

Dim3 read_dim3(const Document& part) { return to_dim3(part.value(), part.location()); }

Document to_document(const Usage& usage) {
  return Document()
      .set("registers", usage.registers)
      .set("spill_bytes", usage.spill_bytes)
      .set("static_shared_bytes", usage.static_shared_bytes)
      .set("blocks_per_sm", usage.occupancy.blocks_per_sm)
      .set("occupancy", rounded(usage.occupancy.percent))
      .set("limiter", to_string(usage.occupancy.limiter));
}

Usage read_usage(const Document& table) {
  Usage usage;
  table.read("registers", usage.registers, &Document::small_integer);
  table.read("spill_bytes", usage.spill_bytes, &Document::small_integer);
  table.read("static_shared_bytes", usage.static_shared_bytes, &Document::small_integer);
  table.read("blocks_per_sm", usage.occupancy.blocks_per_sm, &Document::small_integer);
  table.read("occupancy", usage.occupancy.percent, &Document::number);
  table.read("limiter", usage.occupancy.limiter, read_limiter);
  return usage;
}

Document to_document(const Metrics& metrics) {
  Document table;
  for (const auto& [name, value] : metrics) table.set(name, rounded(value));
  return table;
}

Metrics read_metrics(const Document& table) {
  Metrics metrics;
  for (const Document& entry : table.entries()) metrics.push_back({entry.key(), entry.number()});
  return metrics;
}

SizeRange read_size_range(const Document& entry) {
  const auto read_end = [](const Document& part) {
    constexpr std::int64_t most = std::int64_t{1} << 48;
    const std::int64_t size = part.is_text() ? Expression(part.text(), part.location()).integer({})
                                             : Expression::constant(part.value(), part.location()).integer({});
    if (size < 1 || size > most) part.wrong_type("a whole number from 1 to 2**48");
    return size;
  };
  entry.only({"from", "to", "step"});
  SizeRange range{entry.key(), read_end(entry.at("from")), read_end(entry.at("to"))};
  entry.read("step", range.step, read_end);
  if (range.from > range.to) refuse(entry.location(), "the range of '{}' ends before it starts", range.name);
  range.from += (range.step - range.from % range.step) % range.step;
  range.to -= range.to % range.step;
  if (range.from > range.to)
    refuse(entry.location(), "the range of '{}' holds no multiple of its step, {}", range.name, range.step);
  return range;
}

Document to_document(const SizeRanges& ranges) {
  Document table;
  for (const auto& [name, from, to, step] : ranges)
    table.set(name,
              Document().set("from", from).set("to", to).set("step", step > 1 ? std::optional(step) : std::nullopt));
  return table;
}

Document to_document(const Versions& versions) {
  return Document().set("driver", versions.driver).set("nvrtc", versions.nvrtc);
}

Versions read_versions(const Document& table) { return {table.at("driver").text(), table.at("nvrtc").text()}; }

Document to_document(const Device& device) {
  Document table;
  table.set("name", device.name).set("arch", arch_name(device.arch));
  for (const auto& [key, limit] : device_limits) table.set(key, device.*limit);
  table.set("max_block", to_value(device.max_block)).set("max_grid", to_value(device.max_grid));
  return table.set("l2_bytes", device.l2_bytes).set("memory_bytes", device.memory_bytes);
}

Device read_device(const Document& table) {
  Device device{.name = table.at("name").text(), .arch = parse_arch(table.at("arch").text())};
  for (const auto& [key, limit] : device_limits) {
    device.*limit = table.at(key).small_integer();
    if (device.*limit < (limit == &Device::reserved_shared_bytes ? 0 : 1)) table.at(key).wrong_type("a device's limit");
  }
  device.max_block = read_dim3(table.at("max_block"));
  device.max_grid = read_dim3(table.at("max_grid"));
  device.l2_bytes = table.at("l2_bytes").integer();
  device.memory_bytes = table.at("memory_bytes").integer();
  return device;
}

}  // namespace lt
