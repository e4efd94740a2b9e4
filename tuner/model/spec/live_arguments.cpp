#include "tuner/model/spec/live_arguments.hpp"

#include <algorithm>

namespace lt {

Arguments with_live_data(const Arguments& made, const LiveArguments& live) {
  Arguments arguments{live.buffers, live.parameters, made.constants};
  const auto bring = [&](std::size_t index) {
    const Buffer& buffer = made.buffers.at(index);
    const auto place = static_cast<std::size_t>(std::ranges::find(arguments.buffers, buffer.name, &Buffer::name) -
                                                arguments.buffers.begin());
    if (place == arguments.buffers.size()) arguments.buffers.push_back(buffer);
    return place;
  };

  for (const auto& [parameter, offset, bytes] : live.kept) {
    const ArgumentBytes& from = made.parameters.at(parameter);
    ArgumentBytes& to = arguments.parameters.at(parameter);
    to.bytes.replace(offset, bytes, from.bytes, offset, bytes);
    for (const Pointer& pointer : from.pointers) {
      if (pointer.offset == offset) to.pointers.push_back({offset, bring(pointer.buffer), pointer.skip_bytes});
    }
  }

  for (std::size_t index = 0; index < arguments.constants.size(); ++index) {
    Constant& constant = arguments.constants[index];
    for (Pointer& pointer : constant.value.pointers) pointer.buffer = bring(pointer.buffer);
    if (constant.buffer) constant.buffer = bring(*constant.buffer);
    const auto setting = live.constants.find(index);
    if (setting == live.constants.end()) continue;
    if (!constant.buffer) {
      constant.value.bytes.replace(0, setting->second.size(), setting->second);
      continue;
    }
    Buffer& buffer = arguments.buffers[*constant.buffer];
    buffer.contents.replace(0, setting->second.size(), setting->second);
    buffer.contents.resize(std::max(buffer.contents.size(), buffer.bytes()));
    buffer.count = static_cast<std::int64_t>(buffer.contents.size() / bytes_of(buffer.scalar));
    buffer.file = buffer.expected = "";
  }

  // Only the data of other buffers may lead to these.
  for (std::size_t index = 0; index < made.buffers.size(); ++index) {
    if (made.buffers[index].address) bring(index);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): `bring` adds to the buffers
  for (std::size_t index = 0; index < arguments.buffers.size(); ++index) {
    for (const StoredPointers& pointers : std::vector(arguments.buffers[index].pointers))
      bring(static_cast<std::size_t>(std::ranges::find(made.buffers, pointers.into, &Buffer::name) -
                                     made.buffers.begin()));
  }
  return arguments;
}

Bindings lengths_of(const Problem& problem) {
  Bindings lengths = scope_of(problem);
  std::erase_if(lengths, [](const Binding& binding) { return !binding.name.starts_with("len("); });
  return lengths;
}

void set_lengths(Problem& problem, const Bindings& lengths) {
  for (const auto& [name, argument] : all_arguments(problem.spec)) {
    const Value* length = find(lengths, "len(" + argument->name + ")");
    if (length != nullptr && !argument->file.empty())
      problem.files.at(argument->file).count = Expression::constant(*length).integer({});
  }
}

}  // namespace lt
