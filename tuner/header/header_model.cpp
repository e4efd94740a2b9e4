#include "tuner/emit/header/shipment.hpp"

#include <algorithm>
#include <map>

#include "drivers/toolkit.hpp"
#include "tuner/compile/declarations.hpp"
#include "tuner/emit/table.hpp"
#include "tuner/emit/winners.hpp"
#include "tuner/formats/result_file.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/text.hpp"
#include "tuner/run/start.hpp"

namespace lt {
namespace {

std::string variant_of_any_arch(const Recipe& recipe, const Problem& problem, const Config& config) {
  Variant variant = variant_of(recipe, problem, config);
  variant.arch = 0;
  return wire::encode(variant);
}

Choices choices_of(const Recipe& recipe, const Offer& offer) {
  const Bindings scope = scope_of(offer.problem, offer.config);
  Choices choices{.macros = macros_to_define(recipe.source, variant_of(recipe, offer.problem, offer.config).macros)};
  for (const std::string& name : compiled_in(recipe)) assign(choices.values, name, *find(scope, name));
  for (const auto& [name, rule] : recipe.spec.kernel.defines) assign(choices.values, name, rule.evaluate(scope));
  return choices;
}

std::string types_of(const Signature& signature) {
  return join(signature.parameters, ", ",
              [](const Type& type) { return fmt::format("{} ({} B)", type.name, type.bytes); });
}

class Shipper {
 public:
  Shipper(Shipment& shipment, const ShipOptions& options, const Checkpoint& checkpoint)
      : shipment_(shipment), pool_(options.compiling), checkpoint_(checkpoint) {}

  void offer_winner(const Best& best) {
    const Spec& spec = shipment_.spec();
    add({.problem = {spec, best.sizes, best.device},
         .config = best.config,
         .other_sizes = best.other_sizes,
         .time_us = best.time_us,
         .own_cluster = spec.launch.cluster.empty() ? best.cluster : std::nullopt,
         .static_shared_bytes = best.usage.static_shared_bytes,
         .registers = best.usage.registers});
  }

  void offer_default(const Best& best) {
    const Problem problem{shipment_.spec(), best.sizes, best.device};
    const auto [config, code, max_threads] =
        compile_default(problem, shipment_.recipe, code_from(compiler(problem), problem, checkpoint_));
    if (shipment_.signature.kernel.empty()) shipment_.signature = code.signature;
    const auto is_same = [&, &today = config](const Offer& offer) {
      return offer.is_default && offer.config == today && offer.problem.sizes == problem.sizes &&
             offer.code == code_index(shipment_, problem, today);
    };
    if (std::ranges::any_of(shipment_.offers, is_same)) return;
    add({.problem = problem,
         .config = config,
         .is_default = true,
         .other_sizes = true,
         .own_cluster = code.resources.required_cluster,
         .static_shared_bytes = code.resources.static_shared_bytes,
         .registers = code.resources.registers});
  }

  void embed(const std::vector<Best>& winners) {
    std::vector<FutureCode> codes;
    codes.reserve(winners.size());
    for (std::size_t index = 0; index < winners.size(); ++index) {
      const Offer& offer = shipment_.offers[index];
      codes.push_back(compiler(offer.problem).compile(offer.problem, offer.config));
    }
    for (std::size_t index = 0; index < winners.size(); ++index) {
      embed_cubin(shipment_.offers[index], winners[index], wait_for(codes[index], checkpoint_));
    }
    for (const Offer& offer : shipment_.offers) {
      if (offer.is_default) embed_portable_code(offer);
    }
  }

 private:
  // A source may need another route, or other options, for each architecture.
  Compiler& compiler(const Problem& problem) {
    const int arch = problem.device.arch;
    if (!compilers_.contains(arch)) compilers_.emplace(arch, compiler_for(problem, pool_, checkpoint_));
    return compilers_.at(arch);
  }

  void add(Offer offer) {
    offer.code = code_index(shipment_, offer.problem, offer.config);
    if (std::cmp_equal(offer.code, shipment_.codes.size()))
      shipment_.codes.push_back(choices_of(shipment_.recipe, offer));
    shipment_.offers.push_back(std::move(offer));
  }

  void add(const Offer& offer, int arch, bool is_ptx, const Code& code) {
    if (types_of(code.signature) != types_of(shipment_.signature)) {
      refuse(shipment_.spec().kernel.name_location,
             "one launch cannot serve both ({}) and ({}); make the types a size, not a parameter, or leave out --embed",
             types_of(shipment_.signature), types_of(code.signature));
    }
    if (has_binary(offer.code, arch, is_ptx)) return;
    Binary binary{offer.code, arch, is_ptx, is_ptx ? code.output.ptx : code.output.cubin, {code.symbol}};
    for (const Type& constant : code.signature.constants) binary.symbols.push_back(constant.symbol);
    shipment_.binaries.push_back(std::move(binary));
  }

