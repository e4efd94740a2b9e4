#include "tuner/formats/interchange/t1.hpp"

#include <algorithm>
#include <cctype>

#include "tuner/formats/interchange/t1_reader.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/formats/spec_rules.hpp"

namespace lt {
namespace {

using namespace t1;

std::string from_spec(const T1Reader& reader, const Path& path) {
  return std::filesystem::proximate(std::filesystem::absolute(path),
                                    std::filesystem::absolute(reader.spec).parent_path());
}

// Files for HIP say CUDA, since the schema has no word for it.
std::string language_of(T1Reader& reader) {
  const std::string word = word_at(reader.kernel, "Language");
  const Path extension = reader.source.extension();
  const bool says_cuda = word.empty() || word == "cuda" || word == "cupy" || word == "nvcuda";
  const std::string by_name = extension == ".hip"                            ? "HIP"
                              : extension == ".cl" || extension == ".opencl" ? "OpenCL"
                                                                             : "";
  if (says_cuda && by_name.empty()) return "CUDA";
  const Document& origin = reader.kernel.at(says_cuda ? "KernelFile" : "Language");
  const std::string language = says_cuda ? by_name : origin.text();
  const std::string disagreement =
      says_cuda && !word.empty() ? fmt::format("Language says CUDA, but {} is named as {}; ", origin.text(), by_name)
                                 : "";
  reader.warn(origin, "{}took this for a {} problem, whose configs launchtune can count but not tune", disagreement,
              language);
  return language;
}

constexpr auto architecture_flags = std::to_array<std::string_view>(
    {"-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"});

void read_options(T1Reader& reader, Document& kernel) {
  std::vector<std::string> options;
  std::vector<std::string> include;
  std::vector<std::string> words;
  reader.kernel.read("CompilerOptions", words, read_option_words);
  for (const std::string& word : words) {
    const std::string_view flag = std::string_view(word).substr(0, word.find('='));
    const bool sets_level = word.size() == 3 && word.starts_with("-O");
    if (word.starts_with("-I") || flag == "--include-path") {
      const std::string folder = word.substr(word.starts_with("-I") ? 2 : std::min(flag.size() + 1, word.size()));
      include.push_back(Path(folder).is_absolute() ? folder : from_spec(reader, reader.path.parent_path() / folder));
    } else if (sets_level || flag == "-Xcompiler" || flag == "--compiler-options" || flag == "-ccbin") {
      reader.warn(reader.kernel.at("CompilerOptions"), "{} is for a host compiler; left it out", word);
    } else if (std::ranges::count(architecture_flags, flag) > 0) {
      reader.warn(reader.kernel.at("CompilerOptions"), "left out {}, since the code is compiled for the GPU in use",
                  word);
    } else {
      options.push_back(word);
    }
  }
  if (!options.empty()) kernel.set("options", options);
  if (!include.empty()) kernel.set("include", include);
}

Document read_kernel(T1Reader& reader) {
  const Document& file = reader.kernel.at("KernelFile");
  const Document& name = reader.kernel.at("KernelName");
  reader.source = find_file(reader, file);
  Bindings renamed;
  for (const Parameter& parameter : reader.parameters) {
    if (parameter.name != parameter.given_name) renamed.push_back({parameter.given_name, {parameter.name}});
  }

  Document kernel;
  kernel.set("source", placed(from_spec(reader, reader.source), file));
  kernel.set("name", placed(kernel_name_in(name.text(), renamed), name));
  if (const std::string language = language_of(reader); language != "CUDA") kernel.set("language", language);
  read_options(reader, kernel);
  return renamed.empty() ? kernel : kernel.set("defines", renamed);
}

// A spec says what to tune, and the command line how.
void warn_of_search(T1Reader& reader) {
  for (const Document& budget : items_at(reader.root, "Budget")) {
    const std::string type = word_at(budget, "Type");
    const double value = budget.at("BudgetValue").number();
    reader.warn(budget, "left out this Budget; to keep it, tune with {}",
                type == "tuningduration"       ? fmt::format("--time-limit {}", value)
                : type == "configurationcount" ? fmt::format("--budget {:.0f}", value)
                                               : fmt::format("--budget set to {} times the valid configs", value));
  }
  if (const Document* search = reader.root.find("Search")) {
    reader.warn(*search, "left out the Search {}; --strategy chooses one of launchtune's", search->at("Name").text());
  }
  if (const Document* recording = reader.kernel.find("SimulationInput")) {
    reader.warn(*recording,
                "left out the SimulationInput, so tuning needs a GPU; 'import' and 'replay' take that file");
  }
}

std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return "# " + text + "\n";
}

std::string section(const std::string& heading, const Document& table) {
  constexpr std::size_t widest = 100;
  std::string text = "\n" + heading + "\n";
  for (const Document& entry : table.entries()) {
    const std::string line = to_toml(Document().set(entry.key(), entry));
    const auto item_line = [](const Document& item) { return "  " + to_string(item.value()) + ",\n"; };
    const bool is_long = line.size() > widest && entry.kind() == Document::Kind::array && entry.items()[0].is_text();
    text += is_long ? fmt::format("{} = [\n{}]\n", entry.key(), join(entry.items(), "", item_line)) : line;
  }
  return text;
}

}  // namespace

