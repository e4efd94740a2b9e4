#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/formats/spec_file.hpp"

namespace lt {
namespace {

DataFile read_data_file(std::string name, const Spec& spec, const Bindings& sizes, const Location& location) {
  for (const auto& [size, value] : sizes) {
    name = replace_all(std::move(name), fmt::format("{{{}}}", size), to_plain_text(value));
  }
  const Path path = spec.path.parent_path() / name;
  try {
    const MappedFile file(path);
    const NpyArray array = parse_npy(file.bytes(), path);
    return {path, array.scalar, array.count(), Hash().add(array.data).hex()};
  } catch (const Error& error) {
    refuse(location, "{}", error.what());
  }
}

}  // namespace

Problem load_problem(const Spec& spec, const Bindings& sizes, const Device& device) {
  Problem problem{.spec = spec, .sizes = sizes, .device = device};
  for (const auto& [name, argument] : all_arguments(spec)) {
    for (const std::string& file : {argument->file, argument->expected}) {
      if (!file.empty()) problem.files[file] = read_data_file(file, spec, sizes, argument->location);
    }
  }
  return problem;
}

}  // namespace lt