  bool has_binary(int code, int arch, bool is_ptx) const {
    return std::ranges::any_of(shipment_.binaries, [&](const Binary& binary) {
      return binary.code == code && binary.arch == arch && binary.is_ptx == is_ptx;
    });
  }

  void embed_cubin(const Offer& offer, const Best& best, const Code& code) {
    const std::string winner = "the winner for " + place_text(best.device, best.sizes);
    if (!code.output.ok) {
      refuse(shipment_.spec().kernel.source_location, "{} does not compile: {}", winner, first_error(code.output.log));
    }
    if (const std::optional<std::string> doubt = doubt_about_code(best, code)) {
      shipment_.warnings.push_back(fmt::format("the embedded code of {} {}", winner, *doubt));
    }
    add(offer, best.device.arch, false, code);
  }

  // Code for an older generation may lack what `#if __CUDA_ARCH__` keeps from it, so each generation gets its own PTX.
  void embed_portable_code(const Offer& offer) {
    const int tuned = offer.problem.device.arch;
    const std::vector<int> supported = supported_archs();
    const Route route = shipment_.recipe.route;
    for (const int arch : supported) {
      const bool starts_generation = arch < tuned && (arch % 10 == 0 || arch == supported.front());
      if (arch != tuned && (!starts_generation || route == Route::ptx || route == Route::cubin)) continue;
      if (has_binary(offer.code, arch, true)) continue;
      Problem problem = offer.problem;
      problem.device.arch = arch;
      try {
        const Code code = wait_for(compiler(offer.problem).compile(problem, offer.config, true), checkpoint_);
        if (code.output.ok) add(offer, arch, route != Route::cubin, code);
      } catch (const Error& error) {
        if (arch == tuned || error.cause() != Cause::bad_input) throw;  // else the kernel needs a newer GPU
      }
    }
  }

  Shipment& shipment_;
  CompilePool pool_;
  const Checkpoint& checkpoint_;
  std::map<int, Compiler> compilers_;
};

Spec spec_of(const Result& result, const Path& file) {
  if (result.spec.empty())
    refuse({file}, "this result was tuned from a spec in memory; set 'spec' to that spec's file");
  const Path path = (file.parent_path() / result.spec).lexically_normal();
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    refuse({file}, "its spec {} is missing; the key 'spec' is relative to the result", path.string());
  }
  return load_spec(path);
}

}  // namespace

const Offer& Shipment::first_default() const { return *std::ranges::find_if(offers, &Offer::is_default); }

List Shipment::values_of_parameter(const Rule& parameter) const {
  List values;
  for (const Offer& offer : offers) values.push_back(*find(offer.config.parameters, parameter.name));
  for (const Offer& offer : offers)
    std::ranges::copy(values_of(parameter, scope_of(offer.problem)), std::back_inserter(values));
  return values;
}

List Shipment::values_of_size(const std::string& name) const {
  List values;
  for (const Offer& offer : offers) values.push_back(*find(offer.problem.sizes, name));
  return values;
}

int code_index(const Shipment& shipment, const Problem& problem, const Config& config) {
  const std::string wanted = variant_of_any_arch(shipment.recipe, problem, config);
  for (const Offer& offer : shipment.offers) {
    if (variant_of_any_arch(shipment.recipe, offer.problem, offer.config) == wanted) return offer.code;
  }
  return static_cast<int>(shipment.codes.size());
}

Shipment ship(const Path& file, const ShipOptions& options, const Checkpoint& checkpoint) {
  const Result result = parse_result(read_file(file), file);
  const Spec spec = spec_of(result, file);
  Shipment shipment{.recipe = recipe_of(spec, result)};
  const Winners winners = winners_of(result, file, shipment.recipe, options.allow_stale);
  if (winners.usable.empty()) {
    const bool is_only_stale = !winners_of(result, file, shipment.recipe, /*allow_stale=*/true).usable.empty();
    refuse_as_stale(winners, file, spec, is_only_stale ? "\nor pass --allow-stale to use it as it is" : "");
  }
  require_a_trusted_default(winners.usable, spec);
  shipment.warnings = winners.warnings;
  shipment.inputs = {file, spec.path};
  std::ranges::copy(shipment.recipe.source.paths, std::back_inserter(shipment.inputs));

  Shipper shipper(shipment, options, checkpoint);
  for (const Best& best : winners.usable) shipper.offer_winner(best);
  for (const Best& best : winners.usable) shipper.offer_default(best);
  if (options.embed) shipper.embed(winners.usable);
  choose_builds(shipment, file.parent_path() / result.journal);
  return shipment;
}

}  // namespace lt