bool is_t1(const JsonFile& file) {
  return file.head().find("ConfigurationSpace") != nullptr || file.head().find("KernelSpecification") != nullptr;
}

ImportedSpec import_t1(const JsonFile& file, const Path& path, const Path& spec) {
  if (file.is_cut_off()) refuse({path}, "this file is cut off before its closing braces");
  T1Reader reader{.root = file.head(), .kernel = file.head().at("KernelSpecification"), .path = path, .spec = spec};
  Document parameters;
  Document defaults;
  Document launch = placed({}, reader.kernel);
  translate_parameters(reader, parameters);
  read_problem_size(reader);
  read_conditions(reader);
  read_defaults(reader, defaults);

  reader.imported.file = path;
  Document& tables = reader.imported.tables;
  tables.set("kernel", read_kernel(reader));
  translate_launch(reader, launch);
  if (!reader.sizes.empty()) tables.set("sizes", reader.sizes);
  if (!parameters.entries().empty()) tables.set("parameters", parameters);
  tables.set("launch", launch);
  if (!defaults.entries().empty()) tables.set("default", defaults);
  translate_arguments(reader, tables);
  warn_of_search(reader);
  return std::move(reader.imported);
}

std::string to_toml(const ImportedSpec& imported) {
  std::string text = comment(fmt::format("Imported from {}.", imported.file.filename().string()));
  for (const std::string& warning : imported.warnings)
    text += comment(replace_all(warning, imported.file.string() + ":", "Line "));
  for (const Document& part : imported.tables.entries()) {
    const std::string name = part.kind() == Document::Kind::array ? "[" + part.key() + "]" : part.key();
    for (const Document& table : part.items()) text += section("[" + name + "]", table);
  }
  return text;
}

Spec parse_t1(std::string_view bytes, const Path& path) {
  const JsonFile file(bytes, path);
  if (!is_t1(file)) {
    refuse({path},
           "this JSON is not a T1 problem; if it holds another tuner's results, 'launchtune import' reads those");
  }
  ImportedSpec imported = import_t1(file, path, path);
  Spec spec = read_spec(imported.tables, path);
  spec.warnings = std::move(imported.warnings);
  if (imported.data.empty()) return spec;

  spec.data = std::make_shared<const TemporaryFolder>();
  const Path folder = std::filesystem::absolute(spec.data->path());
  for (const auto& [name, npy] : imported.data) replace_file(folder / name, npy, /*durable=*/false);
  for (std::vector<Argument>* arguments : {&spec.arguments, &spec.constants}) {
    for (Argument& argument : *arguments) {
      if (!argument.file.empty()) argument.file = folder / argument.file;
      if (!argument.expected.empty()) argument.expected = folder / argument.expected;
    }
  }
  return spec;
}

}  // namespace lt
