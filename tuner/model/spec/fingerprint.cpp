// The hashes that results and journals hold. What a later release added to specs counts only where it is used.
#include "tuner/model/spec/problem.hpp"

#include <algorithm>

#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"
#include "tuner/model/spec/texture.hpp"
#include "tuner/model/wire_types.hpp"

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

// The part of a sampler that the first release knew.
Sampler basic_part(const Sampler& sampler) {
  const Address address = sampler.address.x;
  return {sampler.filter, {address, address, address}, sampler.normalized};
}

void add_texture(Hash& hash, const TextureRule& texture) {
  const Sampler& sampler = texture.sampler;
  hash.add(text_of(texture.shape)).add(to_string(sampler.filter)).add(to_string(sampler.address.x));
  hash.add(sampler.normalized ? "normalized" : "");
  if (sampler != basic_part(sampler)) {
    hash.add(to_string(sampler.address.y)).add(to_string(sampler.address.z));
    hash.add(wire::encode(sampler.read, sampler.srgb, sampler.border));
  }
  if (texture.resource) hash.add(to_string(*texture.resource)).add(text_of(texture.pitch_bytes));
  if (texture.is_surface) hash.add("surface");
}

std::string hashed_form(const Texture& texture) {
  const Sampler& sampler = texture.sampler;
  std::string bytes =
      wire::encode(texture.width, texture.height, texture.lanes, sampler.filter, sampler.address.x, sampler.normalized);
  Texture basic{texture.width, texture.height, texture.lanes, basic_part(sampler)};
  basic.resource = usual_resource(basic);
  return texture == basic ? bytes : bytes + wire::encode(texture);
}

// Paths are left out: they differ between equal launches, and the run's hashes cover what they name.
std::string hashed_form(const Buffer& buffer) {
  const auto& [name, scalar, count, fill, low, high, file, contents, expected, memory, texture, compare, pointers,
               address] = buffer;
  const std::string no_path;
  std::string bytes =
      wire::encode(name, scalar, count, fill, low, high, no_path, contents, no_path, memory, texture.has_value());
  if (texture) bytes += hashed_form(*texture);
  bytes += wire::encode(compare);
  return pointers.empty() && !address ? bytes : bytes + wire::encode(pointers, address);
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
  if (argument.texture) add_texture(hash, *argument.texture);
  for (const StoredPointersRule& pointers : argument.stored_pointers) {
    hash.add(pointers.into);
    for (const std::optional<Expression>& expression : pointers.expressions()) hash.add(text_of(expression));
  }
  if (argument.address) hash.add(fmt::format("at {:#x}", *argument.address));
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
  if (spec.limits != ContextLimits{}) hash.add(wire::encode(spec.limits));
  if (spec.kernel.compiler != CudaCompiler::nvrtc) hash.add(to_string(spec.kernel.compiler));
  return hash.hex();
}

std::string launch_hash(const Candidate& candidate) {
  const Arguments& arguments = candidate.arguments;
  std::string bytes = wire::encode(candidate.launch, arguments.buffers.size());
  for (const Buffer& buffer : arguments.buffers) bytes += hashed_form(buffer);
  // Symbols are left out, as paths are.
  std::vector<Constant> constants = arguments.constants;
  for (Constant& constant : constants) constant.symbol.clear();
  bytes += wire::encode(arguments.parameters, constants);
  if (candidate.limits != ContextLimits{}) bytes += wire::encode(candidate.limits);
  return Hash().add(candidate.code_hash).add(bytes).hex();
}

}  // namespace lt
