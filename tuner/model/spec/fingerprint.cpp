#include "tuner/model/spec/problem.hpp"

#include <algorithm>

#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"

namespace lt {
namespace {

std::string text_of(const std::optional<Expression>& expression) {
  return expression ? expression->canonical_text() : "";
}

std::string text_of(const std::vector<Expression>& expressions) {
  return join(expressions, ";", &Expression::canonical_text);
}

std::string sorted(std::vector<std::string> words) {
  std::ranges::sort(words);
  return join(words, "\n");
}

void add_argument(Hash& hash, const std::string& name, const Argument& argument) {
  hash.add(name).add(text_of(argument.value)).add(text_of(argument.count));
  hash.add(argument.type ? to_string(*argument.type) : "");
  hash.add(argument.fill_value ? text_of(argument.fill_value) : std::string(to_string(argument.fill)));
  hash.add(text_of(argument.range)).add(argument.file.empty() ? "" : "file").add(to_string(argument.memory));
  if (argument.bytes) hash.add(*argument.bytes);
  for (const PointerRule& pointer : argument.pointers) {
    hash.add(std::to_string(pointer.at_byte)).add(pointer.into).add(text_of(pointer.skip_bytes));
  }
  if (argument.texture) {
    const auto& [filter, address, normalized] = argument.texture->sampler;
    hash.add(text_of(argument.texture->shape)).add(to_string(filter)).add(to_string(address));
    hash.add(normalized ? "normalized" : "");
  }
}

}  // namespace

std::string fingerprint(const Spec& spec, const std::string& device_code_hash) {
  std::string name = spec.kernel.name;
  std::erase(name, ' ');
  std::vector<std::string> defines;
  defines.reserve(spec.kernel.defines.size());
  for (const Rule& define : spec.kernel.defines)
    defines.push_back(define.name + "=" + define.expression.canonical_text());

  Hash hash;
  hash.add(device_code_hash).add(name).add(join(spec.kernel.options, "\n")).add(sorted(defines));
  hash.add(spec.kernel.macros ? sorted(*spec.kernel.macros) : "guessed");

  const LaunchRules& launch = spec.launch;
  hash.add(launch.counts_threads ? "threads" : "grid").add(text_of(launch.extent)).add(text_of(launch.shared_bytes));
  hash.add(text_of(launch.cluster)).add(launch.cooperative ? "cooperative" : "");
  for (const auto& [full_name, argument] : all_arguments(spec)) add_argument(hash, full_name, *argument);
  return hash.hex();
}

}  // namespace lt
