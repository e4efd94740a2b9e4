#include "tuner/formats/interchange/t1_data.hpp"

#include <algorithm>
#include <cctype>

#include "tuner/formats/npy.hpp"

namespace lt::t1 {
namespace {

constexpr std::int64_t most_generated = std::int64_t{1} << 28;

std::string fill_of(const Document& entry) {
  const std::string word = word_at(entry, "FillType");
  if (word.empty()) return entry.find("FillValue") != nullptr ? "constant" : "random";
  for (const char* known : {"constant", "random", "generator", "script", "binaryraw", "binaryhdf"}) {
    if (word == known) return known;
  }
  entry.at("FillType").wrong_type(R"("Constant", "Random", "Generator", "Script", "BinaryRaw" or "BinaryHDF")");
}

// What gives the number at index `i`, for a constant or a generator.
std::optional<Expression> formula_of(T1Reader& reader, const Document& entry, const Data& data) {
  const std::string fill = fill_of(entry);
  if (fill != "constant" && fill != "generator") return std::nullopt;
  const Document* given = fill == "constant" ? entry.find("FillValue") : &entry.at("DataSource");
  if (given == nullptr) {
    reader.warn(entry, "'{}' has no FillValue; took 0", data.name);
    return Expression("0", entry.location());
  }
  if (is_float(data.type.scalar)) return translate(reader, *given);
  Expression whole = translate_whole(reader, *given);
  if (!given->is_text() && given->value().get_if<double>() != nullptr &&
      to_document(whole).number() != given->number()) {
    reader.warn(*given, "'{}' holds integers, but its FillValue is {}; took {}", data.name, given->number(),
                whole.text());
  }
  return whole;
}

std::string generated(const T1Reader& reader, const Expression& formula, const Data& data) {
  if (!data.count) refuse(formula.location(), "'{}' needs a Size", data.name);
  const std::int64_t each = data.element_bytes / static_cast<std::int64_t>(bytes_of(data.type.scalar));
  const std::int64_t elements = data.count->integer(reader.sizes);
  if (elements > most_generated / each) {
    refuse(formula.location(), "'{}' has more than {} to work out; give its data as BinaryRaw", data.name,
           counted(most_generated, "number"));
  }
  const std::string what = fmt::format("an element of '{}'", data.name);
  Bindings scope{{"i", {}}};
  scope.insert(scope.end(), reader.sizes.begin(), reader.sizes.end());
  std::string bytes;
  std::string number;
  for (std::int64_t i = 0; i < elements * each; ++i) {
    scope.front().value = {i};
    if (i == 0 || !formula.names().empty())
      number = encode_scalar(formula.evaluate(scope), data.type.scalar, formula.location(), what);
    bytes += number;
  }
  return bytes;
}

// Empty, with a warning that ends in `instead`, where there is no reading it.
std::optional<std::string> bytes_on_disk(T1Reader& reader, const Document& entry, const Data& data,
                                         std::string_view instead) {
  if (fill_of(entry) != "binaryraw") {
    reader.warn(entry, "'{}' has FillType {}, which launchtune cannot reproduce; {}", data.name,
                entry.find("FillType") != nullptr ? entry.at("FillType").text() : "Random", instead);
    return std::nullopt;
  }
  const Document& name = entry.at("DataSource");
  const Path path = find_file(reader, name);
  if (!std::filesystem::is_regular_file(path)) {
    reader.warn(name, "there is no file {} for '{}'; {}", path.string(), data.name, instead);
    return std::nullopt;
  }
  std::string bytes = read_file(path);
  if (std::ssize(bytes) % data.element_bytes != 0) {
    refuse(name.location(), "{} holds {}, which is no whole number of elements of {}", path.string(),
           counted(bytes.size(), "byte"), counted(static_cast<std::uint64_t>(data.element_bytes), "byte"));
  }
  return bytes;
}

Document saved(T1Reader& reader, const std::string& label, Scalar scalar, std::string_view bytes) {
  std::string name = reader.spec.stem().string() + "." + label;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  std::vector<ImportedSpec::Data>& files = reader.imported.data;
  while (std::ranges::count(files, name + ".npy", &ImportedSpec::Data::name) > 0) name += '_';
  const auto count = static_cast<std::int64_t>(bytes.size() / bytes_of(scalar));
  return files.emplace_back(name + ".npy", to_npy({scalar, {count}, bytes})).name;
}

// KTT draws from 0 up to FillValue. Kernel Tuner ignores it, and its files give 1, which would leave integers all 0.
void add_range(const Document& argument, const Data& data, Document& table) {
  const Document* given = argument.find("FillValue");
  if (given == nullptr || given->number() == 0 || data.type.scalar == Scalar::boolean) return;
  const double bound = given->number();
  if (is_float(data.type.scalar)) {
    if (bound != 1) table.set("range", placed(std::vector{std::min(bound, 0.0), std::max(bound, 0.0)}, *given));
    return;
  }
  const std::int64_t whole = Expression(fmt::format("ceil({})", bound), given->location()).integer({});
  const std::vector<std::int64_t> range{std::min<std::int64_t>(whole, 0),
                                        whole < 0 ? 0 : std::max<std::int64_t>(whole, 2)};
  table.set("range", placed(range, *given));
}

}  // namespace

Document value_of(T1Reader& reader, const Document& argument, const Data& data) {
  // A scalar's FillValue is its value under any other FillType.
  Document plain = placed({}, argument);
  if (const Document* value = argument.find("FillValue")) plain.set("FillValue", *value);
  const bool is_generated = fill_of(argument) == "generator";
  if (fill_of(argument) == "random") reader.warn(argument, "a scalar cannot be Random; took its FillValue");
  Expression value = *formula_of(reader, is_generated ? argument : plain.set("FillType", "Constant"), data);
  if (std::ranges::count(value.names(), "i") > 0 && is_generated) {
    value = Expression::constant(value.evaluate({{"i", {0}}}), value.location());
  }
  if (data.type.lanes == 1 || value.text().starts_with('[')) return to_document(value);
  return to_document(std::vector(static_cast<std::size_t>(data.type.lanes), value));
}

void add_contents(T1Reader& reader, const Document& argument, Data& data, Document& table) {
  const std::optional<Expression> formula = formula_of(reader, argument, data);
  const bool is_iota = formula && formula->text() == "i";
  std::optional<std::string> bytes;
  if (formula && !is_iota && std::ranges::count(formula->names(), "i") > 0) {
    bytes = generated(reader, *formula, data);
  } else if (!formula && fill_of(argument) != "random") {
    bytes = bytes_on_disk(reader, argument, data, "took random data; an imported spec can name a .npy 'file'");
  }

  if (bytes) {
    const std::int64_t elements = std::ssize(*bytes) / data.element_bytes;
    if (data.count && data.count->integer(reader.sizes) != elements) {
      reader.warn(argument, "'{}' has Size {}, but its DataSource holds {}; took the DataSource", data.name,
                  data.count->text(), elements);
    }
    data.count = Expression::constant({elements});
    table.set("file", placed(saved(reader, data.name, data.type.scalar, *bytes), argument));
    return;
  }
  if (data.count) {
    table.set("count", to_document(*data.count));
  } else {
    reader.warn(argument, "'{}' has no Size; an imported spec needs its 'count'", data.name);
  }
  if (formula) {
    const bool is_zero = formula->text() == "0" || formula->text() == "0.0";
    table.set("fill", is_iota ? Document(Fill::iota) : is_zero ? Document(Fill::zeros) : to_document(*formula));
  } else if (fill_of(argument) == "random") {
    add_range(argument, data, table);
  }
}

void add_expected(T1Reader& reader, const Document& reference, const Data& data, Document& table) {
  const std::optional<Expression> formula = formula_of(reader, reference, data);
  const std::optional<std::string> bytes =
      formula ? generated(reader, *formula, data)
              : bytes_on_disk(reader, reference, data, "took the default's output as its reference");
  if (bytes) table.set("expected", placed(saved(reader, data.name + ".expected", data.type.scalar, *bytes), reference));
}

}  // namespace lt::t1
