#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/emit/header/header.hpp"

namespace lt::cli {

void run(const HeaderCommand& command) {
  const bool is_fortran = command.language == "fortran";
  if (is_fortran && (command.embed || command.macros))
    refuse({}, "--embed and --macros are for C++; a Fortran module holds only constants");
  HeaderOptions options{command.result.filename(), command.name_space};
  if (command.macros) options.macros_for = parse_arch(*command.macros);

  catch_interrupts();
  const Shipment shipment =
      ship(command.result, {command.embed, command.allow_stale, usual_pool_options()}, stop_if_interrupted);
  const std::string text = (is_fortran ? fortran_module : cpp_header)(shipment, options);
  for (const std::string& warning : shipment.warnings) say("warning", warning);
  for (const Build& build : shipment.builds) {
    if (!build.account.empty() && !command.embed && !is_fortran) say("note", build.account);
  }
  if (!command.output) return print(text);

  for (const Path& input : shipment.inputs) {
    if (std::error_code ignored; equivalent(input, *command.output, ignored))
      refuse({*command.output}, "this is an input; choose another file with -o");
  }
  for (const std::optional<Path>& file : {command.output, command.depfile}) {
    std::error_code ignored;
    if (file) create_directories(file->parent_path(), ignored);
  }
  replace_file(*command.output, text, /*durable=*/false);
  if (command.depfile) replace_file(*command.depfile, depfile(*command.output, shipment.inputs), /*durable=*/false);
}

}  // namespace lt::cli
