#include <algorithm>
#include <cstring>
#include <map>

#include "drivers/system/text.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/model/spec/buffer.hpp"
#include "tuner/program/capture_spec.hpp"

namespace lt::plugin {
namespace {

using namespace draft;

// A parameter, a variable or a field of either, with its own share of the captured bytes and pointers.
struct Part {
  std::string name;  // with the structs that hold it
  const Variable* variable;
  ArgumentBytes value;
  std::vector<Part> fields;

  const Type& type() const { return variable->type; }
};

ArgumentBytes slice(const ArgumentBytes& whole, const Type& field) {
  ArgumentBytes part{whole.bytes.substr(field.offset, field.bytes)};
  for (Pointer pointer : whole.pointers) {
    if (pointer.offset < field.offset || pointer.offset + sizeof(std::uint64_t) > field.offset + field.bytes) continue;
    pointer.offset -= field.offset;
    part.pointers.push_back(pointer);
  }
  return part;
}

// Not where a member is private, is a bit-field or shares its bytes with another.
bool is_all_fields(const Variable& variable) {
  std::size_t end = 0;
  for (const Variable& field : variable.fields) {
    const std::size_t alignment = field.type.alignment;
    if (field.type.offset != (end + alignment - 1) / alignment * alignment) return false;
    end = field.type.offset + field.type.bytes;
  }
  return end > 0 && variable.type.bytes - end < variable.type.alignment && !variable.has_hidden_fields;
}

Part part_of(const std::string& name, const Variable& variable, ArgumentBytes value) {
  Part part{name, &variable, std::move(value)};
  if (!is_all_fields(variable)) return part;
  for (const Variable& field : variable.fields) {
    part.fields.push_back(part_of(name + "." + field.name, field, slice(part.value, field.type)));
  }
  return part;
}

std::string hex_text(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    text += fmt::format("{}{:02x}",
                        at == 0 || at % 4 != 0 ? ""
                        : at % 48 == 0         ? "\n"
                                               : " ",
                        static_cast<unsigned char>(bytes[at]));
  }
  return text.find('\n') == std::string::npos ? in_quotes(text) : "'''\n" + text + "'''";
}

// Nothing where a spec's numbers would not give the same bits, as for a NaN.
std::optional<std::string> numbers_text(std::string_view bytes, Scalar scalar) {
  std::vector<std::string> numbers;
  for (std::size_t at = 0; at < bytes.size(); at += bytes_of(scalar)) {
    const std::string_view number = bytes.substr(at, bytes_of(scalar));
    std::uint64_t bits = 0;
    std::memcpy(&bits, number.data(), number.size());
    try {
      const Value value = Expression(scalar_text(bits, scalar)).evaluate({});
      if (encode_scalar(value, scalar, {}, "") != number) return std::nullopt;
      numbers.push_back(to_string(value));
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  return numbers.size() == 1 ? numbers.front() : "[" + join(numbers, ", ") + "]";
}

std::string inline_table(const std::vector<Line>& lines) {
  return "{ " + join(lines, ", ", [](const Line& line) { return line.key + " = " + line.value; }) + " }";
}

std::string list_text(const std::vector<std::vector<Line>>& tables, const std::string& indent) {
  const auto item = [&](const std::vector<Line>& lines) { return indent + "  " + inline_table(lines) + ",\n"; };
  return "[\n" + join(tables, "", item) + indent + "]";
}

class DataWriter {
 public:
  DataWriter(const Snapshot& snapshot, const SpecDraft& draft, CaptureFolder& folder)
      : snapshot_(snapshot), folder_(folder) {
    for (const Variable& variable : draft.constants) {
      const Constant& constant = *std::ranges::find(snapshot.constants, variable.type.symbol, &Constant::symbol);
      if (snapshot.regions[*constant.buffer].bytes != variable.type.bytes) {
        refuse({"--source"}, "'{}' has another size there than in the program", variable.name);
      }
      const bool is_data = constant.value.pointers.empty() && !variable.type.is_pointer;
      constants_.push_back(is_data ? Part{variable.name, &variable} : part_of(variable.name, variable, constant.value));
      if (is_data) own_regions_[variable.name] = *constant.buffer;
    }
    for (std::size_t index = 0; index < draft.arguments.size(); ++index) {
      const Variable& variable = draft.arguments[index];
      arguments_.push_back(part_of(free_name(variable.name), variable, snapshot.parameters[index]));
    }
    for (const std::vector<Part>* parts : {&arguments_, &constants_}) {
      for (const Part& part : *parts) find_users(part);
    }
  }

  DataTables write() {
    std::string buffers;
    for (const auto& [region, users] : users_) {
      if (has_one_owner(region)) continue;
      const std::string& name = shared_[region] = free_name(fmt::format("allocation_{}", shared_.size() + 1));
      std::vector<Line> lines{{"name", in_quotes(name)}};
      add_data(name, region, shared_scalar(region), lines);
      buffers += table("[[buffers]]", "", lines);
    }
    std::string text;
    for (const Part& part : arguments_) text += table("[[arguments]]", "", lines_of(part, part.name, ""));
    for (const Part& part : constants_) text += table("[[constants]]", "", lines_of(part, part.name, ""));
    for (const std::size_t index : snapshot_.textures) {
      const Part& part = arguments_[index];
      if (part.type().number && part.type().number->scalar != Scalar::uint64) continue;
      diagnostics_.push_back(fmt::format("'{}' seems to hold a texture or surface object", part.name));
    }
    return {text + buffers, diagnostics_};
  }

 private:
  std::string free_name(std::string name) const {
    while (std::ranges::count(constants_, name, &Part::name) + std::ranges::count(arguments_, name, &Part::name) > 0)
      name += '_';
    return name;
  }

  void find_users(const Part& part) {
    for (const Part& field : part.fields) find_users(field);
    if (!part.fields.empty()) return;
    for (const Pointer& pointer : part.value.pointers) users_[pointer.buffer].push_back(&part);
  }

  bool has_one_owner(std::size_t region) const {
    const std::vector<const Part*>& users = users_.at(region);
    const Type& type = users.front()->type();
    return users.size() == 1 && type.is_pointer && users.front()->value.pointers.front().skip_bytes == 0 &&
           snapshot_.regions[region].bytes % std::max<std::size_t>(type.element_bytes, 1) == 0;
  }

  // Bytes are compared exactly. Integers taken for floats would pass with any small error.
  static Scalar scalar_of(const Type& type) { return type.number ? type.number->scalar : Scalar::uint8; }

  Scalar shared_scalar(std::size_t region) const {
    const auto pointee = [](const Part* user) {
      return user->type().is_pointer ? scalar_of(user->type()) : Scalar::uint8;
    };
    const std::vector<const Part*>& users = users_.at(region);
    const Scalar scalar = pointee(users.front());
    const bool is_uniform = std::ranges::count(users, scalar, pointee) == std::ssize(users) &&
                            snapshot_.regions[region].bytes % bytes_of(scalar) == 0;
    return is_uniform && scalar != Scalar::boolean ? scalar : Scalar::uint8;
  }

  std::string save(const Path& captured, std::string name, Scalar scalar) {
    std::ranges::replace(name, ':', '_');
    const MappedFile file(captured);
    const auto count = static_cast<std::int64_t>(file.bytes().size() / bytes_of(scalar));
    folder_.write(name, to_npy({scalar == Scalar::bfloat16 ? Scalar::uint16 : scalar, {count}, file.bytes()}));
    return in_quotes(name);
  }

  void add_data(const std::string& name, std::size_t index, Scalar scalar, std::vector<Line>& lines) {
    const Region& region = snapshot_.regions[index];
    const Path captured = snapshot_folder(folder_.exchange(), snapshot_.match);
    if (scalar == Scalar::bfloat16) lines.push_back({"type", in_quotes(to_string(scalar))});
    lines.push_back({"file", save(before_file(captured, index), name + ".npy", scalar)});
    if (region.changed)
      lines.push_back({"expected", save(after_file(captured, index), name + ".expected.npy", scalar)});
    if (region.is_managed) lines.push_back({"memory", in_quotes(to_string(Memory::managed))});
    if (region.stored_pointer) {
      diagnostics_.push_back(fmt::format("it seems to follow pointers stored in device memory, as at byte {} of '{}'",
                                         *region.stored_pointer, name));
    }
  }

  void add_target(const Pointer& pointer, std::vector<Line>& lines) const {
    lines.push_back({"into", in_quotes(shared_.at(pointer.buffer))});
    if (pointer.skip_bytes > 0) lines.push_back({"skip_bytes", std::to_string(pointer.skip_bytes)});
  }

  void add_pointer(const Part& part, std::vector<Line>& lines) {
    if (!part.value.pointers.empty()) {
      const Pointer& pointer = part.value.pointers.front();
      if (shared_.contains(pointer.buffer)) return add_target(pointer, lines);
      return add_data(part.name, pointer.buffer, scalar_of(part.type()), lines);
    }
    if (part.value.bytes.find_first_not_of('\0') == std::string::npos) return lines.push_back({"value", "0"});
    lines.push_back({"bytes", hex_text(part.value.bytes), "this address was in none of the driver's allocations"});
    diagnostics_.push_back(fmt::format("'{}' points to memory that the driver did not allocate", part.name));
  }

  void add_value(const Part& part, const std::string& indent, std::vector<Line>& lines) const {
    const std::optional<NumberType>& number = part.type().number;
    if (const auto text =
            number && part.value.pointers.empty() ? numbers_text(part.value.bytes, number->scalar) : std::nullopt)
      return lines.push_back({"value", *text});
    lines.push_back({"bytes", hex_text(part.value.bytes)});
    std::vector<std::vector<Line>> pointers;
    for (const Pointer& pointer : part.value.pointers) {
      add_target(pointer, pointers.emplace_back(std::vector<Line>{{"at_byte", std::to_string(pointer.offset)}}));
    }
    if (!pointers.empty()) lines.push_back({"pointers", list_text(pointers, indent)});
  }

  std::vector<Line> lines_of(const Part& part, const std::string& name, const std::string& indent) {
    std::vector<Line> lines{{"name", in_quotes(name), part.type().name}};
    if (const auto own = own_regions_.find(part.name); own != own_regions_.end()) {
      add_data(part.name, own->second, scalar_of(part.type()), lines);
    } else if (!part.fields.empty()) {
      std::vector<std::vector<Line>> fields;
      fields.reserve(part.fields.size());
      for (const Part& field : part.fields) fields.push_back(lines_of(field, field.variable->name, indent + "  "));
      lines.push_back({"fields", list_text(fields, indent)});
    } else if (part.type().is_pointer) {
      add_pointer(part, lines);
    } else if (!is_empty_struct(part.type())) {
      add_value(part, indent, lines);
    }
    return lines;
  }

  const Snapshot& snapshot_;
  CaptureFolder& folder_;
  std::vector<Part> arguments_;
  std::vector<Part> constants_;
  std::map<std::string, std::size_t> own_regions_;         // of the constants that are plain data
  std::map<std::size_t, std::vector<const Part*>> users_;  // one for each pointer into a region
  std::map<std::size_t, std::string> shared_;              // the regions that become [[buffers]]
  std::vector<std::string> diagnostics_;
};

}  // namespace

DataTables write_data(const Snapshot& snapshot, const SpecDraft& draft, CaptureFolder& folder) {
  return DataWriter(snapshot, draft, folder).write();
}

}  // namespace lt::plugin
