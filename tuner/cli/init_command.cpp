#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/compile/compiler.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/init/init.hpp"

namespace lt::cli {
namespace {

Document json_of(const std::vector<KernelDeclaration>& kernels) {
  const auto parameters = [](const auto& declared) {
    Document list(Document::Kind::array);
    for (const auto& parameter : declared)
      list.push(Document().set("name", parameter.name).set("type", parameter.type));
    return list;
  };
  Document list(Document::Kind::array);
  for (const KernelDeclaration& kernel : kernels) {
    Document entry;
    entry.set("name", kernel.name).set("file", kernel.location.file).set("line", kernel.location.line);
    entry.set("template_parameters", parameters(kernel.template_parameters));
    list.push(entry.set("parameters", parameters(kernel.parameters)));
  }
  return Document().set("kernels", list);
}

void list_kernels(const InitCommand& command, const std::vector<KernelDeclaration>& kernels) {
  if (command.json) {
    print_json(json_of(kernels));
    return;
  }
  std::vector<std::vector<std::string>> rows;
  rows.reserve(kernels.size());
  for (const KernelDeclaration& kernel : kernels) {
    rows.push_back({fmt::format("{}:{}", kernel.location.file, kernel.location.line), signature_text(kernel)});
  }
  print(fmt::format("{} has {}.\n{}", command.source.string(), counted(kernels.size(), "kernel"),
                    table_text(rows, "ll")));
  say("next", fmt::format("launchtune init {} --kernel NAME -o SPEC", shell_word(command.source)));
}

void check_paths(const InitCommand& command) {
  std::error_code ignored;
  if (command.source.extension() == ".ptx" || command.source.extension() == ".cubin") {
    refuse({command.source}, "init reads CUDA C++; the spec of compiled code is written by hand");
  }
  for (const Path& folder : command.include) {
    if (!std::filesystem::is_directory(folder, ignored))
      refuse({"--include"}, "there is no folder {}", folder.string());
  }
}

void check_spec_path(const InitCommand& command, const Source& source) {
  check_output(*command.output, source.paths);
  if (std::error_code ignored; !command.force && std::filesystem::exists(*command.output, ignored))
    refuse({*command.output}, "the file exists; pass --force to replace it");
}

InitialSpec draft_of(const InitCommand& command, const Source& source, const KernelDeclaration& kernel) {
  const DraftOptions options{.folder = command.output.value_or("").parent_path(),
                             .include = command.include,
                             .device = device_for(CheckCommand().arch)};
  CompilePool pool(usual_pool_options());
  return run_on(pool, [&](const CompilePool::Compile& compile) { return draft_spec(source, kernel, options, compile); })
      .get();
}

}  // namespace

void run(const InitCommand& command) {
  check_paths(command);
  const Source source = read_source(command.source, command.include, {});
  if (command.output) check_spec_path(command, source);
  const std::vector<KernelDeclaration> kernels = find_kernels(source);
  if (kernels.size() > 1 && !command.kernel && !command.output) {
    list_kernels(command, kernels);
    return;
  }

  const KernelDeclaration kernel = choose_kernel(source, command.kernel);
  const InitialSpec draft = draft_of(command, source, kernel);
  // TOML cannot hold every name that a file or C++ can have, such as one that is not UTF-8.
  parse_spec(draft.text, "the spec for " + kernel.name);
  if (command.output) replace_file(*command.output, draft.text);
  if (command.json) {
    Document json = json_of(kernels).set("kernel", kernel.name).set("todo", draft.gaps);
    print_json(command.output ? json.set("written", command.output->string()) : json.set("spec", draft.text));
  } else if (!command.output) {
    print(draft.text);
  }

  for (const std::string& note : draft.notes) say("note", note);
  for (const std::string& gap : draft.gaps) say("to do", gap);
  say("next", command.output ? fmt::format("look over the guesses in {}, then run: launchtune tune {}",
                                           command.output->string(), shell_word(*command.output))
                             : "save this with -o SPEC, look over its guesses, then run: launchtune tune SPEC");
}

}  // namespace lt::cli
